"""The private calls into DBOS. test_queue.py and test_schema.py check their effect."""

import re
from pathlib import Path

from dbos import DBOS

import netfit_service
from netfit_service.db import dbos_private


def test_a_queue_gets_the_limit_of_this_process(tmp_path):
    dbos = DBOS(config={"name": "test", "system_database_url": f"sqlite:///{tmp_path}/queue.db"})
    try:
        dbos_private.listen_to_queue(dbos, "training", 3, 0.5)
        queue = dbos._registry.internal_queue_map["training"]
        assert (queue.worker_concurrency, queue.polling_interval_sec) == (3, 0.5)
    finally:
        DBOS.destroy(destroy_registry=True)


def test_no_other_file_uses_a_private_part_of_dbos():
    files = Path(netfit_service.__file__).parent.rglob("*.py")
    users = [one for one in files if re.search(r"(?i)\bdbos\._", one.read_text("utf-8"))]
    assert users == [Path(dbos_private.__file__)]
