"""Which version a bare name serves after a second job or an import."""

import json

import numpy as np
import pytest

from tests.service.marks import on_sqlite
from tests.service.upkeep.support import GOOD, POOR, refused, train

pytestmark = on_sqlite
HOUSE = {"area": 150, "age": 20, "door": 0.5}


def houses(seed=0, rows=200, noise=8000):
    """`door` has nothing to do with the price."""
    random = np.random.default_rng(seed)
    area, age, door = random.uniform([50, 0, 0], [250, 80, 1], (rows, 3)).T
    price = 2000 * area + 90_000 * np.cos(age / 15) + 40_000 + random.normal(0, noise, rows)
    return {"area": area, "age": age, "door": door, "y": price}


def changed(table, **changes):
    return table | {name: change(table.get(name)) for name, change in changes.items()}


def without(table, name):
    return {key: column for key, column in table.items() if key != name}


def stacked(*tables):
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def shuffled(y, share=1.0):
    count = round(share * len(y))
    return np.r_[np.random.default_rng(9).permutation(y[:count]), y[count:]]


def as_classes(table):
    return changed(table, y=lambda y: np.where(y > 350_000, "dear", "cheap"))


def add(api, name, table, **fields):
    lines = [table.keys(), *zip(*table.values(), strict=True)]
    content = "\n".join(",".join(map(str, line)) for line in lines).encode()
    # On these tables one family leads the default blend, and the others only take time.
    if len(table["y"]) > 100:
        family = "mlp" if isinstance(table["y"][0], str) else "gaussian_process"
        fields = {"model": {"type": "blend", "networks": [family]}} | fields
    return train(api, api.upload(content)["id"], name, **fields)


def outcome(api, job):
    """The reason, once it is checked that the result tells the truth about the name."""
    serving = job["result"]["serving"]
    assert api.model(job["name"])["version"] == serving["version"]
    assert serving["promoted"] == (serving["version"] == job["result"]["version"])
    assert f"serves version {serving['version']}." in serving["message"]
    assert ("not_promoted" in [one["code"] for one in job["warnings"]]) != serving["promoted"]
    return serving["reason"]


OLD, FRESH = houses(), houses(1)
LATER = changed(houses(3, 60), door=lambda x: x + 1)
SECOND_JOBS = {
    "shuffled": (changed(OLD, y=shuffled), {}, "worse_on_old_rows"),
    "partly shuffled": (changed(FRESH, y=lambda y: shuffled(y, 0.3)), {}, "worse_on_old_rows"),
    "negated": (changed(OLD, y=lambda y: 700_000 - y), {}, "worse_on_old_rows"),
    "in thousands": (changed(OLD, y=lambda y: y / 1000), {}, "scale_changed"),
    "in pounds for kilograms": (changed(FRESH, y=lambda y: 2.2 * y), {}, "scale_changed"),
    "square feet": (changed(FRESH, area=lambda x: 10.76 * x), {}, "worse_on_old_rows"),
    "one more input": (changed(OLD, floor=lambda _: FRESH["door"]), {}, "schema_changed"),
    "another table": ({"a": OLD["age"], "y": OLD["y"]}, {}, "schema_changed"),
    "linear": (OLD, POOR, "worse"),
    "linear, on another split": (OLD, POOR | {"seed": 5}, "worse"),
    "without the main input": (without(OLD, "area"), {}, "worse"),
    "untested": (OLD, GOOD | {"split": {"validation": 0, "test": 0}}, "not_comparable"),
    "junk appended": (stacked(OLD, changed(FRESH, y=shuffled)), {}, "worse_on_old_rows"),
    "centred": (changed(FRESH, y=lambda y: y - y.mean()), {}, "scale_changed"),
    "added in thousands": (stacked(OLD, changed(LATER, y=lambda y: y / 1000)), {}, "scale_changed"),
    "a handful of rows": (houses(5, 8), {}, "worse"),
    "the same": (OLD, {}, "no_worse"),
    "another seed": (OLD, {"seed": 1}, "no_worse"),
    "fresh rows": (FRESH, {}, "no_worse"),
    "more rows": (stacked(OLD, houses(2, 80)), {}, "no_worse"),
    "fewer inputs": (without(OLD, "door"), {}, "no_worse"),
    "dearer": (changed(FRESH, y=lambda y: 1.2 * y), {}, "no_worse"),
    "shifted": (changed(FRESH, y=lambda y: y + 130_000), {}, "no_worse"),
    "age matters less": (changed(FRESH, y=lambda y: y + 700 * FRESH["age"]), {}, "no_worse"),
}


