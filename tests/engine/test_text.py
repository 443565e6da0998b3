import itertools
import json
import unicodedata

import numpy as np
import pandas as pd
import pytest

from netfit_engine import (
    ByGroup,
    DesignProblem,
    DocumentError,
    Linear,
    Model,
    Spec,
    SpecError,
    Split,
    measure_drift,
    optimize_inputs,
    train,
)
from netfit_engine.sklearn import NetfitClassifier
from netfit_engine.table.words import has_words, words_of
from tests.engine.listings import FILLERS, LANGUAGES, listings

LINEAR = Spec(target="price", model=Linear())


@pytest.fixture(scope="module")
def result():
    return train(listings(), Spec(target="price"))


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table).values[:, 0] - table["price"]) ** 2))


def rows_about(*texts):
    return {"about": list(texts), "area": [60.0] * len(texts)}


def test_words_are_an_input_by_default_and_the_score_holds(result):
    new = listings(1000, seed=1)
    assert result.spec.transforms["about"] == "text"
    assert rmse(result.model, new) < 6
    assert rmse(result.model, new) == pytest.approx(result.metrics["test"]["rmse"], rel=0.25)
    found = result.model.predict(new, interval=0.9)
    is_within = (found.lower[:, 0] <= new["price"]) & (new["price"] <= found.upper[:, 0])
    assert 0.85 < is_within.mean() < 0.98


@pytest.mark.parametrize("language", LANGUAGES)
def test_any_script_is_learned(language):
    model = train(listings(language=language), LINEAR).model
    assert rmse(model, listings(seed=1, language=language)) < 8


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("Café Crème", unicodedata.normalize("NFD", "CAFÉ, crème!")),
        ("İstanbul ılık", "istanbul ILIK"),
        ("Straße", "STRASSE"),
        ("red|green;blue", "Red green\nblue"),
        ("한국", unicodedata.normalize("NFD", "한국")),
    ],
)
def test_case_composition_and_punctuation_are_ignored(text, other):
    assert words_of(text) == words_of(other) != []


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        *((one, False) for one in ("ORD-{}", "Order {}", "u{}@mail.org", "+1 555 {}", "a9f{}c")),
        *((one, True) for one in ("Civic 1.{} LX", "4k,hdr,v{}", "房子{}", "flat {} with a view")),
    ],
)
def test_identifiers_are_told_from_words(pattern, expected):
    assert has_words(map(pattern.format, range(50))) is expected


def test_short_names_of_products_are_words():
    makes = "BMW", "Audi", "Fiat", "Mazda", "Volvo", "Peugeot"
    assert has_words(f"{make} {number}d" for make in makes for number in range(300, 310))


def test_a_text_that_does_not_help_is_not_required_unless_it_is_forced():
    table = listings() | {"note": listings(seed=5)["about"]}
    result = train(table, LINEAR)
    assert result.model.feature_names == result.spec.features == ("about", "area")
    assert [(one.code, one.column) for one in result.warnings] == [("columns_left_out", "note")]
    forced = train(table, Spec(target="price", model=Linear(), transforms={"note": "text"}))
    assert [one.type for one in forced.model.features] == ["text", "numeric", "text"]
    excluded = train(table, Spec(target="price", model=Linear(), exclude=("about", "note")))
    assert excluded.model.feature_names == ("area",)


def test_a_title_that_training_never_saw_is_understood_from_its_words():
    ranks = {"Junior": 0, "Associate": 10, "Senior": 30, "Principal": 50, "Chief": 80}
    roles = dict(zip(FILLERS[:8], range(0, 40, 5), strict=True))
    titles = [one for one in itertools.product(ranks, roles) if one != ("Chief", "flat")] * 8
    noise = np.random.default_rng(0).normal(0, 1, len(titles))
    table = {
        "title": [" ".join(one) for one in titles],
        "pay": [ranks[rank] + roles[role] for rank, role in titles] + noise,
    }
    result = train(table, Spec(target="pay"))
    assert "read_as_text" in [one.code for one in result.warnings]
    assert result.model.predict({"title": ["chief Flat"]}).values.item() == pytest.approx(85, abs=8)
    kept = train(table, Spec(target="pay", categorical=("title",), model=Linear())).model
    assert kept.features[0].type == "categorical"


def test_labels_whose_words_tell_nothing_stay_a_category():
    random = np.random.default_rng(0)
    names = [" ".join(pair) for pair in itertools.combinations(FILLERS[:9], 2)]
    codes = random.integers(len(names), size=400)
    table = {"town": np.take(names, codes), "y": random.normal(size=len(names))[codes]}
    spec = Spec(target="y", model=Linear(), transforms={"y": "none"})
    assert train(table, spec).model.features[0].type == "categorical"


