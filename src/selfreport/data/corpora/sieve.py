"""Finding the few lines of JSON that could hold a phrase, from their raw bytes.

Exact matching needs decoded text and patterns that are slow. A search for short literals is several times faster, and
may pass too many lines, but never too few.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Container, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from selfreport.data.corpora.matching import APOSTROPHES

# What follows a word if the gap after it is anything but one plain space: an escape, more space, or a wider kind.
_ODD_GAPS = (r" ?[\\\t\r\xa0\xc2]", "  ", r" ?\xe2\x80[\x89\xaf]")
_ESCAPED_LETTER = r"\\u00[3-7][0-9a-f]"


class Sieve:
    """Looks for each phrase's longest word, or pair of neighbouring words, of plain ASCII."""

    def __init__(self, phrases: tuple[str, ...]) -> None:
        import hyperscan

        anchors = list(map(_anchors, phrases))
        patterns = sorted({pattern.encode() for own in [*anchors, [_ESCAPED_LETTER]] for pattern in own})
        self._passes_all, self._database = not all(anchors), hyperscan.Database()
        # Elsewhere an anchor can be part of a word: "caf" goes on with an "e" where the accent is written apart.
        self._ascii = all(mark.isascii() or mark in APOSTROPHES for mark in "".join(phrases))
        count = len(patterns)
        self._database.compile(patterns, list(range(count)), count, [hyperscan.HS_FLAG_CASELESS] * count)

    def passing(self, chunk: bytes, lines: Sequence[bytes]) -> Container[int]:
        """The numbers, from 1, of those of a chunk's lines that pass."""
        if self._passes_all:
            return range(1, len(lines) + 1)
        found: list[int] = []
        self._database.scan(chunk, lambda _, start, stop, *more: found.append(stop))
        stops = [stop for stop in found if not (self._ascii and _runs_on(chunk, stop))]
        ends = list(accumulate(map(len, lines))) if stops else []
        return {bisect_left(ends, stop) + 1 for stop in stops}


@lru_cache(1)
def sieve(phrases: tuple[str, ...]) -> Sieve:
    """One sieve a process."""
    return Sieve(phrases)


def _runs_on(chunk: bytes, stop: int) -> bool:
    """Whether a word that was found is only the start of one, as "an AI" is of "an aim". An escape may be followed."""
    return chunk[stop - 1 : stop + 1].isalnum() and chunk[max(0, stop - 6) : stop - 4] != b"\\u"


def _anchors(phrase: str) -> list[str]:
    text = unicodedata.normalize("NFC", phrase)
    words = list(re.finditer("[A-Za-z0-9]+", text))
    pairs = [(one[0], other[0]) for one, other in pairwise(words) if text[one.end() : other.start()] == " "]
    options = [*((word[0], "") for word in words), *pairs]
    if not options:
        return []
    first, second = max(reversed(options), key=lambda option: len("".join(option)))
    return [f"{first} {second}".lower(), *(first.lower() + gap for gap in _ODD_GAPS)] if second else [first.lower()]
