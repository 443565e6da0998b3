from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from netfit_service.errors import Notice, omitted
from netfit_service.ingest.options import ColumnType, ReadAs, ReadOptions
from netfit_service.routing.tags import TAGS_DESCRIPTION, Tags

MAX_NAME_LENGTH = 200

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00-\x1f]+$")]


class UploadOptions(ReadOptions):
    name: Name | None = Field(default=None, description="By default, from the file's name.")
    tag: Tags = Field(default=[], description=TAGS_DESCRIPTION)


class Concat(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"dataset_ids": ["DATASET_ID", "ID_OF_ANOTHER"]}]},
    )

    dataset_ids: list[str] = Field(
        min_length=2, max_length=1000, description="The datasets to stack, from top to bottom."
    )
    name: Name | None = Field(
        default=None, description="By default, the name of the first dataset."
    )
    tags: Tags = Field(default=[], description=TAGS_DESCRIPTION)


class DatasetChange(BaseModel):
    """A change to a dataset. Fields that are left out stay as they are."""

    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"name": "xor", "tags": ["trial"]}]}
    )

    name: Name | None = Field(
        default=None, description="The new name. The default names of later jobs are based on it."
    )
    tags: Tags | None = Field(default=None, description="These replace the dataset's current tags.")


class ColumnDescription(BaseModel):
    name: str
    type: ColumnType = Field(description="`text` is for identifiers and free text.")
    missing: int
    distinct: int = Field(description="Different values, not counting missing ones.")
    min: float | str | None = omitted("A number, a date in UTC, or a time of day.")
    max: float | str | None = omitted()
    mean: float | None = omitted()
    date_format: str | None = omitted("How its dates were written, unless in ISO 8601.")
    number_format: str | None = omitted("How its numbers were written, unless like `1234.5`.")
    markers: list[str] | None = omitted("Numbers that were read as missing values in this column.")
    units: list[str] | None = omitted("The units that its numbers carried, the commonest first.")
    unit_of: str | None = omitted(
        "If this column holds the units of another, the name of that column."
    )
    offsets: list[int] | None = omitted(
        "The UTC offsets of its dates in seconds, the commonest first."
    )
    has_original: bool | None = omitted(
        "True if its cells are also stored as the file had them, for `keep` to return."
    )


class Contents(BaseModel):
    """The description of a table that has been read."""

    rows: int
    read_as: ReadAs
    columns: list[ColumnDescription]
    warnings: list[Notice]


class Dataset(Contents):
    id: str
    name: str
    tags: list[str]
    created_at: datetime
