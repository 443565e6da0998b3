import json
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from netfit_service.cli.common import (
    After,
    AllTags,
    AsJson,
    Before,
    Limit,
    Named,
    NewTags,
    Ref,
    Url,
    WithTags,
    connected,
    filters,
    given,
    is_listing,
    write_json,
)

commands = typer.Typer(subcommand_metavar="[COMMAND]")

Alias = Annotated[str, typer.Argument(help="The alias. `default` decides what a bare name means.")]
Name = Annotated[str, typer.Argument(help="The name that the versions share.")]
IfVersion = Annotated[
    int | None,
    typer.Option(help="Act only if the alias now points at this version. 0 means not set."),
]


@commands.callback(invoke_without_command=True)
def list_models(
    context: typer.Context,
    name: Named = None,
    tag: WithTags = None,
    after: After = None,
    before: Before = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List models, newest first, or act on one."""
    if is_listing(context):
        from netfit_service.cli import reports

        with connected(url) as client:
            query = filters(name, tag, after, before)
            models = list(client.models(limit=limit, brief=not as_json, **query))
            (write_json if as_json else reports.print_models)(models)


@commands.command()
def show(ref: Ref, as_json: AsJson = False, url: Url = None) -> None:
    """Print a model's inputs and scores, and how to call it."""
    from netfit_service.cli import reports

    with connected(url) as client:
        if as_json:
            write_json(client.model(ref))
        else:
            reports.print_model(client, client.model(ref))


@commands.command()
def weights(ref: Ref, url: Url = None) -> None:
    """Print a perceptron's weights, layer by layer. They act on the scaled inputs."""
    from netfit_service.cli.weights import print_weights

    with connected(url) as client:
        print_weights(json.loads(client.export(ref, "json")))


@commands.command("alias")
def set_alias(
    ref: Ref,
    alias: Alias,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Move the alias even if the version has other inputs or targets."
        ),
    ] = False,
    if_version: IfVersion = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Point an alias at a version, to promote it or to roll back."""
    with connected(url) as client:
        model = client.model(ref)
        model = client.set_alias(
            model["name"], alias, model["version"], force=force, **given(if_version=if_version)
        )
        _confirm(model, f"{model['name']}@{alias} is now", as_json)


@commands.command()
def rollback(
    name: Name,
    alias: Alias,
    if_version: IfVersion = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say where the alias would go, and move nothing.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Undo an alias's last move."""
    with connected(url) as client:
        model = client.roll_back(name, alias, if_version=if_version, dry_run=dry_run)
        _confirm(model, f"{name}@{alias} {'would be' if dry_run else 'is now'}", as_json)


@commands.command()
def history(
    name: Name, alias: Alias, limit: Limit = 20, as_json: AsJson = False, url: Url = None
) -> None:
    """List an alias's moves, newest first."""
    from netfit_service.cli import reports

    with connected(url) as client:
        moves = list(islice(client.alias_history(name, alias), limit))
        (write_json if as_json else reports.print_moves)(moves)


@commands.command()
def compare(
    ref: Ref,
    against: Ref,
    dataset_id: Annotated[str, typer.Argument(metavar="DATASET", help="A dataset's id.")],
    metric: Annotated[
        str | None, typer.Option(help="The metric that decides which is better.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Score two models on the same rows."""
    from netfit_service.cli import reports

    with connected(url) as client:
        comparison = client.compare(ref, against, dataset_id, metric=metric)
        (write_json if as_json else reports.print_comparison)(comparison)


@commands.command("tag")
def set_tags(ref: Ref, tags: AllTags = None, url: Url = None) -> None:
    """Set a version's tags."""
    with connected(url) as client:
        client.update_model(ref, tags=tags or [])


@commands.command("unalias")
def delete_alias(name: Name, alias: Alias, if_version: IfVersion = None, url: Url = None) -> None:
    """Delete an alias. Its version stays. Without `default`, a name follows its newest version."""
    with connected(url) as client:
        client.delete_alias(name, alias, if_version=if_version)


@commands.command("import")
def import_model(
    name: Name,
    file: Annotated[Path, typer.Argument(help="A model's json export.")],
    tag: NewTags = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Serve the model without comparing it to the one served now."),
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Store an exported model as the next version of a name."""
    with connected(url) as client:
        model = client.import_model(name, file.read_bytes(), tag=tag or (), force=force)
        _confirm(model, "Stored as", as_json)
        if not as_json:
            print(model["serving"]["message"])


@commands.command()
def delete(
    ref: Annotated[str, typer.Argument(help="A model's id, or name@3.")],
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Delete it even if an alias serves it or would roll back to it."
        ),
    ] = False,
    url: Url = None,
) -> None:
    """Delete one version for good."""
    with connected(url) as client:
        client.delete_model(ref, force=force)


def _confirm(model: dict[str, Any], words: str, as_json: bool) -> None:
    from netfit_service.cli import display

    display.warn(model["warnings"])
    if as_json:
        write_json(model)
    else:
        print(f"{words} {model['name']}@{model['version']}.")
