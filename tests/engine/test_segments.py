import numpy as np
import pandas as pd
import pytest

from netfit_engine import Linear, PredictionError, Spec, evaluate, train


def table(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=list("abcd"))
    frame["town"] = random.choice(list("pqrstu"), rows)
    return frame.assign(y=frame.a - frame.b + 0.3 * random.standard_t(4, rows))


@pytest.fixture(scope="module")
def model():
    return train(table(), Spec(target="y", model=Linear())).model


def test_even_errors_have_no_weak_segment(model):
    assert [evaluate(model, table(600, seed)).segments for seed in range(1, 21)] == [[]] * 20


def test_a_weak_segment_is_found_once(model):
    frame = table(seed=1)
    frame.loc[frame.town == "r", "y"] += 1
    frame["d"] = (frame.town == "r") + 0.01 * frame.d
    (segment,) = evaluate(model, frame).segments
    assert (segment.column, segment.value, segment.rows) == ("town", "r", (frame.town == "r").sum())
    assert segment.metrics["bias"] == pytest.approx(-1, abs=0.1)
    assert segment.metrics["coverage"] < 0.3


def test_any_column_is_cut_into_segments_that_share_the_rows(model):
    frame = table(seed=2).assign(age=lambda own: 40 + 10 * own.c, few=lambda own: own.index % 2)
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.index, "h")
    frame.loc[:9, "age"] = np.nan
    found = pd.DataFrame(map(vars, evaluate(model, frame, by=["age", "few", "day"]).segments))
    assert found.groupby("column").rows.sum().tolist() == [2000] * 3
    assert found.value.tolist()[:8] == [
        "under 32",
        "32 to under 38",
        "38 to under 42",
        "42 to under 48",
        "48 or more",
        None,
        0,
        1,
    ]
    assert found.rows[0] == (frame.age < 32).sum()
    assert found.value[8] == "under 2024-01-17"
    with pytest.raises(PredictionError, match="lacks 'sex'"):
        evaluate(model, frame, by=["sex"])


def test_every_segment_has_the_rates_of_the_same_class():
    frame = table().assign(y=lambda own: np.where(own.y > 0.8, "high", "low"))
    model = train(frame, Spec(target="y", model=Linear())).model
    frame["side"] = frame.a > 1
    called = np.array(model.predict(frame).labels) == "high"
    for segment in evaluate(model, frame, by=["side"]).segments:
        own, is_high, scores = frame.side == segment.value, frame.y == "high", segment.metrics
        assert scores["selection_rate"] == pytest.approx(called[own].mean())
        assert scores["false_positive_rate"] == pytest.approx(called[own & ~is_high].mean())
        assert scores["false_negative_rate"] == pytest.approx(1 - called[own & is_high].mean())
        assert abs(scores["calibration"]) < 3 * scores["standard_errors"]["calibration"]
