import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, Protocol, Self

import httpx

from netfit_service.client.connection import Connection, json_body
from netfit_service.client.errors import ApiError, JobError, UnreachableError
from netfit_service.client.tables import OnBytes, Table, body_of, is_table

Json = dict[str, Any]
Target = str | Sequence[str]
OnJob = Callable[[Json], object]
Instances = Sequence[Mapping[str, Any] | Sequence[Any]]

_SECONDS_OF_OUTAGE = 60
_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}


class _Model(Protocol):
    def to_document(self) -> Json: ...


class Client:
    """A client of the API. Each method calls one route and returns its JSON.

    `train` and `wait` combine several calls. `url` and `api_key` default to NETFIT_URL and
    NETFIT_API_KEY. `timeout` is how many seconds the service may stay silent before a request
    fails. Threads may share a client.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float | None = 600
    ) -> None:
        self._api = Connection(url, api_key, timeout)
        self._longest_poll = min(30, timeout / 2) if timeout else 30

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    @property
    def url(self) -> str:
        return self._api.url

    def upload(
        self,
        table: Table,
        /,
        *,
        on_progress: OnBytes | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Json:
        """Store a file or a data frame as a dataset. `options` are those of an upload.

        `on_progress` is called with the number of bytes sent so far and the total.
        """
        with body_of(table) as body:
            given = options.get("type") or []
            types = [*body.types, *([given] if isinstance(given, str) else given)]
            query = {"name": body.name, **body.options, **options, "type": types}
            request = body.request(on_progress, **_keyed(idempotency_key))
            return self._api.json("POST", "datasets", query=query, **request)

    def dataset(self, dataset_id: str) -> Json:
        return self._api.json("GET", "datasets", dataset_id)

    def datasets(self, **filters: Any) -> Iterator[Json]:
        """List datasets, newest first.

        `filters` are `name`, `tag`, `created_after`, `created_before` and `limit`.
        """
        return self._api.items("datasets", **filters)

    def concat(
        self, dataset_ids: Sequence[str], *, idempotency_key: str | None = None, **fields: Any
    ) -> Json:
        """Stack datasets. `fields` are `name` and `tags`."""
        body = json_body({"dataset_ids": dataset_ids, **fields})
        return self._api.json("POST", "datasets", "concat", headers=_keyed(idempotency_key), **body)

    def update_dataset(self, dataset_id: str, **fields: Any) -> Json:
        """Set a dataset's `name` or `tags`."""
        return self._api.json("PATCH", "datasets", dataset_id, **json_body(fields))

    def delete_dataset(self, dataset_id: str) -> None:
        self._api.send("DELETE", "datasets", dataset_id)

    def train(
        self, table: Table, target: Target, *, on_progress: OnJob | None = None, **spec: Any
    ) -> Json:
        """Upload a table, submit a job and wait for it. Return the job once it has succeeded."""
        dataset_id = self.upload(table)["id"]
        try:
            job = self.submit(dataset_id, target, **spec)
        except ApiError:
            self.delete_dataset(dataset_id)
            raise
        return self.wait(job["id"], on_progress=on_progress)

    def submit(
        self, dataset_id: str, target: Target, *, idempotency_key: str | None = None, **spec: Any
    ) -> Json:
        """Queue a job. `spec` holds its other fields, such as `name` and `model`."""
        body = json_body({"dataset_id": dataset_id, "target": target, **spec})
        return self._api.json("POST", "jobs", headers=_keyed(idempotency_key), **body)

    def plan(self, dataset_id: str, target: Target, **spec: Any) -> Json:
        """Check a job and fill in its defaults, without running it."""
        body = json_body({"dataset_id": dataset_id, "target": target, **spec})
        return self._api.json("POST", "jobs", query={"dry_run": True}, **body)

    def wait(self, job_id: str, *, on_progress: OnJob | None = None) -> Json:
        """Return the job once it has succeeded. Raise JobError if it fails or is cancelled.

        `on_progress` is called with the job a few times a second. Jobs survive a restart of the
        service, so the wait continues through an outage of up to a minute.
        """
        job = self._poll(job_id, 0)
        while job["status"] in ("queued", "running"):
            if on_progress:
                on_progress(job)
            job = self._poll(job_id, 0.2 if on_progress else self._longest_poll)
        if job["status"] != "succeeded":
            raise JobError(job)
        return job

    def job(self, job_id: str) -> Json:
        return self._api.json("GET", "jobs", job_id)

    def jobs(
        self,
        *,
        status: str | Sequence[str] | None = None,
        dataset_id: str | None = None,
        **filters: Any,
    ) -> Iterator[Json]:
        """List jobs, newest first. `filters` are `brief` and those of `datasets`."""
        return self._api.items("jobs", status=status, dataset_id=dataset_id, **filters)

    def update_job(self, job_id: str, *, tags: Sequence[str]) -> Json:
        return self._api.json("PATCH", "jobs", job_id, json={"tags": tags})

    def history(self, job_id: str) -> list[Json]:
        return list(self._api.json("GET", "jobs", job_id, "history")["items"])

    def stop(self, job_id: str) -> Json:
        """Have a job end early, and keep its best weights so far."""
        return self._api.json("POST", "jobs", job_id, "stop")

    def cancel(self, job_id: str) -> Json:
        return self._api.json("POST", "jobs", job_id, "cancel")

    def delete_job(self, job_id: str) -> None:
        self._api.send("DELETE", "jobs", job_id)

    def model(self, ref: str) -> Json:
        return self._api.json("GET", "models", ref)

    def models(self, *, name: str | None = None, **filters: Any) -> Iterator[Json]:
        """List models, newest first. `filters` are `brief` and those of `datasets`."""
        return self._api.items("models", name=name, **filters)

    def update_model(self, ref: str, *, tags: Sequence[str]) -> Json:
        return self._api.json("PATCH", "models", ref, json={"tags": tags})

    def predict(self, ref: str, rows: Table | Instances | None = None, /, **options: Any) -> Json:
        """Predict for `rows`, which is a table, or a list or array of instances.

        To predict for a stored dataset, give `dataset_id` instead. `options` are those of the
        predict route and, for a file, those of an upload.
        """
        return dict(self._predict(ref, rows, "application/json", options).json())

    def predict_file(
        self,
        ref: str,
        rows: Table | Instances | None = None,
        /,
        *,
        to: Literal["csv", "xlsx", "parquet"] = "csv",
        **options: Any,
    ) -> tuple[bytes, list[Json]]:
        """Predict like `predict`, but return the content of a file and the warnings."""
        return _with_warnings(self._predict(ref, rows, _MEDIA_TYPES[to], options))

    def predict_csv(self, ref: str, table: Table, /, **options: Any) -> tuple[bytes, list[Json]]:
        return self.predict_file(ref, table, **options)

    def _predict(
        self, ref: str, rows: Table | Instances | None, accept: str, options: Json
    ) -> httpx.Response:
        send = partial(self._api.send, "POST", "models", ref, "predict")
        if is_table(rows):
            if not isinstance(options.get("history", ""), str):
                raise TypeError("Beside a file or a data frame, give history as a dataset's id.")
            with body_of(rows, to_predict=True) as body:
                return send(query=body.options | options, **body.request(Accept=accept))
        in_body: Json = {
            name: options.pop(name) for name in ("dataset_id", "history") if name in options
        }
        request = json_body({"instances": rows, **in_body})
        return send(query=options, headers={"Accept": accept}, **request)

    def forecast(self, ref: str, /, **fields: Any) -> Json:
        """Forecast the next steps. `fields` are those of the route, such as `history`."""
        return self._api.json("POST", "models", ref, "forecast", **json_body(fields))

    def forecast_file(
        self, ref: str, /, *, to: Literal["csv", "xlsx", "parquet"] = "csv", **fields: Any
    ) -> tuple[bytes, list[Json]]:
        """Forecast like `forecast`, but return the content of a file and the warnings."""
        send = partial(self._api.send, "POST", "models", ref, "forecast")
        return _with_warnings(send(headers={"Accept": _MEDIA_TYPES[to]}, **json_body(fields)))

    def backtest(self, ref: str, /, **filters: Any) -> Iterator[Json]:
        """List a forecast's series with their scores. `filters` are `series` and `brief`."""
        return self._api.items("models", ref, "backtest", **filters)

    def drift(self, ref: str, dataset_id: str | None = None, *, hours: int | None = None) -> Json:
        """Report the drift of a dataset or, without one, of the requests of the last `hours`."""
        path, query = ("models", ref, "drift"), {"hours": hours}
        if dataset_id is None:
            return self._api.json("GET", *path, query=query)
        return self._api.json("POST", *path, query=query, json={"dataset_id": dataset_id})

    def evaluate(self, ref: str, dataset_id: str, *, by: Sequence[str] | None = None) -> Json:
        body = json_body({"dataset_id": dataset_id, "by": by})
        return self._api.json("POST", "models", ref, "evaluate", **body)

    def send_outcomes(self, name: str, rows: Table | Instances, /, **options: Any) -> Json:
        """Send ids with their true targets. `options` are `id_column`, and those of an upload."""
        send = partial(self._api.json, "POST", "models", name, "outcomes")
        if not is_table(rows):
            return send(query=options, **json_body({"instances": rows}))
        with body_of(rows, to_predict=True) as body:
            return send(query=body.options | options, **body.request())

    def performance(
        self, name: str, *, by: Literal["day", "week", "month"] | None = None
    ) -> list[Json]:
        return list(self._api.json("GET", "models", name, "performance", query={"by": by})["items"])

    def log(self, name: str, /, **filters: Any) -> Iterator[Json]:
        """List logged predictions, oldest first. `filters` are `id` and `limit`."""
        return self._api.items("models", name, "log", **filters)

    def delete_logged(self, name: str, ids: Sequence[str]) -> int:
        """Delete the predictions and outcomes of these ids. Return the number of predictions."""
        return int(
            self._api.json("DELETE", "models", name, "log", query={"id": list(ids)})["deleted"]
        )

    def log_dataset(self, model: str, /, **fields: Any) -> Json:
        """Make a dataset of the logged rows with outcomes. `fields` are those of the route."""
        return self._api.json("POST", "models", model, "log", "dataset", **json_body(fields))

    def report(self, ref: str) -> bytes:
        return self._api.send("GET", "models", ref, "report").content

    def compare(
        self, ref: str, against: str, dataset_id: str, *, metric: str | None = None
    ) -> Json:
        """Score two models on the same rows."""
        body = {"against": against, "dataset_id": dataset_id, "metric": metric}
        return self._api.json("POST", "models", ref, "compare", json=body)

    def optimize(self, ref: str, /, **problem: Any) -> Json:
        """Find the best inputs. `problem` holds `minimize`, `constraints`, `inputs` and so on."""
        return self._api.json("POST", "models", ref, "optimize", **json_body(problem))

    def suggest(self, ref: str, /, **problem: Any) -> Json:
        """Suggest the runs to make next. `problem` has the same fields as in `optimize`."""
        return self._api.json("POST", "models", ref, "suggest", **json_body(problem))

    def runs_file(
        self,
        route: Literal["optimize", "suggest"],
        ref: str,
        /,
        *,
        to: Literal["csv", "xlsx", "parquet"] = "csv",
        **problem: Any,
    ) -> tuple[bytes, list[Json]]:
        """Return the route's items as a file with empty target columns, and the warnings."""
        send = partial(self._api.send, "POST", "models", ref, route)
        return _with_warnings(send(headers={"Accept": _MEDIA_TYPES[to]}, **json_body(problem)))

    def plan_runs(self, /, **fields: Any) -> Json:
        """Plan `count` first runs that fill the ranges of `inputs`."""
        return self._api.json("POST", "plans", **json_body(fields))

    def plan_runs_csv(self, /, **fields: Any) -> bytes:
        return self.plan_runs_file(**fields)

    def plan_runs_file(
        self, /, *, to: Literal["csv", "xlsx", "parquet"] = "csv", **fields: Any
    ) -> bytes:
        headers = {"Accept": _MEDIA_TYPES[to]}
        return self._api.send("POST", "plans", headers=headers, **json_body(fields)).content

    def export(self, ref: str, format: Literal["json", "onnx", "python", "c"] = "json") -> bytes:
        return self._api.send("GET", "models", ref, "export", query={"format": format}).content

    def import_model(
        self,
        name: str,
        document: bytes | _Model,
        *,
        tag: Sequence[str] = (),
        force: bool = False,
        idempotency_key: str | None = None,
    ) -> Json:
        """Store a `json` export, a `Model` or a fitted estimator as the next version of `name`."""
        if hasattr(document, "to_document"):
            document = json.dumps(document.to_document()).encode()
        query = {"name": name, "tag": tag, "force": force}
        request = {"query": query, "headers": _keyed(idempotency_key)}
        return self._api.json("POST", "models", "import", content=document, **request)

    def set_alias(
        self, name: str, alias: str, version: int, *, force: bool = False, **conditions: Any
    ) -> Json:
        """Point an alias at a version. `conditions` may hold `if_version`."""
        body = {"version": version, "force": force, **conditions}
        return self._api.json("PUT", "models", name, "aliases", alias, json=body)

    def roll_back(
        self, name: str, alias: str, *, if_version: int | None = None, dry_run: bool = False
    ) -> Json:
        """Undo the alias's last move, and describe the version that it reaches."""
        path = ("models", name, "aliases", alias, "rollback")
        query = {"if_version": if_version, "dry_run": dry_run or None}
        return self._api.json("POST", *path, query=query)

    def alias_history(self, name: str, alias: str) -> Iterator[Json]:
        return self._api.items("models", name, "aliases", alias, "history")

    def delete_alias(self, name: str, alias: str, *, if_version: int | None = None) -> None:
        self._api.send("DELETE", "models", name, "aliases", alias, query={"if_version": if_version})

    def delete_model(self, ref: str, *, force: bool = False) -> None:
        self._api.send("DELETE", "models", ref, query={"force": force})

    def cleanup(self, older_than_days: float, *, dry_run: bool = False, **fields: Any) -> Json:
        """Remove what is old and unused. `fields` are `only`, `keep_versions` and `keep_tags`."""
        body = json_body({"older_than_days": older_than_days, **fields})
        return self._api.json("POST", "cleanup", query={"dry_run": dry_run}, **body)

    def _poll(self, job_id: str, seconds: float) -> Json:
        gives_up_at = time.monotonic() + seconds + _SECONDS_OF_OUTAGE
        while True:
            try:
                return self._api.json("GET", "jobs", job_id, query={"wait": seconds})
            except (UnreachableError, ApiError) as error:
                is_outage = isinstance(error, UnreachableError) or error.status in (502, 503, 504)
                if not is_outage or time.monotonic() > gives_up_at:
                    raise
            time.sleep(0.5)


def _with_warnings(answer: httpx.Response) -> tuple[bytes, list[Json]]:
    return answer.content, json.loads(answer.headers.get("Netfit-Warnings", "[]"))


def _keyed(idempotency_key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": idempotency_key} if idempotency_key else {}
