"""Holds the fake GitHub, and what patchq sends it, to GitHub's OpenAPI description."""

import json
import os
from functools import cache
from pathlib import Path

import jsonschema

DESCRIPTION = os.environ.get("OPENAPI_GITHUB_JSON")

_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}
_ERROR = {"$ref": "#/components/schemas/basic-error"}


def check_request(method, route, query, body):
    operation = _description()["paths"][route][method.lower()]
    parameters = {each["name"]: each["schema"] for each in map(_resolve, operation.get("parameters", []))}
    for name, value in query.items():
        assert name in parameters, f"{route} has no parameter {name}"
        _validate(int(value) if parameters[name]["type"] == "integer" else value, parameters[name])
    if body is not None:
        schema = _first_choice(operation["requestBody"]["content"]["application/json"]["schema"])
        assert set(body) <= set(schema["properties"]), f"{route} doesn't take all of {list(body)}"
        _validate(body, schema)


def complete_reply(method, route, status, body):
    """Adds blanks for the required keys that the fake has no use for, and validates the whole."""
    replies = _description()["paths"][route][method.lower()]["responses"]
    if str(status) in replies:
        schema = _resolve(replies[str(status)])["content"]["application/json"]["schema"]
    else:  # Any route can give these, and few list them.
        assert status in (401, 403, 404, 429) or status >= 500, f"{route} never gives {status}"
        schema = _ERROR
    body = _complete(body, schema)
    _validate(body, schema)
    return body


@cache
def _description():
    return json.loads(Path(DESCRIPTION).read_bytes(), object_hook=_allow_null)


def _allow_null(schema):
    """Says OpenAPI's `nullable` in JSON Schema's words."""
    if schema.get("nullable") is not True:
        return schema
    return {"anyOf": [{key: value for key, value in schema.items() if key != "nullable"}, {"type": "null"}]}


def _validate(value, schema):
    jsonschema.Draft4Validator({"allOf": [schema], "components": _description()["components"]}).validate(
        value
    )


def _resolve(node):
    while "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        node = _description()["components"][kind][name]
    return node


def _first_choice(schema):
    schema = _resolve(schema)
    choices = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    return _first_choice(choices[0]) if choices and "properties" not in schema else schema


def _complete(value, schema):
    schema = _first_choice(schema)
    if isinstance(value, list):
        return [_complete(item, schema["items"]) for item in value]
    if not isinstance(value, dict):
        return value
    known = schema.get("properties", {})
    assert set(value) <= set(known), f"GitHub doesn't send {set(value) - set(known)}"
    blanks = {key: _blank(known.get(key, {})) for key in schema.get("required", []) if key not in value}
    return blanks | {key: _complete(item, known[key]) for key, item in value.items()}


def _blank(schema):
    if {"type": "null"} in _resolve(schema).get("anyOf", []):
        return None
    schema = _first_choice(schema)
    if "enum" in schema:
        return schema["enum"][0]
    return _BLANKS[schema["type"]] if schema.get("type") in _BLANKS else _complete({}, schema)
