"""Keeping text from users and models as text: in Markdown, in a script element, in a terminal and in a spreadsheet."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # a corpus scan uses this module, and would wait half a second for pandas
    import pandas as pd

CHARACTERS_PER_TOKEN = 4  # the usual rule, for text that is not tokenised
_FORMULA = re.compile(r"^[\t\r]|^\s*[=+\-@]")


def escape_markdown(text: str) -> str:
    """One line that Markdown, Quarto and MathJax show as it is. Entities work in all three; backslashes do not."""
    return re.sub(
        r"""[\\`*_{}\[\]<>#|$@&~^!:"']|^[-+]|-(?=-)|\.(?=\.)""",
        lambda match: f"&#{ord(match[0])};",
        " ".join(text.split()),
    )


def markdown_table(frame: pd.DataFrame) -> str:
    """A pipe table. The rule under each heading is as long as the column's text, from which Pandoc takes widths."""
    cells = [list(map(str, frame.columns)), *([_cell(value) for value in row] for row in frame.itertuples(index=False))]
    rules = []
    for index, dtype in enumerate(frame.dtypes):
        dashes = "-" * min(50, max(6, *(len(row[index]) for row in cells)))
        rules.append(f"{dashes}:" if dtype.kind in "iuf" else f":{dashes}")
    header, *body = ([escape_markdown(cell) for cell in row] for row in cells)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rules, *body))


def script_json(value: object) -> str:
    """JSON that cannot close the script element that holds it, nor open a Quarto shortcode."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c").replace("`", "\\u0060")


def in_a_list(parts: Sequence[str]) -> str:
    """As prose lists things: a, b and c."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def printable(value: object) -> str:
    """A cell for a terminal, which a name from a file must not reach as a control sequence."""
    if _is_missing(value):
        return "–"
    text = f"{value:.3f}" if isinstance(value, float) else str(value)
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def defuse_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run."""

    def defuse(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    safe = frame.apply(lambda column: column.map(defuse) if column.dtype.kind == "O" else column)
    return safe.rename(columns=defuse)


def to_csv(frame: pd.DataFrame) -> str:
    """A result table. Rounding hides the last digits, which differ between processors."""
    rounded = frame.apply(lambda column: column.round(6) + 0.0 if column.dtype.kind == "f" else column)
    text: str = defuse_formulas(rounded).to_csv(index=False, float_format=_number, lineterminator="\n")
    return text


def _is_missing(value: object) -> bool:
    if isinstance(value, str):
        return False
    import pandas as pd

    return bool(pd.isna(value))


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.5g}"


def _cell(value: object) -> str:
    if _is_missing(value):
        return ""
    if isinstance(value, float):
        return (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}").replace("-", "−")
    return str(value)
