"""What a request for predictions may ask for, beside its rows."""

from functools import cached_property
from typing import Literal

from pydantic import BaseModel, Field, field_validator

from netfit_engine.host import Wanted, label_text
from netfit_service.models.schemas import Label

WarningCode = Literal["imputed", "extrapolation", "unseen_category", "unfamiliar", "overflow"]
# What Pydantic reads as true or false in a query.
_BOOLEANS = {"true", "false", "t", "f", "yes", "no", "y", "n", "on", "off", "1", "0"}


class Options(BaseModel):
    interval: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="Add `lower` and `upper`, or a classifier's `sets`, which contain the "
        "true value with this probability.",
    )
    gradients: bool = Field(
        default=False,
        description="Add the derivative with respect to each numeric input, in that input's units.",
    )
    novelty: bool = Field(
        default=False,
        description="Add a score of how unlike the training rows each row is. A row is "
        "`unfamiliar` at 1 or more.",
    )
    explain: bool = Field(
        default=False, description="Add `baseline`, and each input's `contributions` to each row."
    )
    threshold: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="A classifier predicts its `positive` class at or above this probability. "
        "It overrides the model's own threshold.",
    )
    positive: Label | None = Field(
        default=None,
        description="The class that `threshold` applies to. The default is the model's "
        "positive class, or else 1 or true.",
    )
    monitor: bool = Field(
        default=True, description="Count the rows towards drift. Turn it off for made-up rows."
    )
    id_column: str | None = Field(
        default=None,
        description="Log each row under its value in this column, so that it can be matched "
        "with its outcome later.",
    )
    strict: bool | list[WarningCode] = Field(
        default=False,
        description="The warnings to treat as errors, as a list or separated by commas. "
        "`true` means all.",
    )

    @field_validator("strict", mode="before")
    @classmethod
    def _split_codes(cls, value: object) -> object:
        """Split codes at commas, since neither a query nor /v2's parameters can hold a list."""
        if isinstance(value, str) and not is_boolean(value):
            return [code.strip() for code in value.split(",")]
        return value

    @cached_property
    def wanted(self) -> Wanted:
        """What the engine must compute. Requests for which this is equal can share a pass."""
        # The class is compared as text, since True == 1 in Python.
        positive = None if self.positive is None else label_text(self.positive)
        return Wanted(
            self.interval, self.gradients, self.novelty, self.explain, self.threshold, positive
        )


def is_boolean(text: str) -> bool:
    return text.lower() in _BOOLEANS
