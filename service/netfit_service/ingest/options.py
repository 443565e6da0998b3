"""The options for reading a file, and the record of how a file was read."""

import io
from typing import Literal, cast, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from netfit_service.errors import omitted

Format = Literal["csv", "tsv", "whitespace", "xlsx", "parquet", "json", "jsonl", "arff"]
# The same types as the engine's.
ColumnType = Literal["numeric", "categorical", "datetime", "time", "text"]
Decimal = Literal[".", ","]

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}


class ReadOptions(BaseModel):
    """How to read a file. An option that is left out is detected from the file."""

    model_config = ConfigDict(extra="forbid")

    format: Format | None = Field(default=None, description="By default the content decides.")
    encoding: str | None = Field(default=None, description="Such as `utf-8` or `cp1250`.")
    delimiter: str | None = Field(
        default=None, description="One character, `tab`, or `whitespace` for runs of blanks."
    )
    decimal: Decimal | None = Field(default=None, description="The decimal mark.")
    thousands: Literal[",", ".", " ", "'"] | None = Field(
        default=None, description="The mark between groups of digits."
    )
    header: bool | None = Field(default=None, description="Whether a row names the columns.")
    skip_rows: int | None = Field(
        default=None, ge=0, le=10**6, description="Lines before the header."
    )
    skip_after_header: int | None = Field(
        default=None, ge=0, le=1000, description="Rows to leave out under the header, like units."
    )
    skip_footer: int | None = Field(
        default=None,
        ge=0,
        le=10**6,
        description="Rows to leave out at the end, not counting empty ones. 0 says that the "
        "last row is data.",
    )
    sheet: str | None = Field(default=None, description="A sheet's name, or its number from 1.")
    date_format: str | None = Field(
        default=None, max_length=100, description="In strftime codes, such as `%d/%m/%Y` or `%s`."
    )
    missing: list[str] = Field(
        default=[], max_length=100, description="A marker of missing values. Repeatable."
    )
    markers: Literal["missing", "keep"] | None = Field(
        default=None,
        description="`keep` reads numbers such as -999 as numbers, even where they seem to mark "
        "missing values.",
    )
    type: list[str] = Field(
        default=[],
        description="`COLUMN:TYPE`, where TYPE is numeric, categorical, datetime, time or text. "
        "Repeatable.",
    )
    label_case: Literal["keep", "merge"] | None = Field(
        default=None,
        description="What to do with labels that differ only by letter case, spaces or a "
        "final period. By default they are merged, unless they are codes.",
    )

    @property
    def types(self) -> dict[str, ColumnType]:
        pairs = (entry.rsplit(":", 1) for entry in self.type)
        return {name: cast(ColumnType, kind) for name, kind in pairs}

    @property
    def decimal_mark(self) -> Decimal | None:
        """The decimal mark that the options name or imply."""
        implied: dict[str | None, Decimal] = {",": ".", ".": ","}
        return self.decimal or implied.get(self.thousands)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("Name a text encoding, such as utf-8, utf-16 or cp1252.") from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        if text is None:
            return None
        mark = _DELIMITER_NAMES.get(text, text)
        if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in "\"'\\\r\n\0":
            raise ValueError("Give one ASCII punctuation mark, `tab` or `whitespace`.")
        return mark

    @field_validator("type")
    @classmethod
    def _column_and_type(cls, entries: list[str]) -> list[str]:
        for entry in entries:
            if ":" not in entry or entry.rsplit(":", 1)[1] not in get_args(ColumnType):
                kinds = ", ".join(get_args(ColumnType))
                raise ValueError(f"Write COLUMN:TYPE, where TYPE is one of {kinds}.")
        return entries

    @field_validator("thousands")
    @classmethod
    def _distinct_marks(cls, mark: str | None, info: ValidationInfo) -> str | None:
        if mark and mark == info.data.get("decimal"):
            raise ValueError("Give another mark than that of `decimal`.")
        return mark


class ReadAs(BaseModel):
    """How a file was read. What does not apply to it is left out."""

    format: Format | Literal["concat"]
    compression: Literal["gzip"] | None = omitted()
    encoding: str | None = omitted()
    delimiter: str | None = omitted()
    decimal: Decimal | None = omitted()
    decimal_assumed: list[str] | None = omitted(
        "Columns with values such as `1.234`, where the point was assumed to be the decimal mark."
    )
    thousands: str | None = omitted()
    header: bool | None = omitted()
    skip_rows: int | None = omitted()
    skip_after_header: int | None = omitted()
    skip_footer: int | None = omitted()
    sheet: str | None = omitted()
    date_format: str | None = omitted("The format of the first column of dates.")
    missing: list[str] | None = omitted("The missing-value markers that were given or found.")
    markers: Literal["missing", "keep"] | None = omitted()
    type: list[str] | None = omitted()
    label_case: Literal["keep", "merge"] | None = omitted()
    dataset_ids: list[str] | None = omitted("The datasets that `concat` stacked.")
