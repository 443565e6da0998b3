"""A command's table, as a dataset."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import typer

from netfit_service.cli.common import is_dataset_id, table_at

if TYPE_CHECKING:
    from netfit_service.client import Client


@contextlib.contextmanager
def dataset_at(client: "Client", file: str, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The dataset that `file` names or holds. An upload that leads to no job is deleted."""
    from netfit_service.cli import watching
    from netfit_service.client import NetfitError

    if is_dataset_id(file):
        if options:
            raise typer.BadParameter("A dataset is read already: leave out how to read it.")
        yield client.dataset(file)
        return
    dataset = watching.upload(client, table_at(file), options)
    try:
        yield dataset
    finally:
        with contextlib.suppress(NetfitError):
            if not any(client.jobs(dataset_id=dataset["id"], limit=1, brief=True)):
                client.delete_dataset(dataset["id"])
