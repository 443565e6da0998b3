import asyncio
import socket
from contextlib import closing

import httpx
import pytest

from netfit_service.errors import StartupError
from netfit_service.http.access.local import check_address
from netfit_service.http.app import create_app
from netfit_service.settings import AccessSettings, Settings, load_settings
from tests.service.http.keys import PAGE
from tests.service.marks import on_sqlite
from tests.service.processes import Netfit


@on_sqlite
def test_only_loopback_names_are_answered(client):
    for host in ("localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"):
        assert client.get("/v1/jobs", headers={"Host": host}).is_success, host
    for host in ("other.example", "localhost.example", "127.0.0.1.example", "a@localhost", ""):
        answer = client.get("/v1/jobs", headers={"Host": host})
        assert (answer.status_code, answer.json()["code"]) == (403, "foreign_host"), host
    assert client.get("/v2", headers={"Host": "other.example"}).status_code == 403


@on_sqlite
def test_only_its_own_page_is_answered(server, client):
    assert client.get("/v1/jobs", headers={"Origin": server.url}).is_success
    for origin in ("https://other.example", "null", "http://127.0.0.1:1", f"{server.url}.example"):
        answer = client.post("/v1/datasets", content="x,y\n1,2\n", headers={"Origin": origin})
        assert (answer.status_code, answer.json()["code"]) == (403, "foreign_origin"), origin
        assert "access-control-allow-origin" not in answer.headers


@pytest.mark.parametrize(
    ("settings", "headers"),
    [
        ({"cors_origins": PAGE}, {"Host": "localhost", "Origin": PAGE}),
        ({"auth": "off"}, {"Host": "other.example", "Origin": PAGE}),
    ],
)
def test_a_setting_lifts_the_checks(tmp_path, settings, headers):
    settings = Settings(database_url=f"sqlite:///{tmp_path / 'netfit.db'}", **settings)
    with closing(settings.open_database()) as database:
        client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app(settings, database)))
        assert asyncio.run(client.get("http://localhost/v2", headers=headers)).is_success


def test_serve_exits_rather_than_listen_beyond_loopback(tmp_path):
    database = tmp_path / "netfit.db"
    # The port is taken, so that even a broken check could not open it to the network.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = ("--host", "0.0.0.0", "--port", str(taken.getsockname()[1]))
        with Netfit("serve", *flags, database_url=f"sqlite:///{database}") as serve:
            assert serve.process.wait(90) == 1
            (message,) = serve.log().splitlines()
    assert "NETFIT_API_KEYS" in message
    assert "NETFIT_AUTH=off" in message
    assert not database.exists()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example"])
def test_other_addresses_need_keys_or_a_decision(host):
    with pytest.raises(StartupError):
        check_address(host, AccessSettings())
    for settings in ({"api_keys": "k"}, {"predict_keys": "k"}, {"auth": "off"}):
        check_address(host, AccessSettings(**settings))


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_needs_neither(host):
    check_address(host, AccessSettings())


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({"API_KEYS": "secret one"}, "no blanks"),
        ({"API_KEYS": "secret", "AUTH": "off"}, "beside keys"),
        ({"API_KEYS": "secret", "PREDICT_KEYS": "other,secret"}, "in both"),
        ({"CORS_ORIGINS": "*"}, "every web page"),
        ({"CORS_ORIGINS": "app.example"}, "https://HOST"),
        ({"CORS_ORIGINS": "https://app.example/page"}, "no path"),
    ],
)
def test_doubtful_settings_are_refused_without_quoting_keys(monkeypatch, variables, advice):
    for name, value in variables.items():
        monkeypatch.setenv(f"NETFIT_{name}", value)
    with pytest.raises(StartupError, match=advice) as refusal:
        load_settings()
    assert "secret" not in str(refusal.value)


def test_origins_may_be_pasted_from_an_address_bar():
    settings = AccessSettings(cors_origins="https://App.example:443/, http://localhost:3000,")
    assert settings.cors_origins == (PAGE, "http://localhost:3000")
