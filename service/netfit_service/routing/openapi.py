"""OpenAPI definitions for routes that parse their own requests, which FastAPI cannot inspect."""

from typing import Any

from pydantic import BaseModel

from netfit_service.routing.table_files import CSV, PARQUET, XLSX

BINARY = {"schema": {"type": "string", "format": "binary"}}
FORM = {
    "schema": {"type": "object", "properties": {"file": BINARY["schema"]}, "required": ["file"]}
}
REF_DESCRIPTION = "A model's id, `name@3`, `name@alias`, or a bare name."
OR_FILES: dict[int | str, dict[str, Any]] = {
    200: {"content": {CSV: {"schema": {"type": "string"}}, XLSX: BINARY, PARQUET: BINARY}}
}


def inline_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Return the model's JSON schema with its references expanded, as they would not resolve."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def expanded(node: Any) -> Any:
        if isinstance(node, list):
            return [expanded(item) for item in node]
        if not isinstance(node, dict):
            return node
        target = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        return {key: expanded(value) for key, value in (target | node).items() if key != "$ref"}

    return dict(expanded(schema))


def path_parameter(name: str, description: str, example: str) -> dict[str, Any]:
    return {
        "name": name,
        "in": "path",
        "required": True,
        "description": description,
        "schema": {"type": "string"},
        "example": example,
    }


def query_parameters(model: type[BaseModel]) -> list[dict[str, Any]]:
    return [
        {"name": name, "in": "query", "description": schema["description"], "schema": schema}
        for name, schema in inline_schema(model)["properties"].items()
    ]