@pytest.mark.parametrize("case", SECOND_JOBS)
def test_a_second_job_takes_the_name_only_if_it_serves_as_well(api, name, case):
    table, fields, reason = SECOND_JOBS[case]
    assert outcome(api, add(api, name, OLD)) == "no_holder"
    before = api.predict(name, [HOUSE])["predictions"]
    assert outcome(api, add(api, name, table, **fields)) == reason
    after = api.predict(name, [HOUSE])["predictions"]
    assert after == pytest.approx(before, rel=0.45 if reason == "no_worse" else 0)


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        (changed(as_classes(OLD), y=shuffled), "worse_on_old_rows"),
        (changed(FRESH, y=lambda y: np.where(y > 350_000, "high", "low")), "schema_changed"),
        (as_classes(changed(FRESH, y=lambda y: 1.1 * y)), "no_worse"),
    ],
)
def test_classifiers_go_through_the_same_gate(api, name, second, reason):
    add(api, name, as_classes(OLD))
    assert outcome(api, add(api, name, second)) == reason


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: without(table, "door"),
        lambda table: changed(table, door=lambda x: x.round(2)),
        lambda table: changed(table, y=lambda y: 1.02 * y),
    ],
)
@pytest.mark.parametrize("has_dataset", [True, False])
def test_a_holder_that_recalls_its_rows_does_not_keep_out_an_edit_of_them(
    api, name, edit, has_dataset
):
    """A process with a rough kernel all but meets its rows, and is no better on new ones."""
    rough = {"model": {"type": "rbf", "kernel": "exponential", "gaussian_process": True}}
    table = houses(rows=80, noise=0)
    first = add(api, name, table, **rough)
    if not has_dataset:
        api.delete_dataset(first["dataset_id"])
    job = add(api, name, edit(table), **rough)
    assert outcome(api, job) == "no_worse"
    if has_dataset and "door" in edit(table):
        assert api.compare(f"{name}@1", name, job["dataset_id"])["better"] is None


def test_an_imported_holder_is_not_charged_for_inputs_that_the_new_table_lacks(api, name):
    api.import_model(name, api.export(add(api, f"{name}-source", OLD)["name"]))
    assert outcome(api, add(api, name, without(FRESH, "age"))) == "worse"
    assert outcome(api, add(api, name, without(FRESH, "door"))) == "no_worse"


def test_promote_is_the_same_gate(api, name):
    asked = {"promote": {"alias": "production"}}
    add(api, name, OLD, **asked)
    for case in "shuffled", "in thousands", "dearer":
        table, _, reason = SECOND_JOBS[case]
        job = add(api, name, table, **asked)
        assert job["result"]["promotion"]["reason"] == outcome(api, job) == reason
        assert api.model(f"{name}@production")["version"] == api.model(name)["version"]


def test_a_change_of_scale_is_named_with_its_factor(api, name):
    add(api, name, OLD)
    message = add(api, name, SECOND_JOBS["in thousands"][0])["result"]["serving"]["message"]
    assert "scale of 'y' changed: the new values are about 0.001 times" in message.replace('"', "'")
    assert f"netfit models alias {name}@2 default" in message


