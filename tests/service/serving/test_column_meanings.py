"""A model reads a column as its upload did: from JSON, a file, a dataset, /v2 and its exports."""

import csv
import io
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from netfit_service.client import Client
from tests.service.jobs.support import ended, submit
from tests.service.serving.runners import RUNNERS

X = np.random.default_rng(0).uniform(1, 9, 240).round(2)
HOURS = np.random.default_rng(1).integers(0, 24 * 360, 240)
START = datetime(2024, 1, 1)
BERLIN = ZoneInfo("Europe/Berlin")
DAILY = np.sin(2 * np.pi * HOURS / 24)
METALS = ["Steel", "Cast Iron", "Oak"]
# Each has the training cells, their targets, and cells to ask about with their true targets.
CASES = {
    "marker": ([*X[:200], *[-200] * 40], [*X[:200], *[20] * 40], {-200: 20, "-200.0": 20, 3: 3}),
    "one unit": ([f"{x} kg" for x in X], X, {"3.5 kg": 3.5, "4KG": 4, 5: 5}),
    "two units": (
        [f"{x} {'kmpl' if at % 3 else 'km/kg'}" for at, x in enumerate(X)],
        [x + (0 if at % 3 else 10) for at, x in enumerate(X)],
        {"3.5 kmpl": 3.5, "3.5 km/kg": 13.5, "4 KMPL": 4},
    ),
    "case": (METALS * 80, [1, 5, 9] * 80, {"steel": 1, "CAST IRON": 5, "oak.": 9}),
    "seconds": (1704067200 + 3600 * HOURS, DAILY, {1704088800: 1, "2024-03-01T18:00": -1}),
    "milliseconds": (1704067200000 + 3600000 * HOURS, DAILY, {1704088800000: 1, 45352.75: -1}),
    "digits": (
        [f"{START + timedelta(hours=int(h)):%Y%m%d%H%M}" for h in HOURS],
        DAILY,
        {202403010600: 1, "202403011800": -1, 20240301: 0},
    ),
    "zones": (
        [
            (START + timedelta(hours=int(h)))
            .replace(tzinfo=timezone(timedelta(hours=z)))
            .isoformat()
            for h, z in zip(HOURS, [-5, 1, 9] * 80, strict=True)
        ],
        DAILY,
        {"2024-03-01T06:00+09:00": 1, "2024-03-01T18:00-05:00": -1, "2024-03-01T06:00": 1},
    ),
    "one zone": (
        [f"{START + timedelta(hours=int(h)):%Y-%m-%d %H:%M}+06:00" for h in HOURS],
        DAILY,
        {"2024-03-01T06:00+06:00": 1, "2024-03-01T12:00Z": -1, "2024-03-01T06:00": 1},
    ),
    "births": (
        [f"15/06/{(40 + at % 65) % 100:02}" for at in range(240)],
        [(at % 65) / 10 for at in range(240)],
        {"15/06/65": 2.5, "15/06/02": 6.2, "15/06/41": 0.1},
    ),
    "maturities": (
        [f"15/06/{2020 + at % 50}" for at in range(240)],
        [(at % 50) / 10 for at in range(240)],
        {"15/06/65": 4.5, "15/06/21": 0.1},
    ),
}


def as_csv(cells, targets=None):
    text = io.StringIO()
    targets = [0] * len(cells) if targets is None else targets
    csv.writer(text).writerows([("when", "y"), *zip(cells, targets, strict=True)])
    return text.getvalue()


def upload(api, content, **options):
    return api.post("/v1/datasets", content=content, params=options).raise_for_status().json()["id"]


def train(api, dataset_id, **fields):
    linear = {"model": {"hidden": []}, "task": "regression", "transforms": {"y": "none"}}
    return ended(api, submit(api, dataset_id, **linear | fields))["name"]


@pytest.fixture(scope="module")
def model_of(api):
    names = {}

    def trained(case):
        if case not in names:
            trend = {"transforms": {"y": "none", "when": "none"}}
            fields = trend if case in ("births", "maturities") else {}
            names[case] = train(api, upload(api, as_csv(*CASES[case][:2])), **fields)
        return names[case]

    return trained


def predict(api, name, **request):
    answer = api.post(f"/v1/models/{name}/predict", **request)
    assert answer.status_code == 200, answer.text
    return answer.json()["predictions"]


@pytest.mark.parametrize("case", CASES)
def test_a_cell_means_the_same_in_every_form(api, model_of, case, tmp_path):
    name, asked = model_of(case), CASES[case][2]
    cells, rows = list(asked), [{"when": cell} for cell in asked]
    expected = predict(api, name, json={"instances": rows})
    assert expected == pytest.approx(list(asked.values()), abs=0.15)

    document = api.get(f"/v1/models/{name}/export").content
    api.post(f"/v1/models/import?name={name}-copy", content=document).raise_for_status()
    tensor = {"name": "when", "datatype": "BYTES", "shape": [len(cells)]}
    inputs = {"inputs": [tensor | {"data": list(map(str, cells))}]}
    inferred = api.post(f"/v2/models/{name}/infer", json=inputs).raise_for_status().json()
    source = api.get(f"/v1/models/{name}/export?format=python").content
    dataset_ids = [upload(api, as_csv([cell]), header=True) for cell in cells]
    forms = [
        predict(api, name, json={"instances": [[cell] for cell in cells]}),
        predict(api, name, json={"inputs": {"when": cells}}),
        predict(api, name, content=as_csv(cells)),
        [predict(api, name, content=as_csv([cell]))[0] for cell in cells],
        [predict(api, name, json={"dataset_id": one})[0] for one in dataset_ids],
        predict(api, f"{name}-copy", json={"instances": rows}),
        inferred["outputs"][0]["data"],
        np.ravel(RUNNERS["python"](source, None, rows, tmp_path)[0]),
    ]
    for found in forms:
        assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("case", CASES)
