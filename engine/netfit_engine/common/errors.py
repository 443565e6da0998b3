"""What the engine raises. Not converging is no error: it is a stop reason.

Each has a `__reduce__`, by which a pool of processes hands it from a worker to the caller.
"""

from typing import Any


class _FieldError(Exception):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field
        self.message = message

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.field, self.message), vars(self)


class _CodedError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.message), vars(self)


class SpecError(_FieldError, ValueError):
    """The spec cannot work on this table. The message names a way that would."""


class TrainingError(_CodedError, RuntimeError):
    """Training began and could not give a model."""


class DocumentError(_FieldError, ValueError):
    """A model's JSON document is not valid at `field`."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(field, message)
        self.args = (f"{field} {message}",)


class PredictionError(_CodedError, ValueError):
    """The model cannot answer what was asked of it."""
