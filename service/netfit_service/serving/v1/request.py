"""Reading the predict route's body: a JSON request or, failing that, a file."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from netfit_service.datasets import operations as datasets
from netfit_service.datasets.chunks import LINE, original_key
from netfit_service.db import Database
from netfit_service.errors import ProblemError, invalid_field
from netfit_service.ingest.features import read_features
from netfit_service.ingest.formats.counting import check_json_size
from netfit_service.ingest.options import ReadOptions
from netfit_service.ingest.problems import listed
from netfit_service.ingest.style import CsvStyle
from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.bodies import Body
from netfit_service.routing.json_body import parse_json
from netfit_service.routing.lanes import THREAD_BYTES
from netfit_service.routing.limits import Limits, naming_prediction_settings
from netfit_service.routing.validation import validated
from netfit_service.serving.cells import Inputs, cells_of_table
from netfit_service.serving.dispatch import StoredRows
from netfit_service.serving.history import with_history
from netfit_service.serving.log.entries import checked_ids
from netfit_service.serving.options import is_boolean
from netfit_service.serving.stored import load_for
from netfit_service.serving.v1.answers import RowsTask
from netfit_service.serving.v1.ids import id_position, ids_of_file, ids_of_request
from netfit_service.serving.v1.instances import FORMS, read_request, read_rows
from netfit_service.serving.v1.kept import (
    kept_of_dataset,
    kept_of_file,
    kept_of_request,
    kept_positions,
    plain_cells,
)
from netfit_service.serving.v1.objects import FEWEST_BYTES, parse_objects
from netfit_service.serving.v1.schemas import AnswerOptions, PredictQuery

NO_QUERY = PredictQuery()
_HEAD_BYTES = 1024
_OPENS_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{")
_NAMES_FORM = re.compile(rb'"(?:%s)"\s*+:' % "|".join(FORMS).encode())
# One object and then another, on the next line.
_JSON_LINES = re.compile(rb"[^\r\n]*\}[ \t]*+[\r\n]\s*+\{")
_FORM_ADVICE = 'A JSON request looks like {"instances": [{"column": 1.5}]}.'


def is_json_request(body: Body) -> bool:
    """Guess from the first bytes whether the body is a JSON request.

    The guess decides only whether a thread reads the body.
    """
    head = body[:_HEAD_BYTES] if isinstance(body, bytes) else b""
    return bool(_OPENS_OBJECT.match(head) and _NAMES_FORM.search(head))


@dataclass(slots=True)
class PredictReader:
    loaded: LoadedModel
    query: PredictQuery
    limits: Limits
    file_type: str | None
    # None if the request may not read datasets.
    database: Database | None = None

    def read(self, content: bytes) -> RowsTask | StoredRows:
        if (body := self._request_body(content)) is None:
            self._take_history(self.query)
            return self._read_file(content)
        options, form, rows = read_request(self._with_query(_with_params(body)))
        self._take_history(options)
        if form == "dataset_id":
            if self.database is None:
                detail = "A stored dataset is scored only for one of NETFIT_API_KEYS."
                raise ProblemError(403, "key_not_allowed", detail)
            return StoredRows(partial(self._read_dataset, self.database, rows, options))
        loaded, limits = self.loaded, self.limits
        inputs = read_rows(loaded, form, rows, limits)
        kept = kept_of_request(loaded, rows, options.keep, limits) if options.keep else ()
        ids = None
        if (name := options.id_column) is not None:
            ids = ids_of_request(loaded, rows, name, limits, len(inputs.cells))
        return self._task(inputs, options, kept=kept, ids=ids)

    def _take_history(self, options: AnswerOptions) -> None:
        self.loaded = with_history(self.loaded, options.history, self.database, self.limits)

    def _task(self, inputs: Inputs, options: AnswerOptions, **fields: Any) -> RowsTask:
        fields |= {"unseen": inputs.unseen, "spelt": inputs.spelt, "file_type": self.file_type}
        fields["row_warnings"] = options.row_warnings
        return RowsTask(self.loaded, inputs.cells, options, self.limits, **fields)

    def _request_body(self, content: bytes) -> dict[str, Any] | None:
        if self.query.format or not _OPENS_OBJECT.match(content):
            return None
        if len(content) > THREAD_BYTES and not _JSON_LINES.match(content.lstrip()):
            self._check_json_size(content)
        is_long = len(content) >= FEWEST_BYTES and not self.query.keep
        # The fast parser drops all columns but the inputs, so it cannot be used for ids.
        is_long = is_long and self.query.id_column is None and b'"id_column"' not in content
        if is_long and (parsed := parse_objects(self.loaded.feature_names, content)):
            return parsed
        try:
            body: dict[str, Any] = parse_json(content)
        except ProblemError:
            if self.query.encoding or _JSON_LINES.match(content.lstrip()):
                return None
            raise
        # A one-line JSON file with a scalar column called `inputs` is still a file.
        for form in FORMS:
            if isinstance(body.get(form), (list, dict)):
                return body
        # The reader of files would take an option for an extra column, and ignore it.
        columns = (*self.loaded.feature_names, *self.loaded.model.targets)
        if "dataset_id" in body and "dataset_id" not in columns and not body.keys() & set(columns):
            return body
        for name in AnswerOptions.model_fields:
            if name in body and name not in columns:
                advice = f"Put the rows in `instances`, or this option in the query. {_FORM_ADVICE}"
                raise invalid_field(name, f"{advice} If this is a column, set format=json.")
        return None

    def _check_json_size(self, content: bytes) -> None:
        starts = range(0, len(content), THREAD_BYTES)
        try:
            check_json_size(
                lambda: (content[at : at + THREAD_BYTES] for at in starts), self.limits.files
            )
        except ProblemError as error:
            raise naming_prediction_settings(error) from None

    def _with_query(self, body: dict[str, Any]) -> dict[str, Any]:
        for name in self.query.model_fields_set:
            value = getattr(self.query, name)
            if name not in AnswerOptions.model_fields:
                raise invalid_field(name, "This option is for files. Leave it out.")
            if body.setdefault(name, value) != value:
                raise invalid_field(name, "The query and the body disagree. Give it once.")
        return body

    def _read_dataset(
        self, database: Database, dataset_id: str, options: AnswerOptions
    ) -> RowsTask:
        dataset = datasets.describe(database, dataset_id)
        names = [column.name for column in dataset.columns]
        positions = kept_positions(options.keep, names)
        self.limits.check_rows(dataset.rows)
        self.limits.check_values(dataset.rows * len(positions))
        table = load_for(database, self.loaded.model, dataset_id, targets="unwanted")
        keys = {
            at: original_key(at) if dataset.columns[at].has_original else str(at)
            for at in positions
        }
        frame = datasets.load_frame(database, dataset, [LINE, *keys.values()])
        stored = [(names[at], frame[key]) for at, key in keys.items()]
        style = CsvStyle.of(dataset.read_as, [cells for _, cells in stored])
        kept = kept_of_dataset(stored, style, self.file_type)
        inputs = cells_of_table(self.loaded, table)
        ids = None
        if (name := options.id_column) is not None:
            at = id_position(name, names)
            key = original_key(at) if dataset.columns[at].has_original else str(at)
            ids = checked_ids(name, plain_cells(datasets.load_frame(database, dataset, [key])[key]))
        lines = frame[LINE].to_numpy()
        return self._task(inputs, options, lines=lines, kept=kept, style=style, ids=ids)

    def _read_file(self, content: bytes) -> RowsTask:
        given = self.query.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True)
        features, lines_up = self.loaded.model.features, self.query.blank_rows == "keep"
        try:
            options, limits = ReadOptions(**given), self.limits.files
            rows = read_features(content, features, options, limits, skips_nulls=lines_up)
        except ProblemError as error:
            if error.status == 422 and content.lstrip()[:1] in (b"", b"{", b"["):
                error.detail = f"The body was read as a file. {error.detail} {_FORM_ADVICE}"
            raise naming_prediction_settings(error) from None
        kept = kept_of_file(rows, self.query.keep, self.file_type)
        warnings = [one for one in rows.warnings if not (lines_up and one.code == "empty_rows")]
        gaps = rows.gaps if lines_up else ()
        inputs = cells_of_table(self.loaded, rows.table)
        return self._task(
            inputs,
            self.query,
            lines=rows.lines,
            warnings=warnings,
            kept=kept,
            gaps=gaps,
            style=rows.style,
            ids=None if self.query.id_column is None else ids_of_file(rows, self.query.id_column),
        )


def _with_params(body: dict[str, Any]) -> dict[str, Any]:
    """Move options out of `params`, where MLflow's clients send them, even if there are none."""
    params = body.pop("params", None)
    if params is not None and not isinstance(params, dict):
        raise invalid_field("params", "Give an object of options, or leave it out.")
    for name, value in (params or {}).items():
        if name not in AnswerOptions.model_fields:
            message = (
                f"There is no such option. They are {listed(list(AnswerOptions.model_fields))}."
            )
            raise invalid_field(f"params.{name}", message)
        if body.setdefault(name, value) != value:
            raise invalid_field(name, "The body and its `params` disagree. Give it once.")
    return body


def read_query(pairs: list[tuple[str, str]]) -> PredictQuery:
    given: dict[str, Any] = dict(pairs)
    for repeatable in given.keys() & {"missing", "type", "keep"}:
        given[repeatable] = [value for name, value in pairs if name == repeatable]
    if "strict" in given and not is_boolean(given["strict"]):
        given["strict"] = ",".join(value for name, value in pairs if name == "strict")
    return validated(PredictQuery, given)
