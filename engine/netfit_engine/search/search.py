"""A search as steps with no state between them, so that any process can take the next one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.common.errors import TrainingError
from netfit_engine.common.notices import Notice
from netfit_engine.common.positions import union
from netfit_engine.families.base import Resources
from netfit_engine.families.registry import FAMILIES
from netfit_engine.model.member import Member
from netfit_engine.optimize.observer import Iteration
from netfit_engine.optimize.stopping import StopReason
from netfit_engine.pipeline.result import Result, Standing
from netfit_engine.pipeline.scoring import check_finite, conclude
from netfit_engine.planning.plan import plan_for_table
from netfit_engine.planning.spec import Spec
from netfit_engine.preparation.extrapolation import finished, usual_extrapolation
from netfit_engine.preparation.predicted import Predicted
from netfit_engine.preparation.prepared import Prepared
from netfit_engine.preprocess.targets import ClassTarget
from netfit_engine.search.blend import NETWORKS_PER_PICK, Selection, ranking
from netfit_engine.search.correcting import Corrector
from netfit_engine.search.data import SearchData
from netfit_engine.search.fitting import run_trial
from netfit_engine.search.schedule import SCORED_TRAINING_ROWS, Schedule, Step
from netfit_engine.search.trial import Outcome, Trial
from netfit_engine.table.columns import Table
from netfit_engine.validation.held_out import PICKS

LEADERBOARD_ROWS = 25
NO_TIME_TO_REFIT = Notice(
    "refit_skipped", "No time was left to train on all rows. Raise stopping.max_seconds."
)


@dataclass(frozen=True)
class Search:
    """`done` is always the outcomes so far, of all trials that ended, in any order."""

    prepared: Prepared
    data: SearchData
    warnings: tuple[Notice, ...]

    @classmethod
    def of(
        cls, table: Table, spec: Spec, resources: Resources, row_numbers: Integers | None = None
    ) -> "Search":
        """The same table and spec give the same rows and folds anywhere. Raises SpecError."""
        planned = plan_for_table(spec, table, resources, None)
        prepared = Prepared.of(table, planned.spec, None, row_numbers)
        left = replace(resources, memory_bytes=resources.memory_bytes - planned.memory_bytes)
        return cls(prepared, SearchData.of(prepared, left), (*planned.warnings, *prepared.warnings))

    def next_step(self, done: Sequence[Outcome], running: Sequence[Trial], elapsed: float) -> Step:
        """A trial to start, "wait" until a running one has ended, or "finish"."""
        return Schedule(self.data, done, running, elapsed).next_step()

    def run(
        self, trial: Trial, done: Sequence[Outcome], should_stop: Callable[[], bool]
    ) -> Outcome:
        return run_trial(self.data, trial, {one.trial.number: one for one in done}, should_stop)

    def read_outcome(self, stored: bytes) -> Outcome:
        """The inverse of `Outcome.to_bytes`. Raises UnreadableCheckpointError."""
        return Outcome.from_bytes(stored, self.data.template)

    def history_point(self, done: Sequence[Outcome], elapsed: float) -> Iteration | None:
        """The leader's training cost and the blend's held-out cost, after the latest trial."""
        if not (ranked := ranking(done)):
            return None
        stage = "refit" if any(one.trial.kind == "refit" for one in done) else "search"
        cost = Selection.of(self.data, ranked).cost
        return Iteration(len(done) - 1, elapsed, ranked[0].training_cost, cost, None, stage)

    def leaderboard(self, done: Sequence[Outcome]) -> tuple[Standing, ...]:
        """The best candidates, and any others in the blend."""
        if not (ranked := ranking(done)):
            return ()
        blend = Selection.of(self.data, ranked)
        return tuple(
            self._standing(outcome, blend.share(outcome))
            for place, outcome in enumerate(ranked)
            if place < LEADERBOARD_ROWS or blend.share(outcome)
        )

    def result(self, done: Sequence[Outcome], elapsed: float, *, stopped: bool) -> Result:
        """The model that the outcomes allow, scored. `seconds` leaves out that scoring."""
        data, schedule = self.data, Schedule(self.data, done, (), elapsed)
        if not schedule.ranked:
            raise TrainingError(
                "diverged", "No network could be trained. Keep the default scaling, or use mlp."
            )
        blend, spec, examples = schedule.blend, data.spec, data.examples
        refits = [one for one in done if one.trial.kind == "refit" and one.members]
        corrector = Corrector.of(data, blend, may_correct=schedule.corrects and not stopped)
        judged = Predicted(data.held_out_rows, data.template.output.decode(corrector.values))
        members = self._members(blend, refits)
        unfinished = replace(data.template, members=members)
        extrapolation = usual_extrapolation(unfinished, examples, data.final_rows, judged)
        template = finished(data.template, examples, data.final_rows, judged, extrapolation)
        scored = final = corrector.mended(replace(template, members=members), data.final_rows)
        if spec.split.refit and refits:
            seen = union(data.partition.train, data.partition.validation)
            scored = corrector.mended(replace(template, members=self._members(blend, [])), seen)
        sample = np.random.default_rng(0).permutation(data.partition.train)[:SCORED_TRAINING_ROWS]
        held_out = judged.as_from(data.template, template)
        predicted = {
            "train": Predicted.of(scored, examples, sample),
            "validation": Predicted(held_out.rows[:0], held_out.values[:0]),
            "test": Predicted.of(scored, examples, data.partition.test),
            "cross_validation" if spec.split.folds else "validation": held_out,
        }
        check_finite(final, predicted["train"])
        # The blend was chosen by the held-out rows, so only test rows calibrate without bias.
        calibration = predicted["test"] if len(data.partition.test) else held_out
        found = conclude(self.prepared, scored, final, predicted, held_out, calibration)
        model, warnings = found.model, found.warnings
        if spec.split.refit and not refits and not stopped:
            warnings.append(NO_TIME_TO_REFIT)
        reason: StopReason = "no_progress" if schedule.is_exhausted else "max_seconds"
        return Result(
            model=model,
            spec=replace(spec, extrapolation=extrapolation),
            stop_reason="stopped" if stopped else reason,
            iterations=len(done) - 1,
            seconds=elapsed,
            metrics=found.metrics,
            warnings=(*self.warnings, *warnings, *self._sample_warnings(blend, refits)),
            parts=examples.parts(data.partition),
            details={
                "trials": len(done),
                "members": len(model.members),
                "correction_centers": len(model.correction.centers) if model.correction else 0,
            },
            leaderboard=self.leaderboard(done),
            held_out=found.held_out,
        )

    def _members(self, blend: Selection, refits: Sequence[Outcome]) -> tuple[Member, ...]:
        """Refitted networks fill a candidate's places first, and then those of its folds."""
        refitted = {one.trial.source: one.members for one in refits}
        members: list[Member] = []
        for outcome, picks in blend.picks:
            own = refitted.get(outcome.trial.number, ())
            if not own or FAMILIES[outcome.trial.candidate.family].gains_from_ensemble:
                places = max(NETWORKS_PER_PICK * picks, outcome.effort.networks)
                own = (*own, *outcome.members)[:places]
            members += [replace(member, weight=picks / PICKS / len(own)) for member in own]
        return tuple(members)

    def _standing(self, outcome: Outcome, share: float) -> Standing:
        spec = self.data.spec_of(outcome.trial.candidate, outcome.effort.iterations)
        spec = replace(spec, ensemble=outcome.effort.networks)
        output, seconds = self.data.template.output, outcome.effort.seconds
        if isinstance(output, ClassTarget):
            return Standing(spec, "log_loss", outcome.cost, seconds, share)
        error = math.sqrt(2 * outcome.cost / output.width)
        if output.width > 1 or output.transforms[0].name != "none":
            return Standing(spec, "scaled_rmse", error, seconds, share)
        return Standing(spec, "rmse", error * float(output.scales[0]), seconds, share)

    def _sample_warnings(self, blend: Selection, refits: Sequence[Outcome]) -> list[Notice]:
        used = max(one.effort.rows for one in (*refits, *(picked for picked, _ in blend.picks)))
        if used >= min(len(fold.train) for fold in self.data.folds):
            return []
        message = (
            f"The time allowed for training on {used:,} of {len(self.data.final_rows):,} rows. "
            "Raise stopping.max_seconds to use more."
        )
        return [Notice("rows_sampled", message, count=used)]
