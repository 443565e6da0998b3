"""Fills in a search's budget and how it judges, and refuses options that it chooses itself."""

from dataclasses import replace

from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import given
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.planning.spec import Spec
from netfit_engine.validation.splits import Split

USUAL_SECONDS = 60.0
FEWEST_ROWS = 10
USUAL_FOLDS = 5
# From here on one held-out part judges well enough, at a fifth of the cost of folds.
ROWS_FOR_HOLD_OUT = 5000
HOLD_OUT_SHARE, MOST_HELD_OUT = 0.12, 20_000
LONG_TEST_SHARE = 0.1
CHOSEN_BY_SEARCH = (
    "optimizer",
    "regularizer",
    "loss",
    "huber_delta",
    "pruning",
    "ensemble",
    "bagging",
)


def with_search_settings(spec: Spec, rows: int, groups: int | None, *, has_parent: bool) -> Spec:
    if name := "init_from" if has_parent else spec.first_set(*CHOSEN_BY_SEARCH):
        raise SpecError(
            name,
            f"The model auto chooses how each network is trained, so it takes no {name}. "
            "Leave it out, or use the model mlp or rbf.",
        )
    if rows < FEWEST_ROWS:
        raise SpecError(
            "model.type",
            f"{rows} rows are too few to search; that takes {FEWEST_ROWS}. Use mlp or rbf.",
        )
    stopping = Stopping(max_seconds=spec.stopping.max_seconds or USUAL_SECONDS)
    test = given(spec.split.test, LONG_TEST_SHARE) if rows >= ROWS_FOR_HOLD_OUT else spec.split.test
    return replace(
        spec, stopping=stopping, split=_judging(replace(spec.split, test=test), rows, groups)
    )


def _judging(split: Split, rows: int, groups: int | None) -> Split:
    """A split with either folds or validation rows."""
    validation = given(split.validation, 0.0)
    if split.folds and validation:
        raise SpecError(
            "split.folds", "A search judges by folds or by validation rows. Give only one of them."
        )
    if split.folds or round(validation * rows):
        return replace(split, validation=validation)
    # Folds would judge a model of later rows by how it predicts earlier ones.
    if split.validation == "auto" and (rows >= ROWS_FOR_HOLD_OUT or split.is_ordered):
        return replace(split, validation=min(HOLD_OUT_SHARE, MOST_HELD_OUT / rows))
    return replace(
        split,
        validation=0.0,
        folds=max(2, min(USUAL_FOLDS, (groups or rows) - 1 - split.is_ordered)),
    )
