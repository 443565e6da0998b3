"""A model's JSON document, as it is stored and exported."""

import hashlib
from dataclasses import dataclass

import orjson

from netfit_engine import DocumentError, Model
from netfit_service.errors import Fault, ProblemError
from netfit_service.models.outline import outline_of
from netfit_service.models.schemas import Outline
from netfit_service.routing.json_body import parse_json


@dataclass(frozen=True)
class Packed:
    """A checked document, with all that is stored beside it."""

    document: bytes
    outline: Outline

    @classmethod
    def of(cls, model: Model) -> "Packed":
        return cls(pack(model), outline_of(model))

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.outline.features]

    @property
    def inputs_digest(self) -> str:
        return hashlib.sha256(orjson.dumps(sorted(self.feature_names))).hexdigest()

    def ordered_like(self, earlier: Outline) -> "Packed":
        """With the features in the order of an earlier model that has the same ones."""
        order = [feature.name for feature in earlier.features]
        is_same = order == self.feature_names
        return self if is_same else Packed.of(unpack(self.document).reordered(order))


def pack_import(content: bytes) -> Packed:
    """Check a document that a user sent, and fill in its defaults."""
    try:
        return Packed.of(Model.from_document(parse_json(content)))
    except DocumentError as error:
        fault = Fault(field=error.field, message=error.message)
        raise ProblemError(422, "invalid_model", str(error), errors=[fault]) from None


def pack(model: Model) -> bytes:
    return orjson.dumps(model.to_document(), option=orjson.OPT_SERIALIZE_NUMPY)


def unpack(document: bytes) -> Model:
    return Model.from_document(orjson.loads(document))
