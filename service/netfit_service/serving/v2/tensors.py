"""Tensors to and from their two forms: JSON lists, and little-endian bytes after the JSON."""

import math
import struct
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netfit_service.errors import ProblemError
from netfit_service.ingest.problems import quoted
from netfit_service.serving.v2.schemas import Datatype, InputTensor

# A tensor's values, flat and in row-major order. They are an array if sent as binary numbers.
Cells = NDArray[Any] | list[Any]

_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
_LENGTH = struct.Struct("<I")


def bad_request(detail: str) -> ProblemError:
    return ProblemError(400, "invalid_request", detail)


def bad_tensor(tensor: InputTensor, fault: str) -> ProblemError:
    return bad_request(f"The input {quoted(tensor.name)}, of shape {tensor.shape}, {fault}.")


def split_buffers(tensors: list[InputTensor], binary: memoryview) -> list[memoryview | None]:
    """Return each tensor's own bytes, or None for a tensor that came as JSON."""
    buffers: list[memoryview | None] = []
    end = 0
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if (size is None) == (tensor.data is None):
            raise bad_tensor(tensor, "needs either `data` or the parameter `binary_data_size`")
        buffers.append(None if size is None else binary[end : end + size])
        end += size or 0
    if end != len(binary):
        raise bad_request(
            f"The inputs declare {end} bytes of binary data, but {len(binary)} follow the JSON, "
            "whose length is in the header Inference-Header-Content-Length."
        )
    return buffers


def cells_of(tensor: InputTensor, buffer: memoryview | None) -> Cells:
    count = math.prod(tensor.shape)
    if buffer is None:
        return _json_cells(tensor, count)
    if tensor.datatype == "BYTES":
        return _texts(tensor, buffer, count)
    dtype = _DTYPES[tensor.datatype]
    if len(buffer) != count * dtype.itemsize:
        raise bad_tensor(
            tensor, f"needs {count * dtype.itemsize} bytes as {tensor.datatype}, not {len(buffer)}"
        )
    return np.frombuffer(buffer, dtype)


def to_bytes(datatype: Datatype, cells: Cells) -> bytes:
    if datatype != "BYTES":
        return np.asarray(cells, _DTYPES[datatype]).tobytes()
    return b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, cells))


def _json_cells(tensor: InputTensor, count: int) -> list[Any]:
    cells = tensor.data
    if not isinstance(cells, list):
        raise bad_tensor(tensor, "needs a list as its `data`")
    if cells and isinstance(cells[0], list) and len(tensor.shape) == 2:
        if set(map(type, cells)) != {list} or set(map(len, cells)) != {tensor.shape[1]}:
            raise bad_tensor(tensor, f"needs {tensor.shape[1]} values in each row")
        cells = list(chain.from_iterable(cells))
    if len(cells) != count:
        raise bad_tensor(tensor, f"needs {count} values, not {len(cells)}")
    return cells


def _texts(tensor: InputTensor, buffer: memoryview, count: int) -> list[str]:
    """Decode a BYTES tensor, in which each text is a four-byte length followed by UTF-8."""
    texts: list[str] = []
    end = 0
    while len(texts) < count and end + _LENGTH.size <= len(buffer):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(buffer, end)[0]
        try:
            texts.append(str(buffer[start:end], "utf-8"))
        except UnicodeDecodeError:
            raise bad_tensor(tensor, f"is not UTF-8 in its element {len(texts)}") from None
    if len(texts) != count or end != len(buffer):
        raise bad_tensor(tensor, f"needs {count} texts that fill its {len(buffer)} bytes exactly")
    return texts
