import os
import subprocess
import sys

import pytest

from netfit_service.worker.parent.main import WORKER_MODULES
from tests.service.processes import Netfit, free_port


def test_help_loads_no_heavy_library():
    program = "import sys, netfit_service.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "sqlalchemy", "fastapi", "pydantic", "polars"} & set(loaded)


def test_a_worker_imports_all_that_training_needs_before_it_forks():
    program = f"import sys, {', '.join(WORKER_MODULES)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"netfit_service.worker.child.training", "scipy.optimize"} <= {*loaded}


def test_a_command_of_the_service_leaves_blas_one_thread(tmp_path):
    program = (
        "from netfit_service.cli.service import migrate; migrate(); "
        "import scipy.linalg, threadpoolctl; "
        "print({one['num_threads'] for one in threadpoolctl.threadpool_info()})"
    )
    given = {"OPENBLAS_NUM_THREADS": "8", "NETFIT_DATABASE_URL": f"sqlite:///{tmp_path}/netfit.db"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | given)
    assert printed.split()[-1] == b"{1}"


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
