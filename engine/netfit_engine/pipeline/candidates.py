"""The candidates of a blend, and what their out-of-fold predictions say of them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.defaults import (
    NOT_MUCH_WORSE,
    PRIOR_ROWS,
    PRIOR_ROWS_OF_ENSEMBLE,
    PRIOR_ROWS_OF_PROCESS,
    ROWS_FOR_POSTERIOR,
    SHARE_TO_GO_ON,
)
from netfit_engine.families.base import NetworkSpec
from netfit_engine.families.family import Family
from netfit_engine.families.registry import family_of
from netfit_engine.pipeline.stages import Stage
from netfit_engine.pipeline.trial import Outcome
from netfit_engine.preprocess.targets import ClassTarget
from netfit_engine.validation.held_out import HeldOut
from netfit_engine.validation.mixing import cross_fitted, stacking_shares
from netfit_engine.validation.paired import LogRatio


@dataclass(frozen=True)
class Candidate:
    """A `network` with its `outcomes` on the first folds, and its fit on the `whole` stage."""

    network: NetworkSpec[Any]
    seed: int = 0
    outcomes: tuple[Outcome, ...] = ()
    whole: Outcome | None = None

    @property
    def family(self) -> Family[Any]:
        return family_of(self.network.model)

    @property
    def key(self) -> str:
        return f"{zlib.crc32(repr(self.network).encode()):x}"

    @property
    def all_outcomes(self) -> list[Outcome]:
        return [*self.outcomes, *filter(None, [self.whole])]

    @property
    def holds_rows(self) -> bool:
        return any(len(one.held_rows) for one in self.all_outcomes)

    @property
    def members(self) -> Sequence[Outcome]:
        """Where the folds' networks would be alike, one that has learned all rows does better."""
        is_averaged = self.family.gains_from_ensemble and self.whole is None
        return self.outcomes if is_averaged else self.all_outcomes[-1:]

    def depth(self, stage: Stage) -> int:
        """Return for how many of the stage's folds it has held-out predictions."""
        is_complete = self.whole is not None and self.family.cross_validates
        return len(stage.folds) if is_complete else len(self.outcomes)


@dataclass(frozen=True)
class Field:
    """Candidates, compared on the first `depth` folds of a stage."""

    stage: Stage
    candidates: Sequence[Candidate]
    depth: int

    @cached_property
    def rows(self) -> Integers:
        return np.concatenate([fold.validation for fold in self.stage.folds[: self.depth]])

    @cached_property
    def held_out(self) -> HeldOut:
        """Under a logarithm, a row counts by its size, since the large ones make up the error."""
        encoder = self.stage.encoder
        held_out, targets = encoder.held_out(self.rows), encoder.template.output
        if isinstance(targets, ClassTarget) or not targets.logged:
            return held_out
        rows = held_out.rows
        sizes = np.abs(targets.unbounded().slopes(rows.y))
        weights = (sizes / sizes.mean(axis=0)).mean(axis=1)
        weights *= 1 if rows.weights is None else rows.weights
        return replace(held_out, rows=replace(rows, weights=weights / weights.mean()))

    @cached_property
    def outputs(self) -> Floats:
        """Each candidate's outputs for the `rows`, in the shape (candidates, N, K)."""
        places = np.searchsorted(self.stage.learned, self.rows)
        return np.array(
            [
                found.outputs[places]
                if one.whole and (found := one.whole.fit.cross_validated)
                else np.concatenate([outcome.outputs for outcome in one.outcomes[: self.depth]])
                for one in self.candidates
            ]
        )

    @cached_property
    def units(self) -> Integers:
        """For each of the `rows`, the independent unit that it is part of: its group, or itself."""
        return np.unique(self.stage.encoder.examples.units[self.rows], return_inverse=True)[1]

    @property
    def priors(self) -> Floats:
        rows_per_unit = len(self.rows) / int(self.units.max() + 1)
        if any(are_processes := [one.family.cross_validates for one in self.candidates]):
            return np.where(are_processes, PRIOR_ROWS_OF_PROCESS, PRIOR_ROWS) * rows_per_unit
        averages = [one.family.gains_from_ensemble for one in self.candidates]
        return np.where(averages, PRIOR_ROWS_OF_ENSEMBLE, PRIOR_ROWS) * rows_per_unit

    @cached_property
    def shares(self) -> Floats:
        return stacking_shares(self.held_out, self.outputs, self.priors)

    @property
    def leader(self) -> Candidate:
        return self.candidates[int(np.argmin(np.sum(self._losses, axis=1)))]

    def is_as_good_as(self, other: "Field") -> bool:
        """Test its mix for non-inferiority, which a few lucky rows cannot show."""
        return LogRatio.of(other._mixed_losses, self._mixed_losses).exceeds(1 / NOT_MUCH_WORSE)

    def survivors(self) -> list[Candidate]:
        """Drop those that a paired test finds worse than the leader, unless the mix needs them."""
        leading = min(self._losses, key=np.sum)
        is_worse = [LogRatio.of(own, leading).exceeds(1.0) for own in self._losses]
        # One that has come through more folds is not judged again on fewer.
        is_ahead = [len(one.outcomes) > self.depth > 1 for one in self.candidates]
        return self.keeping((self.shares >= SHARE_TO_GO_ON) | np.logical_not(is_worse) | is_ahead)

    def keeping(self, is_kept: Mask) -> list[Candidate]:
        """Return these candidates and, on a short table, its Gaussian process."""
        is_short, pairs = self.is_short, zip(self.candidates, is_kept, strict=True)
        return [one for one, kept in pairs if kept or (is_short and one.family.cross_validates)]

    @cached_property
    def _losses(self) -> list[Floats]:
        """Each candidate's loss on each unit, in which a few wild rows count for little."""
        robust = self.held_out.robust_for(self.outputs)
        return [np.bincount(self.units, robust.losses(one)) * 1.0 for one in self.outputs]

    @property
    def _mixed_losses(self) -> Floats:
        """The loss of each unit under the candidates' mix, whose shares other rows have set."""
        outputs = cross_fitted(self.held_out, self.outputs, self.priors)
        return np.bincount(self.units, self.held_out.losses(outputs)) * 1.0

    @property
    def is_short(self) -> bool:
        return len(self.stage.learned) <= ROWS_FOR_POSTERIOR
