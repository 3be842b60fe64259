"""Saves typed values as JSON and reads them back. Unlike pickle, a planted file can run no code."""

import base64
import dataclasses
import json
import types
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache, partial
from typing import Any, NewType, TypeVar, Union, get_args, get_origin, get_type_hints

Value = TypeVar("Value")
Reader = Callable[[Any], Any]


def dump(value: object) -> bytes:
    return json.dumps(value, default=_plain).encode()


def _plain(value: Any) -> object:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, set):
        return sorted(value)
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


def load(kind: type[Value], raw: bytes) -> Value | None:
    """Returns None for a file that is damaged or has another shape."""
    try:
        value: Value = _reader(kind)(json.loads(raw))  # type: ignore[arg-type]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    return value


@cache
def _reader(kind: Any) -> Reader:
    """Returns the function that reads JSON data as `kind`.

    It is cached, as a series has thousands of values.
    """
    origin, args = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return _union_reader(args)
    if origin in (dict, Mapping):
        read_item = _reader(args[1])
        return lambda data: {key: read_item(item) for key, item in data.items()}
    if origin in (tuple, set):
        read_item = _reader(args[0])
        # Older files store a single value or null here. Read it as a list.
        return lambda data: origin(map(read_item, data if isinstance(data, list) else filter(None, [data])))
    if isinstance(kind, NewType):
        return _reader(kind.__supertype__)
    if kind is bytes:
        return base64.b64decode
    if issubclass(kind, Enum):
        return lambda data: kind(data)
    if not (issubclass(kind, tuple) or dataclasses.is_dataclass(kind)):
        return partial(_checked, kind)
    # The fields' readers are made at first use, because a field may have this same type.
    fields = cache(lambda: {name: _reader(field) for name, field in get_type_hints(kind).items()})
    if issubclass(kind, tuple):
        return lambda data: kind(*(read(item) for read, item in zip(fields().values(), data, strict=True)))
    return lambda data: kind(**{name: fields()[name](item) for name, item in data.items()})


def _union_reader(kinds: tuple[Any, ...]) -> Reader:
    options = [kind for kind in kinds if kind is not type(None)]
    for_object, for_other = (
        _reader(next((kind for kind in options if dataclasses.is_dataclass(kind) is wanted), options[0]))
        for wanted in (True, False)
    )

    def read(data: Any) -> Any:
        if data is None and type(None) in kinds:
            return None
        return for_object(data) if isinstance(data, dict) else for_other(data)

    return read


def _checked(kind: type, data: Any) -> Any:
    if not isinstance(data, kind):
        raise TypeError(kind)
    return data
