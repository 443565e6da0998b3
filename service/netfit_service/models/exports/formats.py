from importlib import import_module
from typing import Literal, NamedTuple

from netfit_service.ingest.types.values import MISSING_LABELS
from netfit_service.models.documents import pack
from netfit_service.models.loaded import LoadedModel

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


def file_name(loaded: LoadedModel, kind: ExportFormat) -> str:
    """One that Python can import. A model's name is plain ASCII, and so safe in a header."""
    return f"{loaded.name.replace('-', '_')}_v{loaded.version}.{FORMATS[kind].suffix}"


def export(loaded: LoadedModel, kind: ExportFormat) -> bytes:
    if kind == "json":
        return pack(loaded.model)
    # Imported late, so that starting the service does not wait for onnx and Jinja.
    content: bytes = import_module(f"netfit_service.models.exports.to_{kind}").export(loaded)
    return content
