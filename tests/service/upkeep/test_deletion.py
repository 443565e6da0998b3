"""Deleting a version never moves callers unasked."""

from tests.service.upkeep.support import DOCUMENT, OTHER_INPUTS, refused


def store(api, name, *documents):
    for document in documents:
        api.import_model(name, document)


def test_the_served_version_and_the_one_before_need_the_same_consent(api, name):
    store(api, name, DOCUMENT, DOCUMENT, DOCUMENT)
    for version, words in (3, "serves version 3"), (2, "would roll back to version 2"):
        with refused("model_in_use", words):
            api.delete_model(f"{name}@{version}")
    api.delete_model(f"{name}@1")
    api.delete_model(f"{name}@3", force=True)
    assert (api.model(name)["version"], api.model(name)["aliases"]) == (2, ["default"])


def test_even_force_does_not_hand_the_name_to_a_version_that_was_refused(api, name):
    store(api, name, DOCUMENT, OTHER_INPUTS)
    with refused("model_in_use", "no earlier one"):
        api.delete_model(f"{name}@1", force=True)
    assert api.model(name)["version"] == 1


def test_the_newest_version_of_a_name_that_follows_it_needs_consent(api, name):
    store(api, name, DOCUMENT, DOCUMENT)
    api.delete_alias(name, "default")
    with refused("model_in_use", "as its newest"):
        api.delete_model(f"{name}@2")
    api.delete_model(f"{name}@2", force=True)
    assert api.model(name)["version"] == 1


def test_the_only_version_can_be_deleted_and_the_name_begun_again(api, name):
    store(api, name, DOCUMENT)
    api.delete_model(f"{name}@1")
    with refused("model_not_found"):
        api.model(name)
    assert api.import_model(name, OTHER_INPUTS)["aliases"] == ["default"]
