"""What training hands to a family of networks, and what it gets back."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.notices import Notice
from netfit_engine.data.encoding import Encoding
from netfit_engine.objective.architecture import Network
from netfit_engine.optimize.stopping import Rules, StopReason
from netfit_engine.training.spec import Spec


@dataclass(frozen=True)
class Resources:
    """`threads` work on row blocks; with more than one, the caller holds BLAS to one thread.

    `threaded_blas` is entered for an RBF network's large solves, and may lift that limit.
    """

    threads: int = 1
    memory_bytes: int = 4 * 2**30
    threaded_blas: Callable[[], AbstractContextManager[object]] = nullcontext


@dataclass(frozen=True)
class Shape:
    """The size of a job as known at submission. `outputs` counts targets, or classes."""

    rows: int
    has_validation: bool
    inputs: int
    outputs: int


@dataclass(frozen=True)
class Plan:
    """A spec with its choices made, as far as they can be before training."""

    spec: Spec
    memory_bytes: int
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Rows:
    """Encoded inputs `x` (N, D) and scaled or one-hot targets `y`, both in Fortran order.

    `weights` (N,) are above 0 and average 1. `numbers` (N,) are how the user knows the rows.
    """

    x: Floats
    y: Floats
    weights: Floats | None = None
    numbers: Integers | None = None

    def __len__(self) -> int:
        return len(self.x)


@dataclass(frozen=True)
class Fit:
    """One trained network. `spec` has what training chose filled in.

    A classifier with no softmax gives `codes` (C, K), the outputs that it learned for each class.
    `details` are JSON figures for the user, such as `effective_parameters`.
    """

    network: Network
    spec: Spec
    stop_reason: StopReason
    best_iteration: int = 0
    codes: Floats | None = None
    warnings: tuple[Notice, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    """One network to fit. `start` is a parent model's network, to continue from.

    `earlier` is set on a refit: the same member's fit on fewer rows, whose choices stand in for
    the validation rows that are now gone.
    """

    spec: Spec
    encoding: Encoding
    train: Rows
    validation: Rows | None
    seed: int
    resources: Resources
    start: Network | None = None
    earlier: Fit | None = None

    def rules(self) -> Rules:
        """With no validation rows left, a refit lasts as long as they found best."""
        rules = self.spec.stopping.rules()
        if self.earlier is None or not self.spec.split.validation:
            return rules
        return replace(rules, patience=None, max_iterations=self.earlier.best_iteration)
