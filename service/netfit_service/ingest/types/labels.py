"""Columns of words: which are categories and which are text, and what in them is missing."""

from collections import defaultdict

import polars as pl

from netfit_engine.host import is_cased_code, label_key, seldom_repeat
from netfit_service.ingest.grid import Column, Reading, where
from netfit_service.ingest.options import ColumnType
from netfit_service.ingest.problems import LISTED, listed, quoted
from netfit_service.ingest.types.identifiers import ID_NAME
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
    """Words that seldom repeat are identifiers or prose, and no categories."""
    present = cells.drop_nulls()
    distinct = present.n_unique()
    if seldom_repeat(distinct, len(present)):
        return "text"
    is_long = distinct > 20 and present.str.len_chars().to_numpy().mean() > 100
    return "text" if is_long else "categorical"


def merge_spellings(column: Column, reading: Reading) -> None:
    """Merge labels that differ only by case, spaces or a final stop, unless they are codes."""
    choice = reading.options.label_case
    labels = column.cells.drop_nulls().unique()
    # This key is coarser than `label_key`, and far quicker.
    keys = labels.str.normalize("NFKC").str.to_uppercase().str.replace_all(r"\s+|[.,;:!]$", "")
    if choice == "keep" or not len(alike := labels.filter(keys.is_duplicated())):
        return
    counts = column.cells.filter(column.cells.is_in(alike.to_list())).rename("label").value_counts()
    rows: dict[str, int] = dict(counts.sort("count", "label", descending=[True, False]).rows())
    keeps_case = choice is None and _case_has_meaning(column.name, labels, rows)
    groups = defaultdict(list)
    for label in rows:
        groups[label if keeps_case else label_key(label.lower() if choice else label)].append(label)
    usual = {label: group[0] for group in groups.values() for label in group[1:]}
    if usual:
        column.original, column.cells = column.cells, column.cells.replace(usual)
        shown = [f"{quoted(one)} as {quoted(usual[one])}" for one in list(usual)[:LISTED]]
        reading.warn(
            "merged_labels",
            "Labels that differ only by letter case, spaces or a final stop were read as their "
            f"commonest spelling: {', '.join(shown)}. To keep them apart, set label_case=keep.",
            column.name,
        )
    kept = pl.Series([group[0] for group in groups.values()]).sort()
    if len(apart := kept.filter(kept.str.to_lowercase().is_duplicated())):
        reading.warn(
            "labels_differ_by_case",
            f"These labels look like codes in which letter case counts, and stay apart: "
            f"{listed(apart)}. To merge them, set label_case=merge.",
            column.name,
        )


def _case_has_meaning(name: str, labels: pl.Series, rows: dict[str, int]) -> bool:
    """`rows` counts each of the `labels` that resembles another."""
    sample = labels.sort().gather_every(len(labels) // 200 + 1)
    if ID_NAME.fullmatch(name[:100]) or 5 * sum(map(is_cased_code, sample)) > len(sample):
        return True
    if all(len(label) == 2 and label[0].lower() == label[1].lower() for label in sample):
        return True  # They are genotypes, such as AA, Aa and aa.
    # Single letters are codes if both cases are common, unless they stand for yes, no or a sex.
    if any(len(label) > 1 for label in sample) or set("".join(rows).lower()) <= set("ynmft"):
        return False
    upper = sum(count for label, count in rows.items() if label.isupper())
    return 0.25 <= upper / sum(rows.values()) <= 0.75
