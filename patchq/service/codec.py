"""Saves typed values as JSON and reads them back. Unlike pickle, a planted file can run no code."""

import base64
import dataclasses
import json
import types
from collections.abc import Mapping
from enum import Enum
from functools import cache
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

Value = TypeVar("Value")


def dump(value: object) -> bytes:
    return json.dumps(value, default=_plain).encode()


def _plain(value: Any) -> object:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, set):
        return sorted(value)
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def load(kind: type[Value], raw: bytes) -> Value | None:
    """Gives None for a file that is damaged or has another shape."""
    try:
        value: Value = _typed(kind, json.loads(raw))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    return value


@cache
def _fields(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _typed(kind: Any, data: Any) -> Any:
    if type(data) is kind:
        return data
    origin, args = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        if data is None and type(None) in args:
            return None
        options = [arg for arg in args if arg is not type(None)]
        fitting = (arg for arg in options if dataclasses.is_dataclass(arg) == isinstance(data, dict))
        return _typed(next(fitting, options[0]), data)
    if origin in (dict, Mapping):
        return {key: _typed(args[1], item) for key, item in data.items()}
    if origin in (tuple, set):
        items = data if isinstance(data, list) else filter(None, [data])  # a field that once held one or none
        return origin(_typed(args[0], item) for item in items)
    if kind is bytes:
        return base64.b64decode(data)
    if issubclass(kind, Enum):
        return kind(data)
    if issubclass(kind, tuple):
        return kind(*(_typed(field, item) for field, item in zip(_fields(kind).values(), data, strict=True)))
    if hasattr(kind, "__dataclass_fields__"):
        return kind(**{name: _typed(_fields(kind)[name], item) for name, item in data.items()})
    if not isinstance(data, kind):
        raise TypeError(kind)
    return data
