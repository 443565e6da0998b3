"""Trains a forecast's networks on pairs of an origin and a later step, drawn from the past."""

import math
from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import TrainingError
from netfit_engine.common.resources import Resources
from netfit_engine.defaults import (
    FEWEST_DRAWS,
    FEWEST_PASSED,
    MOST_DRAWS,
    ORIGINS_PER_VALUE,
    PASSES_OVER_VALUES,
    TIME_BLOCKS,
)
from netfit_engine.model.model import Model
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.pipeline.finish import with_final_columns
from netfit_engine.pipeline.journal import Journal
from netfit_engine.pipeline.race import train_race
from netfit_engine.pipeline.runner import Runner
from netfit_engine.pipeline.sharing import Exchange
from netfit_engine.pipeline.stages import Stages
from netfit_engine.planning.plan import plan_for_table
from netfit_engine.planning.spec import Blend, Spec
from netfit_engine.preparation.survey import Job
from netfit_engine.series.inputs import Inputs, View
from netfit_engine.series.panel import Panel, Queries
from netfit_engine.table.columns import Categorical, summarize, take
from netfit_engine.validation.splits import ByGroup, Split

# With fewer distinct values to learn from, smoothing forecasts alone.
FEWEST_VALUES = 40


def drawn_queries(panel: Panel, horizon: int, seed: int) -> Queries:
    """Return queries for values of the panel, each from a random number of steps before it."""
    random = np.random.default_rng(seed)
    places = np.flatnonzero(~np.isnan(panel.target))
    count = min(
        len(places) * min(horizon, ORIGINS_PER_VALUE), max(len(places), FEWEST_DRAWS), MOST_DRAWS
    )
    series, steps = np.divmod(np.resize(random.permutation(places), count), panel.target.shape[1])
    origins = steps - random.integers(1, horizon + 1, count)
    queries = Queries.of(panel, series[origins >= 0], origins[origins >= 0], steps[origins >= 0])
    return queries[queries.origins >= 0]


@dataclass
class Trainer:
    """Trains `count` networks in turn, each as a subjob that has its share of the time."""

    spec: Spec
    resources: Resources
    journal: Journal
    count: int
    done: int = 0

    @property
    def is_out_of_time(self) -> bool:
        return self.journal.seconds >= (self.spec.stopping.max_seconds or np.inf)

    def network(self, inputs: Inputs, view: View, last_step: int) -> Model | None:
        """Return the network of a view that has learned the queries up to a step, if one can."""
        index, self.done = self.done, self.done + 1
        queries, rows = inputs.queries, np.flatnonzero(inputs.queries.steps <= last_step)
        steps, series = queries.steps[rows], queries.series[rows]
        actual = inputs.panel.target[series, steps]
        y = (actual - inputs.base(view)[rows]) / inputs.unit(view)[rows]
        table = dict(take(inputs.table(view), rows))
        table = {
            name: one
            for name, one in table.items()
            if summarize(name, one).distinct > 1 or name == "holiday"
        }
        values = len(np.unique(series * (last_step + 1) + steps))
        if (
            self.journal.observer.should_stop()
            or values < FEWEST_VALUES
            or not (table and np.ptp(y))
        ):
            return None
        # Values that are close in time err alike, so folds hold out whole blocks of steps.
        blocks = (steps - steps.min()) * TIME_BLOCKS // (np.ptp(steps) + 1)
        # A value that was drawn several times needs as many times fewer epochs.
        spec = self._spec(
            table, math.ceil(max(PASSES_OVER_VALUES * values, FEWEST_PASSED) / len(rows))
        )
        table |= {"target": y, "block": Categorical(blocks, tuple(range(TIME_BLOCKS)))}
        table["weight"] = _weights(inputs.unit(view)[rows], np.abs(actual), series)
        try:
            return self._trained(table, spec, index)
        except TrainingError:
            return None

    def _spec(self, table: dict[str, np.ndarray | Categorical], epochs: int) -> Spec:
        return Spec(
            target="target",
            task="regression",
            features=tuple(table),
            categorical=tuple(name for name, one in table.items() if isinstance(one, Categorical)),
            sample_weight="weight",
            transforms={"target": "none", "cycles": "cycles"}
            if "cycles" in table
            else {"target": "none"},
            model=Blend(networks=("linear", "wide"), correction=False),
            loss="squared_error",
            split=Split(by=ByGroup(group="block")),
            stopping=Stopping(max_seconds=self.spec.stopping.max_seconds, max_iterations=epochs),
            seed=self.spec.seed,
        )

    def _trained(self, table: dict[str, np.ndarray | Categorical], spec: Spec, index: int) -> Model:
        recipe = plan_for_table(spec, table, self.resources, None)
        recipe, prepared, cores = Job(table, None, self.resources, recipe).prepare(recipe.spec)
        stages = Stages(prepared, None)
        self.journal.begin(index, stages.spec.transforms)
        # Other workers have the job's table and not this one, so no trial is offered to them.
        runner = Runner(
            stages, self.journal, cores, Exchange(), (index / self.count, (index + 1) / self.count)
        )
        model = with_final_columns(train_race(recipe, runner)[0], "level", None).model
        return replace(model, imputer=None, known_rows_held=0)


def _weights(scales: Floats, sizes: Floats, series: np.ndarray) -> Floats:
    """Return weights under which an error counts by the usual size of its series.

    Otherwise the queries from a series' quiet times, whose unit is small, would outweigh the rest.
    """
    usual = (np.bincount(series, sizes) / np.bincount(series).clip(min=1))[series]
    return np.asarray(np.clip(scales / np.maximum(usual, scales / 1.5), 1e-3, None) ** 2)
