import sqlite3

import pytest

from netfit_engine import Model
from netfit_service.db import UNAVAILABLE, Database
from netfit_service.db.schema import migrate
from netfit_service.models.loaded import LoadedModel
from netfit_service.serving.log import book
from netfit_service.serving.log.chunks import Retention
from netfit_service.serving.log.entries import Entry
from tests.service.serving.zoo import ZOO


def test_rows_wait_through_an_outage_and_those_beyond_the_limit_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(book, "MOST_BYTES_IN_OUTAGE", 2 * book.ENTRY_BYTES)
    database = Database(f"sqlite:///{tmp_path}/log.db", timeout_seconds=0.1)
    migrate(database)
    loaded = LoadedModel("mdl_1", "plain", 1, Model.from_document(ZOO["plain"]))
    logbook = book.Logbook(database, Retention(1, 100, 10**6))
    entry = Entry(["a"], loaded.model.predict({"a": [1.0], "b": [1.0]}), {}, None)
    other = sqlite3.connect(tmp_path / "log.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    for _ in range(5):
        logbook.add(loaded, entry)
        with pytest.raises(UNAVAILABLE):
            logbook.write()
    assert (logbook.waiting, logbook.dropped, logbook.written) == (2, 3, 0)
    other.close()
    database.close()
