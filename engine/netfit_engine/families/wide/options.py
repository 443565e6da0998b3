"""The options of a wide network."""

from dataclasses import dataclass
from typing import Literal

from netfit_engine.common.errors import SpecError
from netfit_engine.common.options import Auto, Options, option

MOST_LAYERS = 10


@dataclass(frozen=True, kw_only=True)
class Wide(Options):
    """Learned embeddings of numbers and categories, followed by layers of SiLU units."""

    type: Literal["wide"] = "wide"
    hidden: tuple[int, ...] | Auto = option("auto", "Units in each hidden layer.", ge=1, le=4096)
    steepness: float | Auto = option(
        "auto",
        "Hidden units compute a·logistic(steepness·a), so a higher value is closer to relu. By "
        "default 8, or 1 in a classifier.",
        ge=0.1,
        le=100,
    )
    embedding: int = option(
        4,
        "The number of learned curves that embed each numeric input. 0 turns them off.",
        ge=0,
        le=64,
    )
    curve_damping: float = option(
        1.5,
        "How smooth the learned curves are kept. With a higher value, a kink needs more rows to "
        "support it.",
        ge=0,
        le=4,
    )
    dropout: float = option(0.0, "The share of hidden units that each update drops.", ge=0, le=0.9)
    input_dropout: float = option(
        0.0,
        "The share of embedded inputs that each update drops. It helps if many inputs are "
        "redundant.",
        ge=0,
        le=0.9,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= len(self.hidden) <= MOST_LAYERS:
            raise SpecError("hidden", f"hidden must list 1 to {MOST_LAYERS} layers.")
