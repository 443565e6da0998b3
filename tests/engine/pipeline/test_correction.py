"""A blend's sharpness, and its correction where close rows err alike."""

import json
from dataclasses import replace

import numpy as np
import pytest

from netfit_engine import (
    Categorical,
    DocumentError,
    Lbfgs,
    Mlp,
    Model,
    Stopping,
    WeightDecay,
    Wide,
    train,
)
from netfit_engine.families.registry import FAMILIES
from netfit_engine.preprocess.rows import Rows
from netfit_engine.validation.held_out import HeldOut
from netfit_engine.validation.mixing import stacking_shares
from netfit_service.models.exports.formats import export
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.outline import outline_of
from tests.engine.tables import Recorder, blobs, spec_of, wave
from tests.service.serving.runners import RUNNERS

TOO_SMALL, AMPLE = {"model": Mlp(hidden=(2,))}, {"model": Mlp(hidden=(12,))}


def linear(strength):
    return {
        "model": Mlp(hidden=()),
        "optimizer": Lbfgs(),
        "regularizer": WeightDecay(strength=strength),
    }


def blended(table, candidate=TOO_SMALL, *, correction=True, observer=None, **fields):
    """The result of a blend whose only candidate has these fields."""
    name = candidate["model"].type
    model = {"type": "blend", "networks": [name], "correction": correction}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FAMILIES[name], "candidates", lambda spec, _: [replace(spec, **candidate)])
        return train(table, spec_of(target="y", model=model, **fields), observer=observer)


def patchy(rows, seed=0, *, has_classes=False):
    """A law with more detail than a small network can hold."""
    table = wave(rows, seed=seed)
    y = table["y"] + np.sin(3 * table["a"]) * np.sin(3 * table["b"])
    shop = Categorical.of(np.random.default_rng(seed).integers(3, size=rows).tolist())
    labels = Categorical.of("pqr"[int(value > 0) + int(value > 1.2)] for value in y)
    return table | {"shop": shop, "y": labels if has_classes else y}


def error_on(table, model):
    return np.sqrt(np.mean((model.values(table)[:, 0] - table["y"]) ** 2))


@pytest.fixture(scope="module", params=["number", "classes"])
def corrected(request):
    return blended(patchy(900, has_classes=request.param == "classes"))


FRESH = patchy(30, seed=1)


def test_it_mends_what_close_rows_have_in_common(corrected):
    is_classifier = corrected.model.classes is not None
    plain = blended(patchy(900, has_classes=is_classifier), correction=False)
    metric = "log_loss" if is_classifier else "rmse"
    assert plain.model.correction is None
    assert corrected.details["correction_centers"] == 900
    for part in "test", "validation":
        assert corrected.metrics[part][metric] < 0.8 * plain.metrics[part][metric]


def test_plain_noise_gets_no_correction():
    assert blended(wave(900, noise=0.3), AMPLE).model.correction is None


def test_a_stopped_job_does_not_wait_for_one():
    assert blended(patchy(300), observer=Recorder(stop_after=60)).model.correction is None


def test_test_rows_are_no_centres_and_choose_nothing():
    table = patchy(400)
    honest = blended(table, split={"test": 0.15})
    spoilt = table | {"y": np.where(honest.parts == 2, table["y"][::-1], table["y"])}
    assert (
        blended(spoilt, split={"test": 0.15}).model.correction.to_document()
        == honest.model.correction.to_document()
    )


def test_a_refit_on_all_rows_is_scored_without_the_test_rows():
    result = blended(patchy(400), split={"refit": True})
    assert len(result.model.correction.centers) == 400
    assert result.metrics["test"]["rmse"] > 0.7 * result.metrics["validation"]["rmse"]


def with_repeats(*, agree):
    table = wave(400, noise=0.5)
    again = {name: column[:100].copy() for name, column in table.items()}
    if not agree:
        again["y"] = wave(400, noise=0)["y"][:100] + np.random.default_rng(1).normal(0, 0.5, 100)
    return {name: np.append(table[name], again[name]) for name in table}


def test_rows_that_repeat_with_their_target_are_recalled_at_no_cost_to_new_ones():
    table, fresh = with_repeats(agree=True), wave(2000, noise=0.5, seed=2)
    result = blended(table, AMPLE)
    plain = replace(result.model, correction=None)
    assert error_on(table, result.model) < error_on(table, plain) / 3
    assert error_on(fresh, result.model) < 1.02 * error_on(fresh, plain)
    assert result.metrics["test"]["rmse"] > 0.4


def test_recalling_repeats_spares_their_neighbours_where_rows_lie_dense():
    def coins(rows, seed):
        random = np.random.default_rng(seed)
        spread = np.where(random.random(rows) < 0.2, 0.2, 1.0)
        table = {name: spread * random.normal(size=rows) for name in "abcd"}
        return table | {"y": random.integers(2, size=rows).astype(float)}

    table = {name: np.append(column, column[:200]) for name, column in coins(800, 0).items()}
    model = blended(table, linear(0.01), task="classification").model
    assert model.correction is not None
    assert (model.values(coins(3000, 1)).max(axis=1) > 0.6).mean() < 0.002


