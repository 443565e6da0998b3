"""A model that is made of submodels, each of which answers for some targets or for some rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Protocol, Self

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.program import is_symbol, lookup
from netfit_engine.model.member import Member
from netfit_engine.model.uncertainty import Answers, Uncertainty, resampled
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import CategoricalFeature
from netfit_engine.preprocess.targets import ClassTarget, NumericTargets, Targets
from netfit_engine.preprocess.transforms import Angle
from netfit_engine.table.document import Document, Section


class WholeModel(Protocol):
    """What a composite needs of the models that it holds."""

    @property
    def encoding(self) -> Encoding: ...
    @property
    def output(self) -> Targets: ...
    @property
    def members(self) -> tuple[Member, ...]: ...
    @property
    def uncertainty(self) -> Uncertainty | None: ...
    @property
    def center_count(self) -> int: ...
    def values_of_cells(self, cells: Floats) -> Floats: ...
    def answers(self, cells: Floats) -> Answers: ...
    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]: ...
    def gradients(self, cells: Floats) -> Floats: ...
    def parameter_counts(self) -> dict[str, int]: ...
    def to_document(self) -> Document: ...


@dataclass(frozen=True)
class Submodel:
    """Answers for the targets of its `model`, or for the `angle` whose cosine and sine those are.

    With `for_known`, it answers only the rows whose label in that feature its model knows.
    """

    model: WholeModel
    for_known: str | None = None
    angle: str | None = None

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.angle,) if self.angle else self.model.output.names


@dataclass(frozen=True)
class Composite:
    """Reads cells by the `encoding`. Of the `submodels` that can answer, the last one does."""

    encoding: Encoding
    output: Targets
    submodels: tuple[Submodel, ...]

    def values(self, cells: Floats) -> Floats:
        return self._joined(cells, lambda view, own: [view.values(own)])[0]

    def answers(self, cells: Floats, x: Floats) -> Answers:
        """A row is as unfamiliar as it is to any submodel that answers for all rows."""
        each = [view.model.answers(view.cells(cells)) for view in self._views]
        pairs = list(zip(self._views, each, strict=True))
        found = {id(view): view.values_and_disagreement(own) for view, own in pairs}
        values, disagreement = self._joined(cells, lambda view, _: found[id(view)])
        novelties = [own.novelty for view, own in pairs if view.submodel.for_known is None]
        novelty = np.concatenate(novelties, axis=1).max(axis=1, keepdims=True)
        return Answers(cells, x, values, disagreement, novelty)

    def bounds(self, cells: Floats, quantiles: Floats) -> list[Floats]:
        row = quantiles if is_symbol(quantiles) else np.atleast_2d(quantiles)
        ends = list(accumulate(len(one.scores) for one in self._uncertainties))
        spans = dict(zip(map(id, self._views), map(slice, [0, *ends], ends), strict=True))
        return self._joined(cells, lambda view, own: view.bounds(own, row[:, spans[id(view)]]))

    def gradients(self, cells: Floats) -> Floats:
        """Return the derivatives (N, K, numeric features) of the values."""
        names = [one.name for one in self.encoding.features if one.type == "numeric"]
        gradients = np.zeros((len(cells), self.output.width, len(names)))
        for view in self._views:
            own = view.cells(cells)
            rows = np.flatnonzero(view.applies(own) * np.ones((len(own), 1)))
            features = view.model.encoding.features
            places = [names.index(one.name) for one in features if one.type == "numeric"]
            outputs = np.array(view.places)
            gradients[np.ix_(rows, outputs)] = 0
            gradients[np.ix_(rows, outputs, np.array(places, np.intp))] = view.gradients(own)[rows]
        return gradients

    @property
    def members(self) -> tuple[Member, ...]:
        return tuple(member for one in self.submodels for member in one.model.members)

    @cached_property
    def uncertainty(self) -> Uncertainty | None:
        """None unless every submodel has one."""
        if len(self._uncertainties) < len(self.submodels):
            return None
        count = min(one.scores.shape[1] for one in self._uncertainties)
        scores = [resampled(row, count) for one in self._uncertainties for row in one.scores]
        return _OfSubmodels(np.array(scores), self)

    def to_document(self) -> list[Document]:
        return [
            {"model": one.model.to_document()}
            | {key: value for key in ("for_known", "angle") if (value := getattr(one, key))}
            for one in self.submodels
        ]

    @classmethod
    def from_document(
        cls,
        section: Section,
        encoding: Encoding,
        output: Targets,
        read: Callable[[Section], WholeModel],
    ) -> Self:
        submodels, types = [], {(one.name, one.type) for one in encoding.features}
        transforms = output.transforms if isinstance(output, NumericTargets) else ()
        pairs = zip(output.names, transforms, strict=False)
        angles = [name for name, transform in pairs if isinstance(transform, Angle)]
        for own in section.sections("submodels"):
            own.allow_only("model", "for_known", "angle")
            if own.section("model").has("submodels"):
                raise own.error("model", "cannot have submodels of its own.")
            model = read(own.section("model"))
            labels = [one.name for one in model.encoding.features if one.type == "categorical"]
            for_known = own.one_of("for_known", labels) if own.has("for_known") else None
            one = Submodel(
                model, for_known, own.one_of("angle", angles) if own.has("angle") else None
            )
            is_alike = getattr(model.output, "classes", None) == getattr(output, "classes", None)
            if not (
                {(feature.name, feature.type) for feature in model.encoding.features} <= types
                and set(one.targets) <= set(output.names)
                and is_alike
                and (one.angle is None or model.output.width == 2)
            ):
                raise own.error("model", "must have features, targets and classes of its holder.")
            submodels.append(one)
        answered = {name for one in submodels if not one.for_known for name in one.targets}
        if answered != set(output.names):
            raise section.error("submodels", "must answer for every target in every row.")
        for text in encoding.texts.values():
            if _vector_width(text.name, submodels) != text.cell_count - 2:
                raise section.error("features", "must join the vectors of their submodels' texts.")
        return cls(encoding, output, tuple(submodels))

    def _joined(
        self, cells: Floats, answer: Callable[["_View", Floats], list[Floats]]
    ) -> list[Floats]:
        """Put together the arrays that `answer` gives for each submodel and its own cells."""
        joined: list[Floats] = []
        for view in self._views:
            own = view.cells(cells)
            arrays, applies = answer(view, own), view.applies(own)
            # Each output is read from its place in the submodel's array, if it has one there.
            sources, is_own = np.zeros(self.output.width, np.intp), np.zeros(self.output.width)
            sources[view.places], is_own[view.places] = np.arange(len(view.places)), 1.0
            arrays = [array[:, sources] for array in arrays]
            pairs = zip(arrays, joined or arrays, strict=True)
            joined = [np.where(applies * is_own, new, old) for new, old in pairs]
        return joined

    @cached_property
    def _views(self) -> list["_View"]:
        views = [
            _View(one, self.submodels[:at], self.encoding, self.output)
            for at, one in enumerate(self.submodels)
        ]
        return sorted(views, key=lambda view: view.submodel.for_known is not None)

    @cached_property
    def _uncertainties(self) -> list[Uncertainty]:
        return [view.model.uncertainty for view in self._views if view.model.uncertainty]


def _vector_width(name: str, submodels: Sequence[Submodel]) -> int:
    """Return how many of a composite's cells hold these submodels' vectors of one text."""
    texts = (text for one in submodels for text in one.model.encoding.texts.values())
    return sum(text.cell_count - 2 for text in texts if text.name == name)


def _cell_columns(own: Encoding, outer: Encoding, earlier: Sequence[Submodel]) -> Integers:
    """Return the place of each of a submodel's cells among those of its composite."""
    columns = np.array([outer.names.index(name) for name in own.names])[own.owners]
    for at, text in own.texts.items():
        cells, start = outer.text_cells[int(columns[at])], _vector_width(text.name, earlier)
        columns[own.text_cells[at]] = [*cells[start : start + text.cell_count - 2], *cells[-2:]]
    return columns


