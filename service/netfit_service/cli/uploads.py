"""A command's table, as a dataset."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import typer

from netfit_service.cli.common import is_dataset_id, table_at

if TYPE_CHECKING:
    from netfit_service.client import Client


@contextlib.contextmanager
def dataset_at(
    client: "Client", files: Sequence[str], options: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    """Yield the dataset that the files name or hold, one below the other.

    Any dataset that this makes is deleted again, unless a job uses it.
    """
    from netfit_service.cli import display, watching
    from netfit_service.client import NetfitError

    if options and all(map(is_dataset_id, files)):
        raise typer.BadParameter("A dataset is read already: leave out how to read it.")
    datasets, made = [], []
    try:
        for file in files:
            if is_dataset_id(file):
                datasets.append(client.dataset(file))
            else:
                datasets.append(watching.upload(client, table_at(file), options))
                made.append(datasets[-1])
        if len(datasets) > 1:
            made.append(stacked := client.concat([one["id"] for one in datasets]))
            display.note(f"Stacked {stacked['rows']:,} rows as {stacked['id']}.")
            display.warn(stacked["warnings"])
        yield (made or datasets)[-1]
    finally:
        for dataset in made:
            with contextlib.suppress(NetfitError):
                if not any(client.jobs(dataset_id=dataset["id"], limit=1, brief=True)):
                    client.delete_dataset(dataset["id"])
