"""Tags, as requests give them."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Tag = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]+$")]
Tags = Annotated[list[Tag], Field(max_length=50)]
TAGS_DESCRIPTION = "Words to find it by in lists, such as `nightly` or `team:pumps`."


class Retagging(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"tags": ["trial"]}]})

    tags: Tags = Field(description="These replace the current tags.")