class _View:
    """A submodel as its composite sees it. It gives the outputs at `places`."""

    def __init__(
        self, submodel: Submodel, earlier: Sequence[Submodel], encoding: Encoding, output: Targets
    ) -> None:
        self.submodel, self.model = submodel, submodel.model
        self.places = [output.names.index(name) for name in submodel.targets]
        if isinstance(output, ClassTarget):
            self.places = list(range(output.width))
        self._angle: Any = submodel.angle and getattr(output, "transforms")[self.places[0]]  # noqa: B009
        self._columns = _cell_columns(self.model.encoding, encoding, earlier)
        self._positions: dict[int, Floats] = {}
        for at, own in enumerate(self.model.encoding.features):
            outer = encoding.features[encoding.names.index(own.name)]
            if isinstance(own, CategoricalFeature) and isinstance(outer, CategoricalFeature):
                known = {label: position for position, label in enumerate(own.categories)}
                if own.categories != outer.categories:
                    positions = [-1, *(known.get(label, -1) for label in outer.categories)]
                    self._positions[at] = np.array(positions, np.float64)[:, None]

    def cells(self, cells: Floats) -> Floats:
        """Return the composite's cells as the submodel's own, which may know fewer labels."""
        own, order = cells[:, self._columns], np.arange(len(self._columns))
        if not self._positions:
            return own
        parts = [own]
        for at, table in self._positions.items():
            column, order[at] = own[:, [at]], len(order) + len(parts) - 1
            is_missing = np.isnan(column)
            found = lookup(table, np.where(is_missing, 0.0, column + 1))
            parts.append(np.where(is_missing, column, found))
        return np.concatenate(parts, axis=1)[:, order]

    def applies(self, own: Floats) -> Any:
        name = self.submodel.for_known
        return 1.0 if name is None else (own[:, [self.model.encoding.names.index(name)]] >= 0) * 1.0

    def values(self, own: Floats) -> Floats:
        values = self.model.values_of_cells(own)
        return self._angle.of_components(values) if self._angle else values

    def values_and_disagreement(self, answers: Answers) -> list[Floats]:
        values = self._angle.of_components(answers.values) if self._angle else answers.values
        return [values, answers.disagreement]

    def bounds(self, own: Floats, quantiles: Floats) -> list[Floats]:
        """An angle's interval is that of its components, as seen from the circle's centre."""
        answers = self.model.answers(own)
        bounds = self.model.bounds(answers, quantiles)
        if not self._angle:
            return bounds
        reach = np.sqrt(_squared((bounds[1] - bounds[0]) / 2) / _squared(answers.values))
        reach = np.minimum(reach, np.pi) * (self._angle.period / (2 * np.pi))
        angle = self._angle.of_components(answers.values)
        return [angle - reach, angle + reach]

    def gradients(self, own: Floats) -> Floats:
        gradients = self.model.gradients(own)
        if not self._angle:
            return gradients
        values = self.model.values_of_cells(own)
        slopes = values[:, ::-1] * (-1, 1) / _squared(values) * (self._angle.period / (2 * np.pi))
        return np.asarray((slopes[:, :, None] * gradients).sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class _OfSubmodels(Uncertainty):
    """Its `scores` are those of all submodels, one after another."""

    composite: Composite

    def bounds(self, answers: Answers, quantiles: Floats) -> list[Floats]:
        return self.composite.bounds(answers.cells, quantiles)

    def to_document(self) -> Document:
        return {}

    @classmethod
    def from_document(
        cls, model: Section, inputs: int, targets: Targets, members: Sequence[Member] = ()
    ) -> Self:
        raise model.error("uncertainty", "belongs to each of the submodels.")


def _squared(components: Floats) -> Floats:
    lengths: Floats = (components * components).sum(axis=1, keepdims=True)
    return np.maximum(lengths, 1e-24)


def fields_of(composite: Composite) -> dict[str, Any]:
    """Return the fields of a model that follow from its being this composite."""
    return {
        "composite": composite,
        "members": composite.members,
        "uncertainty": composite.uncertainty,
    }
