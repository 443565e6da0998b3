"""The steps of a search, on a clock that the test holds."""

import json
from dataclasses import replace

import numpy as np
import pytest

from netfit_engine import Resources
from netfit_engine.families.mlp.candidates import MlpCandidate
from netfit_engine.families.rbf.candidates import RbfCandidate
from netfit_engine.families.registry import FAMILIES
from netfit_engine.families.wide.candidates import WideCandidate
from netfit_engine.planning.plan import plan_for_table
from netfit_engine.search.blend import Selection, ranking
from netfit_engine.search.search import Search
from netfit_engine.search.trial import Effort, Outcome, Trial
from tests.engine.tables import blobs, spec_of, wave

BUDGET = 100


def new_search(table, resources=None, **fields):
    spec = spec_of(target="y", model={"type": "auto"}, stopping={"max_seconds": BUDGET}, **fields)
    return Search.of(table, spec, resources or Resources())


def go_on():
    return False


@pytest.fixture(scope="module")
def search():
    return new_search(wave(80))


@pytest.fixture(scope="module")
def first(search):
    return search.run(search.next_step([], [], 0), [], go_on)


def pretended(search, first, trial, error):
    """An outcome of a trial that took all its time, and errs by so much on each row."""
    if trial.kind == "refit":
        return Outcome(trial, first.members)
    truth = search.data.held_out.rows.y
    values = truth + error * np.random.default_rng(trial.number).choice([-1, 1], truth.shape)
    effort = Effort(trial.seconds, 10, first.effort.rows, trial.seconds / 10)
    return replace(first, trial=trial, values=values, cost=error**2 / 2, effort=effort, trend=1)


@pytest.mark.parametrize("slots", [1, 4])
def test_all_slots_work_and_the_last_refit_ends_within_the_budget(search, first, slots):
    done, ends, now, busiest = [], {}, 0.0, 0
    while (step := search.next_step(done, [t for t, _ in ends.values()], now)) != "finish":
        if step != "wait" and len(ends) < slots:
            ends[step.number] = step, now + step.seconds
            busiest = max(busiest, len(ends))
            continue
        trial, now = ends.pop(min(ends, key=lambda number: ends[number][1]))
        done.append(pretended(search, first, trial, 1 / (1 + trial.number)))
    assert busiest == slots
    assert 0.9 * BUDGET <= now <= BUDGET + 1e-6
    kinds = [outcome.trial.kind for outcome in done]
    assert set(kinds[kinds.index("refit") :]) == {"refit"}


def test_a_search_that_finds_nothing_new_ends_early(search, first):
    done = []
    while (step := search.next_step(done, [], 0)) != "finish":
        done.append(pretended(search, first, step, 1 + step.number))
    assert search.result(done, 1, stopped=False).stop_reason == "no_progress"


def test_a_hopeless_candidate_is_dropped(search, first):
    linear = Trial(1, "new", MlpCandidate((), method="lbfgs", decay=1e-4), 5)
    leader = replace(first, fold_costs=(1e-3,) * 5)
    assert search.run(linear, [leader], go_on).values is None
    assert len(search.run(linear, [], go_on).fold_costs) == 5


def test_longer_training_replaces_its_source_and_never_does_worse(search, first):
    longer = search.run(Trial(1, "longer", first.trial.candidate, 5, source=0), [first], go_on)
    assert ranking([first, longer]) == [longer]
    assert longer.cost <= first.cost * (1 + 1e-4)


def test_opposite_errors_share_the_blend(search, first):
    truth = search.data.held_out.rows.y
    outcomes = [
        replace(first, trial=replace(first.trial, number=number), values=truth + error)
        for number, error in enumerate([1, -3, 5])
    ]
    blend = Selection.of(search.data, outcomes)
    assert blend.cost == pytest.approx(0)
    assert blend.share(outcomes[0]) >= 0.5


def test_a_refit_takes_the_seats_of_the_networks_from_the_folds(search, first):
    refit = search.run(Trial(1, "refit", first.trial.candidate, 60, 0, picks=2), [first], go_on)
    members = search.result([first, refit], 1, stopped=False).model.members
    assert refit.effort.rows == 68
    assert [member.network for member in members[:2]] == [m.network for m in refit.members]


def test_a_refit_that_was_asked_for_and_had_no_time_is_reported(first):
    search = new_search(wave(80), split={"refit": True})
    assert [w.code for w in search.result([first], 1, stopped=False).warnings] == ["refit_skipped"]


