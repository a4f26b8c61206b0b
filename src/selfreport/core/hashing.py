"""Stable digests of plain data. Stored records are found by these, so the encoding must never change."""

import dataclasses
import hashlib
import json
import numbers
from collections.abc import Mapping
from functools import cached_property
from typing import Any


class Hashed:
    """Base of frozen dataclasses that enter a key.

    Fields at their default are left out, so a field added later changes no existing key. In return, a default must
    never change.
    """

    @cached_property
    def digest(self) -> str:
        """32 hexadecimal digits, computed once: a vector's recipe holds a hundred prompts."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))  # type: ignore[arg-type]
        return digest([type(self).__name__, {field.name: value for field, value in values if value != field.default}])


def digest(value: object) -> str:
    """Hash strings, numbers, `Hashed` objects, and lists and mappings of them."""
    text = json.dumps(_plain(value), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _plain(value: object) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, Hashed):
        return value.digest
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        number = float(value)
        return int(number) if number.is_integer() else number  # strength 2 and 2.0 are one trial
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    raise TypeError(f"cannot hash a {type(value).__name__}; pass strings, numbers, lists or mappings")
