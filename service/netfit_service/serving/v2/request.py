from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.json_body import parse_json
from netfit_service.routing.limits import Limits
from netfit_service.routing.validation import validated
from netfit_service.serving.v2.inputs import read_tensors
from netfit_service.serving.v2.outputs import HEADER_LENGTH, NO_PARAMETERS, TensorTask
from netfit_service.serving.v2.schemas import InferenceRequest
from netfit_service.serving.v2.tensors import bad_request


def read_request(
    loaded: LoadedModel, header_length: str | None, limits: Limits, content: bytes
) -> TensorTask:
    """Parse a body that is JSON up to `header_length`, and binary tensors after that."""
    end = len(content) if header_length is None else _checked_length(header_length, len(content))
    request = validated(InferenceRequest, parse_json(content[:end]))
    options, binary = request.parameters or NO_PARAMETERS, memoryview(content)[end:]
    (cells, unseen, spelt), ids = read_tensors(
        loaded, request.inputs, binary, limits, options.id_column
    )
    # The values are in the cells now, and need not travel to another process twice.
    request.inputs.clear()
    return TensorTask(
        loaded, cells, options, limits, unseen=unseen, spelt=spelt, ids=ids, request=request
    )


def _checked_length(text: str, most: int) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) <= most):
        raise bad_request(f"{HEADER_LENGTH} must be a number of bytes within the body's {most}.")
    return int(text)
