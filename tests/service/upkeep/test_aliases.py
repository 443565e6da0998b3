from concurrent.futures import ThreadPoolExecutor

import pytest

from netfit_service.client import ApiError
from tests.service.upkeep.support import DOCUMENT, OTHER_INPUTS, refused


@pytest.fixture
def name(api, name):
    """It has three versions."""
    for _ in range(3):
        api.import_model(name, DOCUMENT)
    return name


def test_each_rollback_goes_one_move_further_back(api, name):
    for version in (1, 2, 2, 3):
        api.set_alias(name, "live", version)
    api.delete_alias(name, "live")
    assert [api.roll_back(name, "live")["version"] for _ in range(3)] == [3, 2, 1]
    assert api.predict(f"{name}@live", [[0, 1]])["model"]["version"] == 1
    with refused("no_earlier_version"):
        api.roll_back(name, "live")
    moves = list(api.alias_history(name, "live"))[::-1]
    assert [(one["action"], one["from_version"], one["to_version"]) for one in moves] == [
        ("set", None, 1),
        ("set", 1, 2),
        ("set", 2, 3),
        ("delete", 3, None),
        ("roll_back", None, 3),
        ("roll_back", 3, 2),
        ("roll_back", 2, 1),
    ]


def test_a_rollback_to_a_deleted_version_says_so(api, name):
    for version in (1, 2):
        api.set_alias(name, "live", version)
    api.delete_model(f"{name}@1", force=True)
    with refused("no_earlier_version", "version 1 before, which has been deleted"):
        api.roll_back(name, "live")


def test_a_change_can_depend_on_where_the_alias_points(api, name):
    api.set_alias(name, "live", 1, if_version=0)
    api.set_alias(name, "live", 2, if_version=1)
    for stale in (0, 1):
        with refused("alias_moved", "now on version 2"):
            api.set_alias(name, "live", 3, if_version=stale)
        with refused("alias_moved"):
            api.delete_alias(name, "live", if_version=stale)
        with refused("alias_moved"):
            api.roll_back(name, "live", if_version=stale)
    api.delete_alias(name, "live", if_version=2)
    assert api.model(f"{name}@2")["aliases"] == []


def test_of_conditional_moves_at_once_only_one_is_made(api, name):
    def move(version):
        try:
            return api.set_alias(name, "live", version, if_version=0)["version"]
        except ApiError as error:
            return error.code

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(move, [1, 2, 3] * 2)).count("alias_moved") == 5


def test_setting_default_again_is_checked_against_the_newest_version(api, name):
    api.delete_alias(name, "default")
    api.import_model(name, OTHER_INPUTS)
    with refused("schema_changed"):
        api.set_alias(name, "default", 1)
    assert api.set_alias(name, "live", 1)["warnings"] == []
    (warning,) = api.set_alias(name, "default", 1, force=True)["warnings"]
    assert warning["code"] == "schema_changed"
    assert "Unlike version 4, version 1 needs the new inputs 'x2'" in warning["message"]
