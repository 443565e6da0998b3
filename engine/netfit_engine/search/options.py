"""What a spec can say about a search."""

from dataclasses import dataclass
from typing import Literal

from netfit_engine.common.options import Options


@dataclass(frozen=True, kw_only=True)
class AutoModel(Options):
    """The best blend of networks that a search finds in `stopping.max_seconds`: 60 by default."""

    type: Literal["auto"] = "auto"
