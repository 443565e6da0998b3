"""The interface of an optimizer: frozen options, and a step from one explicit state to the next."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, Literal, TypeVar

from netfit_engine.common.arrays import Floats
from netfit_engine.common.options import Options
from netfit_engine.optimize.problem import Problem

# On scaled data, noisy steps around a good start raise the cost by less than this.
JITTER = 0.01


@dataclass(frozen=True)
class State:
    """A point, with its cost and its gradient over all rows.

    A method adds its memory as further fields, numbers or arrays only, so that it can be saved.
    The loop replaces `cost` and `gradient` when the problem updates its penalty.
    """

    weights: Floats
    cost: float
    gradient: Floats


S = TypeVar("S", bound=State)


@dataclass(frozen=True, kw_only=True)
class Method(Options, ABC, Generic[S]):
    # The curvature matrix that a step needs, and how many (P, P) matrices it holds at once.
    curvature: ClassVar[Literal["gauss_newton", "hessian"] | None] = None
    matrices: ClassVar[int] = 0
    # Whether the method only takes steps that lower the cost. If not, it can diverge.
    descends: ClassVar[bool] = True
    # The defaults of `stopping` depend on the method, since a cheap iteration achieves less.
    usual_iterations: ClassVar[int] = 1000
    usual_patience: ClassVar[int] = 100

    def over(self, iterations: int | None) -> "Method[S]":
        """Return the method with its schedule, if it has one, set for this many iterations."""
        return self

    @abstractmethod
    def start(self, problem: Problem, point: State, seed: int) -> S:
        """Return the state at `point`, with an empty memory."""

    @abstractmethod
    def step(self, problem: Problem, state: S) -> S | None:
        """Return the state after one accepted step or epoch, or None if no step lowers the cost."""
