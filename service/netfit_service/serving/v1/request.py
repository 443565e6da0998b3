"""Reading the predict route's body: a JSON request or, failing that, a file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from netfit_service.errors import ProblemError, invalid_field
from netfit_service.ingest.features import read_features
from netfit_service.ingest.options import ReadOptions
from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.json_body import parse_json
from netfit_service.routing.limits import Limits, naming_prediction_settings
from netfit_service.routing.validation import validated
from netfit_service.serving.options import Options, is_boolean
from netfit_service.serving.v1.answers import CsvTask, JsonTask
from netfit_service.serving.v1.instances import FORMS, read_rows
from netfit_service.serving.v1.schemas import PredictQuery, PredictRequest

NO_QUERY = PredictQuery()
_HEAD_BYTES = 1024
_OPENS_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{")
_NAMES_FORM = re.compile(rb'"(?:%s)"\s*+:' % "|".join(FORMS).encode())
# One object and then another, on the next line.
_JSON_LINES = re.compile(rb"[^\r\n]*\}[ \t]*+[\r\n]\s*+\{")
_ACCEPTED = re.compile(r"(text/csv|application/json)(?:[^,]{0,99}?;\s*q=([01](?:\.[0-9]+)?))?")
_FORM_ADVICE = 'A JSON request looks like {"instances": [{"column": 1.5}]}.'


@dataclass(frozen=True)
class PredictBody:
    loaded: LoadedModel
    content: bytes
    query: PredictQuery
    limits: Limits
    wants_csv: bool

    @property
    def looks_like_request(self) -> bool:
        """A guess from the first bytes. It decides only whether a thread reads the body."""
        head = self.content[:_HEAD_BYTES]
        return bool(_OPENS_OBJECT.match(head) and _NAMES_FORM.search(head))

    def read(self) -> JsonTask | CsvTask:
        kind = CsvTask if self.wants_csv else JsonTask
        if (body := self._request_body()) is None:
            return self._read_file(kind)
        request = validated(PredictRequest, self._with_query(body))
        return kind(self.loaded, read_rows(self.loaded, request, self.limits), request, self.limits)

    def _request_body(self) -> dict[str, Any] | None:
        if self.query.format or not _OPENS_OBJECT.match(self.content):
            return None
        try:
            body: dict[str, Any] = parse_json(self.content)
        except ProblemError:
            if self.query.encoding or _JSON_LINES.match(self.content.lstrip()):
                return None
            raise
        # A file of one line, whose column is called `inputs`, is still a file.
        if any(isinstance(body.get(form), list | dict) for form in FORMS):
            return body
        # The reader of files would take an option for an extra column, and ignore it.
        columns = (*self.loaded.feature_names, *self.loaded.model.targets)
        for name in Options.model_fields:
            if name in body and name not in columns:
                advice = f"Put the rows in `instances`, or this option in the query. {_FORM_ADVICE}"
                raise invalid_field(name, f"{advice} If this is a column, set format=json.")
        return None

    def _with_query(self, body: dict[str, Any]) -> dict[str, Any]:
        for name in self.query.model_fields_set:
            value = getattr(self.query, name)
            if name not in Options.model_fields:
                raise invalid_field(name, "This option is for files. Leave it out.")
            if body.setdefault(name, value) != value:
                raise invalid_field(name, "The query and the body disagree. Give it once.")
        return body

    def _read_file(self, kind: type[JsonTask | CsvTask]) -> JsonTask | CsvTask:
        given = self.query.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True)
        features = self.loaded.model.features
        try:
            rows = read_features(self.content, features, ReadOptions(**given), self.limits.files)
        except ProblemError as error:
            if error.status == 422 and self.content.lstrip()[:1] in (b"", b"{", b"["):
                error.detail = f"The body was read as a file. {error.detail} {_FORM_ADVICE}"
            raise naming_prediction_settings(error) from None
        return kind(self.loaded, rows.table, self.query, self.limits, rows.lines, rows.warnings)


def read_query(pairs: list[tuple[str, str]]) -> PredictQuery:
    given: dict[str, Any] = dict(pairs)
    for repeatable in given.keys() & {"missing", "type"}:
        given[repeatable] = [value for name, value in pairs if name == repeatable]
    if "strict" in given and not is_boolean(given["strict"]):
        given["strict"] = ",".join(value for name, value in pairs if name == "strict")
    return validated(PredictQuery, given)


def prefers_csv(headers: Mapping[str, str]) -> bool:
    """Whether Accept ranks CSV above JSON; of equals, the one named first wins."""
    accept = headers.get("accept", "").lower()
    if "text/csv" not in accept:
        return False
    ranked = [
        (float(quality or 1), -position, kind)
        for position, (kind, quality) in enumerate(_ACCEPTED.findall(accept))
    ]
    quality, _, kind = max(ranked)
    return bool(quality > 0 and kind == "text/csv")
