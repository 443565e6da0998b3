"""The top-level schema and an example of the JSON model format, for the API reference."""

_BIT = {"marks": [0, 1, 1], "counts": [0, 2, 2, 0, 0], "background": [0, 1]}
XOR = {
    "format_version": 1,
    "features": [{"name": "x1"}, {"name": "x2"}],
    "targets": [{"name": "y"}],
    "members": [
        {
            "network": {
                "type": "mlp",
                "layers": [
                    {"weights": [[-1, 1], [-1, 1]], "biases": [0.5, -0.5], "activation": "step"},
                    {"weights": [[-1, 1]], "biases": [0.5], "activation": "step"},
                ],
            }
        }
    ],
    "profile": {"x1": _BIT, "x2": _BIT},
}

_OBJECTS = {"type": "array", "minItems": 1, "items": {"type": "object"}}
DOCUMENT_SCHEMA = {
    "type": "object",
    "description": "A model's JSON document, which docs/reference/model-format.md describes.",
    "required": ["format_version", "features", "targets", "members"],
    "additionalProperties": False,
    "properties": {
        "format_version": {"const": 1},
        "features": _OBJECTS,
        "targets": _OBJECTS,
        "as_list": {"type": ["boolean", "null"]},
        "classes": {"type": ["array", "null"], "items": {"type": ["string", "number", "boolean"]}},
        "members": _OBJECTS,
        "held_out_errors": {
            "type": ["array", "null"],
            "items": {"type": "array", "items": {"type": "number", "minimum": 0}},
        },
        "uncertainty": {"type": ["object", "null"]},
        "novelty": {"type": ["object", "null"]},
        "decision": {"type": ["object", "null"]},
        "profile": {"type": ["object", "null"]},
    },
}
