"""A model's JSON document, as it is stored and exported."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from netfit_engine import DocumentError, Model
from netfit_service.errors import Fault, ProblemError
from netfit_service.models.outline import outline_of
from netfit_service.models.schemas import Outline
from netfit_service.routing.json_body import parse_json

# The arrays of a network, or of its first layer, whose last axis runs along the inputs.
_ALONG_INPUTS = {"mlp": {"weights"}, "rbf": {"centers", "widths", "slopes"}}


@dataclass(frozen=True)
class Packed:
    """A checked document, with all that is stored beside it."""

    document: bytes
    outline: Outline

    @classmethod
    def of(cls, model: Model) -> "Packed":
        return cls(orjson.dumps(model.to_document()), outline_of(model))

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.outline.features]

    @property
    def inputs_digest(self) -> str:
        return hashlib.sha256(orjson.dumps(sorted(self.feature_names))).hexdigest()


def pack_import(content: bytes) -> Packed:
    """Check a document that a user sent, and fill in its defaults."""
    try:
        return Packed.of(Model.from_document(parse_json(content)))
    except DocumentError as error:
        fault = Fault(field=error.field, message=error.message)
        raise ProblemError(422, "invalid_model", str(error), errors=[fault]) from None


def unpack(document: bytes) -> Model:
    return Model.from_document(orjson.loads(document))


def with_feature_order(model: Model, names: Sequence[str]) -> Model:
    """The same function, with its features listed in another order."""
    position = {feature.name: index for index, feature in enumerate(model.features)}
    order = [position[name] for name in names]
    inputs = np.r_[tuple(model.encoding.spans[index] for index in order)]
    document = model.to_document()
    document["features"] = [document["features"][index] for index in order]
    for member in document["members"]:
        _reorder_inputs(member["network"], inputs.tolist())
    return Model.from_document(document)


def _reorder_inputs(network: dict[str, Any], inputs: list[int]) -> None:
    holder = network["layers"][0] if network["type"] == "mlp" else network
    for field in holder.keys() & _ALONG_INPUTS[network["type"]]:
        holder[field] = np.array(holder[field])[..., inputs].tolist()
