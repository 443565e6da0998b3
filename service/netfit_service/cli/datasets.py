from typing import Annotated

import typer

from netfit_service.cli import reading
from netfit_service.cli.common import (
    After,
    AllTags,
    AsJson,
    Before,
    Limit,
    Named,
    NewTags,
    Url,
    WithTags,
    connected,
    filters,
    given,
    is_listing,
    table_at,
    write_json,
)

commands = typer.Typer(subcommand_metavar="[COMMAND]")

DatasetId = Annotated[str, typer.Argument(metavar="DATASET", help="A dataset's id.")]


@commands.callback(invoke_without_command=True)
def list_datasets(
    context: typer.Context,
    name: Named = None,
    tag: WithTags = None,
    after: After = None,
    before: Before = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List datasets, newest first, or act on one."""
    if is_listing(context):
        from netfit_service.cli import reports

        with connected(url) as client:
            datasets = list(client.datasets(limit=limit, **filters(name, tag, after, before)))
            (write_json if as_json else reports.print_datasets)(datasets)


@commands.command()
def upload(
    file: Annotated[str, typer.Argument(help="A table, or - for standard input.")],
    name: Annotated[
        str | None,
        typer.Option(help="The dataset's name. By default, it comes from the file's name."),
    ] = None,
    tag: NewTags = None,
    delimiter: reading.Delimiter = None,
    decimal: reading.Decimal = None,
    header: reading.Header = None,
    sheet: reading.Sheet = None,
    missing: reading.Missing = None,
    read: reading.Read = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Store a table, and print its id."""
    from netfit_service.cli import watching

    options = reading.read_options(
        read, delimiter=delimiter, decimal=decimal, header=header, sheet=sheet, missing=missing
    )
    with connected(url) as client:
        dataset = watching.upload(client, table_at(file), options | given(name=name, tag=tag))
        if as_json:
            write_json(dataset)
        else:
            print(dataset["id"])


@commands.command()
def show(dataset_id: DatasetId, as_json: AsJson = False, url: Url = None) -> None:
    """Print a dataset's columns."""
    from netfit_service.cli import reports

    with connected(url) as client:
        (write_json if as_json else reports.print_dataset)(client.dataset(dataset_id))


@commands.command()
def rename(dataset_id: DatasetId, name: str, url: Url = None) -> None:
    """Give a dataset another name."""
    with connected(url) as client:
        client.update_dataset(dataset_id, name=name)


@commands.command("tag")
def set_tags(dataset_id: DatasetId, tags: AllTags = None, url: Url = None) -> None:
    """Set a dataset's tags."""
    with connected(url) as client:
        client.update_dataset(dataset_id, tags=tags or [])


@commands.command()
def delete(dataset_id: DatasetId, url: Url = None) -> None:
    """Delete a dataset. Its models stay."""
    with connected(url) as client:
        client.delete_dataset(dataset_id)
