"""Fits the OpenAPI document's schemas to the programs that generate clients from it."""

from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]


def suit_generators(document: dict[str, Any]) -> None:
    _name_bodies(document)
    # Generators name classes after titles, and ours are not unique. Without one, they use the key.
    for schema in document["components"]["schemas"].values():
        schema.pop("title", None)
    fields = [one for schema in _objects_in(document) for one in schema["properties"].values()]
    fields += [one["schema"] for route in _routes(document) for one in route.get("parameters", ())]
    for field in fields:
        # A generated client would require a field that has a `default`, or send it for the caller.
        # A constant keeps its default, since that tells the members of a union apart.
        if "const" not in field and (default := field.pop("default", None)) is not None:
            field["x-default"] = default


def _routes(document: dict[str, Any]) -> list[dict[str, Any]]:
    return [operation for path in document["paths"].values() for operation in path.values()]


def _name_bodies(document: dict[str, Any]) -> None:
    """Give inline bodies named schemas, or generators would name them after the route's path."""
    for operation in _routes(document):
        content = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
        if title := content.get("schema", {}).get("title"):
            document["components"]["schemas"][title] = content["schema"]
            content["schema"] = {"$ref": f"#/components/schemas/{title}"}


def _objects_in(node: object) -> Iterator[Schema]:
    if isinstance(node, dict):
        if node.get("type") == "object" and "properties" in node:
            yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _objects_in(child)
