"""Columns of words: which are categories and which are text, and what in them is missing."""

import polars as pl

from netfit_service.ingest.grid import Column, Reading, where
from netfit_service.ingest.options import ColumnType
from netfit_service.ingest.problems import listed, quoted, refusal
from netfit_service.ingest.types.values import BOOLEANS, MISSING_LABELS


def without_markers(cells: pl.Series, name: str, reading: Reading) -> pl.Series:
    """The labels, with null for the usual markers of a missing one."""
    is_marker = cells.is_in(MISSING_LABELS)
    if not is_marker.any():
        return cells
    markers = set(cells.filter(is_marker).unique())
    others = cells.filter(~is_marker).drop_nulls().unique()
    # NA is North America or Namibia among codes such as EU, APAC and ZA.
    codes = others.filter(others.str.contains("^[A-Z]{2,5}$"))
    is_yes_or_no = codes.is_in(["YES", "NO", "TRUE", "FALSE"]).all()
    if "NA" in markers and 2 * len(codes) >= len(others) and not is_yes_or_no:
        reading.warn(
            "na_is_label",
            "NA was kept as a label, like the column's other codes. If it means that the value is "
            "missing, set missing=NA.",
            name,
        )
        markers.remove("NA")
    reading.found_markers(markers)
    return where(cells.is_in(markers), None, cells)


def as_booleans(cells: pl.Series) -> pl.Series | None:
    if cells.drop_nulls().head(100).str.to_lowercase().is_in(list(BOOLEANS)).all():
        lower = cells.str.to_lowercase()
        if lower.is_in(list(BOOLEANS)).all():
            return lower == "true"
    return None


def label_type(cells: pl.Series) -> ColumnType:
    """Words that seldom repeat are identifiers or prose, from which no network can learn."""
    present = cells.drop_nulls()
    distinct = present.n_unique()
    if seldom_repeat(distinct, len(present)):
        return "text"
    is_long = distinct > 20 and present.str.len_chars().to_numpy().mean() > 100
    return "text" if is_long else "categorical"


def seldom_repeat(distinct: int, count: int) -> bool:
    return distinct == count >= 10 or distinct > max(20, 2 / 3 * count)


def warn_of_lookalikes(column: Column, reading: Reading) -> None:
    labels = column.cells.drop_nulls().unique().sort()
    labels = labels.filter(labels.str.to_lowercase().is_first_distinct())
    keys = labels.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+|[.,;:!]$", "")
    if len(alike := labels.filter(keys.is_duplicated())):
        reading.warn(
            "similar_labels",
            f"These labels differ only by spaces, a final stop or the form of their letters, and "
            f"stay apart: {listed(alike)}.",
            column.name,
        )


def settle_case(column: Column, lines: pl.Series, reading: Reading) -> None:
    """Refuse labels that differ only by case, or merge them into their commonest spelling."""
    choice = reading.options.label_case
    labels = column.cells.drop_nulls().unique()
    if choice == "keep" or labels.str.to_lowercase().n_unique() == len(labels):
        return
    counts = column.cells.drop_nulls().rename("label").value_counts()
    spellings = counts.sort("count", "label", descending=[True, False]).with_columns(
        usual=pl.col("label").first().over(pl.col("label").str.to_lowercase())
    )
    rare = spellings.filter(pl.col("label") != pl.col("usual"))
    if choice == "merge":
        column.cells = column.cells.replace(rare["label"], rare["usual"])
        return
    row = column.cells.is_in(rare["label"].to_list()).arg_true()[0]
    label = column.cells[row]
    usual = rare.filter(pl.col("label") == label)["usual"][0]
    more = f" So do {listed(set(rare['label']) - {label})}." if len(rare) > 1 else ""
    raise refusal(
        "labels_differ_by_case",
        f"{quoted(label)} differs from {quoted(usual)} only by letter case.{more} Set "
        "label_case=merge if they mean the same, or label_case=keep if they do not.",
        lines[row],
        column.name,
    )
