"""A run with no public data says what it skipped, and fails under CI."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("variables", "status", "last_line"),
    [
        ({}, 0, "Tests skipped for want of NETFIT_DATA: 2."),
        ({"CI": "true"}, 1, "2 errors"),
        ({"CI": "true", "NETFIT_DATA": "."}, 0, "2 passed"),
    ],
)
def test_the_last_line_tells_of_missing_data(tmp_path, variables, status, last_line):
    (tmp_path / "conftest.py").write_text(Path(__file__).with_name("conftest.py").read_text())
    (tmp_path / "test_two.py").write_text("def test_a(data): pass\ndef test_b(data): pass\n")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "--quiet"],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables},
        capture_output=True,
        text=True,
    )
    assert run.returncode == status
    assert run.stdout.splitlines()[-1].startswith(last_line)
