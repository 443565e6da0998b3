"""Turns the engine's own dataclasses into bytes and back, for checkpoints and for other machines.

The bytes are a NumPy archive of the arrays, with a JSON outline of the rest. Nothing is pickled,
and reading builds no other classes than the engine's dataclasses.
"""

import io
import json
import sys
import zipfile
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from netfit_engine.common.errors import UnreadableCheckpointError


def pack(value: object) -> bytes:
    arrays: dict[str, Any] = {}

    def outline(part: Any) -> Any:
        if isinstance(part, np.ndarray | bytes):
            is_bytes, name = isinstance(part, bytes), str(len(arrays))
            arrays[name] = np.frombuffer(part, np.uint8) if is_bytes else part
            return ["bytes" if is_bytes else "array", name]
        if isinstance(part, list | tuple):
            return [type(part).__name__, list(map(outline, part))]
        if isinstance(part, dict):
            return ["dict", {key: outline(item) for key, item in part.items()}]
        if is_dataclass(part):
            own = {one.name: outline(getattr(part, one.name)) for one in fields(part)}
            return [f"{type(part).__module__}:{type(part).__name__}", own]
        return part.item() if isinstance(part, np.generic) else part

    text, buffer = json.dumps(outline(value)), io.BytesIO()
    np.savez(buffer, allow_pickle=False, outline=np.frombuffer(text.encode(), np.uint8), **arrays)
    return buffer.getvalue()


def unpack(packed: bytes) -> Any:
    """Return the value that was packed. Raise UnreadableCheckpointError if that is not possible."""

    def built(part: Any) -> Any:
        if not isinstance(part, list):
            return part
        kind, content = part
        if kind in ("array", "bytes"):
            return arrays[content] if kind == "array" else arrays[content].tobytes()
        if kind in ("list", "tuple"):
            return (list if kind == "list" else tuple)(map(built, content))
        items = {key: built(item) for key, item in content.items()}
        return items if kind == "dict" else _dataclass_named(kind)(**items)

    arrays = read_arrays(packed)
    try:
        return built(json.loads(arrays["outline"].tobytes()))
    except (ValueError, TypeError, KeyError) as error:
        raise UnreadableCheckpointError(str(error)) from error


def read_arrays(archive: bytes) -> dict[str, Any]:
    try:
        return dict(np.load(io.BytesIO(archive), allow_pickle=False))
    except (ValueError, EOFError, OSError, zipfile.BadZipFile) as error:
        raise UnreadableCheckpointError(str(error)) from error


def _dataclass_named(name: str) -> Any:
    module, _, own = name.partition(":")
    found = vars(sys.modules[module])[own] if module.startswith("netfit_engine.") else None
    if not is_dataclass(found):
        raise TypeError(f"{name} is no dataclass of the engine.")
    return found
