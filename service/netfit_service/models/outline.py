"""What a model takes and gives, and how two models differ in that."""

import math
from collections.abc import Callable

import numpy as np

from netfit_engine import Forecaster, Model
from netfit_engine.host import CategoricalFeature, Feature, NumericTargets, listing
from netfit_service.errors import ProblemError
from netfit_service.ingest.types.times import clock_text
from netfit_service.models.schemas import (
    FeatureDescription,
    ForecastOutline,
    Outline,
    ParameterCounts,
    StoredDecision,
)

# The seconds of the years 1 to 9999. A hand-written range may lie beyond them.
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799
# A caller sends a text as it sends a label.
_SENT_AS = {"text": "categorical"}


def outline_of(model: Model) -> Outline:
    most = model.uncertainty and model.uncertainty.most_probability
    return Outline(
        task="regression" if model.classes is None else "classification",
        features=[_describe_feature(model, feature) for feature in model.features],
        targets=list(model.targets),
        as_list=predicts_lists(model),
        classes=None if model.classes is None else list(model.classes),
        rows=int(model.profile[model.feature_names[0]].counts.sum()) if model.profile else None,
        networks=[member.network.family for member in model.members],
        parameters=ParameterCounts(**model.parameter_counts()),
        training_rows_held=model.training_rows_held,
        max_interval=math.floor(round(1e6 * most, 3)) / 1e6 if most else None,
        has_novelty=model.has_novelty,
        has_drift=model.profile is not None,
        decision=model.threshold and StoredDecision(**model.threshold.to_document()),
        monotone=dict(model.promises.monotone),
        monotone_class=model.promises.positive,
        bounds=dict(model.promises.bounds),
        forecast=_describe_forecast(model) if isinstance(model, Forecaster) else None,
    )


def refuse_forecasts(model: Model, what: str) -> None:
    """Refuse `what` if the model forecasts."""
    if isinstance(model, Forecaster):
        raise ProblemError(
            422, "not_for_forecasts", f"A model that forecasts does not offer {what}."
        )


def _describe_forecast(model: Forecaster) -> ForecastOutline:
    options = model.layout.options
    return ForecastOutline(
        time=options.time,
        series=list(options.series),
        known=list(options.known),
        horizon=options.horizon,
        step=model.layout.grid.description,
        origin=model.origin,
    )


def predicts_lists(model: Model) -> bool:
    return isinstance(model.output, NumericTargets) and model.output.as_list


def differences(old: Outline, new: Outline) -> str:
    """What may break a caller of `old`, in words. Empty if nothing would."""
    before, after = ([feature.name for feature in one.features] for one in (old, new))
    found = [obstacles(old, new)]
    if dropped := [name for name in before if name not in after]:
        found.append(f"drops the inputs {listing(dropped)}, so a row sent as a list is shorter")
    elif set(before) == set(after) and before != after:
        moved = [name for name, other in zip(before, after, strict=True) if name != other]
        found.append(f"moves the inputs {listing(moved)}")
    if old.classes and set(old.classes) < set(new.classes or ()):
        found.append(f"has the classes {listing(new.classes or ())}")
    return ", and ".join(filter(None, found))


def obstacles(old: Outline, new: Outline) -> str:
    """The differences that break even a caller who names the inputs and reads the classes."""
    types = {feature.name: _SENT_AS.get(feature.type, feature.type) for feature in old.features}
    wanted = {feature.name: _SENT_AS.get(feature.type, feature.type) for feature in new.features}
    found = []
    if added := [one.name for one in new.features if one.name not in types]:
        found.append(f"needs the new inputs {listing(added)}")
    if retyped := [name for name, kind in wanted.items() if types.get(name, kind) != kind]:
        found.append(f"changes the type of {listing(retyped)}")
    if old.targets != new.targets:
        found.append(f"predicts {listing(new.targets)} in place of {listing(old.targets)}")
    elif old.task != new.task or not set(old.classes or ()) <= set(new.classes or ()):
        found.append(f"has the classes {listing(new.classes)}" if new.classes else "has no classes")
    elif old.as_list != new.as_list:
        found.append("predicts lists" if new.as_list else "predicts numbers in place of lists")
    if (old.forecast and old.forecast.step) != (new.forecast and new.forecast.step):
        found.append(
            f"forecasts in steps of {new.forecast.step}" if new.forecast else "does not forecast"
        )
    elif old.forecast and new.forecast and new.forecast.horizon < old.forecast.horizon:
        found.append(f"forecasts only {new.forecast.horizon} steps ahead")
    if old.decision and not (new.decision and new.decision.positive == old.decision.positive):
        found.append(f"has no threshold for {listing([old.decision.positive])}")
    return ", and ".join(found)


def shown(feature: Feature, cell: float | None) -> float | str | None:
    """A number, date or time as the API gives it."""
    if cell is not None and getattr(feature, "utc_offset", None) is not None:
        return _iso_time(cell).removesuffix("Z")  # It is on the local clock.
    return None if cell is None else _SHOWN[feature.type](cell)


def _describe_feature(model: Model, feature: Feature) -> FeatureDescription:
    if feature.type == "text":
        return FeatureDescription(
            name=feature.name, type="text", min=None, max=None, categories=None
        )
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
        whole=feature.whole,
    )


def _iso_time(seconds: float) -> str:
    return f"{np.datetime64(round(min(max(seconds, _FIRST_SECOND), _LAST_SECOND)), 's')}Z"


_SHOWN: dict[str, Callable[[float], float | str]] = {
    "numeric": float,
    "text": float,
    "datetime": _iso_time,
    "time": clock_text,
}
