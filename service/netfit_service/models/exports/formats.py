import math
from importlib import import_module
from typing import Literal, NamedTuple

from netfit_engine import Categorical
from netfit_engine.host import CategoricalFeature
from netfit_service.ingest.types.values import MISSING_LABELS
from netfit_service.models.documents import pack
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.outline import refuse_forecasts

ExportFormat = Literal["json", "onnx", "python", "c"]


class Format(NamedTuple):
    suffix: str
    media_type: str


# The texts that an export takes for a missing label.
MISSING_TEXTS = sorted({"", *MISSING_LABELS})
FORMATS: dict[ExportFormat, Format] = {
    "json": Format("json", "application/json"),
    "onnx": Format("onnx", "application/octet-stream"),
    "python": Format("py", "text/x-python"),
    "c": Format("c", "text/x-c"),
}


def spellings_of(feature: CategoricalFeature) -> dict[str, int]:
    """Map the texts that an export recognizes by comparing bytes to their categories' positions.

    They are the categories in their common letter cases, and the markers of a missing label.
    """
    cases = (str.lower, str.upper, str.title, str.capitalize)
    texts = [*(case(one) for one in feature.categories for case in cases), *feature.missing]
    texts = [text for text in dict.fromkeys(texts) if text not in MISSING_TEXTS]
    cells = zip(texts, feature.cells(Categorical.of(texts)).tolist(), strict=True)
    missing = feature.position_of_missing
    found = {text: missing if math.isnan(cell) else int(cell) for text, cell in cells if cell != -1}
    return feature.spellings | found


def file_name(loaded: LoadedModel, kind: ExportFormat) -> str:
    """Return a file name that Python can import. A model's name is ASCII, so safe in a header."""
    return f"{loaded.name.replace('-', '_')}_v{loaded.version}.{FORMATS[kind].suffix}"


def export(loaded: LoadedModel, kind: ExportFormat) -> bytes:
    if kind == "json":
        return pack(loaded.model)
    refuse_forecasts(loaded.model, "an export other than JSON")
    # Imported late, so that starting the service does not wait for onnx and Jinja.
    content: bytes = import_module(f"netfit_service.models.exports.to_{kind}").export(loaded)
    return content
