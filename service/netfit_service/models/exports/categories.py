"""What the exports that match labels by their exact text need to know of a categorical feature."""

from netfit_engine.data.features import CategoricalFeature
from netfit_service.ingest.types.values import MISSING_LABELS

NO_INPUT = -1
MISSING_TEXTS = sorted({"", *MISSING_LABELS})


def input_of_missing(feature: CategoricalFeature) -> int:
    """Which of the feature's inputs a missing label turns on."""
    if feature.flag_missing:
        return len(feature.categories)
    return NO_INPUT if feature.fill is None else feature.categories.index(feature.fill)
