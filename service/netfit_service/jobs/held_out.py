"""The predictions behind a job's validation and test scores.

They are stored because the final model cannot reproduce them. After a refit, in a bagged blend and
in a search, that model has trained on some of those rows.
"""

from io import BytesIO
from typing import Any

import numpy as np

from netfit_engine import Result
from netfit_engine.host import HeldOutValues, Integers

# This caps the stored numbers at 16 MB, since every page of predictions reads them all.
MOST_NUMBERS = 2**21
_COMPARABLE = "comparable_"


def pack_held_out(result: Result) -> bytes:
    arrays: dict[str, Any] = {}
    for prefix, own in ("", result.held_out), (_COMPARABLE, result.comparable):
        for name, array in vars(_thinned(own, result.parts)).items() if own else ():
            arrays[prefix + name] = array
    packed = BytesIO()
    np.savez(packed, **arrays)
    return packed.getvalue()


def _thinned(held_out: HeldOutValues, parts: Integers) -> HeldOutValues:
    """Sort the rows and, if there are too many, keep only the first ones of each part."""
    order = np.argsort(held_out.rows)
    rows, values = held_out.rows[order], held_out.values[order]
    places = np.empty(len(rows), dtype=np.intp)
    for part in np.unique(parts[rows]):
        is_in_part = parts[rows] == part
        places[is_in_part] = np.arange(np.count_nonzero(is_in_part))
    kept = np.sort(np.argsort(places, kind="stable")[: MOST_NUMBERS // (1 + values.shape[1])])
    return HeldOutValues(rows[kept], values[kept])


def unpack_held_out(packed: bytes, *, to_compare: bool = False) -> HeldOutValues:
    """Return the stored predictions, with their rows in ascending order.

    With `to_compare`, return those of `Result.comparable` if the job has them.
    """
    with np.load(BytesIO(packed)) as arrays:
        prefix = _COMPARABLE if to_compare and f"{_COMPARABLE}rows" in arrays else ""
        return HeldOutValues(arrays[f"{prefix}rows"], arrays[f"{prefix}values"])