def test_a_sound_model_replaces_a_holder_that_is_junk(api, name):
    add(api, name, SECOND_JOBS["shuffled"][0])
    assert outcome(api, add(api, name, OLD)) == "no_worse"


def test_a_design_loop_never_stalls(api, name):
    """Each run lands where the function is far steeper than anything seen before."""
    x, z = np.random.default_rng(0).uniform(-1, 1, (2, 14))
    runs = {"x": x, "z": z}
    for step in range(6):
        table = runs | {"y": 100 * (runs["z"] - runs["x"] ** 2) ** 2 + (1 - runs["x"]) ** 2}
        assert add(api, name, table)["result"]["serving"]["promoted"]
        runs = stacked(runs, {"x": [1 + step / 2], "z": [-1 - step / 2]})


def test_added_rows_may_bring_a_new_class(api, name):
    add(api, name, as_classes(OLD))
    palaces = changed(houses(2, 30), area=lambda x: x + 400, y=lambda y: ["palace"] * len(y))
    job = add(api, name, stacked(as_classes(OLD), palaces))
    assert job["result"]["serving"]["promoted"]
    assert "schema_changed" in [one["code"] for one in job["warnings"]]


def test_added_rows_may_not_bring_the_old_classes_under_other_names(api, name):
    add(api, name, as_classes(OLD))
    renamed = changed(houses(2, 300), y=lambda y: np.where(y > 350_000, "high", "low"))
    assert outcome(api, add(api, name, stacked(as_classes(OLD), renamed))).startswith("worse")


@pytest.mark.parametrize("holder", ["trained", "imported", "without its dataset"])
@pytest.mark.parametrize("arrival", ["job", "import"])
def test_the_gate_holds_where_a_table_is_not_at_hand(api, name, holder, arrival):
    def arrive(case):
        if arrival == "job":
            return add(api, name, SECOND_JOBS[case][0])["result"]["serving"]
        add(api, f"{name}-elsewhere", SECOND_JOBS[case][0], promote=FORCED)
        return api.import_model(name, api.export(f"{name}-elsewhere"))["serving"]

    first = add(api, f"{name}-source" if holder == "imported" else name, OLD)
    if holder == "imported":
        api.import_model(name, api.export(first["name"]))
    elif holder == "without its dataset":
        api.delete_dataset(first["dataset_id"])
    assert arrive("shuffled")["reason"] == "worse_on_old_rows"
    assert arrive("in thousands")["reason"] == "scale_changed"
    assert api.model(name)["version"] == 1
    assert arrive("another seed")["reason"] == "no_worse"
    assert api.model(name)["version"] == 4


FORCED = {"alias": "default", "force": True}


def test_the_gate_can_be_overridden(api, name):
    add(api, name, OLD)
    junk = SECOND_JOBS["in thousands"][0]
    assert outcome(api, add(api, name, junk, promote=FORCED)) == "forced"
    first = api.export(f"{name}@1")
    assert api.import_model(name, first)["serving"]["version"] == 2
    assert api.import_model(name, first, force=True)["serving"]["version"] == 4
    assert api.set_alias(name, "default", 2)["aliases"] == ["default"]
    with refused("invalid_request", "promote.metric"):
        add(api, name, junk, promote=FORCED | {"metric": "mae"})


def test_without_default_a_name_follows_its_newest_version(api, name):
    add(api, name, OLD)
    api.delete_alias(name, "default")
    assert outcome(api, add(api, name, SECOND_JOBS["shuffled"][0])) == "follows_newest"
    assert api.model(name)["aliases"] == []


def test_a_retried_import_answers_as_the_first_did(api, name):
    add(api, name, OLD)
    document = json.loads(api.export(name))
    document["targets"][0] |= {"center": 360, "scale": 130, "transform": None}
    first, again = (
        api.import_model(name, json.dumps(document).encode(), idempotency_key=name) for _ in "12"
    )
    assert first == again
    assert first["serving"]["reason"] == "scale_changed"
