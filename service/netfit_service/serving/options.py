from pydantic import BaseModel, Field


class Options(BaseModel):
    interval: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="Add `lower` and `upper`, which hold the true value with this probability.",
    )
    gradients: bool = Field(
        default=False, description="Add the derivatives by each numeric input, in its own units."
    )
    strict: bool = Field(
        default=False,
        description="Refuse missing values, unseen categories and values far outside the training "
        "range, in place of warning of them.",
    )
