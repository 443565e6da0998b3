"""The options that say how a classifier's decision threshold is chosen."""

from dataclasses import dataclass, field
from typing import Literal

from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import listing
from netfit_engine.common.options import Options, option

_AIMS = ("costs", "recall", "precision", "maximize", "threshold")


@dataclass(frozen=True, kw_only=True)
class Costs(Options):
    """What each mistake costs, in any one unit."""

    false_positive: float = option(1.0, "Of predicting the class wrongly.", gt=0, le=1e15)
    false_negative: float = option(1.0, "Of missing the class.", gt=0, le=1e15)


@dataclass(frozen=True, kw_only=True)
class Decision(Options):
    """The positive class, and one way to choose the probability from which it is predicted."""

    positive: bool | int | float | str = field(metadata={"description": "The class to act on."})
    costs: Costs | None = option(None, "Make the cost of the mistakes least.")
    recall: float | None = option(None, "Find this share of the positive rows.", gt=0, le=1)
    precision: float | None = option(
        None, "Be right in this share of the positive predictions.", gt=0, le=1
    )
    maximize: Literal["f1"] | None = option(None, "Balance recall and precision.")
    threshold: float | None = option(None, "Use this probability.", ge=0, le=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(getattr(self, aim) is not None for aim in _AIMS) != 1:
            raise SpecError("decision", f"A decision takes exactly one of {listing(_AIMS)}.")

    @property
    def needs_rows(self) -> bool:
        """Whether the threshold has to be chosen on held-out rows, because none is given."""
        return self.threshold is None
