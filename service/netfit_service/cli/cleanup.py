from typing import Annotated

import typer

from netfit_service.cli.common import AsJson, Url, connected, given, write_json

commands = typer.Typer()

_KINDS = ("models", "jobs", "datasets")


@commands.command()
def cleanup(
    older_than_days: Annotated[
        float, typer.Option(help="Remove only what is older than this many days.", min=0)
    ],
    only: Annotated[
        list[str] | None,
        typer.Option(
            help="Remove only this kind: models, jobs or datasets. Repeatable.", metavar="KIND"
        ),
    ] = None,
    keep_versions: Annotated[
        int | None,
        typer.Option(
            help="How many of each name's newest versions to keep, however old.", show_default="1"
        ),
    ] = None,
    keep_tag: Annotated[
        list[str] | None, typer.Option(help="Leave whatever has this tag. Repeatable.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be removed, and remove nothing.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Remove old jobs, unaliased versions and unused datasets."""
    from netfit_service.cli import display

    fields = given(only=only, keep_versions=keep_versions, keep_tags=keep_tag)
    with connected(url) as client:
        found = client.cleanup(older_than_days, dry_run=dry_run, **fields)
        if as_json:
            write_json(found)
            return
        rows = [
            (one["id"], one["name"], one.get("version")) for kind in _KINDS for one in found[kind]
        ]
        if rows:
            display.table(("Id", "Name", "Version"), rows)
        counts = ", ".join(f"{kind}: {len(found[kind]):,}" for kind in _KINDS)
        display.line(f"{'Would remove' if dry_run else 'Removed'} {counts}.")