def test_a_model_holds_no_word_that_few_rows_have():
    table = listings()
    table["about"][:4] = [f"{text} zyxwvuq zyxwvuq zyxwvuqs" for text in table["about"][:4]]
    document = json.dumps(train(table, LINEAR).model.to_document())
    assert "renovated" in document
    assert not any(piece in document for piece in ("zyx", "xwv", "vuq"))


def test_a_category_holds_no_remark_that_few_rows_have():
    remarks = ["no comment", "the buyer asked for a second viewing"] * 200
    remarks[:2] = ["the owner is in hospital until next spring"] * 2
    model = train(listings() | {"remark": remarks}, LINEAR).model
    document = json.dumps(model.to_document())
    assert "second viewing" in document
    assert "hospital" not in document


def test_unknown_words_are_unfamiliar_and_empty_texts_are_missing(result):
    usual = "renovated house near quiet park old town door"
    rows = rows_about(usual, f"{usual} sauna", "zzqx wjkv qqp", "совсем другой", "", None, "?!")
    found = result.model.predict(rows, interval=0.9, novelty=True)
    assert {one.code: one.rows for one in found.warnings} == {
        "unfamiliar": (2, 3),
        "imputed": (4, 5, 6),
    }
    widths = (found.upper - found.lower)[:, 0]
    assert widths[2:].min() > 2 * widths[0]


def test_a_huge_text_gives_a_prediction_within_the_range_of_training(result):
    values = result.model.predict(rows_about("renovated " * 10_000, "x" * 100_000)).values
    assert ((values > 90) & (values < 250)).all()


def test_reasons_name_the_words_that_moved_a_prediction(result):
    rows = rows_about(
        "RENOVATED house near a quiet old park", "leaking flat near school door", None
    )
    found = result.model.predict(rows, explain=True)
    np.testing.assert_allclose(found.baseline + found.contributions.sum(axis=2), found.values)
    good, bad, empty = (row[0]["about"] for row in found.words)
    assert found.contributions[0, 0, 0] > 20 > -20 > found.contributions[1, 0, 0]
    assert (next(iter(good)), next(iter(bad)), empty) == ("renovated", "leaking", {})
    assert good["renovated"] > 20 > -15 > bad["leaking"]


def test_drift_is_found_in_what_the_texts_say(result):
    new = listings(seed=1)
    assert not measure_drift(result.model, new).drifted
    new["about"] = [text.replace("renovated", "leaking") for text in new["about"]]
    drifted = [one.name for one in measure_drift(result.model, new).columns if one.drifted]
    assert drifted == ["about"]


def test_a_document_reads_back_and_a_broken_one_is_refused(result):
    document, rows = json.loads(json.dumps(result.model.to_document())), listings(20, seed=1)
    again = Model.from_document(document).reordered(["area", "about"])
    np.testing.assert_allclose(again.predict(rows).values, result.model.predict(rows).values)
    document["features"][0]["terms"].pop()
    with pytest.raises(DocumentError, match="vectors"):
        Model.from_document(document)


def test_the_targets_of_test_rows_never_shape_the_words():
    table, spec = listings(), Spec(target="price", model=Linear(), split=Split(by="order"))
    before = train(table, spec).model.features[0].vocabulary.vectors
    table["price"][-20:] += 50
    np.testing.assert_array_equal(train(table, spec).model.features[0].vocabulary.vectors, before)


def test_each_submodel_of_a_composite_keeps_its_own_words():
    table = listings() | {"agent": [f"a{row % 40}" for row in range(400)]}
    split = Split(by=ByGroup(group="agent"))
    spec = Spec(
        target="price", features=tuple(table.keys() - {"price"}), model=Linear(), split=split
    )
    model = Model.from_document(train(table, spec).model.to_document())
    new = listings(50, seed=1) | {"agent": ["a1"] * 25 + ["stranger"] * 25}
    new["about"][0] = "renovatedish houses"
    of_new, of_known = (one.model.predict(new).values for one in model.composite.submodels)
    found = model.predict(new, explain=True)
    np.testing.assert_allclose(found.values, np.vstack([of_known[:25], of_new[25:]]))
    assert found.baseline.item() == pytest.approx(table["price"].mean(), abs=5)


def test_a_model_that_goes_on_from_another_learns_its_words_anew():
    parent = train(listings(), LINEAR).model
    model = train(listings(language="russian"), LINEAR, parent=parent).model
    assert rmse(model, listings(seed=1, language="russian")) < 8


def test_a_design_names_the_text_that_it_cannot_choose(result):
    with pytest.raises(SpecError, match="about"):
        optimize_inputs(result.model, DesignProblem(maximize="price"))


def test_an_estimator_classifies_by_a_text_alone():
    def split(seed):
        frame = pd.DataFrame(listings(200, seed))
        return frame[["about"]], frame.about.str.contains("leaking")

    assert NetfitClassifier(model=Linear()).fit(*split(0)).score(*split(1)) > 0.97
