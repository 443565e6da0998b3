"""The state of a run, in a form that can be saved and resumed."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netfit_engine.common.arrays import Floats
from netfit_engine.optimize.method import State
from netfit_engine.optimize.problem import Problem

Saved = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Progress:
    """The best weights have the lowest validation cost or, with no validation, the lowest cost."""

    state: State
    iteration: int
    seconds: float
    first_cost: float
    first_gradient_norm: float
    validation_cost: float
    best_weights: Floats
    best_cost: float
    best_iteration: int

    @property
    def gradient_norm(self) -> float:
        return float(np.linalg.norm(self.state.gradient))

    def save(self, problem: Problem) -> Saved:
        """Return plain arrays, which `numpy.savez` can store without pickling."""
        own = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return (
            nested("loop", own)
            | nested("state", vars(self.state))
            | nested("problem", problem.save())
        )

    @classmethod
    def restore(cls, saved: Saved, state_type: type[State], problem: Problem) -> "Progress":
        problem.restore(section("problem", saved))
        return cls(state_type(**section("state", saved)), **section("loop", saved))


def nested(prefix: str, values: dict[str, Any]) -> Saved:
    return {f"{prefix}/{name}": np.asarray(value) for name, value in values.items()}


def section(prefix: str, saved: Saved) -> dict[str, Any]:
    """Return the values that `nested` stored under this prefix."""
    return {
        name.removeprefix(f"{prefix}/"): value if np.ndim(value) else np.asarray(value).item()
        for name, value in saved.items()
        if name.startswith(f"{prefix}/")
    }
