"""The documents of a JSON file that need not fit in memory."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from selfreport.core.errors import SelfReportError
from selfreport.data.corpora.tally import decode

_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_WRAPPERS = {"data", "rows", "train", "test", "validation", "dev", "examples", "records", "items", "documents"}


class Remainder(NamedTuple):
    """What an object holds beside its arrays of documents. It is searched, and is no document."""

    fields: dict[str, Any]


class JsonStream:
    """Arrays of documents, bare or under keys such as `data`, and objects that are one document each."""

    def __init__(self, name: str, stream: BinaryIO, *, chunk: int, limit: int) -> None:
        self._name, self._chunk, self._limit = name, chunk, limit
        self._reader = io.TextIOWrapper(stream, "utf-8", errors="surrogateescape")
        self._decoder, self._text, self._place, self._line = json.JSONDecoder(strict=False), "", 0, 1

    def __iter__(self) -> Iterator[Any]:
        while mark := self._peek():
            if mark == ",":
                self._place += 1
            else:
                yield from self._array() if mark == "[" else self._object() if mark == "{" else [self._value()]

    def _array(self) -> Iterator[Any]:
        return (self._value() for _ in self._members("]"))

    def _object(self) -> Iterator[Any]:
        fields, wraps = dict[str, Any](), False
        for _ in self._members("}"):
            key = str(self._value())
            if self._peek() != ":":
                raise self._error("a colon is missing")
            self._place += 1
            if key.lower() in _WRAPPERS and self._peek() == "[":
                for item in self._array():
                    if isinstance(item, dict):
                        wraps = True
                        yield item
                    else:
                        fields.setdefault(key, []).append(item)
            else:
                fields[key] = self._value()
        yield Remainder(fields) if wraps else fields

    def _members(self, closing: str) -> Iterator[None]:
        """Stop at each member of the array or object that opens here."""
        self._place += 1
        while (mark := self._peek()) != closing:
            if mark == ",":
                self._place += 1
            else:
                yield
        self._place += 1

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._place)
                if end < len(self._text) or not self._read():  # a number may go on in the next chunk
                    self._place = end
                    return value
            except (ValueError, RecursionError) as error:
                if len(self._text) - self._place > self._limit:
                    raise self._error(f"or a document is past the limit of {self._limit // 10**6} MB") from error
                if not self._read():
                    raise self._error(getattr(error, "msg", "a value is too long or too deeply nested")) from error

    def _peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while True:
            self._place = _SPACE.match(self._text, self._place).end()  # type: ignore[union-attr]
            if self._place < len(self._text) or not self._read():
                return self._text[self._place : self._place + 1]

    def _read(self) -> bool:
        if not (more := self._reader.read(max(self._chunk, len(self._text) - self._place))):
            return False
        self._line += self._text.count("\n", 0, self._place)
        more = more if more.isascii() else decode(more.encode(errors="surrogateescape"))
        self._text, self._place = self._text[self._place :] + more, 0
        return True

    def _error(self, problem: str) -> SelfReportError:
        line = self._line + self._text.count("\n", 0, self._place)
        return SelfReportError(f"{self._name}, from line {line}: not valid JSON ({problem}).")
