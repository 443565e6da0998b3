import httpx
import pytest

from tests.service.http.keys import FULL, PAGE, PREDICT, SECOND
from tests.service.processes import Server


@pytest.fixture(scope="session")
def keyed(tmp_path_factory):
    """A server with keys, which logs every request. Its own client has all rights."""
    settings = {"api_keys": f"{FULL}, {SECOND}", "predict_keys": PREDICT, "cors_origins": PAGE}
    url = f"sqlite:///{tmp_path_factory.mktemp('keyed') / 'netfit.db'}"
    with Server(url, slots=1, job_niceness=0, log_level="debug", **settings) as server:
        server.client.headers["Authorization"] = f"Bearer {FULL}"
        yield server


@pytest.fixture(scope="session")
def stranger(keyed):
    """A client of that server, with no key."""
    with httpx.Client(base_url=keyed.url, timeout=90, trust_env=False) as client:
        yield client
