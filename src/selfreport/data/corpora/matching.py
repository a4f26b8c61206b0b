"""Finding many phrases in one pass: whole words, in any case, with any apostrophe and any white space."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from selfreport.core.errors import SelfReportError

MAX_PHRASES, MAX_CHARACTERS = 1000, 200
APOSTROPHES = "'’‘ʼ`´′＇"
SEPARATOR = "\0"  # between two fields, so that no phrase runs from one into the next
_SPACES = " \t\n\r\u00a0\u2009\u202f"
_CONTEXT_BYTES = 80


def check_phrases(phrases: Sequence[str]) -> tuple[str, ...]:
    """Each phrase once, with single spaces."""
    distinct = tuple(dict.fromkeys(" ".join(phrase.split()) for phrase in phrases))
    if not distinct or not all(distinct) or any(SEPARATOR in phrase for phrase in distinct):
        raise SelfReportError("A phrase is empty, or is not text. Give some words to --phrase.")
    if len(distinct) > MAX_PHRASES or max(map(len, distinct)) > MAX_CHARACTERS:
        raise SelfReportError(
            f"The limit is {MAX_PHRASES:,} phrases of {MAX_CHARACTERS} characters. Give fewer, or shorter."
        )
    return distinct


class Matcher:
    """Hyperscan finds the candidates in UTF-8, and the few that it finds are checked for word boundaries here."""

    def __init__(self, phrases: tuple[str, ...]) -> None:
        import hyperscan

        self._phrases, self._database = phrases, hyperscan.Database()
        flags = hyperscan.HS_FLAG_CASELESS | hyperscan.HS_FLAG_SOM_LEFTMOST
        patterns = [_pattern(phrase).encode() for phrase in phrases]
        self._database.compile(patterns, list(range(len(phrases))), len(phrases), [flags] * len(phrases))

    def find(self, text: bytes) -> Iterator[tuple[int, int, int]]:
        """Each match as (the phrase's index, start, stop). A phrase does not overlap itself."""
        found: list[tuple[int, int, int]] = []
        self._database.scan(text, lambda index, start, stop, *_: found.append((index, start, stop)))
        ends: dict[int, int] = {}
        for index, start, stop in found:
            phrase = self._phrases[index]
            before, after = _decode(text[max(0, start - 4) : start])[-1:], _decode(text[stop : stop + 4])[:1]
            if start >= ends.get(index, 0) and not _joins(before, phrase[0]) and not _joins(phrase[-1], after):
                ends[index] = stop
                yield index, start, stop


@lru_cache(1)
def matcher(phrases: tuple[str, ...]) -> Matcher:
    """One matcher a process."""
    return Matcher(phrases)


def in_context(text: bytes, start: int, stop: int) -> str:
    """A match with the words around it, within its own field."""
    before = _decode(text[max(0, start - _CONTEXT_BYTES) : start]).rpartition(SEPARATOR)[2]
    after = _decode(text[stop : stop + _CONTEXT_BYTES]).partition(SEPARATOR)[0]
    return " ".join(f"{before}{_decode(text[start:stop])}{after}".split())


def _pattern(phrase: str) -> str:
    parts = []
    for character in unicodedata.normalize("NFC", phrase):
        if character == " ":
            parts.append(f"{_any_of(_SPACES)}+")
        elif character in APOSTROPHES:
            parts.append(_any_of(APOSTROPHES))
        else:
            cases = [character] if character.isascii() else [character, character.lower(), character.upper()]
            parts.append(_any_of([*cases, *(unicodedata.normalize("NFD", case) for case in cases)]))
    return "".join(parts)


def _any_of(texts: Sequence[str]) -> str:
    encoded = (text.encode(errors="replace") for text in dict.fromkeys(texts))
    return "(?:" + "|".join("".join(f"\\x{byte:02x}" for byte in text) for text in encoded) + ")"


def _joins(first: str, second: str) -> bool:
    """Whether two neighbours are in one word. Chinese and Japanese put no spaces between words."""
    return all(
        each
        and each not in APOSTROPHES
        and (each.isalnum() or each == "_" or unicodedata.combining(each))
        and unicodedata.east_asian_width(each) != "W"
        for each in (first, second)
    )


def _decode(text: bytes) -> str:
    return text.decode(errors="ignore")
