"""The errors and warnings that the service reports to its callers."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, Field

MEDIA_TYPE = "application/problem+json"


def omitted(description: str | None = None) -> Any:
    """Return a field that is left out of the answer when its value is None."""
    return Field(default=None, description=description, exclude_if=lambda value: value is None)


class Fault(BaseModel):
    """One thing wrong with a request: in a field of it, or in a row or column of its data."""

    field: str | None = omitted()
    row: int | None = omitted()
    column: str | None = omitted()
    message: str


class Notice(BaseModel):
    """An entry of `warnings`: the request was served, but something deserves a look."""

    code: str
    message: str
    column: str | None = omitted()
    count: int | None = omitted()
    rows: list[int] | None = omitted()


class Problem(BaseModel):
    """An error answer, as RFC 9457 lays it out."""

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable between releases: programs should test this.")
    detail: str = Field(description="What is wrong, and what to do about it.")
    errors: list[Fault] = Field(default_factory=list)


class ProblemError(Exception):
    """An error that becomes the HTTP answer when it is raised anywhere under a route."""

    def __init__(
        self,
        status: int,
        code: str,
        detail: str,
        *,
        errors: Sequence[Fault] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.code = code
        self.detail = detail
        self.errors = list(errors)
        self.headers = headers

    def __reduce__(self) -> tuple[Any, ...]:
        """Make the error picklable, so that a child process can send it to its parent."""
        return ProblemError, (self.status, self.code, self.detail), vars(self)

    def problem(self) -> Problem:
        title = HTTPStatus(self.status).phrase
        return Problem(
            title=title, status=self.status, code=self.code, detail=self.detail, errors=self.errors
        )


class StartupError(Exception):
    """A process cannot start. The command prints the message and exits."""


def invalid_field(field: str, message: str, code: str = "invalid_request") -> ProblemError:
    fault = Fault(field=field, message=message)
    return ProblemError(422, code, f"{field}: {message}", errors=[fault])


def problem_responses(*statuses: int | str) -> dict[int | str, dict[str, Any]]:
    """Return a route's OpenAPI `responses`, with each status documented as a problem."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": "A problem", "content": content} for status in statuses}


class StaleError(Exception):
    """The data changed after a write was prepared, so the write must be prepared again."""
