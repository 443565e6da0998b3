from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from netfit_engine.host import MOST_MAPS, AnyMap, Finding, Question, option
from netfit_service.errors import Notice


@dataclass(frozen=True, kw_only=True)
class SeparabilityRequest(Question):
    """Which classes to separate, and under which maps. Only `target` is required."""

    maps: tuple[Annotated[AnyMap, Field(discriminator="type")], ...] = option(
        Question.maps, f"Up to {MOST_MAPS} maps of the inputs to try."
    )


class Separability(BaseModel):
    items: list[Finding] = Field(description="One for each map, in their order.")
    points: int = Field(description="N: the distinct inputs among the rows that have a class.")
    warnings: list[Notice]