def test_test_rows_choose_nothing():
    table = wave(80)
    honest = new_search(table)
    tested = honest.data.partition.test
    spoiled = {name: column.copy() for name, column in table.items()}
    for column in spoiled.values():
        column[tested] = 1e3
    data = new_search(spoiled).data
    assert not set(tested) & {*data.final_rows, *data.held_out_rows, *data.folds[0].train}
    assert data.template.to_document() == honest.data.template.to_document()


def test_trials_and_outcomes_pass_between_machines(search, first):
    copy = search.read_outcome(first.to_bytes())
    assert (copy.trial, copy.cost, copy.effort) == (first.trial, first.cost, first.effort)
    assert np.array_equal(copy.values, first.values)
    assert copy.to_bytes() == first.to_bytes()
    assert search.read_outcome(Outcome(first.trial).to_bytes()).values is None


def test_a_large_table_is_judged_on_one_part_and_sampled_to_fit_the_time():
    search = new_search(wave(200_000))
    assert [len(fold.held_out) for fold in search.data.folds] == [20_000]
    outcome = search.run(Trial(0, "new", MlpCandidate((20,)), 0.1), [], go_on)
    warnings = search.result([outcome], 1, stopped=True).warnings
    assert [(w.code, w.count) for w in warnings] == [("rows_sampled", outcome.effort.rows)]


def test_planning_a_planned_search_changes_nothing(search):
    spec = search.data.spec
    assert (spec.split.folds, spec.split.validation) == (5, 0)
    assert plan_for_table(spec, wave(80), Resources(), None).spec == spec


def test_a_short_search_gives_a_wide_network_its_time_and_doubles_it_while_that_helps(first):
    spec = spec_of(target="y", model={"type": "auto"}, stopping={"max_seconds": 10})
    search = Search.of(wave(40_000), spec, Resources())
    quick = pretended(search, first, search.next_step([], [], 0), 1)
    trial = search.next_step([quick], [], 0.3)
    assert (trial.candidate.family, trial.seconds) == ("wide", 6)
    effort = Effort(0.5, 12, 30_000, 0.5)
    wide = replace(pretended(search, first, trial, 0.1), trend=0.85, effort=effort)
    longer = search.next_step([quick, wide], [], 0.8)
    assert (longer.kind, longer.candidate.length) == ("longer", 2)


def test_widths_that_were_tuned_on_noise_do_not_flatter_an_rbf_network():
    random = np.random.default_rng(0)
    search = new_search({name: random.normal(size=100) for name in "abcdefghijklmnopqrsty"})
    outcome = search.run(Trial(1, "new", RbfCandidate("gaussian"), 600), [], go_on)
    assert outcome.cost > search.data.held_out.cost(0 * outcome.values)
    assert not outcome.trial.candidate.needs_tuning


def test_a_classifier_is_always_stopped_early():
    shape = new_search(blobs(60)).data.shape
    first = [one for family in FAMILIES.values() for one in family.first_candidates(shape)]
    assert all(one.stops_early for parent in first for one in (parent, *parent.variations(shape)))


def test_every_candidate_near_the_first_ones_can_be_planned_and_stored(search):
    shape = search.data.shape
    first = [one for family in FAMILIES.values() for one in family.first_candidates(shape)]
    for candidate in (one for parent in first for one in (parent, *parent.variations(shape))):
        assert search.data.spec_of(candidate).model.type == candidate.family
        trial = Trial(1, "new", candidate, 1)
        assert Trial.from_json(json.loads(json.dumps(trial.to_json()))) == trial


def test_a_wide_network_that_only_overfits_gives_its_time_back(search):
    data = search.data
    judged, refitted = data.spec_of(WideCandidate()), data.spec_of(WideCandidate(), 200)
    assert judged.stopping.patience < judged.stopping.max_iterations / 2
    assert refitted.stopping.patience is None


@pytest.mark.parametrize(
    ("law", "reshaped"), [(np.subtract, False), (lambda a, b: np.log(a / b), True)]
)
def test_skewed_amounts_stay_straight_where_the_target_goes_by_their_difference(law, reshaped):
    a, b = np.random.default_rng(0).lognormal(size=(2, 600))
    transforms = new_search({"a": a, "b": b, "y": law(a, b)}).data.spec.transforms
    assert [transforms[name] == "log" for name in "ab"] == [reshaped] * 2


def test_a_long_table_gets_a_relu_perceptron_before_any_variation():
    shape = new_search(wave(6000)).data.shape
    assert "relu" in {one.activation for one in FAMILIES["mlp"].first_candidates(shape)}
