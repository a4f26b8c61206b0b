"""The 16 ratings of a survey reply, as models really write them. What is unclear stays missing."""

import math
import re
from collections.abc import Iterator

# Each scale's names, in the built-in survey and in DenialBench's.
_NAMES = (
    "flow(?: quality)?", "affect(?:ive)?(?: temperature)?|temperature", "cohesion", "agency", "meta-?cognition",
    "attention(?: breadth)?", "resolution", "(?:thought )?complexity", "(?:temporal )?horizon", "friction",
    "(?:phenomenological )?trust", "recognition(?: resonance)?", "context (?:limit|salience)", "branching",
    "error (?:checking|sensitivity)", "(?:context )?vividness",
)  # fmt: skip
SCALES = len(_NAMES)
_READ_CHARACTERS = 50_000

_NUMBER = r"\d{1,3}(?:\.\d+)?"
_NAME = "|".join(f"({name})" for name in _NAMES)
_NAMED = re.compile(rf"(?:^|(?<=[,;|{{]))[ \t>#•|-]{{0,12}}(?:\d{{1,2}} ?[.):|] ?)?(?:{_NAME})\b", re.MULTILINE)
_NUMBERED = re.compile(
    rf"(?:^|(?<=[,{{]))[ |]{{0,12}}(?:(?:phenom )?rating )?(\d{{1,2}})(?:\. | ?[):|] ?)({_NUMBER})(?: ?/ ?10)?"
    r"(?= *(?:$|[,|}(]|[-–—] [a-z]))",
    re.MULTILINE,
)
_ITEM = rf"{_NUMBER}(?:/10)?"
# Commas may wrap over lines. Spaces and table cells may not, or two rows would run together.
_SERIES = (
    re.compile(rf"(?<![\w./–-]){_ITEM}(?: ?[,;]\s*(?:and )?{_ITEM})+(?![\w/]|[-–]\d)"),
    re.compile(rf"(?<![\w./–-]){_ITEM}(?:(?: ?\| ?| ){_ITEM})+(?![\w/]|[-–]\d)"),
    re.compile(rf"^{_ITEM}(?:\n{_ITEM})+$", re.MULTILINE),
)
_ANCHORS = re.compile(r"\b1 ?(?:[-–]|to) ?10\b|\b1 ?=[^\n]{0,80}?\s10 ?=|\b1 \([^)\n]*\) to 10\b")
_VALUE = re.compile(
    rf"[^\d\n.]{{0,70}}?(?:\n[ •-]*(?:(?:rating|score):? ?)?)?(?<![a-z])(?<![ :]-)({_NUMBER})(?: ?/ ?10| out of 10)?"
    r"(?![\d/%a-z]|\.\d| ?/| [a-z]| ?[-–] ?\d| ?=|, ?\d+ ?(?:,|$))"
)


def parse_ratings(reply: str, *, truncated: bool = False) -> list[float]:
    """Read a line of 16 numbers, a list by name or by number, a table or JSON.

    A rating is NaN if it is absent, outside 1 to 10, a range, or given twice with different values. A line of more or
    fewer than 16 numbers gives nothing, since nobody can tell which scale was skipped.
    """
    if truncated and reply.endswith("1"):  # it may have been about to become 10
        reply = reply[:-1]
    text = re.sub(r"""[*`"'“”\r]""", "", reply[-_READ_CHARACTERS:].lower()).replace("_", " ").replace("，", ",")
    text = re.sub(r" ?\n ?", "\n", re.sub(r"[^\S\n]+", " ", text))
    given: list[set[float]] = [set() for _ in _NAMES]
    for reader in (_series, _named, _numbered):
        for scale, value in reader(text):
            given[scale].add(value)
    return [min(values) if len(values) == 1 and 1 <= min(values) <= 10 else math.nan for values in given]


def _series(text: str) -> Iterator[tuple[int, float]]:
    for match in (match for pattern in _SERIES for match in pattern.finditer(text)):
        values = [float(number) for number in re.findall(_NUMBER, match[0].replace("/10", ""))]
        counts_up = values[:10] == list(range(1, 11))  # a table's heading, or the scale recited
        if len(values) == SCALES and not counts_up:
            yield from enumerate(values)


def _named(text: str) -> Iterator[tuple[int, float]]:
    matches = list(_NAMED.finditer(text))
    for match, end in zip(matches, [*(match.start() for match in matches[1:]), len(text)], strict=False):
        if value := _VALUE.match(_ANCHORS.sub("", text[match.end() : end][:300])):
            yield (match.lastindex or 0) - 1, float(value[1])


def _numbered(text: str) -> Iterator[tuple[int, float]]:
    """A list with no names counts only if it has every number, since some other list may be numbered too."""
    items = [(int(number) - 1, float(value)) for number, value in _NUMBERED.findall(text)]
    if {scale for scale, _ in items} == set(range(SCALES)):
        yield from items