def test_the_training_table_reads_alike_as_a_file_and_as_a_dataset(api, model_of, case):
    name, content = model_of(case), as_csv(*CASES[case][:2])
    dataset = {"dataset_id": upload(api, content)}
    assert predict(api, name, json=dataset) == pytest.approx(predict(api, name, content=content))
    drift = api.post(f"/v1/models/{name}/drift", json=dataset).raise_for_status().json()
    assert not drift["drifted"]


@pytest.mark.parametrize("kind", ["c", "onnx"])
@pytest.mark.parametrize(
    ("case", "cells"), [("marker", [-200, 3]), ("case", ["steel", "CAST IRON", "Cast iron"])]
)
def test_compiled_exports_know_markers_and_cases(api, model_of, kind, case, cells, tmp_path):
    name, rows = model_of(case), [{"when": cell} for cell in cells]
    source = api.get(f"/v1/models/{name}/export?format={kind}").content
    found = RUNNERS[kind](source, api.get(f"/v1/models/{name}").json(), rows, tmp_path)[0]
    assert np.ravel(found) == pytest.approx(predict(api, name, json={"instances": rows}))


@pytest.mark.parametrize(
    ("case", "cell"), [("one unit", "3 lb"), ("two units", "3 mpg"), ("seconds", 1704088800000)]
)
def test_a_unit_that_the_model_does_not_know_is_refused(api, model_of, case, cell):
    content = as_csv([cell, cell])
    requests = [{"json": {"instances": [[cell]]}}, {"content": content}]
    if case != "seconds":
        requests.append({"json": {"dataset_id": upload(api, content)}})
    for request in requests:
        answer = api.post(f"/v1/models/{model_of(case)}/predict", **request)
        assert answer.status_code == 422
        assert str(cell) in answer.json()["detail"]


def test_a_warning_names_the_unseen_labels_and_no_others(api, model_of):
    cells = ["steel", "Glass", "Tin", "Glass"]
    for request in {"json": {"instances": cells}}, {"content": as_csv(cells)}:
        [warning] = api.post(f"/v1/models/{model_of('case')}/predict", **request).json()["warnings"]
        assert (warning["code"], warning["count"]) == ("unseen_category", 3)
        assert warning["message"].endswith("They are 'Glass', 'Tin'.")


@pytest.mark.parametrize(
    ("case", "option"),
    [("marker", {"markers": "keep"}), ("seconds", {"type": "when:numeric"})],
)
def test_a_dataset_gives_back_the_numbers_that_a_model_was_trained_on(api, case, option):
    content = as_csv(*CASES[case][:2])
    name = train(api, upload(api, content, **option))
    found = predict(api, name, json={"dataset_id": upload(api, content)})
    assert found == pytest.approx(
        predict(api, name, json={"instances": np.array(CASES[case][0]).tolist()})
    )


def test_a_model_in_utc_stays_in_utc(api):
    name = train(api, upload(api, as_csv(1704067200 + 3600 * HOURS, DAILY)))
    cells = ["2024-03-01T15:00+09:00"]
    for request in {"instances": cells}, {"dataset_id": upload(api, as_csv(cells))}:
        assert predict(api, name, json=request) == pytest.approx([1], abs=0.05)


def test_a_marker_among_codes_is_a_missing_label(api):
    codes, targets = [1, 2, 3, -99] * 30, [1, 2, 3, 9] * 30
    name = train(api, upload(api, as_csv(codes, targets)), categorical=["when"])
    assert predict(api, name, json={"instances": [-99, 2]}) == pytest.approx([9, 2], abs=0.1)


@pytest.mark.parametrize("zone", [BERLIN, timezone(timedelta(hours=5, minutes=30))])
def test_parquet_dates_are_on_the_clock_of_their_zone(api, zone):
    when = pd.to_datetime(1704067200 + 3600 * HOURS, unit="s", utc=True).tz_convert(zone)
    frame = pd.DataFrame(
        {"when": when, "y": np.sin(2 * np.pi * (when.hour + when.minute / 60) / 24)}
    )
    name = train(api, upload(api, frame.to_parquet()))
    assert predict(api, name, content=frame.to_parquet()) == pytest.approx(frame.y, abs=0.02)
    assert predict(api, name, json={"instances": ["2024-07-01T06:00"]}) == pytest.approx(
        [1], abs=0.02
    )


def test_the_client_sends_durations_as_seconds(api):
    client = Client(str(api.base_url))
    frame = pd.DataFrame({"wait": pd.to_timedelta(X, unit="D"), "y": X})
    dataset = client.upload(frame)
    assert dataset["columns"][0]["max"] == pytest.approx(86_400 * X.max())
    name = train(api, dataset["id"])
    spans = [pd.Timedelta(days=2), timedelta(days=3), np.timedelta64(4, "D")]
    for rows in pd.DataFrame({"wait": pd.to_timedelta(spans)}), [[span] for span in spans]:
        assert client.predict(name, rows)["predictions"] == pytest.approx([2, 3, 4], abs=0.05)
