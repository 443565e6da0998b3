"""What a key for predictions may not learn of a model: the identifiers in its training rows."""

import re
from collections.abc import Sequence

from netfit_service.ingest.types.identifiers import ID_NAME
from netfit_service.models.schemas import ModelDescription, Outline

_OF_A_PERSON = re.compile(
    r"(?i).*(customer|client|patient|user|member|employee|student|person|subject|account|e-?mail"
    r"|phone|serial|name)s?[\W_]*(no|nr|num|number|code|key|ref)?\.?"
)
# Letters beside digits, a long number, or an address.
_CODE = re.compile(r"[^\W\d_][\W_]?\d|\d[^\W\d_]|\d{3}|@")
# No caller picks from a list of so many labels, or of so many codes.
_MANY_LABELS, _MANY_CODES = 100, 20
# On average, a label with fewer rows than this singles those rows out.
_FEWEST_ROWS = 3


def identifier_columns(outline: Outline) -> set[str]:
    """Return the inputs whose labels may name people or things. In doubt, they are taken to."""
    return {
        feature.name
        for feature in outline.features
        if feature.categories and _are_identifiers(feature.name, feature.categories, outline.rows)
    }


def without_identifiers(description: ModelDescription) -> ModelDescription:
    hidden, blank = identifier_columns(description), {"categories": None, "typical": None}
    features = [f.model_copy(update=blank) if f.name in hidden else f for f in description.features]
    return description.model_copy(update={"features": features})


def _are_identifiers(name: str, labels: Sequence[str], rows: int | None) -> bool:
    if ID_NAME.fullmatch(name[-100:]) or _OF_A_PERSON.fullmatch(name[-100:]):
        return True
    if len(labels) >= _MANY_LABELS or (rows is not None and rows < _FEWEST_ROWS * len(labels)):
        return True
    return len(labels) >= _MANY_CODES and 2 * sum(bool(_CODE.search(x)) for x in labels) > len(
        labels
    )
