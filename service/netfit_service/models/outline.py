"""What a model takes and gives, and how two models differ in that."""

import math
from collections.abc import Callable

import numpy as np

from netfit_engine import Model
from netfit_engine.host import CategoricalFeature, Feature, NumericTargets, listing
from netfit_service.ingest.types.times import clock_text
from netfit_service.models.schemas import (
    FeatureDescription,
    Outline,
    ParameterCounts,
    StoredDecision,
)

# The seconds of the years 1 to 9999. A hand-written range may lie beyond them.
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799


def outline_of(model: Model) -> Outline:
    most = model.uncertainty and model.uncertainty.most_probability
    return Outline(
        task="regression" if model.classes is None else "classification",
        features=[_describe_feature(model, feature) for feature in model.features],
        targets=list(model.targets),
        as_list=predicts_lists(model),
        classes=None if model.classes is None else list(model.classes),
        networks=[member.network.family for member in model.members],
        parameters=ParameterCounts(**model.parameter_counts()),
        max_interval=math.floor(round(1e6 * most, 3)) / 1e6 if most else None,
        has_novelty=model.novelty is not None,
        has_drift=model.profile is not None,
        decision=model.threshold and StoredDecision(**model.threshold.to_document()),
    )


def predicts_lists(model: Model) -> bool:
    return isinstance(model.output, NumericTargets) and model.output.as_list


def differences(old: Outline, new: Outline) -> str:
    """What would break a caller of `old`, in words. Empty if nothing would."""
    found = [f"{change} {listing(names)}" for change, names in _input_changes(old, new) if names]
    if old.targets != new.targets:
        found.append(f"predicts {listing(new.targets)} in place of {listing(old.targets)}")
    elif old.classes != new.classes:
        found.append(f"has the classes {listing(new.classes)}" if new.classes else "has no classes")
    elif old.as_list != new.as_list:
        found.append("predicts lists" if new.as_list else "predicts numbers in place of lists")
    if old.decision and not (new.decision and new.decision.positive == old.decision.positive):
        found.append(f"has no threshold for {listing([old.decision.positive])}")
    return ", and ".join(found)


def _input_changes(old: Outline, new: Outline) -> list[tuple[str, list[str]]]:
    before, after = ({f.name: f for f in outline.features} for outline in (old, new))
    # Times of day are asked for alike, whether a model takes them as labels or as times.
    retyped = [
        name
        for name, feature in after.items()
        if name in before
        and (before[name].type, feature.type) not in ((feature.type,) * 2, ("categorical", "time"))
    ]
    changes = [
        ("needs the new inputs", [name for name in after if name not in before]),
        ("drops the inputs", [name for name in before if name not in after]),
        ("changes the type of", retyped),
    ]
    if any(names for _, names in changes):
        return changes
    places = zip(before, after, strict=True)
    return [("moves the inputs", [name for name, other in places if name != other])]


def shown(feature: Feature, cell: float | None) -> float | str | None:
    """A number, date or time as the API gives it."""
    return None if cell is None else _SHOWN[feature.type](cell)


def _describe_feature(model: Model, feature: Feature) -> FeatureDescription:
    typical = model.profile[feature.name].typical_cell if model.profile else None
    if isinstance(feature, CategoricalFeature):
        return FeatureDescription(
            name=feature.name,
            type=feature.type,
            min=None,
            max=None,
            categories=list(feature.categories),
            typical=feature.fill if typical is None else feature.categories[int(typical)],
        )
    return FeatureDescription(
        name=feature.name,
        type=feature.type,
        min=shown(feature, feature.min),
        max=shown(feature, feature.max),
        categories=None,
        typical=shown(feature, feature.fill if typical is None else typical),
    )


def _iso_time(seconds: float) -> str:
    return f"{np.datetime64(round(min(max(seconds, _FIRST_SECOND), _LAST_SECOND)), 's')}Z"


_SHOWN: dict[str, Callable[[float], float | str]] = {
    "numeric": float,
    "datetime": _iso_time,
    "time": clock_text,
}
