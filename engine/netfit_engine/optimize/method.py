"""An optimizer is frozen options and a step from one explicit state to the next."""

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
    # What a step needs beyond the gradient, and how many (P, P) matrices it holds at once.
    curvature: ClassVar[Literal["gauss_newton", "hessian"] | None] = None
    matrices: ClassVar[int] = 0
    # Whether it only takes steps that lower the cost. One that does not can diverge.
    descends: ClassVar[bool] = True
    # Defaults of `stopping`, since one iteration of a cheap method achieves less.
    usual_iterations: ClassVar[int] = 1000
    usual_patience: ClassVar[int] = 100

    def over(self, iterations: int | None) -> "Method[S]":
        """The method for a run of at most so many iterations, if its steps follow a schedule."""
        return self

    @abstractmethod
    def start(self, problem: Problem, point: State, seed: int) -> S:
        """The state at `point`, with an empty memory."""

    @abstractmethod
    def step(self, problem: Problem, state: S) -> S | None:
        """The state after one accepted step or epoch, or None when no step lowers the cost."""
