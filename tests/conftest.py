import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

NO_DATA = "NETFIT_DATA does not name the folder of public data"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """Tests run side by side, and BLAS threads that wait for a busy core are many times slower."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of public data."""
    if folder := os.environ.get("NETFIT_DATA"):
        return Path(folder)
    if os.environ.get("CI") == "true":
        pytest.fail(NO_DATA)
    pytest.skip(NO_DATA)


def pytest_unconfigure(config):
    """After pytest's own last line, so that a run which left tests out does not look whole."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", ()) if reporter else ()
    if count := sum(NO_DATA in report.longreprtext for report in skipped):
        message = f"Tests skipped for want of NETFIT_DATA: {count}. See docs/benchmarks.md#data."
        reporter.write_line(message, yellow=True)


def pytest_make_parametrize_id(val, argname):
    """A gzip file or a workbook holds the time, and each worker must collect the same names."""
    return argname if isinstance(val, bytes) else None
