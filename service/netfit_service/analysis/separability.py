"""Cover's analysis of a stored dataset."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial

from netfit_engine import Notice as EngineNotice
from netfit_engine import Table
from netfit_engine.host import Integers, Question, analyze, plan_columns
from netfit_service.analysis.schemas import Separability
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import Notice
from netfit_service.routing.validation import spec_errors_as_problems


@dataclass(frozen=True)
class PlannedAnalysis:
    """A request that was checked against its dataset's description. No row is loaded yet."""

    dataset_id: str
    question: Question
    warnings: list[EngineNotice]

    @classmethod
    def of(cls, database: Database, dataset_id: str, question: Question) -> "PlannedAnalysis":
        dataset = datasets.describe(database, dataset_id)
        columns = datasets.column_summaries(dataset, (*question.categorical, question.target))
        with spec_errors_as_problems():
            spec, left_out = plan_columns(question, columns, dataset.rows)
        features = spec.features or ()
        categorical = tuple(name for name in question.categorical if name in features)
        question = replace(question, features=features, categorical=categorical)
        return cls(dataset_id, question, left_out)

    def load(self, database: Database) -> Callable[[], Separability]:
        """The analysis with its rows, for another process to run."""
        columns = [*(self.question.features or ()), self.question.target]
        labels = (*self.question.categorical, self.question.target)
        table = datasets.load_table(database, self.dataset_id, columns, labels=labels)
        return partial(self._answer, table, datasets.load_lines(database, self.dataset_id))

    def _answer(self, table: Table, lines: Integers) -> Separability:
        with spec_errors_as_problems():
            found = analyze(table, self.question, lines)
        warnings = [Notice(**asdict(notice)) for notice in (*self.warnings, *found.warnings)]
        return Separability(items=found.items, points=found.points, warnings=warnings)
