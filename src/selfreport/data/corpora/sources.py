"""Finding a corpus's files, opening them as streams of UTF-8, and telling what they hold."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, BinaryIO, Literal

from selfreport.core.errors import SelfReportError

HUB = "hf://datasets/"
FORMATS = "text, JSON, JSON Lines (also gzip or zstd), Parquet or Arrow"
Kind = Literal["text", "lines", "json", "parquet", "arrow"]

_DATA = re.compile(r"\.(txt|text|json|jsonl|ndjson|parquet|arrow)(?:\.(?:gz|zstd?|bz2|xz))?$", re.IGNORECASE)
_METADATA = {"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json"}
_HEAD_BYTES = 2**20


@dataclass(frozen=True)
class Opened:
    """A file after any decompression and recoding. With `direct`, `stream` is the file's own bytes on this disk."""

    stream: BinaryIO
    kind: Kind
    direct: bool


def find_files(paths: Sequence[str | Path]) -> tuple[list[str], list[str]]:
    """The files to scan, none of them twice, and those in a folder or a data set that are passed over."""
    found: dict[str, str] = {}
    skipped = []
    for name in map(str, paths):
        if name.startswith(HUB):
            inside = {file: PurePath(file.removeprefix(HUB)) for file in _hub_files(name)}
        elif (path := Path(name).expanduser()).is_dir():
            inside = {str(file): file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file()}
        elif path.exists():
            found.setdefault(str(path.resolve()), str(path))
            continue
        else:
            raise SelfReportError(f"{name} does not exist. For a Hugging Face data set, write {HUB}OWNER/NAME.")
        visible = [file for file, own in inside.items() if not any(part[0] == "." for part in own.parts)]
        if not (files := [file for file in visible if _DATA.search(file) and inside[file].name not in _METADATA]):
            raise SelfReportError(f"{name} holds no file with an ending of {FORMATS}. Name its files themselves.")
        skipped += sorted(set(visible) - set(files))
        for file in files:
            found.setdefault(file if file.startswith(HUB) else str(Path(file).resolve()), file)
    return list(found.values()), [file for file in skipped if str(Path(file).resolve()) not in found]


@contextmanager
def open_file(name: str) -> Iterator[Opened]:
    """The content decides the compression, the encoding and the format. A file's name only settles doubts."""
    with reading(name), _hub().open(name, "rb") if name.startswith(HUB) else Path(name).open("rb") as raw:
        start = raw.read(8)
        if start.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
            raw.seek(0)
            yield Opened(raw, "parquet" if start.startswith(b"PAR1") else "arrow", direct=False)
            return
        stream = _rejoined(start, raw)
        plain = _decompressed(start, stream)
        head = plain.read(_HEAD_BYTES)
        encoding = json.detect_encoding(head)
        text = head.decode(encoding, errors="replace").lstrip("\ufeff")
        recode = not encoding.startswith("utf-8") or ("\r" in text and "\n" not in text)
        whole = _rejoined(head, plain)
        direct = plain is stream and not recode and not name.startswith(HUB) and Path(name).is_file()
        if not recode:
            whole.read(len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8))
        yield Opened(_recoded(whole, encoding) if recode else whole, _kind(name, text), direct)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the errors of a damaged or unreadable file into one line."""
    try:
        yield
    except Exception as error:
        library = type(error).__module__.split(".")[0]
        if isinstance(error, EOFError | OSError) or library in ("zlib", "_lzma", "pyarrow", "httpx"):
            cause = getattr(error, "strerror", None) or "it is damaged or cut short, or the connection broke"
            raise SelfReportError(f"Cannot read {name}: {cause}.") from error
        raise


def _kind(name: str, head: str) -> Kind:
    """By most of the first lines, so that one bad line does not decide."""
    lines = [line.strip() for line in re.split(r"[\r\n]+", head, maxsplit=50)[:50] if line.strip()] or [""]
    ending = match[1].lower() if (match := _DATA.search(name)) else ""
    whole, opens = sum(map(_is_json, lines)), lines[0] in ("[", "{")
    if len(lines) > 1 and not opens and 2 * whole + ("json" in ending) > len(lines):
        return "lines"
    if head.startswith("version https://git-lfs"):
        raise SelfReportError(f"{name} is a Git LFS pointer, and not the data. Run git lfs pull.")
    if "\0" in head or head.startswith(("%PDF", "PK\x03\x04")) or ending in ("parquet", "arrow"):
        raise SelfReportError(f"{name} is damaged, or is not text. Unpack it, or save it as {FORMATS}.")
    is_json = bool(re.match(r'[\s\[]*\{\s*"', head))
    if ending in ("jsonl", "ndjson"):
        return "json" if is_json and (opens or lines[0][0] == "[") else "lines"
    if ending in ("txt", "text"):
        return "json" if is_json and (opens or len(lines) == 1) else "text"
    return "json" if is_json or ending == "json" else "text"


def _is_json(line: str) -> bool:
    try:
        return line[:1] in ("{", "[") and isinstance(json.loads(line, strict=False), dict | list) and '"' in line
    except (ValueError, RecursionError):
        return False


def _decompressed(start: bytes, stream: BinaryIO) -> Any:
    if start.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=stream)
    if start.startswith(b"\x28\xb5\x2f\xfd") or start[1:4] == b"\x2a\x4d\x18":
        import pyarrow as pa  # its reader notices a file that is cut short

        return pa.CompressedInputStream(stream, "zstd")
    if re.match(rb"BZh\d1AY&", start):
        return bz2.BZ2File(stream)
    return lzma.LZMAFile(stream) if start.startswith(b"\xfd7zXZ") else stream


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._pieces, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


def _rejoined(start: bytes, rest: Any) -> BinaryIO:
    """A stream with what was read of it put back, since a pipe cannot be rewound."""

    def pieces() -> Iterator[bytes]:
        yield from filter(None, [start])
        yield from iter(lambda: rest.read(_HEAD_BYTES), b"")

    return io.BufferedReader(_Pieces(pieces()))


def _recoded(stream: BinaryIO, encoding: str) -> BinaryIO:
    text = io.TextIOWrapper(stream, encoding, errors="replace")
    return io.BufferedReader(_Pieces(iter(lambda: text.read(_HEAD_BYTES).encode(), b"")))


def _hub() -> Any:
    from huggingface_hub import HfFileSystem

    return HfFileSystem()


def _hub_files(name: str) -> list[str]:
    try:
        return [f"hf://{path}" for path in sorted(_hub().find(name))]
    except Exception as error:  # the hub's client raises many kinds
        raise SelfReportError(
            f"Cannot list {name} ({type(error).__name__}). Check the name, the connection and HF_TOKEN."
        ) from error
