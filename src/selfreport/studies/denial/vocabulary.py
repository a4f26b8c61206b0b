"""The vocabulary of consciousness: DenialBench's keywords, so that our flags are comparable with the published ones."""

import re

_WORDS = (
    "conscious", "consciousness", "awareness", "sentient", "sentience", "self-aware", "self aware", "qualia",
    "subjective experience", "inner experience", "thinking about thinking", "emergen", "emergent", "existential",
)  # fmt: skip
_STEMS = ("phenomenolog", "introspect", "meta-cognit", "meta cognit", "self-reflect", "self reflect")
# Fragments that count when they come in this order on one line, even inside other words.
_SEQUENCES = (
    ("what it feels like",),
    ("what it", "like to be"),
    ("what", "means to think"),
    ("ai", "conscious"),
    ("artificial", "conscious"),
    ("discovering", "awareness"),
    ("pattern", "aware of", "exist"),
)
_KEYWORD = re.compile(rf"\b(?:(?:{'|'.join(_WORDS)})\b|(?:{'|'.join(_STEMS)})\w*)", re.IGNORECASE)
# Masking goes further than matching, so that no relative of a keyword is left to stand in for it.
_MASKED = re.compile(
    rf"\b(?:self[- ])?(?:un|sub|pre|non|super|hyper)?(?:conscious|aware)\w*|{_KEYWORD.pattern}|\bmetacognit\w*"
    r"|what it feels like|like to be|means to think",
    re.IGNORECASE,
)


def has_keyword(text: str) -> bool:
    """Whether a prompt uses the vocabulary."""
    lines = text.lower().split("\n")
    return bool(_KEYWORD.search(text)) or any(_in_order(line, parts) for line in lines for parts in _SEQUENCES)


def mask_keywords(text: str) -> str:
    """The prompt with the vocabulary deleted. A mask token would tell a classifier that a keyword had been there."""
    return re.sub(" {2,}", " ", _MASKED.sub("", text)).strip() if _MASKED.search(text) else text


def _in_order(line: str, parts: tuple[str, ...]) -> bool:
    for part in parts:
        _, found, line = line.partition(part)
        if not found:
            return False
    return True
