import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import netfit_service.ui

IMPORT = re.compile(r'from "(\.[^"]+)";')


def test_the_page_may_load_only_its_own_files(server):
    policy = server.client.get("/").headers["content-security-policy"]
    sources = {name: rest for name, *rest in map(str.split, policy.split(";"))}
    assert sources["default-src"] == ["'none'"]
    assert sources.pop("require-trusted-types-for") == ["'script'"]
    assert {source for listed in sources.values() for source in listed} == {"'self'", "'none'"}


def test_a_module_is_checked_at_each_load_but_sent_once(server):
    first = server.client.get("/ui/main.js")
    assert first.headers["content-type"].startswith("text/javascript")
    assert first.headers["cache-control"] == "no-cache"
    again = server.client.get("/ui/main.js", headers={"If-None-Match": first.headers["etag"]})
    assert again.status_code == 304


@pytest.mark.parametrize("path", ["absent.js", "styles", "%2e%2e/routes.py", "%00", "a" * 300])
def test_nothing_else_is_served(server, path):
    assert server.client.get(f"/ui/{path}").status_code == 404


def test_no_modules_import_each_other_in_a_circle():
    folder = Path(netfit_service.ui.__file__).with_name("static")
    imports = {
        file: [(file.parent / name).resolve() for name in IMPORT.findall(file.read_text())]
        for file in folder.rglob("*.js")
    }
    order = list(TopologicalSorter(imports).static_order())
    assert order.index(folder / "key.js") < order.index(folder / "api.js")
    assert set(order) == set(imports)
