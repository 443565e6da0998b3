"""How soon a chosen spec, watched on the test rows, reaches the error of scikit-learn's MLP."""

import io
import json
import math
import time
from dataclasses import dataclass, replace
from statistics import geometric_mean, median

import numpy as np
from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from benchmarks._speed import SETS, Ask, History, peer
from benchmarks.harness.data import TARGETS, Table, standard_split
from benchmarks.harness.page import table
from netfit_engine import Model, Observer, Spec, train
from netfit_engine.families.mlp.backprop import Layout
from netfit_engine.families.mlp.network import Perceptron

# Chosen on tenths of split 0's training rows, held out from the rest.
SPEC = {
    "model": {"type": "mlp", "hidden": [12, 8]},
    "optimizer": {"type": "levenberg_marquardt"},
    "regularizer": {"type": "bayesian"},
    "split": {"validation": 0, "test": 0},
}
SOLVERS = {"adam": "Default (Adam)", "lbfgs": "L-BFGS"}
SPLITS = {name: 20 if name in SETS[:3] else 5 for name in SETS}
REPEATS = 3


@dataclass(frozen=True)
class Race:
    """Our seconds are infinite if the peer's error was never reached."""

    rmse: float
    peer_seconds: float
    seconds: float
    call_seconds: float


@dataclass(frozen=True)
class Course:
    spec: Spec
    rows: Table
    test: Table

    def fit(self, iterations: int, observer: Observer | None = None) -> Model:
        stopping = replace(self.spec.stopping, max_iterations=iterations)
        return train(self.rows, replace(self.spec, stopping=stopping), observer=observer).model

    def rmse(self, model: Model) -> float:
        errors = model.values(self.test)[:, 0] - self.test[self.spec.targets[0]]
        return float(np.sqrt(np.mean(errors**2)))

    def peer_result(self, ask: Ask, solver: str) -> tuple[float, float]:
        """The peer's test RMSE and seconds, on standardised inputs and target."""
        model, target = self.fit(0), self.spec.targets[0]
        mean, spread = self.rows[target].mean(), self.rows[target].std()
        arrays = {}
        for prefix, rows in (("", self.rows), ("test_", self.test)):
            arrays[f"{prefix}x"] = np.ascontiguousarray(model.encoding.encode(rows))
            arrays[f"{prefix}y"] = (rows[target] - mean) / spread
        answer = ask(arrays, solver=solver, seed=self.spec.seed)
        return answer["rmse"] * float(spread), answer["seconds"]

    def race(self, rmse: float, peer_seconds: float) -> Race:
        """An untimed run finds the first iteration that is good enough; timed ones stop there."""
        scout = Scout(self, rmse)
        train(self.rows, self.spec, observer=scout)
        if not scout.should_stop():
            return Race(rmse, peer_seconds, math.inf, math.inf)
        timings = []
        for _ in range(REPEATS):
            history, began = History(), time.perf_counter()
            model = self.fit(len(scout.errors) - 1, history)
            timings.append((history.records[-1].seconds, time.perf_counter() - began))
            assert self.rmse(model) <= rmse
        return Race(rmse, peer_seconds, *np.median(timings, axis=0))


class Scout(Observer):
    """Scores the weights of each iteration's checkpoint on the test rows."""

    def __init__(self, course: Course, goal: float) -> None:
        self.errors: list[float] = []
        self._course, self._goal, self._model = course, goal, course.fit(0)

    def wants_checkpoint(self) -> bool:
        return True

    def checkpoint(self, data: bytes) -> None:
        member = self._model.members[0]
        assert isinstance(member.network, Perceptron)
        weights = np.load(io.BytesIO(data))["running/0/loop/best_weights"]
        member = replace(member, network=Layout.of(member.network).network(weights, "linear"))
        self.errors.append(self._course.rmse(replace(self._model, members=(member,))))

    def should_stop(self) -> bool:
        return bool(self.errors) and self.errors[-1] <= self._goal


def measure() -> str:
    races: dict[str, dict[str, list[Race]]] = {solver: {} for solver in SOLVERS}
    with threadpool_limits(1), peer("sklearn_mlp.py") as ask:
        for name in SETS:
            for split in range(SPLITS[name]):
                spec = TypeAdapter(Spec).validate_python(
                    SPEC | {"target": TARGETS[name], "seed": split}
                )
                course = Course(spec, *standard_split(name, split))
                for solver, by_set in races.items():
                    by_set.setdefault(name, []).append(
                        course.race(*course.peer_result(ask, solver))
                    )
    sections = "\n\n".join(_report(solver, by_set) for solver, by_set in races.items())
    return f"""## Time to scikit-learn's error, with oracle stopping

This measures how fast the optimizer descends. No user can have these times: netfit runs a chosen
spec, and is stopped by looking at the test rows.
[Default against default](../docs/benchmarks.md#the-default-job-against-scikit-learns-mlp)
is what a user gets.

scikit-learn's `MLPRegressor` is fitted with its defaults, and again with `solver="lbfgs"`, on
standardised inputs and target. netfit is timed, by its history's clock, up to the first iteration
whose test RMSE is as low. Both have one thread. Figures are medians over the standard splits: all
20 of the small sets, and the first 5 of the large ones. A split that never gets there counts as the
slowest. One spec serves all sets; it was chosen on training rows alone:

```json
{json.dumps(SPEC)}
```

{sections}

On the three small sets the default's error takes some five to ten iterations, so little is left to
save but the cost of [one iteration](#one-iteration). Where an error is never reached, this small
network settles at a higher test error than scikit-learn's 100 units."""


def _report(solver: str, by_set: dict[str, list[Race]]) -> str:
    leads = {name: median(r.peer_seconds / r.seconds for r in by_set[name]) for name in by_set}
    rows = [
        [
            name,
            f"{median(race.rmse for race in races):.3g}",
            f"{median(race.peer_seconds for race in races) * 1e3:.0f} ms",
            f"{median(race.seconds for race in races) * 1e3:.1f} ms" if leads[name] else "never",
            f"{sum(race.seconds < math.inf for race in races)} of {len(races)}",
            f"{leads[name]:.1f}×",
        ]
        for name, races in by_set.items()
    ]
    reached = [name for name in by_set if leads[name]]
    mean = geometric_mean(leads[name] for name in reached)
    whole = geometric_mean(
        median(r.peer_seconds / r.call_seconds for r in by_set[name]) for name in reached
    )
    header = [SOLVERS[solver], "Its test RMSE", "Its time", "netfit", "Reached", "Sooner by"]
    return f"""{table(header, rows)}

Geometric mean over the {len(reached)} of {len(by_set)} sets reached: {mean:.1f}× sooner.
Counting the whole call to `train`, with planning and scoring, the figure is {whole:.1f}×."""
