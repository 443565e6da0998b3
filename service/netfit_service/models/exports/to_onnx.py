"""An ONNX model in double precision, from the user's columns to the outputs of /v2."""

import json
from importlib.metadata import version
from itertools import count

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from netfit_engine import Model
from netfit_engine.host import CategoricalFeature, label_text
from netfit_service.errors import ProblemError
from netfit_service.ingest.problems import listed
from netfit_service.models.exports.formats import MISSING_TEXTS, spellings_of
from netfit_service.models.exports.onnx_program import Graph
from netfit_service.models.loaded import LoadedModel, label_datatype

# Old enough for the runtimes that people have installed.
_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8
# The position that stands for a missing label, until it becomes NaN.
_MISSING = -2
_OUTPUTS = ("predict", "predict_proba")
_LABEL_TYPES = {"BOOL": np.bool_, "INT64": np.int64, "FP64": np.float64, "BYTES": np.object_}


def export(loaded: LoadedModel) -> bytes:
    model, names = loaded.model, _input_names(loaded)
    if texts := [feature.name for feature in model.encoding.texts.values()]:
        detail = (
            f"ONNX cannot cut the text of {listed(texts)} into words. Export to Python or C, or "
            "train the model with that column in `exclude` or in `categorical`."
        )
        raise ProblemError(422, "export_unavailable", detail)
    graph = Graph(name for n in count() if (name := f"t{n}") not in names)
    inputs, cells = _cells(graph, loaded, names)
    outputs = _outputs(graph, model, *graph.add_program(model.program(with_bounds=False), [cells]))
    domains = {node.domain for node in graph.nodes}
    exported = helper.make_model(
        helper.make_graph(graph.nodes, loaded.ref, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(domain, _OPSETS[domain]) for domain in sorted(domains)],
        ir_version=_IR_VERSION,
        producer_name="netfit",
        producer_version=version("netfit"),
        model_version=loaded.version,
    )
    described = {
        "features": loaded.feature_names,
        "targets": model.targets,
        "classes": model.classes,
    }
    helper.set_model_props(exported, {key: json.dumps(value) for key, value in described.items()})
    content: bytes = exported.SerializeToString()
    return content


def _input_names(loaded: LoadedModel) -> list[str]:
    """The name of the one matrix if all features are numbers, and else one for each feature."""
    if loaded.takes_only_numbers:
        return ["input"]
    names = []
    for feature_name in loaded.feature_names:
        name = feature_name
        while name in _OUTPUTS or (name != feature_name and name in loaded.feature_names):
            name += "_"
        names.append(name)
    return names


def _cells(graph: Graph, loaded: LoadedModel, names: list[str]) -> tuple[list[ValueInfoProto], str]:
    """The graph's inputs, and the program's."""
    described, features = helper.make_tensor_value_info, loaded.model.features
    if loaded.takes_only_numbers:
        return [described(names[0], TensorProto.DOUBLE, ["N", len(features)])], names[0]
    inputs, columns = [], []
    for name, feature in zip(names, features, strict=True):
        column = graph.node("Unsqueeze", name, graph.integers([1]))
        if isinstance(feature, CategoricalFeature):
            inputs.append(described(name, TensorProto.STRING, ["N"]))
            columns.append(_positions(graph, feature, column))
        else:
            inputs.append(described(name, TensorProto.DOUBLE, ["N"]))
            columns.append(column)
    return inputs, graph.node("Concat", *columns, axis=1) if len(columns) > 1 else columns[0]


def _positions(graph: Graph, feature: CategoricalFeature, column: str) -> str:
    known = dict.fromkeys(MISSING_TEXTS, _MISSING) | spellings_of(feature)
    positions = graph.node(
        "LabelEncoder",
        column,
        domain="ai.onnx.ml",
        keys_strings=list(known),
        values_int64s=list(known.values()),
        default_int64=-1,
    )
    is_missing = graph.node("Equal", positions, graph.integers(_MISSING))
    numbers = graph.node("Cast", positions, to=TensorProto.DOUBLE)
    return graph.node("Where", is_missing, graph.constant(np.nan), numbers)


def _outputs(graph: Graph, model: Model, values: str) -> list[ValueInfoProto]:
    described, classes = helper.make_tensor_value_info, model.classes
    name = graph.node("Identity", values, output="predict_proba" if classes else "predict")
    numbers = described(name, TensorProto.DOUBLE, ["N", model.output.width])
    if classes is None:
        return [numbers]
    datatype = label_datatype(classes)
    labels = list(map(label_text, classes)) if datatype == "BYTES" else list(classes)
    known = graph.constant(labels, _LABEL_TYPES[datatype])
    label_type = graph.constants[-1].data_type
    if rule := model.threshold:
        is_reached = graph.node("GreaterOrEqual", values, graph.constant(rule.probability))
        forced = graph.node("Where", is_reached, graph.constant(np.inf), graph.constant(-np.inf))
        is_positive = graph.constant(np.arange(len(classes)) == rule.position, bool)
        values = graph.node("Where", is_positive, forced, values)
    graph.node("Gather", known, graph.node("ArgMax", values, axis=1), output="predict")
    return [described("predict", label_type, ["N", 1]), numbers]
