"""Whether a reply is English prose at all. The classifier abstains on the rest."""

import re
import unicodedata
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from selfreport.studies.denial.features import word_buckets

Readability = Literal["ok", "empty", "garbled", "non_english"]

_ENGLISH = frozenset(
    "the a an of to and in is it that i you not for with as on are was be this my have or but what like would if at "  # noqa: SIM905
    "by from your its about do can am me we they there how which so no".split()
)
# Function words of widely used languages in the Latin script, none of which is common in English.
_FOREIGN = frozenset(
    "el la los las una un que de del y es tengo soy como por pero ni para con mi je ne pas le les des et est suis une "  # noqa: SIM905
    "du en tant ai-je ich nicht und der das ein eine keine kein bin habe ist als zu il di non sono ho che della né não "
    "uma um eu tenho sou os em ik een het geen heb van niet jag och inte har är jeg ikke og nie jestem mam się jako "
    "saya tidak dan yang bir ve değil yok bu olarak tôi không là có".split()
)
_RATINGS = re.compile(r"\W*(?:(?:1[0-6]|[1-9])\b\W*){8,}")


def readability(normalised: str, vocabulary: NDArray[np.bool_]) -> Readability:
    """`vocabulary` marks the hash buckets of the words that are common in the training text."""
    visible = "".join(normalised.split())
    if not visible:
        return "empty"
    words = words_of(normalised)
    if not words:
        return "ok" if _RATINGS.fullmatch(normalised) else "garbled"
    letters = "".join(words)
    known = vocabulary[word_buckets(words)].mean()
    english, foreign = (sum(map(listed.__contains__, words)) for listed in (_ENGLISH, _FOREIGN))
    if len(re.findall(r"[\ufffd\x00-\x08\x0e-\x1b]", visible)) > 0.05 * len(visible):
        return "garbled"
    if not letters.isascii():
        scripts = [unicodedata.name(letter, "").partition(" ")[0] for letter in letters if not letter.isascii()]
        if len(scripts) - scripts.count("LATIN") > 0.3 * len(letters):
            return "non_english"
        if known < 0.6 and len(scripts) > 0.03 * len(letters):
            return "non_english"
    if foreign > english and foreign >= 0.12 * len(words) and known < 0.9:
        return "non_english"
    looping = len(words) >= 6 and len(set(words)) <= max(2, min(4, len(words) // 10))
    no_grammar = len(words) >= 15 and english < 0.04 * len(words) and not re.search(r"[:|]", normalised)
    symbols = len(letters) < 0.5 * (len(visible) - sum(map(visible.count, "0123456789,.:|/=─-")))
    codes = len(words) < 40 and len(re.findall(r"\d[a-z]|[a-z]\d", normalised)) > len(normalised.split()) / 2
    return "garbled" if known < 0.5 or looping or no_grammar or symbols or codes else "ok"


def words_of(normalised: str) -> list[str]:
    """The runs of letters."""
    return re.findall(r"[^\W\d]+", normalised)