def test_recalling_repeats_spares_new_rows_that_share_their_inputs_by_chance():
    def coarse(rows, seed):
        random = np.random.default_rng(seed)
        table = {name: random.integers(10, size=rows).astype(float) for name in "abc"}
        return table | {"y": table["a"] / 5 + random.normal(0, 0.5, rows)}

    model = blended({name: np.tile(one, 2) for name, one in coarse(800, 0).items()}).model
    fresh = coarse(5000, 1)
    assert error_on(fresh, model) < 1.015 * error_on(fresh, replace(model, correction=None))


def test_repeats_with_noise_of_their_own_are_not_recalled():
    assert blended(with_repeats(agree=False), AMPLE).model.correction is None


def test_it_fades_away_from_the_training_rows(corrected):
    correction = corrected.model.correction
    assert np.abs(correction(correction.centers + 50)).max() < 1e-12


def test_its_gradients_are_those_of_its_predictions(corrected):
    model = replace(corrected.model, sharpness=1.3 if corrected.model.classes else None)
    gradients = model.predict(FRESH, gradients=True).gradients
    for index, name in enumerate("ab"):
        up, down = (model.values(FRESH | {name: FRESH[name] + h}) for h in (1e-6, -1e-6))
        np.testing.assert_allclose((up - down) / 2e-6, gradients[:, :, index], atol=1e-4)


def test_it_is_stored_to_the_last_bit_and_can_be_reordered(corrected):
    model = corrected.model
    copy = Model.from_document(json.loads(json.dumps(model.to_document())))
    assert np.array_equal(copy.values(FRESH), model.values(FRESH))
    reordered = model.reordered(["shop", "b", "a"])
    np.testing.assert_allclose(reordered.values(FRESH), model.values(FRESH), atol=1e-7)


@pytest.mark.parametrize("kind", RUNNERS)
def test_each_export_holds_it(corrected, kind, tmp_path):
    model = replace(corrected.model, sharpness=1.3 if corrected.model.classes else None)
    columns = {"a": FRESH["a"].tolist(), "b": FRESH["b"].tolist(), "shop": ["0", "2", "new"] * 10}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    source = export(LoadedModel("mdl_0", "checked", 1, model), kind)
    described = outline_of(model).model_dump() | {"name": "checked"}
    numbers, _ = RUNNERS[kind](source, described, rows, tmp_path)
    np.testing.assert_allclose(numbers, model.predict(columns).values, rtol=1e-6, atol=1e-7)


def test_it_reads_the_inputs_of_a_wide_network_without_their_codes():
    result = blended(
        patchy(400), {"model": Wide(hidden=(4,)), "stopping": Stopping(max_iterations=10)}
    )
    assert result.model.correction.centers.shape[1] == 5
    assert np.isfinite(result.model.predict(FRESH, gradients=True).gradients).all()


LINE = {
    "format_version": 1,
    "features": [{"name": "x"}],
    "targets": [{"name": "y"}],
    "members": [
        {
            "network": {
                "type": "mlp",
                "layers": [{"weights": [[2]], "biases": [0], "activation": "linear"}],
            }
        }
    ],
}
BY_HAND = {"centers": [[0], [1]], "widths": [1], "weights": [1, 3], "shifts": [[4, 8]], "prior": 2}


def test_one_written_by_hand_follows_the_format():
    model, far = Model.from_document(LINE | {"correction": BY_HAND}), np.exp(-0.5)
    assert model.predict({"x": [1]}).values == pytest.approx(2 + (4 * far + 24) / (far + 3 + 2))


@pytest.mark.parametrize(
    ("change", "at_fault"),
    [
        ({"correction": BY_HAND | {"prior": 0}}, "prior"),
        ({"correction": BY_HAND | {"weights": [1, -1]}}, "weights"),
        ({"correction": BY_HAND | {"widths": [0]}}, "widths"),
        ({"correction": BY_HAND | {"shifts": [[4]]}}, "shifts"),
        ({"sharpness": 2}, "sharpness"),
    ],
)
def test_a_wrong_one_is_refused(change, at_fault):
    with pytest.raises(DocumentError, match=at_fault):
        Model.from_document(LINE | change)


def test_a_blend_that_is_too_unsure_is_sharpened():
    timid = linear(0.05)
    result = blended(blobs(300), timid, correction=False)
    assert result.model.sharpness > 1
    plain = replace(result.model, sharpness=None)
    sure, unsure = (one.values(blobs(30, seed=1)).max(axis=1) for one in (result.model, plain))
    assert (sure > unsure).all()


def test_rows_that_are_all_right_do_not_make_it_certain():
    result = blended(blobs(90), linear(1e-4))
    assert result.metrics["validation"]["accuracy"] == 1
    assert (result.model.sharpness or 1) <= 1


def test_one_far_row_does_not_choose_the_mix():
    random = np.random.default_rng(0)
    y = np.append(np.zeros(499), 60.0)[:, None]
    good, lucky = (random.normal(0, noise, (500, 1)) for noise in (1.0, 1.5))
    lucky[-1] = 30
    held_out = HeldOut(Rows(y, y), is_classifier=False)
    shares = stacking_shares(held_out, np.array([good, lucky]), np.ones(2))
    assert shares[0] > shares[1]
