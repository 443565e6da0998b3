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
        description="Add `lower` and `upper`, or a classifier's `sets`, which hold the truth with "
        "this probability.",
    )
    gradients: bool = Field(
        default=False, description="Add the derivatives by each numeric input, in its own units."
    )
    novelty: bool = Field(
        default=False,
        description="Add how unlike the training rows each row is. From 1 on it is `unfamiliar`.",
    )
    explain: bool = Field(
        default=False, description="Add `baseline`, and each input's `contributions` to each row."
    )
    threshold: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The probability from which a classifier predicts its `positive` class, in "
        "place of the model's own.",
    )
    positive: Label | None = Field(
        default=None, description="The class of `threshold`. By default the model's, or 1 or true."
    )
    monitor: bool = Field(
        default=True, description="Count the rows towards drift. Turn it off for made-up rows."
    )
    id_column: str | None = Field(
        default=None,
        description="Log each row under its value in this column, to meet its outcome.",
    )
    strict: bool | list[WarningCode] = Field(
        default=False,
        description="The warnings to refuse, as a list or with commas. `true` means all.",
    )

    @field_validator("strict", mode="before")
    @classmethod
    def _split_codes(cls, value: object) -> object:
        """Neither a query nor the parameters of /v2 can hold a list."""
        if isinstance(value, str) and not is_boolean(value):
            return [code.strip() for code in value.split(",")]
        return value

    @cached_property
    def wanted(self) -> Wanted:
        """Equal for requests that can share a pass."""
        # As text, since true and 1 are equal.
        positive = None if self.positive is None else label_text(self.positive)
        return Wanted(
            self.interval, self.gradients, self.novelty, self.explain, self.threshold, positive
        )


def is_boolean(text: str) -> bool:
    return text.lower() in _BOOLEANS
