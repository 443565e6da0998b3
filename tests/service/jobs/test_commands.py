import subprocess
import sys

import pytest

from tests.service.processes import Netfit, free_port


def test_help_loads_no_heavy_library():
    program = "import sys, netfit_service.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "sqlalchemy", "fastapi", "pydantic", "polars"} & set(loaded)


def test_a_training_process_starts_with_its_tasks_imported():
    program = "import sys, netfit_service.worker.child.preloaded; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"netfit_service.worker.child.training", "scipy.optimize"} <= {*loaded}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"slots": "many"}, "NETFIT_SLOTS"),
        ({"database_url": "mysql://me:hunter2@127.0.0.1/db"}, "must be sqlite"),
        (
            {"database_url": "postgresql://me:hunter2@127.0.0.1:{port}/db"},
            "Cannot use the database",
        ),
        ({"database_url": "sqlite:///{folder}/notes.txt"}, "not a database"),
        ({"database_url": "sqlite:///{folder}/notes.txt/netfit.db"}, "Cannot use the database"),
    ],
)
def test_a_process_that_cannot_start_says_why(settings, message, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database, though long enough to be taken for one.")
    settings = {k: value.format(port=free_port(), folder=tmp_path) for k, value in settings.items()}
    with Netfit("migrate", **settings) as command:
        assert command.process.wait(90) == 1
        assert message in command.log()
        assert "Traceback" not in command.log()
        assert "hunter2" not in command.log()
