"""What a spec can say about a linear model."""

from dataclasses import dataclass
from typing import Literal

from netfit_engine.common.options import Auto, Options, option

Penalty = Literal["ridge", "sparse"]


@dataclass(frozen=True, kw_only=True)
class Linear(Options):
    """Linear or logistic regression with a penalty, which may have more inputs than rows."""

    type: Literal["linear"] = "linear"
    penalty: Penalty = option(
        "ridge", "`ridge` shrinks all weights. `sparse`, the lasso, sets most of them to zero."
    )
    strength: float | Auto = option(
        "auto", "The penalty's factor. By default, cross-validation chooses it.", gt=0
    )
