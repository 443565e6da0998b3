"""The tensors that a model gives, and the answer that carries them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from netfit_engine import Model
from netfit_engine.host import label_text
from netfit_service.ingest.problems import listed, quoted
from netfit_service.models.loaded import label_datatype
from netfit_service.serving.log.entries import membership
from netfit_service.serving.task import PredictionTask, Reply
from netfit_service.serving.v2.schemas import (
    Datatype,
    InferenceRequest,
    RequestParameters,
    TensorMetadata,
)
from netfit_service.serving.v2.tensors import Cells, bad_request, to_bytes

HEADER_LENGTH = "Inference-Header-Content-Length"
NO_PARAMETERS = RequestParameters()

Output = tuple[Datatype, tuple[int, ...], Cells]


def output_metadata(model: Model) -> list[TensorMetadata]:
    shape = [-1, model.output.width]
    if model.classes is None:
        return [TensorMetadata(name="predict", datatype="FP64", shape=shape)]
    return [
        TensorMetadata(name="predict", datatype=label_datatype(model.classes), shape=[-1, 1]),
        TensorMetadata(name="predict_proba", datatype="FP64", shape=shape),
    ]


@dataclass(kw_only=True)
class TensorTask(PredictionTask):
    request: InferenceRequest

    def answer(self) -> Reply:
        outputs, warnings = self._outputs()
        tensors, buffers = [], []
        for name, is_binary in self._wanted(list(outputs)).items():
            datatype, shape, cells = outputs[name]
            tensor: dict[str, Any] = {"name": name, "datatype": datatype, "shape": shape}
            if is_binary:
                buffers.append(to_bytes(datatype, cells))
                tensor["parameters"] = {"binary_data_size": len(buffers[-1])}
            else:
                tensor["data"] = cells
            tensors.append(tensor)
        loaded = self.loaded
        body: dict[str, Any] = {"model_name": loaded.name, "model_version": str(loaded.version)}
        if self.request.id is not None:
            body["id"] = self.request.id
        if warnings:
            # The protocol's parameters hold no lists.
            body["parameters"] = {"warnings": orjson.dumps(warnings).decode()}
        head = orjson.dumps(body | {"outputs": tensors}, option=orjson.OPT_SERIALIZE_NUMPY)
        if not buffers:
            return Reply(head)
        content = b"".join([head, *buffers])
        return Reply(content, "application/octet-stream", {HEADER_LENGTH: str(len(head))})

    def _outputs(self) -> tuple[dict[str, Output], list[dict[str, Any]]]:
        prediction, warnings = self.predict()
        classes = self.loaded.model.classes
        outputs: dict[str, Output] = {}
        if classes is not None and prediction.labels is not None:
            datatype, labels = label_datatype(classes), prediction.labels
            cells = list(map(label_text, labels)) if datatype == "BYTES" else labels
            outputs["predict"] = datatype, (len(labels), 1), cells
        numbers = {
            "predict" if classes is None else "predict_proba": prediction.values,
            "lower": prediction.lower,
            "upper": prediction.upper,
            "gradients": prediction.gradients,
            "baseline": prediction.baseline,
            "contributions": prediction.contributions,
            "novelty": None if prediction.novelty is None else prediction.novelty[:, None],
        }
        for name, array in numbers.items():
            if array is not None:
                # Predictions that are not finite always have a warning, so without one they need no
                # check.
                if (warnings or array is not prediction.values) and not np.isfinite(array).all():
                    raise bad_request(f"Some inputs are so large that `{name}` overflows.")
                outputs[name] = "FP64", array.shape, array.ravel()
        if prediction.words is not None:
            spelt = [orjson.dumps(one).decode() for row in prediction.words for one in row]
            outputs["words"] = "BYTES", prediction.values.shape, spelt
        if classes is not None and prediction.sets is not None:
            within = membership(classes, prediction.sets)
            outputs["sets"] = "BOOL", within.shape, within.ravel()
        return outputs, [warning.model_dump() for warning in warnings]

    def _wanted(self, names: list[str]) -> dict[str, bool]:
        """Map the name of each output to send to whether it is sent as binary."""
        binary = (self.request.parameters or NO_PARAMETERS).binary_data_output
        if not self.request.outputs:
            return dict.fromkeys(names, binary)
        wanted = {}
        for output in self.request.outputs:
            if output.name not in names:
                raise bad_request(
                    f"There is no output {quoted(output.name)}, only {listed(names)}."
                )
            asked = output.parameters.binary_data if output.parameters else None
            wanted[output.name] = binary if asked is None else asked
        return wanted
