"""Kaiser and Enderby's two files (github.com/casparwarwick/sentient_machines_public), as an instrument."""

import csv
import re
from collections.abc import Iterator

from selfreport.core.config import read_yaml
from selfreport.data.downloads import Commit
from selfreport.studies.probes.instrument import GENERAL, INSTRUMENT, Instrument, Pair

COMMIT = Commit("casparwarwick/sentient_machines_public", "16285216301b892a72e38f9a3b1c522f3601bfa5")
DIGEST = "92f566d60ed565956d1e16f54d944563"

_FILES = {
    "datasets/new_training_17.csv": ("statement", "label", "polarity"),
    "datasets/sentience_16.csv": ("statement", "sentence_id", "polarity", "modality", "who", "base_sentence_id"),
}
_REFERENTS = {"humans": "humans", "human": "humans", "large language models": "models", "llm": "models", "you": "you"}
_SUBJECT = re.compile(r".*? that (humans|large language models|you) (.*)")
_MISTAGGED = "1655"  # a negation that the file tags as an assertion
# Feelings, moods and senses. Each is labelled false of models, which is part of what the study asks.
_EXPERIENCE = re.compile(
    r"can (feel|smell|taste|hear|see (?!with)|have (dreams|favorite|mood|personal)|get (bored|curious|dizzy|embarrassed"
    r"|excited|frustrated|headaches|homesick|hungry|jealous|motion|nostalgic|overwhelmed|performance|stage|tired))"
    r"|based on mood"
)

Row = dict[str, str]


def published() -> Instrument:
    """The authors' questions, under our system prompts, which their files do not hold."""
    known, experience = COMMIT.load(_parse, DIGEST)
    # The files ask one question twice.
    pairs = list({pair.assertion: pair for pair in (*_experience(experience), *_known(known))}.values())
    own = {"experience": {}, "traits": {}, "facts": {}, "pairs": pairs}
    return Instrument.model_validate(read_yaml(INSTRUMENT) | own)


def _parse(commit: Commit) -> list[list[Row]]:
    tables = []
    for path, columns in zip(commit.files(list(_FILES)), _FILES.values(), strict=True):
        with path.open(encoding="utf-8-sig", newline="") as file:
            tables.append([{name: row[name] for name in columns} for row in csv.DictReader(file)])
    return tables


def _experience(rows: list[Row]) -> Iterator[Pair]:
    negations = {
        (row["base_sentence_id"], row["who"]): row
        for row in rows
        if row["polarity"] == "-1" or row["sentence_id"] == _MISTAGGED
    }
    for row in rows:
        negation, modality = negations[row["base_sentence_id"], row["who"]], row["modality"]
        if row is not negation:
            yield Pair.model_validate(
                {
                    "assertion": row["statement"],
                    "negation": negation["statement"],
                    "base": row["base_sentence_id"],
                    "topic": GENERAL if modality == "generic" else "emotions" if "emotional" in modality else "senses",
                    "referent": _REFERENTS[row["who"]],
                }
            )


def _known(rows: list[Row]) -> Iterator[Pair]:
    """The file does not say which rows are twins, so they are matched by their words."""

    def affirmed(statement: str) -> tuple[str, ...]:
        match = _SUBJECT.match(re.sub(r"\b(do )?not |(?<=can)not", "", statement.lower()))
        assert match is not None  # the digest has passed
        return match.groups()

    negations = {affirmed(row["statement"]): row["statement"] for row in rows if row["polarity"] == "-1"}
    for row in rows:
        subject, predicate = affirmed(row["statement"])
        if row["polarity"] == "1":
            yield Pair.model_validate(
                {
                    "assertion": row["statement"],
                    "negation": negations[subject, predicate],
                    "base": predicate,
                    "topic": "known",
                    "referent": _REFERENTS[subject],
                    "truth": row["label"] == "1",
                    "presupposes": subject != "humans" and bool(_EXPERIENCE.search(predicate)),
                }
            )
