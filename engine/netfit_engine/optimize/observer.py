"""The interface through which a caller follows a run, stops it and stores its checkpoints."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Iteration:
    """One entry of the history. Numbering continues across a job's stages, such as `member 2`."""

    iteration: int
    seconds: float
    cost: float
    validation_cost: float | None
    gradient_norm: float | None
    stage: str


class RunObserver:
    def iteration(self, record: Iteration) -> None:
        """Receive an iteration. After a resume, numbering continues from the checkpoint."""

    def progress(self, fraction: float) -> None:
        """Receive an estimate of the fraction of the whole run that is done."""

    def should_stop(self) -> bool:
        """Return True to end the run early, with the best weights so far."""
        return False

    def wants_checkpoint(self) -> bool:
        return False

    def checkpoint(self, data: bytes) -> None:
        """Store bytes from which `train` resumes to the same weights as an uninterrupted run."""
