"""How a dataset's file spelt its values. A model remembers that, to read new rows alike."""

from dataclasses import replace

from netfit_engine import Model
from netfit_engine.host import Feature, NumericFeature, TextFeature, utc_offset_of
from netfit_service.datasets.schemas import ColumnDescription, Dataset
from netfit_service.ingest.number_formats import NumberFormat
from netfit_service.ingest.types.centuries import last_year_of_model
from netfit_service.ingest.types.date_formats import is_iso
from netfit_service.ingest.types.values import MISSING_NUMBERS


def date_format_of(dataset: Dataset, column: ColumnDescription) -> str | None:
    """None for dates in ISO 8601. The file's own format serves its only column of dates."""
    is_only = [one.name for one in dataset.columns if one.type == "datetime"] == [column.name]
    of_file = dataset.read_as.date_format if is_only else None
    return column.date_format or (of_file if of_file and not is_iso(of_file) else None)


def number_format_of(dataset: Dataset, column: ColumnDescription) -> NumberFormat:
    """A column that shows no mark takes a decimal comma and a thousands mark from its file."""
    own, read_as = NumberFormat.parse(column.number_format) or NumberFormat(), dataset.read_as
    decimal = own.decimal or ("," if read_as.decimal == "," else None)
    is_like_file = read_as.decimal is not None and own.decimal in (None, read_as.decimal)
    thousands = own.thousands or (read_as.thousands if is_like_file else None)
    is_percent = any(w.code == "percent" and w.column == column.name for w in dataset.warnings)
    return NumberFormat(decimal, thousands, own.symbol or ("%" if is_percent else None))


def markers_of(dataset: Dataset) -> tuple[str, ...]:
    """The upload's own markers of missing values, without those that every request may use."""
    return tuple(one for one in dataset.read_as.missing or () if one.lower() not in MISSING_NUMBERS)


def remembering(model: Model, dataset: Dataset) -> Model:
    """Return the model with the spelling of its dataset.

    A format that came from `init_from` stays, since that model's callers write their rows so.
    """
    columns, markers = {column.name: column for column in dataset.columns}, markers_of(dataset)

    def with_spelling(feature: Feature) -> Feature:
        if (column := columns.get(feature.name)) is None:
            return feature
        spelling = feature.format or _format_of(dataset, column, feature)
        missing = tuple(dict.fromkeys((*feature.missing, *markers, *(column.markers or ()))))
        if isinstance(feature, TextFeature):
            return replace(feature, missing=missing)
        # The labels of a column's units are spelt as that column spells them.
        units = columns.get(column.unit_of or "", column).units or feature.units
        feature = replace(feature, format=spelling, missing=missing, units=tuple(units))
        if isinstance(feature, NumericFeature):
            return _with_calendar(feature, column) if column.type == "datetime" else feature
        return replace(feature, unit_of=column.unit_of or feature.unit_of)

    features = tuple(map(with_spelling, model.features))
    return replace(model, encoding=replace(model.encoding, features=features))


def _with_calendar(feature: NumericFeature, column: ColumnDescription) -> NumericFeature:
    if (utc_offset := utc_offset_of(column.offsets or ())) is not None:
        feature = replace(feature, utc_offset=utc_offset)
    if column.min is None:
        return feature
    first, last = (int(str(end)[:4]) for end in (column.min, column.max))
    last_year = max(last_year_of_model(first, last), feature.last_year or 0)
    return replace(feature, last_year=last_year)


def _format_of(dataset: Dataset, column: ColumnDescription, feature: Feature) -> str | None:
    if feature.type == "datetime":
        return date_format_of(dataset, column)
    found = number_format_of(dataset, column)
    return str(found) if column.mean is not None and found != NumberFormat() else None
