"""How a caller follows the minimisations of a run, stops them and keeps their checkpoints."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Iteration:
    """A point of the history. Numbers run on through the stages of a job, such as `member 2`."""

    iteration: int
    seconds: float
    cost: float
    validation_cost: float | None
    gradient_norm: float | None
    stage: str


class RunObserver:
    def iteration(self, record: Iteration) -> None:
        """After a resume, numbers go on from the checkpoint's last."""

    def progress(self, fraction: float) -> None:
        """About how much of the whole run is done."""

    def should_stop(self) -> bool:
        """True ends the run early, with the best weights so far."""
        return False

    def wants_checkpoint(self) -> bool:
        return False

    def checkpoint(self, data: bytes) -> None:
        """Bytes that `train` can resume from, to end with the weights of an unbroken run."""
