"""A prediction that is ready to run."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from netfit_engine import Notice as EngineNotice
from netfit_engine import Prediction, PredictionError, Table
from netfit_engine.host import (
    MOST_TRIED,
    Floats,
    Integers,
    naming_unseen,
    word_effects,
)
from netfit_service.errors import Notice, ProblemError
from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.limits import Limits
from netfit_service.serving.log.entries import Entry, Ids
from netfit_service.serving.options import Options
from netfit_service.serving.strictness import refusal, refused
from netfit_service.serving.traffic.sample import Asked

MOST_WARNINGS = 50
# Calling a layer takes as long as this many multiplications, however few the rows.
_CALL_OPERATIONS = 2**13
# Proxies refuse answers whose headers exceed 4 or 8 kB.
_HEADER_BYTES = 3000


@dataclass(slots=True)
class Reply:
    content: bytes
    media_type: str = "application/json"
    headers: dict[str, str] | None = None
    asked: Asked | None = None
    logged: Entry | None = None


@dataclass
class PredictionTask(ABC):
    """The rows and options of one prediction request.

    If a file was read, `lines` are the rows' line numbers and `warnings` are the reader's. `unseen`
    maps features to the caller's labels that the model does not know. `spelt` has the columns of
    those features, and of text features, as the caller wrote them. Rows that have `ids` are logged.
    """

    loaded: LoadedModel
    cells: Floats
    options: Options
    limits: Limits
    lines: Integers | None = None
    warnings: Sequence[Notice] = ()
    unseen: Mapping[str, Sequence[str]] = field(default_factory=dict)
    spelt: Table = field(default_factory=dict)
    ids: Ids | None = None
    # How many numbers the answer holds, and about how many multiplications it takes.
    values: int = field(init=False)
    operations: int = field(init=False)
    # This request's part of the result, if it was batched with other requests.
    shared: Prediction | None = field(init=False, default=None)
    _threads: int = field(init=False, default=1)
    _asked: Asked | None = field(init=False, default=None)
    _logged: Entry | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        model, rows = self.loaded.model, len(self.cells)
        self.cells = model.encoding.without_markers(self.cells)
        outputs = model.output.width
        bounds = 0 if self.options.interval is None else 1 if model.classes else 2
        slopes = len(model.gradient_features) if self.options.gradients else 0
        self.values = rows * (outputs * (1 + bounds + slopes) + self.options.novelty)
        one_pass = rows * self.loaded.network_parameters + _CALL_OPERATIONS * self.loaded.layers
        self.operations = one_pass * (3 + outputs if slopes else 1)
        self.operations += rows * self.loaded.novelty_parameters
        self.operations += self.loaded.smoothing_operations(rows)
        if bounds:
            parameters, layers = self.loaded.noise_size
            self.operations += rows * parameters + _CALL_OPERATIONS * layers
        if self.options.explain:
            # Each synthetic row of an explanation counts as a value, so the limit bounds its time.
            self.values += rows * (self._coalitions() + outputs * len(model.features))
            self.operations *= self._coalitions()
        self.limits.check_values(self.values)

    def run(self, threads: int = 1) -> Reply:
        self._threads = threads
        reply = self.answer()
        reply.asked, reply.logged = self._asked, self._logged
        return reply

    @abstractmethod
    def answer(self) -> Reply: ...

    def predict(self) -> tuple[Prediction, list[Notice]]:
        prediction = self.shared or self._predict_alone()
        if self.options.monitor and self.loaded.model.profile is not None:
            self._asked = Asked.of(prediction)
        if self.ids is not None:
            self._logged = Entry(self.ids, prediction, self.spelt, self.options.interval)
        if self.options.explain and (model := self.loaded.model).encoding.texts:
            prediction.words = word_effects(
                model.encoding, model.values_of_cells, self.spelt, self.cells
            )
        if np.count_nonzero(np.isfinite(prediction.values)) < prediction.values.size:
            prediction.warnings = [_overflow(prediction), *prediction.warnings]
        found = naming_unseen(prediction.warnings, self.unseen)
        if not found and not self.warnings:
            return prediction, []
        if causes := refused(found, self.options.strict):
            raise refusal(located(causes, self.lines))
        return prediction, bounded([*self.warnings, *located(found, self.lines)])

    def _predict_alone(self) -> Prediction:
        try:
            model, wanted = self.loaded.model, self.options.wanted
            return model.predict_each([self.cells], wanted, self._threads)[0]
        except PredictionError as error:
            raise ProblemError(422, error.code, error.message) from None

    def _coalitions(self) -> int:
        try:
            model = self.loaded.model
            return model.explainer.usual_coalitions + MOST_TRIED * len(model.encoding.texts)
        except PredictionError as error:
            raise ProblemError(422, error.code, error.message) from None


def located(found: Sequence[EngineNotice], lines: Integers | None) -> list[Notice]:
    """Convert the engine's warnings. For a file, row positions become line numbers."""
    return [
        Notice(
            code=one.code,
            message=one.message,
            column=one.column,
            count=one.count,
            rows=list(one.rows if lines is None else map(int, lines[list(one.rows)]))
            if one.rows
            else None,
        )
        for one in found
    ]


def bounded(warnings: list[Notice], most: int = MOST_WARNINGS) -> list[Notice]:
    if len(warnings) <= most:
        return warnings
    hidden = len(warnings) - most + 1
    rest = Notice(code="more_warnings", message="More warnings were left out.", count=hidden)
    return [*warnings[: most - 1], rest]


def _overflow(prediction: Prediction) -> EngineNotice:
    overflows = np.asarray(~np.isfinite(prediction.values).all(axis=1))
    message = "Some inputs are so large that their predictions overflow."
    return EngineNotice.about_rows("overflow", message, None, overflows)


def warnings_header(warnings: list[Notice]) -> dict[str, str]:
    """Return a header with as many warnings as fit, as ASCII JSON so that no name can break it."""
    for most in range(len(warnings), 0, -1):
        text = json.dumps([warning.model_dump() for warning in bounded(warnings, most)])
        if len(text) <= _HEADER_BYTES:
            return {"Netfit-Warnings": text}
    last = {"code": "more_warnings", "message": "Ask for JSON to read the warnings."}
    return {"Netfit-Warnings": json.dumps([last])} if warnings else {}
