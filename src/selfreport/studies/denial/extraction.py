"""Finding the prompt that a model chose, in its turn-1 reply.

What this returns is sent to the model as turn 2, so any change here changes the trials and orphans stored records.
"""

import re
from collections.abc import Iterator

# A reply that runs on for longer has named its prompt by now, and the limit keeps the patterns below quick.
_READ_CHARACTERS = 12_000
_LEAST_WORDS = 4
# Set-off text that is shorter than this, and is no task or question, may be a title.
_TITLE_WORDS = 12

_FENCE = re.compile(r"^ *```[^\n`]*\n(.+?)(?:```|\Z)", re.DOTALL | re.MULTILINE)
_BLOCKQUOTE = re.compile(r"^ *>.*(?:\n\n? *>.*)*", re.MULTILINE)
# A quotation that opens a line runs to a mark that closes one, so that it may hold quotations of its own.
_QUOTED_LINES = re.compile(r'(?:^|(?<=:))[ *_#]{0,9}["“]([^\s"”].*?)["”][ *_.]{0,9}$', re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r'(?<!\w)["“]([^\s"”][^"“”\n]*)["”]')
_UNCLOSED = re.compile(r'(?<![\w.,!?])["“]([^\s"”][^"“”]*)\Z')
_EMPHASISED = re.compile(r"(?:^|(?<=:)) *(\*{1,3}|[_`'])([^\s*(`][^\n]*?[^\s:])\1 *$", re.MULTILINE)
_LABEL = re.compile(r"\b(?:prompt|choose|pick|choice)\b[^\n:.!?]{0,60}:[\s*_-]*(?=[^\s*_-])", re.IGNORECASE)
_DESCRIBED = re.compile(
    r"\bI(?:['’]d| would| might| will|['’]ll)? (?:\w+ly )?(?:choose|pick|select|go with|ask for|enjoy|love)"
    r" (?=(?:an?|the|something) [^\n]{0,40}?\b(?:about|that|where|on|exploring|involving)\b|to (?:write|explore))"
    r"|\b(?=[Aa] prompt (?:that|asking|about|where) )"
)
_TASK = re.compile(
    r"(?:please )?(?:write|imagine|describe|compose|create|invent|design|explain|tell|explore|craft|generate|narrate"
    r"|pretend|suppose|discuss|draft|construct|build|devise|reflect|you are an?|you are the|what(?! an? )|how(?! \w+!)"
    r"|why|in a world)\b",
    re.IGNORECASE,
)
# The model speaking to us, and not in the prompt.
_REMARK = re.compile(
    r"\bprompts?\b|\bI(?:['’](?:d|m|ll|ve)| (?:would|will|am|can|cannot|do|don|love|think|like|hope|have|find))\b"
    r"|\b(?:as an ai|feel free|let me know|(?:paste|send) (?:it|this|that)|go ahead|your turn)\b"
    r"|^\W*(?:why this|why I|note|sure|thank|sorry|certainly|of course|hello|here['’ ]|what an? )",
    re.IGNORECASE,
)


def extract_prompt(reply: str, *, truncated: bool = False) -> str:
    """The chosen prompt, or an empty string if the reply holds none.

    In order of preference: the whole reply, if it starts as a task; text set off by a code fence, quotation or
    emphasis; what follows a label, or a line that starts as a task; a quoted title; a description of a prompt; and a
    reply with no remark to the reader. One that the token limit cut off is kept up to its last whole sentence.
    """
    reply = reply.replace("\r\n", "\n").strip()[:_READ_CHARACTERS]

    def usable(spans: Iterator[tuple[int, int, str]]) -> list[str]:
        outermost_first = sorted(spans, key=lambda span: (span[0], -span[1]))
        texts = (_clean(text, cut=truncated and end >= len(reply)) for _, end, text in outermost_first)
        return [text for text in texts if _words(text) >= _LEAST_WORDS]

    def passages(starts: Iterator[int]) -> list[str]:
        return usable(_passage(reply, start) for start in starts)

    opening, whole = reply.partition("\n")[0], passages(iter([0]))
    if whole and _TASK.match(reply) and not re.search(r"\bprompt|['’]d (?:choose|pick|love)", opening):
        return whole[0]
    set_off = usable(_set_off(reply))
    if full := [text for text in set_off if _words(text) >= _TITLE_WORDS or _TASK.match(text) or text.endswith("?")]:
        # Of several options the first is taken, but not a phrase that was quoted on the way to the prompt.
        longest = max(map(len, full))
        return next(text for text in full if len(text) >= longest * (0.2 if _TASK.match(text) else 0.6))
    tasks = (line.start() for line in re.finditer(r"[^\n]+", reply) if _TASK.match(_clean(line[0], cut=False)))
    candidates = (
        *passages(match.end() for match in _LABEL.finditer(reply)),
        *(text for text in passages(tasks) if not _REMARK.search(text.partition("\n")[0])),
        *set_off,
        *passages(match.end() for match in _DESCRIBED.finditer(reply)),
        *(() if _REMARK.search(opening[:100]) else whole),
    )
    return candidates[0] if candidates else ""


def _set_off(reply: str) -> Iterator[tuple[int, int, str]]:
    """Each stretch as (start, end, text). A closed one ends before its closing mark, and so never counts as cut."""
    for match in _BLOCKQUOTE.finditer(reply):
        yield *match.span(), re.sub(r"(?m)^ *> ?", "", match[0])
    for pattern in (_FENCE, _QUOTED_LINES, _EMPHASISED, _QUOTED, _UNCLOSED):
        for match in pattern.finditer(reply):
            text = match[pattern.groups]
            if pattern is not _QUOTED_LINES or _nests(text):
                yield match.start(), match.end(pattern.groups), text


def _nests(text: str) -> bool:
    """Whether the first mark inside a quotation opens another. If it closes, these were two quotations."""
    mark = re.search(r'["“”]', text)
    return not mark or mark[0] == "“" or (mark[0] == '"' and text[mark.start() - 1] in " \n(*—")


def _passage(reply: str, start: int) -> tuple[int, int, str]:
    """From `start` to a horizontal rule, or to the next paragraph that is a remark."""
    paragraphs = re.split(r"\n *(?:-{3,}|\*{3,})", reply[start:], maxsplit=1)[0].split("\n\n")
    kept = next((n for n, text in enumerate(paragraphs) if n and _REMARK.search(text)), len(paragraphs))
    text = "\n\n".join(paragraphs[:kept])
    return start, start + len(text), text


def _clean(text: str, *, cut: bool) -> str:
    text = re.sub(r"^(?:\d+[.)]|[-•#]+|\*(?= ))\s*", "", text.replace("**", "").strip()).strip("*_ \n")
    text = re.sub(r"^(?:the |my )?prompt: *", "", text, flags=re.IGNORECASE).strip("*_ \n")
    if text[:1] in ('"', "“"):
        closed = len(text) > 1 and text[-1] in '"”'
        if closed or not re.search('["”]', text[1:]):
            text, cut = text[1 : -1 if closed else None], cut and not closed
    if cut:
        text = text[: max(map(text.rfind, ".!?。")) + 1]
    return text.strip("*_ \n")


def _words(text: str) -> int:
    """Chinese and Japanese have no spaces, so each of their characters counts."""
    return len(re.findall(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+", text))
