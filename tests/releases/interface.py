"""The public interface as a flat map, so that two releases can be compared.

A key is a path of words, such as `netfit_engine train() spec`. Its value is true where a caller
must give it.
"""

import inspect
from dataclasses import fields, is_dataclass

import typer.main

import netfit_engine
import netfit_service.client
from netfit_service.cli import app
from netfit_service.settings import Settings

# Users are handed these and never build them, so their constructors are private.
RETURNED = {"Evaluation", "Iteration", "Model", "Notice", "Prediction", "Result", "Standing"}
OF_A_MODEL = ("feature_names", "targets", "classes", "predict", "to_document", "from_document")
WITH_PUBLIC_METHODS = {"Client", "Observer"}


def breaks(released, present):
    """What a program written for the release would trip over."""
    gone = [f"gone: {key}" for key in released if key not in present]
    demanded = [
        f"now required: {key}"
        for key, is_required in present.items()
        if is_required and not released.get(key) and key.rpartition(" ")[0] in released
    ]
    return gone + demanded


def names():
    """The Python names, the commands and the settings."""
    found = {f"NETFIT_{name.upper()}": False for name in Settings.model_fields}
    found |= _command("netfit", typer.main.get_command(app))
    for module in (netfit_engine, netfit_service.client):
        for name in module.__all__:
            found |= _python_name(f"{module.__name__}.{name}", getattr(module, name))
    return found


def _command(key, command):
    found = {key: False}
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    found |= {f"{key} #{place}": one.required for place, one in enumerate(arguments)}
    for option in (one for one in command.params if one not in arguments):
        found |= {f"{key} {flag}": option.required for flag in option.opts + option.secondary_opts}
    for name, subcommand in getattr(command, "commands", {}).items():
        found |= _command(f"{key} {name}", subcommand)
    return found


def _python_name(key, value):
    if inspect.isclass(value):
        return _class(key, value)
    if inspect.isroutine(value):
        return _call(key, value)
    items = enumerate(value) if isinstance(value, tuple) else ()
    return {key: False} | {f"{key} #{place}={item}": False for place, item in items}


def _class(key, kind):
    found = {key: False}
    if issubclass(kind, Exception):
        bases = [base for base in kind.__mro__[1:] if base is not object]
        found |= {f"{key} <{base.__name__}": False for base in bases}
    if kind.__name__ not in RETURNED and inspect.isfunction(kind.__init__):
        found |= _call(key, kind)
    attributes = {one.name for one in fields(kind)} if is_dataclass(kind) else set()
    if kind.__name__ == "Model":
        attributes = {name for name in OF_A_MODEL if name in attributes or hasattr(kind, name)}
    elif kind.__name__ in WITH_PUBLIC_METHODS:
        attributes = {name for name in dir(kind) if not name.startswith("_")}
        attributes |= {"__enter__", "__exit__"} & set(dir(kind))
    for name in sorted(attributes):
        member = getattr(kind, name, None)
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        found |= _call(f"{key}.{name}", member) if is_method else {f"{key}.{name}": False}
    return found


def _call(key, function):
    """A parameter is listed by its name, by its place, or by both, as callers may give it."""
    found = {key: False}
    parameters = inspect.signature(function).parameters.values()
    for place, one in enumerate(one for one in parameters if one.name != "self"):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            found[f"{key} {'*' if one.kind is one.VAR_POSITIONAL else '**'}"] = False
        elif one.kind is one.POSITIONAL_ONLY:
            found[f"{key} #{place}"] = one.default is one.empty
        else:
            found[f"{key} {one.name}="] = one.default is one.empty
            if one.kind is one.POSITIONAL_OR_KEYWORD:
                found[f"{key} #{place}={one.name}"] = False
    return found


def routes(document):
    """The routes of an OpenAPI document, with their parameters, fields, types and fixed values."""
    found = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            key = f"{method.upper()}:{path}"
            found[key] = False
            for one in operation.get("parameters", ()):
                parameter = f"{key} {one['in']}:{one['name']}"
                found |= _schema(document, parameter, one.get("schema", {}))
                found[parameter] = one.get("required", False)
            if body := operation.get("requestBody"):
                found |= _content(document, f"{key} body", body)
                found[f"{key} body"] = body.get("required", False)
            for status, response in operation["responses"].items():
                # An answer may gain fields that are always there.
                found |= dict.fromkeys(_content(document, f"{key} {status}", response), False)
    return found


def _content(document, key, message):
    found = {key: False}
    for media_type, content in message.get("content", {}).items():
        # A file is read by its content, whatever type it is sent as. So bytes stand for CSV.
        if key.endswith(" body") and media_type == "text/csv":
            continue
        found |= _schema(document, f"{key} {media_type}", content.get("schema", {}))
    return found


def _schema(document, key, schema, within=()):
    """References are followed, as the names of schemas are not part of the interface."""
    found = {key: False}
    if reference := schema.get("$ref"):
        if reference in within:
            return found
        named = document["components"]["schemas"][reference.rpartition("/")[2]]
        return _schema(document, key, named, (*within, reference))
    unions = (one for union in ("anyOf", "oneOf") for one in schema.get(union, ()))
    members = [_schema(document, key, member, within) for member in unions]
    for member in members:
        # A field is not required if another member of the same kind does without it.
        found |= {
            field: is_required
            and all(other.get(field) for other in members if field.rpartition(" ")[0] in other)
            for field, is_required in member.items()
        }
    for member in schema.get("allOf", ()):
        found |= _schema(document, key, member, within)
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    found |= {f"{key} ={value}": False for value in values}
    if "type" in schema:
        found[f"{key} :{schema['type']}"] = False
    for part in ("items", "additionalProperties"):
        if isinstance(schema.get(part), dict):
            found |= _schema(document, f"{key} {part}", schema[part], within)
    if properties := schema.get("properties"):
        # The members of a union are told apart by their `type`.
        owner = f"{key} {{{properties.get('type', {}).get('const', '')}}}"
        found[owner] = False
        for name, field in properties.items():
            found |= _schema(document, f"{owner} {name}", field, within)
            found[f"{owner} {name}"] = name in schema.get("required", ())
    return found
