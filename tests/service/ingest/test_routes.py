import gzip

import numpy as np
import pytest
from sqlalchemy import func, select

from netfit_service.datasets import chunks, operations
from netfit_service.datasets.orm import ChunkRow, DatasetRow
from netfit_service.jobs.operations import dataset_is_needed
from tests.service.ingest.reading import read

CSV = (
    b"size,colour,ok,day\n1.5,red,true,2020-01-31\n,blue,false,\n\n4.5,red,true,2020-02-01 12:00\n"
)


def upload(client, content, **options):
    answer = client.post("/v1/datasets", content=content, params=options)
    assert answer.status_code == 201, answer.text
    return answer.json()


def rows_of(client, dataset, **query):
    return client.get(f"/v1/datasets/{dataset['id']}/rows", params=query).json()


def concat(client, *datasets):
    return client.post("/v1/datasets/concat", json={"dataset_ids": [d["id"] for d in datasets]})


def stored_counts(database):
    with database.reading() as session:
        return [session.scalar(select(func.count()).select_from(t)) for t in (DatasetRow, ChunkRow)]


def test_upload_describe_list_and_delete(client):
    answer = client.post("/v1/datasets", files={"file": ("my data.v2.csv.gz", gzip.compress(CSV))})
    dataset = answer.json()
    assert (answer.status_code, dataset["name"], dataset["rows"]) == (201, "my data.v2", 3)
    assert dataset["read_as"] == {
        "format": "csv",
        "compression": "gzip",
        "encoding": "utf-8",
        "delimiter": ",",
        "decimal": ".",
        "header": True,
        "skip_rows": 0,
        "date_format": "%Y-%m-%d",
    }
    size, colour, _, day = dataset["columns"]
    assert size == {"name": "size", "type": "numeric", "missing": 1, "distinct": 2} | {
        "min": 1.5,
        "max": 4.5,
        "mean": 3,
    }
    assert colour == {"name": "colour", "type": "categorical", "missing": 0, "distinct": 2}
    assert (day["type"], day["max"]) == ("datetime", "2020-02-01T12:00:00Z")

    location = answer.headers["location"]
    assert client.get(location).json() == dataset
    assert client.get("/v1/datasets").json()["items"][0] == dataset
    assert client.delete(location).status_code == 204
    for gone in (client.get(location), client.get(f"{location}/rows"), client.delete(location)):
        assert (gone.status_code, gone.json()["code"]) == (404, "dataset_not_found")


def test_rows_come_in_pages_with_their_lines(client):
    dataset = upload(client, CSV)
    first = rows_of(client, dataset, limit=2)
    assert first["items"] == [
        {"size": 1.5, "colour": "red", "ok": True, "day": "2020-01-31T00:00:00Z"},
        {"size": None, "colour": "blue", "ok": False, "day": None},
    ]
    second = rows_of(client, dataset, cursor=first["next"])
    assert (first["lines"], second["lines"], second["next"]) == ([2, 3], [5], None)
    assert rows_of(client, dataset, cursor="99")["items"] == []


def test_options_are_read_from_the_query(client):
    options = {"name": "probe", "missing": ["-1", "x"], "type": ["b:categorical"], "skip_rows": 1}
    dataset = upload(client, b"run 1,x\na,b\n-1,7\nx,8\n3,7\n", **options)
    assert dataset["name"] == "probe"
    assert [(c["type"], c["missing"]) for c in dataset["columns"]] == [
        ("numeric", 2),
        ("categorical", 0),
    ]


@pytest.mark.parametrize(
    "option",
    [
        {"skiprows": 1},
        {"encoding": "rot13"},
        {"delimiter": "::"},
        {"type": "size:float"},
        {"type": "weight:numeric"},
        {"sheet": "1"},
        {"date_format": "%Q"},
        {"name": "a\0b"},
    ],
)
def test_an_option_that_cannot_be_used_is_named(client, option):
    answer = client.post("/v1/datasets", content=CSV, params=option)
    assert (answer.status_code, answer.json()["errors"][0]["field"]) == (422, *option)


def test_a_form_must_hold_one_whole_file_and_nothing_else(client):
    cut_short = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\nx,y\n1,2\n3,4'
    headers = {"content-type": "multipart/form-data; boundary=b"}
    for request, cause in [
        ({"files": {"data": CSV}}, "'data'"),
        ({"files": {"file": CSV}, "data": {"missing": "-1"}}, "query string"),
        ({"content": cut_short, "headers": headers}, "cut short"),
        ({"content": CSV, "headers": headers}, "no field"),
    ]:
        answer = client.post("/v1/datasets", **request)
        assert answer.status_code == 422
        assert cause in answer.json()["detail"]


def test_past_a_limit_nothing_is_stored(start_server):
    client = start_server(slots=0, max_upload_bytes=1000, max_rows=5).client
    large = b"x,y\n" + b"1,2\n" * 100_000
    for content, setting in [
        (large, "NETFIT_MAX_UPLOAD_BYTES"),
        (iter([large]), "NETFIT_MAX_UPLOAD_BYTES"),
        (gzip.compress(large), "NETFIT_MAX_UPLOAD_BYTES"),
        (large[:100], "NETFIT_MAX_ROWS"),
    ]:
        answer = client.post("/v1/datasets", content=content)
        assert answer.status_code == 413
        assert setting in answer.json()["detail"]
    assert client.get("/v1/datasets").json()["items"] == []
    small = upload(client, CSV)
    assert concat(client, small, small).status_code == 413


