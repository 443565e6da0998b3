"""What a search needs to know of a network that it may try."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from netfit_engine.families.base import Fit, NetworkSpec, Shape

# A modest core. It is not measured, so that all workers size a trial alike.
OPERATIONS_PER_SECOND = 3e10


@dataclass(frozen=True)
class Candidate(ABC):
    """A few plain values that stand for a whole spec."""

    family: ClassVar[str]
    # Whether training can be cut short and continued. If not, more time means a fresh start.
    can_continue: ClassVar[bool] = True
    # Whether even a refit must hold some rows out, as no count of iterations is safe.
    needs_validation: ClassVar[bool] = False

    @abstractmethod
    def spec(self, base: NetworkSpec[Any], rows: int, iterations: int | None) -> NetworkSpec[Any]:
        """Training for so many iterations or, with None, until the held-out rows gain no more."""

    @abstractmethod
    def affordable_rows(self, planned: NetworkSpec[Any], shape: Shape, seconds: float) -> int:
        """How many rows one network can learn from in this time."""

    @abstractmethod
    def variations(self, shape: Shape) -> Sequence["Candidate"]:
        """The candidates that differ from this one in one respect."""

    def tuned(self, chosen: NetworkSpec[Any], *, saw_all_rows: bool) -> "Candidate":
        """With what its first fit has `chosen`, so that later fits need not choose again."""
        return self

    def untuned(self) -> "Candidate":
        """The candidate that `tuned` came from."""
        return self

    @property
    def stops_early(self) -> bool:
        """Whether a fold's rows may end its training, and so flatter it a little."""
        return True

    @property
    def needs_tuning(self) -> bool:
        return False

    def gains_from_restart(self, fits: Sequence[Fit[Any]]) -> bool:
        """Of one that cannot continue: whether a fresh start with more time would do better."""
        return False

    def longer(self) -> "Candidate":
        """For such a fresh start, with twice the time."""
        return self

    @property
    def time_exponent(self) -> int:
        """The power of the rows with which its time grows."""
        return 1
