"""What a model is asked for, and what it answers."""

from dataclasses import dataclass, field
from typing import NamedTuple

from netfit_engine.common.arrays import Floats
from netfit_engine.common.notices import Notice
from netfit_engine.model.word_effects import WordEffects
from netfit_engine.table.columns import Label


class Wanted(NamedTuple):
    """The keyword arguments of `Model.predict`."""

    interval: float | None
    gradients: bool
    novelty: bool
    explain: bool
    threshold: float | None
    positive: Label | None


@dataclass
class Prediction:
    """A model's answers for N rows.

    `values` are the targets (N, K) or, from a classifier, the probabilities (N, C). `gradients`
    (N, K or C, F) are their derivatives with respect to the F numeric features, in the user's
    units. `sets` are a classifier's counterpart of an interval. `novelty` (N,) is 1 or more for a
    row that is unlike the training rows.

    `contributions` (N, K or C, all features) are Shapley values, which added to the `baseline`
    (K or C,) give the values. `cells` are the inputs as numbers. `words[row][output][column]` lists
    the words of a text that moved the value most, and by how much.
    """

    values: Floats
    labels: list[Label] | None
    lower: Floats | None
    upper: Floats | None
    gradients: Floats | None
    warnings: list[Notice]
    sets: list[list[Label]] | None = None
    novelty: Floats | None = None
    baseline: Floats | None = None
    contributions: Floats | None = None
    cells: Floats | None = field(default=None, repr=False)
    words: WordEffects | None = None

    @property
    def unfamiliar_rows(self) -> int:
        return sum(one.count or 0 for one in self.warnings if one.code == "unfamiliar")


def part_of(whole: Prediction, rows: slice, cells: Floats, warnings: list[Notice]) -> Prediction:
    return Prediction(
        whole.values[rows],
        None if whole.labels is None else whole.labels[rows],
        None if whole.lower is None else whole.lower[rows],
        None if whole.upper is None else whole.upper[rows],
        None if whole.gradients is None else whole.gradients[rows],
        warnings,
        None if whole.sets is None else whole.sets[rows],
        None if whole.novelty is None else whole.novelty[rows],
        whole.baseline,
        None if whole.contributions is None else whole.contributions[rows],
        cells,
    )
