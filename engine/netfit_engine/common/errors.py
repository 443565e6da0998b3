"""The engine's exceptions. Failing to converge is not an error but a stop reason.

Those with fields define `__reduce__`, so that a process pool can pickle them from a worker to the
caller.
"""


class SpecError(ValueError):
    """The spec cannot work on this table. The message suggests a fix."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field
        self.message = message

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.field, self.message), vars(self)


class TrainingError(RuntimeError):
    """Training began and could not give a model."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.code, self.message), vars(self)


class DocumentError(ValueError):
    """A model's JSON document is not valid at `field`."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(f"{field} {message}")
        self.field = field
        self.message = message

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.field, self.message), vars(self)


class PredictionError(ValueError):
    """The model cannot answer what was asked of it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.code, self.message), vars(self)


class UnreadableCheckpointError(ValueError):
    """The checkpoint is damaged or of another version, so the job must start afresh."""
