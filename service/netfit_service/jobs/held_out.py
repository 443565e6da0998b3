"""The predictions behind a job's validation and test scores.

They are stored because the model cannot give them again: after a refit, in a bagged blend and in
a search, it has since trained on some of those rows.
"""

from io import BytesIO

import numpy as np

from netfit_engine.host import HeldOutValues, Integers

# 16 MB, which every page of predictions reads.
MOST_NUMBERS = 2**21


def pack_held_out(held_out: HeldOutValues, parts: Integers) -> bytes:
    """Of too many rows, the first of each part are kept."""
    order = np.argsort(held_out.rows)
    rows, values = held_out.rows[order], held_out.values[order]
    places = np.empty(len(rows), dtype=np.intp)
    for part in np.unique(parts[rows]):
        is_in_part = parts[rows] == part
        places[is_in_part] = np.arange(np.count_nonzero(is_in_part))
    kept = np.sort(np.argsort(places, kind="stable")[: MOST_NUMBERS // (1 + values.shape[1])])
    packed = BytesIO()
    np.savez(packed, rows=rows[kept], values=values[kept])
    return packed.getvalue()


def unpack_held_out(packed: bytes) -> HeldOutValues:
    """Its rows ascend."""
    with np.load(BytesIO(packed)) as arrays:
        return HeldOutValues(arrays["rows"], arrays["values"])
