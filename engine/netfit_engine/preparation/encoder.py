"""Learns a model's encoding from some of the examples, and turns examples into a network's rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask, rounded
from netfit_engine.defaults import RARE_SHARE, ROWS_PER_TERM, WORDS_OF_A_SENTENCE
from netfit_engine.families.base import Shape
from netfit_engine.model.model import Model
from netfit_engine.objective.losses import LOG_LINKED
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.texts.embedding import learn_text
from netfit_engine.preprocess.effects import Effects, binned, learn_effects
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import (
    MOST_LEVELS,
    CategoricalFeature,
    Feature,
    NumericFeature,
)
from netfit_engine.preprocess.rows import LazyInputs, Rows
from netfit_engine.preprocess.scaling import weighted_mean
from netfit_engine.preprocess.targets import NumericTargets, Targets, learn_line
from netfit_engine.preprocess.transforms import TRANSFORMS, Transform
from netfit_engine.preprocess.treatments import MOST_ONE_HOT
from netfit_engine.table.columns import Categorical, Column, TablePart, as_numbers
from netfit_engine.table.words import words_of
from netfit_engine.validation.held_out import HeldOut

# More rows than this are encoded lazily when they are read, in blocks of this size.
BLOCK_ROWS = 2**14


@dataclass(frozen=True)
class Encoder:
    """Turns the `examples` into a network's rows. `template` is the model without its members.

    `cross_fitted` maps the position of each target-encoded feature to its out-of-fold effects (N,
    E). They replace the model's effects in the rows that those were learned from, and are NaN in
    other rows. `has_amounts` says that the targets are skewed and non-negative, and the loss is
    `auto`. The texts of the `examples` carry their own cross-fitted cells.
    """

    examples: Examples
    template: Model
    cross_fitted: dict[int, Floats]
    has_amounts: bool

    @classmethod
    def learn(cls, examples: Examples, rows: Integers, parent: Model | None = None) -> "Encoder":
        """Return an encoder fitted to these `rows`, or one that extends that of `parent`."""
        part, cross_fitted = examples.part(rows), {}
        if parent is not None:
            features, targets = _inherited(part, parent)
        else:
            targets = part.classes or _learn_targets(part)
            features, examples = _learn_features(examples, rows, targets)
            groups = None if examples.groups is None else examples.groups[rows]
            for at, effects in _effects(examples.part(rows), features, targets, groups).items():
                feature = cast(CategoricalFeature, features[at])
                features[at] = replace(feature, effects=rounded(effects.of_levels))
                cross_fitted[at] = np.full((len(examples), features[at].width), np.nan)
                cross_fitted[at][rows] = effects.of_rows
        if isinstance(targets, NumericTargets):
            targets = replace(targets, as_list=not isinstance(part.spec.target, str))
        return cls(
            examples,
            Model(Encoding(tuple(features)), targets, ()),
            cross_fitted,
            parent is None and has_amounts(part),
        )

    def rows(self, positions: Integers, codes: bool = False) -> Rows:
        """Return the examples at `positions`, encoded. `codes` is as in `Encoding.inputs`."""
        encoding = self.template.encoding
        encode = partial(self._inputs, codes=codes)
        lazy = LazyInputs(encode, positions, encoding.total_width(codes), BLOCK_ROWS)
        inputs = lazy if len(positions) > BLOCK_ROWS else encode(positions)
        return self.examples.part(positions).rows(inputs, self.template.output)

    def held_out(self, positions: Integers) -> HeldOut:
        """Return the targets and weights of these rows, by which outputs are scored."""
        rows = self.examples.part(positions).rows(
            np.empty((len(positions), 0)), self.template.output
        )
        return HeldOut(rows, self.examples.classes is not None)

    def shape(self, rows: int, most_rows: int) -> Shape:
        model = self.template
        types = {feature.name: feature.type for feature in model.features}
        inputs, outputs = model.encoding.width, model.output.width
        kinds = model.classes is not None, self.has_amounts
        widths = tuple(one.width for one in model.features if one.type == "categorical")
        return Shape(rows, most_rows, True, types, inputs, outputs, *kinds, category_widths=widths)

    def _inputs(self, positions: Integers, codes: bool) -> Floats:
        encoding = self.template.encoding
        x = encoding.encode(TablePart(self.examples.table, positions), codes)
        for at, effects in self.cross_fitted.items():
            own = effects[positions]
            np.copyto(x[:, encoding.spans[at]], own, where=~np.isnan(own))
        return x


def _learn_features(
    examples: Examples, rows: Integers, targets: Targets
) -> tuple[list[Feature], Examples]:
    """Return the features, and the examples with their texts embedded."""
    part, features, embedded = examples.part(rows), list[Feature](), dict[str, Column]()
    for name in part.spec.features or ():
        if part.spec.treatment(name) == "text":
            y = targets.encode(part.table)
            # The effects of words on an amount multiply.
            y = np.log(y + 0.1) if part.spec.loss in LOG_LINKED or has_amounts(part) else y
            feature, embedded[name] = learn_text(examples, rows, name, y)
        features.append(feature if name in embedded else _learn_feature(part, name))
    return features, examples.with_columns(embedded)


def _learn_feature(part: Examples, name: str) -> Feature:
    spec, column = part.spec, part.table[name]
    treatment = spec.treatment(name)
    if name in spec.categorical or isinstance(column, Categorical):
        most = MOST_LEVELS if treatment == "effects" else MOST_ONE_HOT
        weights = part.weights
        if isinstance(column, Categorical) and name not in spec.categorical:
            is_withheld = _is_rare_sentence(column)
            if is_withheld.any():
                weights = np.where(is_withheld, 0.0, 1.0 if weights is None else weights)
        return CategoricalFeature.learn(name, column, weights, most)
    curvature = (spec.warps or {}).get(name, 0.0)
    return NumericFeature.learn(name, column, part.weights, spec.scaling, treatment, curvature)


def _is_rare_sentence(column: Categorical) -> Mask:
    """Return the rows whose label is a remark in a few rows, which a model must not hold.

    The commonest label always stays, and so do all that are not rare for a table of this size.
    """
    counts = np.bincount(column.codes + 1)[1:]
    is_rare = (counts > 0) & (counts < min(ROWS_PER_TERM, RARE_SHARE * len(column)))
    is_rare[np.argsort(counts)[-1:]] = False
    sentences = [
        level
        for level in np.flatnonzero(is_rare)
        if len(words_of(str(column.levels[level]))) >= WORDS_OF_A_SENTENCE
    ]
    return np.isin(column.codes, sentences)


def _learn_targets(part: Examples) -> NumericTargets:
    spec, transforms, lines = part.spec, [], []
    for name in spec.targets:
        values = as_numbers(part.table[name])
        transforms.append(TRANSFORMS.get(spec.treatment(name), Transform).fit(values))
        if values.min() == values.max():
            transforms[-1] = transforms[-1].within(float(values[0]), float(values[0]))
        if spec.loss in LOG_LINKED or has_amounts(part):
            lines.append((0.0, weighted_mean(values, part.weights) or 1.0))
        else:
            values = transforms[-1].apply(values)
            lines.append(learn_line(values, spec.scaling, spec.output_limits, part.weights))
    centers, scales = np.array(lines).T
    return NumericTargets(spec.targets, centers, scales, False, tuple(transforms))


def has_amounts(part: Examples) -> bool:
    """Return whether each network chooses its own loss, for skewed and non-negative targets."""
    spec = part.spec
    if part.classes or spec.loss != "auto" or spec.scaling != "auto":
        return False
    for name in spec.targets:
        y = as_numbers(part.table[name])
        with np.errstate(all="ignore"):
            skewness = np.mean(((y - y.mean()) / y.std()) ** 3)
        if spec.treatment(name) == "log" or not (
            y.min() >= 0 and skewness > 1 and y.std() > y.mean() / 4
        ):
            return False
    return True


def _effects(
    part: Examples, features: list[Feature], targets: Targets, groups: Integers | None
) -> dict[int, Effects]:
    wanted = [at for at, one in enumerate(features) if part.spec.treatment(one.name) == "effects"]
    if not wanted:
        return {}
    levels, counts = [], []
    for feature in features:
        cells = feature.cells(part.table[feature.name])
        if isinstance(feature, CategoricalFeature):
            positions = np.nan_to_num(cells, nan=feature.position_of_missing).astype(np.intp)
            levels.append(np.where(positions < 0, feature.levels, positions))
        else:
            levels.append(binned(cells.reshape(len(cells), -1)[:, 0]).astype(np.uint8))
        counts.append(getattr(feature, "levels", 0))
    found = learn_effects(levels, wanted, targets.encode(part.table), part.weights, groups)
    return {
        at: replace(one, of_levels=one.of_levels[: counts[at]])
        for at, one in zip(wanted, found, strict=True)
    }


def _inherited(part: Examples, parent: Model) -> tuple[list[Feature], Targets]:
    """Return the parent's features and targets, with their clipping widened for the new rows."""
    features = [
        one.widened(part.table[one.name]) if isinstance(one, NumericFeature) else one
        for one in parent.features
    ]
    targets = parent.output
    if isinstance(targets, NumericTargets):
        pairs = zip(targets.transforms, targets.actual(part.table).T, strict=True)
        wider = (one.including(float(y.min()), float(y.max())) for one, y in pairs)
        targets = replace(targets, transforms=tuple(wider))
    return features, targets
