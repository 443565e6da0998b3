"""An ONNX model in double precision, from the user's columns to the outputs of /v2."""

import json
from functools import reduce
from importlib.metadata import version
from itertools import count
from operator import add

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from netfit_engine.data.features import CategoricalFeature, NumericFeature
from netfit_engine.data.table import label_text
from netfit_engine.data.targets import NumericTargets
from netfit_engine.model.model import Model
from netfit_service.models.exports.categories import MISSING_TEXTS, NO_INPUT, input_of_missing
from netfit_service.models.exports.onnx_graph import Graph, Value
from netfit_service.models.exports.onnx_networks import member_answer
from netfit_service.models.loaded import LoadedModel, label_datatype

# Old enough for the runtimes that people have installed.
_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8
_OUTPUTS = ("predict", "predict_proba")
_LABEL_TYPES = {"BOOL": np.bool_, "INT64": np.int64, "FP64": np.float64, "BYTES": np.object_}


def export(loaded: LoadedModel) -> bytes:
    model, names = loaded.model, _input_names(loaded)
    graph = Graph(name for n in count() if (name := f"t{n}") not in names)
    inputs, columns = _columns(graph, loaded, names)
    encoded = [
        part
        for feature, column in zip(model.features, columns, strict=True)
        for part in (
            [_one_hot(feature, column)]
            if isinstance(feature, CategoricalFeature)
            else _numeric_inputs(feature, column)
        )
    ]
    x = graph.node("Concat", *encoded, axis=1)
    members = zip(model.members, model.shares, strict=True)
    outputs = _outputs(model, reduce(add, (member_answer(m, x) * share for m, share in members)))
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
    if loaded.takes_only_numbers:
        return ["input"]
    names = []
    for feature_name in loaded.feature_names:
        name = feature_name
        while name in _OUTPUTS or (name != feature_name and name in loaded.feature_names):
            name += "_"
        names.append(name)
    return names


def _columns(
    graph: Graph, loaded: LoadedModel, names: list[str]
) -> tuple[list[ValueInfoProto], list[Value]]:
    """The graph's inputs, and each feature's values (N, 1)."""
    features = loaded.model.features
    if loaded.takes_only_numbers:
        matrix = helper.make_tensor_value_info(names[0], TensorProto.DOUBLE, ["N", len(features)])
        return [matrix], [Value(graph, names[0]).column(at) for at in range(len(features))]
    inputs = [
        helper.make_tensor_value_info(
            name, TensorProto.STRING if feature.type == "categorical" else TensorProto.DOUBLE, ["N"]
        )
        for name, feature in zip(names, features, strict=True)
    ]
    second_axis = graph.constant([1], np.int64)
    return inputs, [Value(graph, name).op("Unsqueeze", second_axis) for name in names]


def _numeric_inputs(feature: NumericFeature, column: Value) -> list[Value]:
    missing = column.op("IsNaN")
    values = missing.op("Where", feature.fill, column)
    inputs = [(values - feature.center) / feature.scale]
    for period in feature.periods:
        angle = values / period * (2 * np.pi)
        # By the half angle, since many runtimes have no cosine of doubles.
        half = (angle * 0.5).op("Sin")
        inputs += [angle.op("Sin"), half * half * -2 + 1]
    return [*inputs, missing.as_double()] if feature.flag_missing else inputs


def _one_hot(feature: CategoricalFeature, column: Value) -> Value:
    known = dict.fromkeys(MISSING_TEXTS, input_of_missing(feature))
    known |= {category: index for index, category in enumerate(feature.categories)}
    positions = column.op(
        "LabelEncoder",
        domain="ai.onnx.ml",
        keys_strings=list(known),
        values_int64s=list(known.values()),
        default_int64=NO_INPUT,
    )
    return positions.op("Equal", column.graph.constant(range(feature.width), np.int64)).as_double()


def _outputs(model: Model, mean: Value) -> list[ValueInfoProto]:
    described = helper.make_tensor_value_info
    shape: list[str | int] = ["N", model.output.width]
    if isinstance(model.output, NumericTargets):
        (mean * model.output.scales).op("Add", model.output.centers, output="predict")
        return [described("predict", TensorProto.DOUBLE, shape)]
    classes = model.output.classes
    datatype = label_datatype(classes)
    labels = list(map(label_text, classes)) if datatype == "BYTES" else list(classes)
    mean.op("Identity", output="predict_proba")
    known = mean.graph.constant(labels, _LABEL_TYPES[datatype])
    label_type = mean.graph.constants[-1].data_type
    known.op("Gather", mean.op("ArgMax", axis=1), output="predict")
    return [
        described("predict", label_type, ["N", 1]),
        described("predict_proba", TensorProto.DOUBLE, shape),
    ]
