"""Converts a request's tensors to the cells of the model's features."""

import numpy as np

from netfit_engine.host import Column, Feature
from netfit_service.ingest.inputs import listed_positions, named_positions
from netfit_service.ingest.problems import listed
from netfit_service.ingest.types.values import read_number
from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.limits import Limits
from netfit_service.serving.cells import (
    Inputs,
    cells_of_table,
    cells_of_values,
    column_of,
    read_each,
)
from netfit_service.serving.log.entries import Ids, checked_ids
from netfit_service.serving.v2.schemas import InputTensor
from netfit_service.serving.v2.tensors import (
    Cells,
    bad_request,
    bad_tensor,
    cells_of,
    split_buffers,
)


def read_tensors(
    loaded: LoadedModel,
    tensors: list[InputTensor],
    binary: memoryview,
    limits: Limits,
    id_column: str | None,
) -> tuple[Inputs, Ids | None]:
    """Return the inputs, and the ids that the tensor named `id_column` holds."""
    buffers, names = split_buffers(tensors, binary), [tensor.name for tensor in tensors]
    limits.check_rows(max(tensor.shape[0] for tensor in tensors))
    if id_column is None:
        return _read_inputs(loaded, tensors, buffers), None
    if id_column not in names or (len(names) == 1 and id_column not in loaded.feature_names):
        raise bad_request("id_column must name one tensor beside those of the inputs.")
    cells = cells_of(tensors[at := names.index(id_column)], buffers[at])
    ids = checked_ids(id_column, cells if isinstance(cells, list) else cells.tolist())
    if id_column not in loaded.feature_names:
        del tensors[at], buffers[at]
    if len((inputs := _read_inputs(loaded, tensors, buffers)).cells) != len(ids):
        raise bad_request("The tensor of ids must have one value for each row.")
    return inputs, ids


def _read_inputs(
    loaded: LoadedModel, tensors: list[InputTensor], buffers: list[memoryview | None]
) -> Inputs:
    if len(tensors) == 1:
        return _from_matrix(loaded, tensors[0], buffers[0])
    given = [tensor.name for tensor in tensors]
    positions = named_positions(loaded.model.features, given)
    if len({tensors[at].shape[0] for at in positions}) > 1:
        raise bad_request("Every input must have the same number of rows.")
    table = {}
    for feature, at in zip(loaded.model.features, positions, strict=True):
        if tensors[at].shape[1:] not in ([], [1]):
            raise bad_tensor(tensors[at], "must be [N] or [N, 1], as it is one column")
        table[feature.name] = _column(feature, cells_of(tensors[at], buffers[at]))
    return cells_of_table(loaded, table)


def _from_matrix(loaded: LoadedModel, tensor: InputTensor, buffer: memoryview | None) -> Inputs:
    names, (width,) = loaded.feature_names, tensor.shape[1:] or [1]
    if (positions := listed_positions(loaded.model.features, width)) is None:
        raise bad_tensor(
            tensor,
            f"must be [N, {len(names)}], with the columns {listed(names)}. Or send one "
            "tensor for each of those",
        )
    cells = cells_of(tensor, buffer)
    if isinstance(cells, list):
        if width < len(names):
            cells = [cells[start + at] for start in range(0, len(cells), width) for at in positions]
        return cells_of_values(loaded, cells)
    rows = cells.reshape(-1, width)
    if loaded.takes_only_numbers and not np.count_nonzero(np.isinf(cells)):
        return Inputs(rows.astype(np.float64, order="F"))
    features = zip(loaded.model.features, rows.T[positions], strict=True)
    return cells_of_table(loaded, {f.name: _column(f, column) for f, column in features})


def _column(feature: Feature, cells: Cells) -> Column:
    if isinstance(cells, list):
        return column_of(feature, cells)
    if feature.type == "numeric" and not np.isinf(cells).any():
        return cells.astype(np.float64)
    # NaN is how a tensor says that a value is missing.
    values = [None if value != value else value for value in cells.tolist()]
    if feature.type == "numeric":
        return np.array(read_each(feature, values, read_number))
    return column_of(feature, values)
