from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from netfit_service.models.schemas import ModelIdentity
from netfit_service.routing.tags import Tags

Kind = Literal["models", "jobs", "datasets"]


class CleanupRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"older_than_days": 90}]}
    )

    older_than_days: float = Field(
        ge=0,
        le=100_000,
        strict=True,
        description="The age is counted from creation or, for a job, from its end.",
    )
    only: list[Kind] | None = Field(
        default=None,
        min_length=1,
        description="The kinds of things to remove. By default, all three.",
    )
    keep_versions: int = Field(
        default=1,
        ge=0,
        le=10**6,
        strict=True,
        description="How many of the newest versions of each name to keep, however old they are.",
    )
    keep_tags: Tags = Field(default=[], description="Whatever has one of these tags stays.")


class Removed(BaseModel):
    id: str
    name: str


class Cleanup(BaseModel):
    """What was removed or, in a dry run, would be."""

    dry_run: bool
    models: list[ModelIdentity]
    jobs: list[Removed]
    datasets: list[Removed]
