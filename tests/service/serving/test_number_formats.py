"""A model reads numbers as its table wrote them: from JSON or a file, alone or in a batch."""

import csv
import io

import numpy as np
import pytest

from tests.service.jobs.support import ended, submit, upload

AMOUNTS = (10 ** np.random.default_rng(0).uniform(2, 6.7, 60)).round()
# Each way to write a number, with the file's delimiter.
WRITERS = {
    "euros": (lambda x: f"{x:,.0f} €".replace(",", "."), ","),
    "points": (lambda x: f"{x:,.0f}".replace(",", "."), ","),
    "points-and-semicolons": (lambda x: f"{x:,.0f}".replace(",", "."), ";"),
    "dollars": (lambda x: f"${x:,.0f}", ","),
    "spaces": (lambda x: f"{x:,.0f}".replace(",", " "), ";"),
    "percent": (lambda x: f"{100 * x:.0f}%", ","),
}
ASKED = [583_432.0, 1_250_000.0, 999.0]


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def model_of(api, cells, delimiter=",", query="", **fields):
    rows = [("amount", "y"), *zip(cells, np.log(AMOUNTS).round().astype(int), strict=True)]
    dataset = api.post(f"/v1/datasets{query}", content=as_csv(rows, delimiter)).json()
    linear = {"model": {"hidden": []}, "task": "regression"}
    return ended(api, submit(api, dataset["id"], **linear, **fields))["name"]


def from_json(api, name, values):
    return api.post(f"/v1/models/{name}/predict", json={"instances": [[one] for one in values]})


def from_file(api, name, values, delimiter=",", **query):
    content = as_csv([("amount", "note"), *((one, "x") for one in values)], delimiter)
    return api.post(f"/v1/models/{name}/predict", content=content, params=query)


def predictions(answer):
    assert answer.status_code == 200, answer.text
    return answer.json()["predictions"]


@pytest.fixture(scope="module")
def euros(api):
    return model_of(api, map(WRITERS["euros"][0], AMOUNTS))


@pytest.mark.parametrize("style", WRITERS)
def test_a_row_reads_the_same_in_every_form(api, style):
    write, delimiter = WRITERS[style]
    trained = model_of(api, map(write, AMOUNTS), delimiter)
    imported = f"{trained}-imported"
    document = api.get(f"/v1/models/{trained}/export").content
    api.post("/v1/models/import", params={"name": imported}, content=document).raise_for_status()
    expected, written = predictions(from_json(api, trained, ASKED)), list(map(write, ASKED))
    assert len(set(expected)) == len(ASKED)
    for name in trained, imported:
        for rows in (slice(1), slice(None)):
            for answer in (
                from_json(api, name, written[rows]),
                from_file(api, name, written[rows], delimiter),
            ):
                assert predictions(answer) == pytest.approx(expected[rows])
                assert "percent" not in [one["code"] for one in answer.json()["warnings"]]


def test_decimal_commas_are_remembered_too(api):
    name = model_of(api, (f"{x / 1e5:.2f}".replace(".", ",") for x in AMOUNTS), ";")
    expected = pytest.approx(predictions(from_json(api, name, [1.234])))
    assert predictions(from_json(api, name, ["1,234"])) == expected
    assert predictions(from_file(api, name, ["1,234"], ";")) == expected
    # No point separated thousands in training, so a program's own spelling still holds.
    assert predictions(from_json(api, name, ["1.234"])) == expected
    assert predictions(from_file(api, name, ["1.234"])) == expected


def test_plain_numbers_need_no_symbol(api, euros):
    expected = pytest.approx(predictions(from_json(api, euros, [583432, 1250.5])))
    assert predictions(from_file(api, euros, ["583432", "1250.5"])) == expected
    assert predictions(from_json(api, euros, ["583432 €", 1250.5])) == expected


@pytest.mark.parametrize("cells", [["583.432", "12.5"], ["$583.432"], ["70%"]])
def test_what_contradicts_the_training_table_is_refused(api, euros, cells):
    for answer in from_json(api, euros, cells), from_file(api, euros, cells):
        assert answer.status_code == 422
        assert "1.234,5€" in answer.json()["detail"]


def test_an_option_overrules_the_remembered_format(api, euros):
    answer = from_file(api, euros, ["583.432"], decimal=".")
    assert predictions(answer) == pytest.approx(predictions(from_json(api, euros, [583.432])))


def test_a_dataset_whose_points_were_guessed_is_refused(api, euros):
    def predict(**options):
        uploaded = api.post("/v1/datasets", params=options, content="amount,y\n583.432 €,1")
        return api.post(f"/v1/models/{euros}/predict", json={"dataset_id": uploaded.json()["id"]})

    assert predict().json()["code"] == "ambiguous_number"
    assert predictions(predict(decimal=",")) == predictions(from_json(api, euros, [583432]))


def test_the_python_export_does_not_misread_points(api, euros):
    module = {}
    exec(api.get(f"/v1/models/{euros}/export?format=python").content, module)
    with pytest.raises(ValueError, match="separated thousands"):
        module["predict"]([["583.432"]])


def test_labels_that_are_numbers_are_read_alike(api):
    name = model_of(api, (f"{row % 3}0%" for row in range(60)), categorical=["amount"])
    expected = predictions(from_json(api, name, [0.2]))
    for answer in from_json(api, name, ["20%"]), from_file(api, name, ["20%"]):
        assert (predictions(answer), answer.json()["warnings"]) == (expected, [])


def test_stacked_datasets_keep_their_format(api):
    parts = [upload(api, f"amount,y\n{x}.000.000 €,1\n{x}.500 €,{x}") for x in range(2, 8)]
    stacked = api.post("/v1/datasets/concat", json={"dataset_ids": parts}).json()
    assert stacked["columns"][0]["number_format"] == "1.234,5€"


@pytest.mark.parametrize(("marker", "sent"), [("-200", -200), ("-200", "-200.0"), ("***", "***")])
def test_the_markers_of_missing_values_are_remembered(api, marker, sent):
    name = model_of(api, [marker, *AMOUNTS[1:]], query=f"?missing={marker}")
    expected = predictions(from_json(api, name, [None]))
    for answer in from_json(api, name, [sent]), from_file(api, name, [sent]):
        assert predictions(answer) == expected
        assert [one["code"] for one in answer.json()["warnings"]] == ["imputed"]


@pytest.mark.parametrize("delimiter", ",;")
def test_a_plain_model_reads_a_file_of_another_locale_by_its_own_evidence(api, delimiter):
    lines = (f"{x / 1e5},{x:.0f},{np.log(x)}" for x in AMOUNTS)
    dataset = upload(api, "\n".join(["x,amount,y", *lines]))
    path = f"/v1/models/{ended(api, submit(api, dataset))['name']}/predict"
    german = as_csv([("x", "amount"), ("0,369", "513.515")], delimiter)
    expected = predictions(api.post(path, json={"instances": [[0.369, 513515]]}))
    assert predictions(api.post(path, content=german)) == pytest.approx(expected)
