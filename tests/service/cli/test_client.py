import contextlib
import pickle
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import polars as pl
import pytest

from netfit_engine.sklearn import NetfitRegressor
from netfit_service.client import ApiError, Client, JobError, NetfitError, UnreachableError
from tests.service.jobs.support import endless
from tests.service.marks import on_sqlite

pytestmark = on_sqlite
ROWS = {"x": [0.5, -1.0], "z": [0.25, 2.0]}


@contextlib.contextmanager
def proxy(*answers):
    """The URL of a server that gives these (status, body) in turn. None drops the connection."""
    left = list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if answer := left.pop(0):
                self.send_response(answer[0])
                self.end_headers()
                self.wfile.write(answer[1].encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_every_form_of_rows_predicts_the_same(api, trained, tmp_path):
    frame, ref = pd.DataFrame(ROWS), trained["name"]
    frame.to_csv(file := tmp_path / "rows.csv", index=False)
    expected = api.predict(ref, frame.to_dict("records"))["predictions"]
    assert expected == pytest.approx(np.sin(frame.x) + 0.1 * frame.z, abs=0.1)
    forms = (file, str(file), file.read_bytes(), frame[["z", "x"]], pl.DataFrame(ROWS))
    for rows in (*forms, frame.to_numpy(), list(frame.to_numpy())):
        assert api.predict(ref, rows)["predictions"] == pytest.approx(expected, rel=1e-12)


def test_each_spelling_of_a_missing_value_is_one(api, trained):
    ref = trained["name"]
    expected = api.predict(ref, [{"x": 1.0, "z": None}])
    assert expected["warnings"]
    nullable = pd.DataFrame({"x": [1.0], "z": pd.array([None], "Float64")})
    for rows in (np.array([[1, np.nan]]), nullable, [{"x": np.float32(1), "z": pd.NA}]):
        assert api.predict(ref, rows)["predictions"] == pytest.approx(expected["predictions"])


def test_options_reach_the_prediction(api, trained):
    for rows in ([[0.5, 0.25]], pd.DataFrame(ROWS)):
        answer = api.predict(trained["name"], rows, interval=0.8, gradients=True)
        assert answer["lower"][0] < answer["predictions"][0] < answer["upper"][0]
        assert set(answer["gradients"][0]) == {"x", "z"}


def test_frames_keep_their_types_and_values(api):
    frame = pd.DataFrame(
        {
            "size": [0.1 + 0.2, 1e-300, 1234.5, None],
            "grade": pd.Categorical([1, 2, 1, 2]),
            "day": pd.to_datetime(["2024-01-02", "2024-03-04", "2024-05-06", "2024-07-08"]),
            "place": ["a,b", "é", "a,b", "é"],
        }
    )
    columns = api.upload(frame)["columns"]
    assert [one["type"] for one in columns] == ["numeric", "categorical", "datetime", "categorical"]
    assert (columns[0]["min"], columns[0]["missing"], columns[3]["distinct"]) == (1e-300, 1, 2)


def test_an_upload_reports_progress_and_takes_options(api, wave):
    seen = []
    dataset = api.upload(wave, on_progress=lambda *bytes_: seen.append(bytes_), type="x:text")
    assert seen[-1] == (wave.stat().st_size,) * 2
    assert (dataset["name"], dataset["columns"][0]["type"]) == ("wave", "text")
    assert api.dataset(dataset["id"]) == dataset


def test_lists_go_past_their_first_page(api, monkeypatch):
    monkeypatch.setattr("netfit_service.client.connection._PAGE_SIZE", 2)
    ids = [api.upload(b"a,b\n1,2\n3,4\n")["id"] for _ in range(3)]
    assert [one["id"] for one, _ in zip(api.datasets(), ids, strict=False)] == ids[::-1]


def test_a_refused_training_leaves_no_dataset(api, wave, trained):
    newest = next(api.datasets())
    with pytest.raises(ApiError, match="no column 'why'") as refusal:
        api.train(wave, "why")
    assert (refusal.value.status, refusal.value.errors[0]["field"]) == (422, "target")
    assert pickle.loads(pickle.dumps(refusal.value)).code == refusal.value.code
    assert next(api.datasets()) == newest


def test_an_idempotency_key_gives_one_job_and_a_cancelled_wait_raises(api, trained, name):
    fields = {"name": name, "idempotency_key": name, **endless()}
    first, second = (api.submit(trained["dataset_id"], "y", **fields) for _ in range(2))
    api.cancel(first["id"])
    assert first["id"] == second["id"]
    with pytest.raises(JobError, match="was cancelled"):
        api.wait(first["id"])


def test_history_and_evaluation(api, trained):
    assert api.history(trained["id"])[0]["iteration"] == 0
    assert list(api.evaluate(trained["name"], trained["dataset_id"])["importance"]) == ["x", "z"]


@pytest.mark.parametrize("ref", ["", "..", "a/export", "a?x=1", "a#b"])
def test_a_name_never_leads_to_another_route(api, ref):
    with pytest.raises(NetfitError, match=r"neither an id|no model"):
        api.model(ref)


def test_a_wait_outlives_a_restart():
    running, done = (200, '{"status": "running"}'), (200, '{"status": "succeeded"}')
    with proxy(running, None, (502, "Bad Gateway"), done) as url, Client(url) as client:
        assert client.wait("job_1")["status"] == "succeeded"


@pytest.mark.parametrize("answer", [(200, "<html>"), (404, '{"detail": "Not Found"}')])
def test_another_kind_of_server_is_named_as_such(answer):
    with proxy(answer) as url, Client(url) as client, pytest.raises(ApiError, match="not as netf"):
        client.job("job_1")


def test_no_service_is_an_error_that_hides_the_urls_password(dead_url):
    client = Client(dead_url.replace("//", "//user:secret@"))
    with pytest.raises(UnreachableError, match=f"No service at {dead_url} "):
        client.job("job_1")


def test_each_row_of_a_frame_gets_its_prediction(api, trained):
    ref, rows = trained["name"], [[1.5, 0.5], [None, None], [2.0, 0.25]]
    expected = pytest.approx(api.predict(ref, rows)["predictions"])
    assert api.predict(ref, pd.DataFrame(rows, columns=["x", "z"]))["predictions"] == expected
    assert api.predict(ref, pl.DataFrame(rows, ["x", "z"], orient="row"))["predictions"] == expected
    rows[0][0] = Decimal("1.5")
    assert api.predict(ref, rows)["predictions"] == expected


def test_a_fitted_estimator_is_sent_in_one_call(api):
    inputs = pd.DataFrame({"x": np.linspace(0, 1, 20), "kind": ["oak", "ash"] * 10})
    fitted = NetfitRegressor().fit(inputs, inputs.x**2 + (inputs.kind == "ash"))
    assert api.import_model("estimator", fitted)["version"] == 1
    assert api.predict("estimator", inputs)["predictions"] == pytest.approx(fitted.predict(inputs))
