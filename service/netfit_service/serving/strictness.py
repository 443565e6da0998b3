"""Turns the warnings that `strict` names into a refusal."""

from collections.abc import Sequence

from netfit_engine import Notice as EngineNotice
from netfit_service.errors import Fault, Notice, ProblemError
from netfit_service.serving.cells import invalid_values

_MOST_FAULTS = 50
_REFUSED = {
    "imputed": "The value is missing.",
    "extrapolation": "The value lies far outside the range seen in training.",
    "unfamiliar": "The row is unlike any in training.",
}


def refused(found: list[EngineNotice], strict: bool | Sequence[str]) -> list[EngineNotice]:
    if isinstance(strict, Sequence):
        return [one for one in found if one.code in strict]
    return found if strict else []


def refusal(warnings: list[Notice]) -> ProblemError:
    faults = [
        Fault(row=row, column=warning.column, message=_REFUSED.get(warning.code, warning.message))
        for warning in warnings[:_MOST_FAULTS]
        for row in warning.rows or ()
    ][:_MOST_FAULTS]
    return invalid_values(faults, "doubtful_input", " Without `strict`, this is only a warning.")
