"""Chooses how a date enters the model, and finds whether a random split is optimistic in time."""

import math
import re
from functools import partial

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.common.resources import Cores
from netfit_engine.defaults import ESSENTIAL_DATE, KEEP_DATE
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.pilot import Pilot, PilotErrors
from netfit_engine.preparation.trend import learn_trend
from netfit_engine.preprocess.treatments import Treatment
from netfit_engine.table.columns import as_numbers, is_datetime, type_of

# With fewer dated rows, a pilot's errors are too noisy to choose by.
FEWEST_ROWS, MOST_TESTED_DATES = 100, 3
# A random split is optimistically biased if later rows have this many times its error. The ratio is
# raised by SAMPLING_MARGIN / √rows to allow for sampling error. Under a trend, any excess counts.
LATER_ERROR_RATIO, SAMPLING_MARGIN = 1.4, 6.0
# It is also biased if the residuals of rows close in time are this correlated, since a random split
# then leaks them into the test rows.
MOST_CORRELATION = 0.05
_CALENDAR = r"(day|week|month|year|period|date)([\W_]*(no|nr|number|index))?"
_COUNT_OF_TIME = re.compile(_CALENDAR, re.IGNORECASE)
# These may count time too. That is enough to continue a clear trend, but not to split by.
_OF_TIME = re.compile(f"t|time|step|days|weeks|months|years|{_CALENDAR}", re.IGNORECASE)
MOST_PHASES = 54


def choose_for_dates(
    shuffled: Pilot, train: Integers, chosen: dict[str, Treatment], cores: Cores
) -> tuple[dict[str, Treatment], str | None]:
    """Return the treatments with those of the clocks chosen, and any date to split the rows by.

    The pilot `shuffled` is validated on random ones of the rows `train`.
    """
    examples, chosen, optimistic = shuffled.examples, dict(chosen), None
    part, spec, named = examples.part(train), examples.spec, examples.spec.transforms or {}
    inputs = [name for name in spec.features or () if name not in spec.categorical]
    dates = dates_of(examples)
    clocks = [n for n in inputs if n not in named and (n in dates or _counts_time(part, n))]
    if not examples.classes and "trend" not in chosen.values() and spec.extrapolation == "auto":
        trending = (name for name in clocks if learn_trend(part, name, only_clear=True))
        chosen |= dict.fromkeys(filter(None, [next(trending, None)]), "trend")
    for name in dates:
        times = as_numbers(part.table[name])
        in_time = train[np.argsort(times, kind="stable")][: np.count_nonzero(~np.isnan(times))]
        if len(in_time) < FEWEST_ROWS:
            continue
        pilots = _Pilots(name, chosen, shuffled, Pilot.on(examples, in_time))
        may_split = spec.split.by == "auto" and not optimistic and 2 * len(in_time) > len(train)
        if name not in named and chosen[name] != "trend" and is_datetime(part.table[name]):
            chosen[name] = pilots.best_treatment(cores)
        if may_split and pilots.is_optimistic(chosen[name]):
            optimistic = name
    return chosen, optimistic


def dates_of(examples: Examples) -> list[str]:
    """Return the first few inputs that hold dates, or that count days or the like."""
    spec = examples.spec

    def is_date(name: str) -> bool:
        column = examples.table[name]
        if _COUNT_OF_TIME.fullmatch(name) and type_of(column) == "numeric":
            # Days of a month and weeks of a year come round again.
            return len(np.unique(as_numbers(column))) > MOST_PHASES
        return is_datetime(column)

    inputs = (name for name in spec.features or () if name not in spec.categorical)
    return list(filter(is_date, inputs))[:MOST_TESTED_DATES]


def _counts_time(part: Examples, name: str) -> bool:
    """Return whether the column is whole numbers under a name that suggests time."""
    is_named = type_of(part.table[name]) == "numeric" and _OF_TIME.fullmatch(name)
    return bool(is_named) and not (as_numbers(part.table[name]) % 1 > 0).any()


class _Pilots:
    """Pilots for the treatments of one date, validated on random rows or on the latest."""

    def __init__(
        self, name: str, chosen: dict[str, Treatment], shuffled: Pilot, later: Pilot
    ) -> None:
        self._name, self._chosen, self._pilots = name, chosen, {False: shuffled, True: later}
        self._known: dict[tuple[bool, Treatment], PilotErrors] = {}

    def best_treatment(self, cores: Cores) -> Treatment:
        """Return `clip` if the date helps as a number, and otherwise `cycles`."""
        # The pilots that most tables need run in parallel, and the others only on demand.
        usual: list[tuple[bool, Treatment]] = [(True, "clip"), (True, "cycles"), (False, "cycles")]
        works = [partial(self._errors, *one) for one in usual]
        found = cores.each(works, len(self._pilots[True].examples))
        self._known |= zip(usual, found, strict=True)
        is_kept = any(
            self._errors(is_later, "clip").cost < share * self._errors(is_later, "cycles").cost
            for is_later, share in ((True, KEEP_DATE), (False, ESSENTIAL_DATE))
        )
        return "clip" if is_kept else "cycles"

    def is_optimistic(self, treatment: Treatment) -> bool:
        shuffled, later = self._pilots[False], self._pilots[True]
        at_random = self._errors(False, treatment)
        margin = SAMPLING_MARGIN / math.sqrt(len(later.validation))
        ratio = 1.0 if treatment == "trend" else LATER_ERROR_RATIO
        if self._errors(True, treatment).cost > (ratio + margin) * at_random.cost:
            return True
        times = as_numbers(later.examples.table[self._name])[shuffled.validation]
        persistence = at_random.persistence(np.argsort(times, kind="stable"))
        return persistence > MOST_CORRELATION + SAMPLING_MARGIN / 2 / math.sqrt(len(times))

    def _errors(self, is_later: bool, treatment: Treatment) -> PilotErrors:
        if (is_later, treatment) not in self._known:
            errors = self._pilots[is_later].errors(self._chosen | {self._name: treatment})
            self._known[is_later, treatment] = errors
        return self._known[is_later, treatment]
