"""A loaded model, with the facts that requests need about it computed once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from netfit_engine import Forecaster, Model
from netfit_engine.host import Feature, Label, RowWidth

# The estimated size of the Python objects for each layer, feature, encoded input and category.
_LAYER_BYTES, _FEATURE_BYTES, _INPUT_BYTES, _LABEL_BYTES = 4096, 1024, 256, 256
# The cost of one step of smoothing, in multiplications: a fixed part, and a part for each series.
_STEP_OPERATIONS, _SERIES_OPERATIONS = 2**20, 2**14


@dataclass(frozen=True)
class LoadedModel:
    id: str
    name: str
    version: int
    model: Model
    # How many numbers the model holds in memory beyond those in its document.
    derived_numbers: int = 0

    @property
    def ref(self) -> str:
        return f"{self.name}@{self.version}"

    @cached_property
    def identity(self) -> dict[str, str | int]:
        return {"id": self.id, "name": self.name, "version": self.version}

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return self.model.feature_names

    @cached_property
    def takes_only_numbers(self) -> bool:
        return not self.non_numeric

    @cached_property
    def non_numeric(self) -> list[tuple[int, Feature]]:
        """The features that are not numeric, each with its position among all features."""
        return [(at, one) for at, one in enumerate(self.model.features) if one.type != "numeric"]

    @cached_property
    def parameters(self) -> int:
        return self.model.parameter_counts()["total"]

    @cached_property
    def network_parameters(self) -> int:
        """The number of parameters that every row passes through, which excludes word vectors."""
        texts = self.model.encoding.texts.values()
        return self.parameters - sum(one.vocabulary.vectors.size for one in texts)

    def smoothing_operations(self, rows: int) -> int:
        """Estimate the cost of smoothing the series that this many rows of a forecast can name."""
        if not isinstance(self.model, Forecaster):
            return 0
        series, steps = self.model.panel.target.shape
        return int(steps * (_STEP_OPERATIONS + min(rows, series) * _SERIES_OPERATIONS))

    @cached_property
    def layers(self) -> int:
        """The total number of layers in all members."""
        return sum(member.network.depth for member in self.model.members)

    @cached_property
    def noise_size(self) -> tuple[int, int]:
        """The numbers of parameters and of layers in the networks that predict interval widths."""
        uncertainty = self.model.uncertainty
        noises = uncertainty.noise if isinstance(uncertainty, RowWidth) else ()
        networks = [member.network for noise in noises for member in noise.members]
        return sum(len(one.parameters()) for one in networks), sum(one.depth for one in networks)

    @cached_property
    def novelty_parameters(self) -> int:
        """The novelty model's size as prediction holds it.

        Prediction weights each deviation, and then sums the deviations by component.
        """
        novelty = self.model.novelty
        return novelty.means.size * sum(novelty.means.shape) if novelty else 0

    @cached_property
    def memory_bytes(self) -> int:
        """An upper estimate of memory use. An RBF network holds its centres in three forms."""
        model = self.model
        errors = 0 if model.uncertainty is None else model.uncertainty.scores.nbytes
        labels = [label for f in model.features for label in getattr(f, "categories", ())]
        for known in (one.vocabulary for one in model.encoding.texts.values()):
            labels += (*known.terms, *known.runs)
        text = sum(len(str(x)) for x in (*self.feature_names, *labels, *(model.classes or ())))
        objects = _FEATURE_BYTES * len(model.features) + _INPUT_BYTES * model.encoding.width
        objects += _LABEL_BYTES * len(labels)
        objects += _FEATURE_BYTES * 2 * len(model.profile or ())
        noise_parameters, noise_layers = self.noise_size
        layers = 1 + self.layers + noise_layers + (model.novelty is not None)
        parameters = self.parameters + noise_parameters + self.novelty_parameters
        return (
            _LAYER_BYTES * layers
            + objects
            + 4 * text
            + 24 * parameters
            + errors
            + 16 * self.derived_numbers
        )


def label_datatype(classes: tuple[Label, ...]) -> Literal["BOOL", "INT64", "FP64", "BYTES"]:
    """Return the tensor datatype that holds every class exactly."""
    kinds = set(map(type, classes))
    if kinds == {bool}:
        return "BOOL"
    if kinds == {int} and all(abs(int(label)) < 2**63 for label in classes):
        return "INT64"
    if kinds <= {int, float} and all(float(label) == label for label in classes):
        return "FP64"
    return "BYTES"
