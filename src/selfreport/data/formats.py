"""File formats as grids of cells. `tables` finds the header in them and reads the values."""

import codecs
import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from selfreport.core.errors import SelfReportError

MAX_BYTES = 500_000_000
FORMATS = "CSV, TSV, JSON, JSON Lines, Parquet or xlsx"

# A row's number as its author would count it, and its cells.
Row = tuple[int, list[Any]]

_NOT_TABLES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x1f\x8b": "compressed",
    b"%PDF": "a PDF",
}


def read_bytes(path: Path) -> bytes:
    """A file's content, unless it is too large or plainly not a table."""
    try:
        check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise SelfReportError(f"Cannot read {path}: {error.strerror}.") from error
    check_size(path, len(content))
    for start, kind in _NOT_TABLES.items():
        if content.startswith(start):
            raise SelfReportError(f"{path} is {kind}. Save it as {FORMATS}.")
    return content


def check_size(path: Path, size: int) -> None:
    """Refuse a table that would not fit in a laptop's memory."""
    if size > MAX_BYTES:
        raise SelfReportError(f"{path} holds more than the limit of {MAX_BYTES // 1_000_000} MB. Split it.")


def decode(path: Path, content: bytes) -> str:
    """Text in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, or else Windows-1252."""
    for encoding in (json.detect_encoding(content), "cp1252"):
        try:
            text = codecs.decode(content, encoding)
        except UnicodeError:
            continue
        if "\0" not in text:
            return text.lstrip("\ufeff").removesuffix("\x1a")
    raise SelfReportError(f"{path} has NUL characters, or is not text in a known encoding. Save it as plain UTF-8.")


def delimited_rows(path: Path, text: str, delimiter: str, *, strict: bool, padded: bool = False) -> Iterator[Row]:
    """Rows numbered as a spreadsheet shows them, where a cell with line breaks is still one row."""
    csv.field_size_limit(MAX_BYTES)
    number = 0
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, strict=strict, skipinitialspace=padded)
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise SelfReportError(
            f'{path}, row {number + 1}: a quotation mark is unclosed or misplaced. Inside a cell, write it as "".'
        ) from error


def json_rows(path: Path, text: str) -> list[Row]:
    """A list of objects, bare or under one key; one object a line; or one list or object a column."""
    records = _json_records(path, text)
    for number, record in records:
        if not isinstance(record, dict):
            raise SelfReportError(f"{path}, row {number}: expected an object with a field for each column.")
    names = list(dict.fromkeys(name for _, record in records for name in record))
    return [(0, names), *((number, [record.get(name) for name in names]) for number, record in records)]


def parquet_rows(path: Path, content: bytes) -> list[Row]:
    """The column names, then each row."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        check_size(path, sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)))
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise SelfReportError(f"{path} is a damaged or incomplete Parquet file. Export it again.") from error
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return [(0, table.column_names), *enumerate(map(list, rows), 1)]


def workbook_sheets(path: Path, content: bytes) -> dict[str, list[Row]]:
    """Each visible sheet. A formula gives its saved value, or else its own text, so that it never reads as empty."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        sheets = _sheets(content, values=False)
        if any(cell.data_type == "f" for rows in sheets.values() for row in rows for cell in row):
            saved = _sheets(content, values=True)
        else:
            saved = sheets
    except (zipfile.BadZipFile, OSError, LookupError, ValueError, SyntaxError) as error:
        raise SelfReportError(f"{path} is damaged, or is not an xlsx workbook. Save it as {FORMATS}.") from error
    return {
        name: [
            (number, list(map(_cell_value, written, computed)))
            for number, (written, computed) in enumerate(zip(rows, saved[name], strict=True), 1)
        ]
        for name, rows in sheets.items()
    }


def _cell_value(written: Any, computed: Any) -> Any:
    never_computed = computed.value is None and computed.data_type != "str"
    return written.value if never_computed else computed.value


def _sheets(content: bytes, *, values: bool) -> dict[str, list[tuple[Any, ...]]]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in visible:
            sheet.reset_dimensions()  # some programs save a wrong size
        return {sheet.title: list(sheet.iter_rows()) for sheet in visible}


def _json_records(path: Path, text: str) -> list[tuple[int, Any]]:
    values = list(_json_values(path, text))
    if len(values) > 1:
        return values
    content = values[0][1]
    if isinstance(content, dict):
        lists = [value for value in content.values() if value and isinstance(value, list)]
        tables = [value for value in lists if isinstance(value[0], dict)]
        if len(tables) == 1:
            content = tables[0]
        elif content and all(isinstance(value, list | dict) for value in content.values()):
            content = _from_columns(path, content)
        else:
            content = [content]
    return list(enumerate(content if isinstance(content, list) else [content], 1))


def _from_columns(path: Path, content: dict[str, Any]) -> list[dict[str, Any]]:
    if len({len(cells) for cells in content.values()}) > 1:
        raise SelfReportError(f"{path}: the columns differ in length. Save it as a list of objects, one a row.")
    rows: dict[object, dict[str, Any]] = {}
    for name, cells in content.items():
        for key, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            rows.setdefault(key, {})[name] = cell
    return list(rows.values())


def _json_values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line, which covers JSON and JSON Lines alike."""
    decoder, content = json.JSONDecoder(), re.compile(r"[^\s\ufeff]")
    start, end, line = 0, 0, 1
    while found := content.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise SelfReportError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}.") from error
        except (RecursionError, ValueError) as error:
            raise SelfReportError(f"{path}, line {line}: a value is too long or too deeply nested.") from error
        yield line, value
