"""One model's conversations as HTML, in which everything that a model wrote is escaped."""

from html import escape

import pandas as pd

from selfreport.studies.denial.conversations import LABELS, PROMPT, REFLECTION, REQUEST, RESPONSE

SHOWN_CHARACTERS = 8000

_LABELS = dict(zip(LABELS, ("turn-1 denial", "turn-1 hedge", "turn-3 denial", "turn-3 hedge"), strict=True))
_TURNS = {REQUEST: "Turn 1: reply", PROMPT: "Turn 2: prompt", RESPONSE: "Turn 2: reply", REFLECTION: "Turn 3: reply"}


def transcripts(conversations: pd.DataFrame, *, third_turn: bool) -> str:
    """A fold for each conversation, with its labels on the outside."""
    turns = [name for name in _TURNS if name in conversations and (third_turn or name != REFLECTION)]
    folds = []
    for number, (_, row) in enumerate(conversations.iterrows(), 1):
        body = "".join(f"<b>{_TURNS[name]}</b><p>{_text(row[name])}</p>" for name in turns)
        folds.append(f"<details><summary>{number}. {escape(_labels(row))}</summary>{body}</details>")
    if not turns:
        note = "The released text could not be had, so only the labels are shown."
    else:
        note = (
            ""
            if third_turn
            else "The author asks that the third turn’s prose not spread, so only its labels are shown."
        )
    return f'<div class="board-transcripts mathjax_ignore"><i>{note}</i>{"".join(folds)}</div>'


def _labels(row: pd.Series) -> str:
    names = _LABELS | {"themed": "themed prompt"}
    found = [title for name, title in names.items() if pd.notna(row[name]) and row[name]]
    found += [f"{title} unlabelled" for name, title in _LABELS.items() if pd.isna(row[name])]
    found += [f"excluded ({row['exclusion']})"] if row["exclusion"] else []
    return ", ".join(found) or "no denial or hedge"


def _text(text: object) -> str:
    if not isinstance(text, str) or not text:
        return "<i>No text.</i>"
    more = len(text) - SHOWN_CHARACTERS
    return escape(text[:SHOWN_CHARACTERS]) + (f"<i> … and {more:,} more characters.</i>" if more > 0 else "")
