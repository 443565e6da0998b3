"""Matching the columns that a model or a caller names with those of a table."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Sequence

from netfit_service.errors import Fault, ProblemError
from netfit_service.ingest.problems import LISTED, listed, quoted

# Marks that editors and web pages leave around text, and that are invisible.
INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060"
NO_BREAK_SPACES = {"\u00a0": " ", "\u202f": " "}
_PLAIN_SPACES = str.maketrans(NO_BREAK_SPACES)


def tidy(text: str) -> str:
    """Trim the text, replace its no-break spaces with plain ones, and normalize it to NFC."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize(
        "NFC", text.strip().strip(INVISIBLE).strip().translate(_PLAIN_SPACES)
    )


def folded(name: str) -> str:
    return " ".join(tidy(name).casefold().split())


def words_of(name: str) -> set[str]:
    """Return the words of a column's name in lower case, as in `net_price` or `netPrice`."""
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name[:200])}


def find_columns(wanted: Sequence[str], given: Sequence[str]) -> list[list[int]]:
    """Return, for each wanted name, the positions of its best matches in `given`.

    A given name that matches one wanted name closely is not offered to another: `t` never stands in
    for `T` when both are wanted.
    """
    found: list[list[int]] = [[] for _ in wanted]
    for key in (str, tidy, folded):
        taken = {position for positions in found for position in positions}
        free = defaultdict(list)
        for position, name in enumerate(given):
            if position not in taken:
                free[key(name)].append(position)
        rivals = defaultdict(list)
        for index, name in enumerate(wanted):
            if not found[index]:
                rivals[key(name)].append(index)
        for name, indices in rivals.items():
            if len(indices) == 1:
                found[indices[0]] = free[name]
        if all(found):
            break
    return found


def match_columns(
    wanted: Sequence[str], given: Sequence[str], optional: Container[str] = ()
) -> dict[str, int]:
    """Map each wanted name to its position in `given`, ignoring case if no match is exact.

    An `optional` name that is absent is left out. It is an error if no wanted name is found.
    """
    exact = {name: position for position, name in enumerate(given)}
    if len(exact) == len(given) and all(name in exact for name in wanted):
        return {name: exact[name] for name in wanted}
    matches = zip(wanted, find_columns(wanted, given), strict=True)
    found = {name: positions for name, positions in matches if positions}
    absent = [name for name in wanted if name not in found and name not in optional]
    if absent := absent or ([] if found else list(wanted)):
        raise ProblemError(
            422,
            "missing_columns",
            f"These columns are needed, but absent: {listed(absent)}. "
            f"The columns given are: {listed(given) or 'none'}.",
            errors=[
                Fault(column=name, message="This column is absent.") for name in absent[:LISTED]
            ],
        )
    for name, positions in found.items():
        if len(positions) > 1:
            rivals = listed(given[position] for position in positions)
            message = f"Several columns could be {quoted(name)}: {rivals}. Keep one of them."
            fault = Fault(column=name, message=message)
            raise ProblemError(422, "repeated_column", message, errors=[fault])
    return {name: positions[0] for name, positions in found.items()}
