"""From a file to a model and back, through the API."""

from datetime import date, timedelta

from tests.service.ingest.test_routes import upload
from tests.service.marks import on_sqlite


def train(client, dataset, **spec):
    answer = client.post("/v1/jobs", json={"dataset_id": dataset["id"], **spec})
    assert answer.status_code == 202, answer.text
    job = client.get(answer.headers["location"], params={"wait": 60}).json()
    assert job["status"] == "succeeded", job
    return job


def model_of(client, job):
    return client.get(f"/v1/models/{job['result']['model_id']}").json()


def test_what_cannot_train_is_left_out_and_counted(client):
    rows = (
        f"{i + 1},S-{i},the note on run {i},{i % 7 / 2},{'' if i < 3 else i % 7}\n"
        for i in range(60)
    )
    job = train(client, upload(client, "id,sample,note,x,y\n" + "".join(rows)), target="y")
    found = {warning["code"]: warning for warning in job["warnings"]}
    assert [feature["name"] for feature in model_of(client, job)["features"]] == ["x"]
    left_out = [one["message"] for one in job["warnings"] if one["code"] == "columns_left_out"]
    assert all(f"'{name}'" in " ".join(left_out) for name in ("id", "sample", "note"))
    assert found["rows_dropped"]["count"] == 3


def test_a_listed_date_is_an_input(client):
    rows = (f"{date(2020, 1, 1) + timedelta(day):%d/%m/%Y},{day}\n" for day in range(120))
    job = train(client, upload(client, "day,y\n" + "".join(rows)), target="y", features=["day"])
    url = f"/v1/models/{job['result']['model_id']}/predict"
    by_json = client.post(url, json={"instances": [{"day": "2020-02-20"}]}).json()["predictions"]
    assert client.post(url, content="DAY\n20/02/2020\n").json()["predictions"] == by_json
    assert abs(by_json[0] - 50) < 3


def test_thousands_of_levels_are_capped_under_plain_scaling(client):
    rows = (f"town {i % 2000},{i % 11}\n" for i in range(6000))
    dataset = upload(client, "town,y\n" + "".join(rows))
    quick = {"target": "y", "model": {"hidden": [2]}, "stopping": {"max_iterations": 1}}
    assert len(model_of(client, train(client, dataset, **quick))["features"][0]["categories"]) > 100
    job = train(client, dataset, scaling="standard", **quick)
    assert len(model_of(client, job)["features"][0]["categories"]) == 100
    assert "categories_capped" in [warning["code"] for warning in job["warnings"]]


def test_a_category_that_looks_like_a_number_is_the_same_by_csv_and_json(client):
    dataset = upload(client, "grade,y\n" + "1,10\n2,30\nA,20\n" * 20)
    url = f"/v1/models/{train(client, dataset, target='y')['result']['model_id']}/predict"
    answers = [
        client.post(url, params={"strict": True}, **body).json()["predictions"]
        for body in (
            {"content": "grade\n1\n"},
            {"json": {"instances": [{"grade": 1}]}},
            {"json": {"instances": [{"grade": "1"}]}},
        )
    ]
    assert answers[0] == answers[1] == answers[2]
    assert abs(answers[0][0] - 10) < 1


@on_sqlite
def test_titanic_trains_well_with_defaults(data, client):
    dataset = upload(client, (data / "tabular" / "titanic.csv").read_bytes())
    job = train(client, dataset, target="Survived")
    # Sex alone has an accuracy of 0.787, a ROC AUC of 0.767 and a log loss of 0.515.
    scores = job["result"]["metrics"]["test"]
    assert scores["accuracy"] > 0.8
    assert scores["roc_auc"] > 0.85
    assert scores["log_loss"] < 0.45