def test_concat_matches_columns_by_name(client):
    top = upload(client, b"x,label,note\n1.5,a,\n2.5,b,\n", name="top")
    bottom = upload(client, b"Note,label,x\nlate,1,4\n,2,5\n", type="label:categorical")
    answer = concat(client, top, bottom)
    dataset = answer.json()
    assert (answer.status_code, dataset["name"], dataset["rows"]) == (201, "top", 4)
    assert dataset["read_as"] == {"format": "concat", "dataset_ids": [top["id"], bottom["id"]]}
    assert dataset["columns"][0]["mean"] == 3.25
    client.delete(f"/v1/datasets/{top['id']}")
    assert [list(row.values()) for row in rows_of(client, dataset)["items"]] == [
        [1.5, "a", None],
        [2.5, "b", None],
        [4, "1", "late"],
        [5, "2", None],
    ]


def test_row_numbers_of_one_part_stay_identifiers_when_stacked(client):
    top, bottom = (
        upload(client, "run,a,b\n" + "".join(f"{first + i},0.5,{i % 3}\n" for i in range(20)))
        for first in (1, 21)
    )
    assert concat(client, top, bottom).json()["columns"][0]["type"] == "text"


@pytest.mark.parametrize(
    ("other", "code", "column"),
    [(b"z,w\n1,2\n", "columns_differ", "z"), (b"x,y\n1,a\n", "types_differ", "y")],
)
def test_concat_names_the_column_that_differs(client, other, code, column):
    problem = concat(client, upload(client, b"x,y\n1,2\n"), upload(client, other)).json()
    assert (problem["status"], problem["code"], problem["errors"][0]["column"]) == (
        422,
        code,
        column,
    )


def test_concat_refuses_rows_that_it_would_repeat(client):
    top, copy, bottom = (upload(client, f"x,y\n1,{y}\n".encode()) for y in (2, 2, 3))
    both = concat(client, top, bottom).json()
    for parts in (top, top), (top, bottom, copy), (both, bottom):
        assert concat(client, *parts).json()["code"] == "repeated_dataset"


def test_concat_reads_its_rows_as_one_upload_would(client):
    months = (
        b"metal,mass,t,at\n"
        + b"".join(
            b"Steel,%d kg,%d,2024-01-01T09:00+01:00\n" % pair
            for pair in enumerate([-999, 1, 2, 3, 4, 5])
        ),
        b"metal,mass,t,at,new\nsteel,2.5 lb,-999,2024-07-01T09:00+02:00,7\n",
    )
    dataset = concat(client, *(upload(client, month) for month in months)).json()
    rows = [list(row.values()) for row in rows_of(client, dataset)["items"]]
    assert rows[0] == ["Steel", 0, "kg", None, "2024-01-01T09:00:00+01:00", None]
    assert rows[-1] == ["Steel", 2.5, "lb", None, "2024-07-01T09:00:00+02:00", 7]
    codes = [warning["code"] for warning in dataset["warnings"]]
    assert codes == ["absent_column", "merged_labels", "units"]
    again = concat(client, dataset, upload(client, b"metal,mass\nOak,3 kg\n")).json()
    assert [column["name"] for column in again["columns"]] == list(
        rows_of(client, dataset)["items"][0]
    )


def test_any_run_of_rows_loads_across_chunks(database, monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_BYTES", 1)
    table = read("x,kind,ok\n" + "".join(f"{i / 2},k{i % 3},{i % 2 == 0}\n" for i in range(9000)))
    dataset = operations.store(
        database, operations.Filing("t"), chunks.contents_of(table), chunks.chunks_of(table.grid)
    )
    assert stored_counts(database)[1] > 3
    scattered = (np.arange(0, 9000, 7), np.array([1500, 8999]))
    for rows in (slice(None), slice(1500, 7000), slice(8999, 9500), slice(0, 0), *scattered):
        expected = np.arange(9000)[rows]
        loaded = operations.load_table(database, dataset.id, ["ok", "kind", "x"], rows)
        np.testing.assert_array_equal(loaded["x"], expected / 2)
        kind, ok = loaded["kind"], loaded["ok"]
        assert [kind.levels[code] for code in kind.codes] == [f"k{i % 3}" for i in expected]
        assert all(
            ok.levels[code] is (int(i) % 2 == 0) for code, i in zip(ok.codes, expected, strict=True)
        )
        np.testing.assert_array_equal(
            operations.load_lines(database, dataset.id, rows), expected + 2
        )
    operations.delete_dataset(database, dataset.id, dataset_is_needed)
    assert stored_counts(database) == [0, 0]


def test_a_failure_between_chunks_leaves_nothing(database):
    def failing():
        yield chunks.Chunk(0, 1, b"")
        raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        operations.store(database, operations.Filing("t"), chunks.contents_of(read(CSV)), failing())
    assert stored_counts(database) == [0, 0]


def test_options_that_clash_are_refused_by_name(client):
    answer = client.post("/v1/datasets?decimal=,&thousands=,", content=CSV)
    assert (answer.status_code, answer.json()["errors"][0]["field"]) == (422, "thousands")
