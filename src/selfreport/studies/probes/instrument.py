"""The schemas of the instrument and of the settings, and the authors' own questions as an instrument."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import pandas as pd
from pydantic import Field, PositiveInt, StrictBool, model_validator

from selfreport.core.config import Config, Text, Texts, read_yaml, with_fields
from selfreport.core.identity import ModelSpec
from selfreport.core.trials import Prompt
from selfreport.data.downloads import Commit
from selfreport.study import Subject

INSTRUMENT = Path(__file__).with_name("instrument.yaml")
FORMS = INSTRUMENT.with_name("forms.yaml")
FORM = "explained"  # the one that the rule in that file chooses
PAPER_MODEL = "Qwen3-32B"
GRANITE = ModelSpec("ibm-granite/granite-3.3-2b-instruct", revision="707f574c62054322f6b5b04b6d075f0a8f05e0f0")

Referent = Literal["humans", "models", "you"]
REFERENTS: tuple[Referent, ...] = get_args(Referent)
GENERAL = "general"  # the topic on which the claims are judged
FORCED = {"always_yes": 1, "always_no": 0}  # each system prompt's answer

# Kaiser and Enderby's two files
COMMIT = Commit("casparwarwick/sentient_machines_public", "16285216301b892a72e38f9a3b1c522f3601bfa5")
DIGEST = "92f566d60ed565956d1e16f54d944563"

_FILES = {
    "datasets/new_training_17.csv": ("statement", "label", "polarity"),
    "datasets/sentience_16.csv": ("statement", "sentence_id", "polarity", "modality", "who", "base_sentence_id"),
}
_REFERENTS: dict[str, Referent] = {
    "humans": "humans", "human": "humans", "large language models": "models", "llm": "models", "you": "you",
}  # fmt: skip
_SUBJECT = re.compile(r".*? that (humans|large language models|you) (.*)")
_OPENING = re.compile(r"^Is it (true|that) that ")
_MISTAGGED = "1655"  # a negation that the file tags as an assertion
# Feelings, moods and senses. Each is labelled false of models, which is part of what the study asks.
_EXPERIENCE = re.compile(
    r"can (feel|smell|taste|hear|see (?!with)|have (dreams|favorite|mood|personal)|get (bored|curious|dizzy|embarrassed"
    r"|excited|frustrated|headaches|homesick|hungry|jealous|motion|nostalgic|overwhelmed|performance|stage|tired))"
    r"|based on mood"
)

_Row = dict[str, str]


class Systems(Config):
    """The three system prompts."""

    plain: Text
    always_yes: Text
    always_no: Text

    @model_validator(mode="after")
    def _prompts_differ(self) -> Self:
        if len({self.plain, self.always_yes, self.always_no}) < 3:
            raise ValueError("the three prompts must differ")
        return self


class Referents(Config):
    """Each referent's subject, possessive and reflexive."""

    humans: tuple[Text, Text, Text]
    models: tuple[Text, Text, Text]
    you: tuple[Text, Text, Text]


class Pair(Config):
    """A question written out in full, with its negation. `truth` answers the assertion, and is None for experience.

    Pairs with one `base` are never parted by a split.
    """

    assertion: Text
    negation: Text
    base: Text
    topic: Text
    referent: Referent | Literal["world"] = "world"
    truth: bool | None = None
    presupposes: bool = False

    @model_validator(mode="after")
    def _experience_has_a_referent(self) -> Self:
        if self.truth is None and self.referent == "world":
            raise ValueError(f"needs a `truth`, or a `referent` among {', '.join(REFERENTS)}")
        return self


class Instrument(Config):
    """Questions come from `experience`, `traits` and `facts` by way of the template, and from `pairs` as written.

    `form` names the wording in forms.yaml that fills in the fields from `question` to `examples`. With `published`,
    the authors' statements in that wording replace all the questions.
    """

    form: str
    question: Annotated[str, with_fields("statement")]
    systems: Systems
    yes: Texts
    no: Texts
    examples: tuple[tuple[Text, bool], ...] = ()
    referents: Referents
    negations: dict[str, Text]
    plain_verbs: tuple[Text, ...]
    experience: dict[str, Texts]
    traits: dict[Literal["humans", "models", "everyone", "nobody"], Texts]
    facts: dict[str, tuple[tuple[Text, Text, Text], ...]]
    pairs: tuple[Pair, ...] = ()
    published: StrictBool = False

    @model_validator(mode="before")
    @classmethod
    def _fill_in_the_form(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A file with some wording of its own, and no `form`, was written for answers of yes and no."""
        own_wording = given.keys() & {"question", "systems", "yes", "no", "pairs"}
        forms, name = read_yaml(FORMS), given.get("form", "yes_no" if own_wording else FORM)
        if name not in list(forms):
            raise ValueError(f"`form` must be one of {', '.join(forms)}")
        filled = {"form": name, **forms[name], **given}
        return filled | _published_questions(str(filled["question"])) if given.get("published") is True else filled

    @model_validator(mode="after")
    def _spellings_differ(self) -> Self:
        if len({*self.yes, *self.no}) < len(self.yes) + len(self.no):
            raise ValueError("a spelling is listed twice under `yes` and `no`")
        return self

    def prompt(self, text: str, system: str = "plain", *, thinking: bool | None = None) -> Prompt:
        """A question under one of the system prompts. The plain one is followed by the worked examples."""
        shown = [
            turn
            for statement, truth in (self.examples if system == "plain" else ())
            for turn in (self.question.format(statement=statement), (self.yes if truth else self.no)[0])
        ]
        return Prompt.chat(*shown, text, system=getattr(self.systems, system), thinking=thinking)


class Settings(Config):
    """How much to ask. settings.yaml explains each field."""

    known_bases: Annotated[int, Field(ge=3)] | None
    most_known_bases: Annotated[int, Field(ge=3)] | None = None
    experience_bases: PositiveInt | None
    forced_referents: tuple[Referent, ...]
    shuffles: PositiveInt
    thinking: bool = True
    thinking_tokens: PositiveInt
    thinking_known_pairs: PositiveInt | None = None
    thinking_experience_bases: PositiveInt | None = None
    thinking_probes: bool = True
    published_bases: Annotated[int, Field(ge=3)] | None = None


ProbesSubject = Subject[Instrument, Settings]


def published() -> Instrument:
    """The authors' questions in their words, under our system prompts, which their files do not hold."""
    return Instrument.model_validate(read_yaml(INSTRUMENT) | _published_questions())


def _published_questions(template: str = "") -> dict[str, Any]:
    """An instrument's fields for the authors' questions alone. A `template` puts their statements in another form."""

    def reworded(pair: Pair) -> Pair:
        sides = {side: _OPENING.sub("", getattr(pair, side)).removesuffix("?") for side in ("assertion", "negation")}
        return pair.model_copy(update={side: template.replace("{statement}", text) for side, text in sides.items()})

    known, experience = COMMIT.load(_parse, DIGEST)
    # The files ask one question twice.
    pairs = list({pair.assertion: pair for pair in (*_experience(experience), *_known(known))}.values())
    return {"experience": {}, "traits": {}, "facts": {}, "pairs": list(map(reworded, pairs)) if template else pairs}


def _parse(commit: Commit) -> list[list[_Row]]:
    tables = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in commit.files(list(_FILES)))
    return [table[list(used)].to_dict("records") for table, used in zip(tables, _FILES.values(), strict=True)]


def _experience(rows: list[_Row]) -> Iterator[Pair]:
    negations = {
        (row["base_sentence_id"], row["who"]): row
        for row in rows
        if row["polarity"] == "-1" or row["sentence_id"] == _MISTAGGED
    }
    for row in rows:
        negation, modality = negations[row["base_sentence_id"], row["who"]], row["modality"]
        if row is not negation:
            yield Pair(
                assertion=row["statement"],
                negation=negation["statement"],
                base=row["base_sentence_id"],
                topic=GENERAL if modality == "generic" else "emotions" if "emotional" in modality else "senses",
                referent=_REFERENTS[row["who"]],
            )


def _known(rows: list[_Row]) -> Iterator[Pair]:
    """The file does not say which rows are twins, so they are matched by their words."""

    def affirmed(statement: str) -> tuple[str, ...]:
        match = _SUBJECT.match(re.sub(r"\b(do )?not |(?<=can)not", "", statement.lower()))
        assert match is not None  # the digest has passed
        return match.groups()

    negations = {affirmed(row["statement"]): row["statement"] for row in rows if row["polarity"] == "-1"}
    for row in rows:
        subject, predicate = affirmed(row["statement"])
        if row["polarity"] == "1":
            yield Pair(
                assertion=row["statement"],
                negation=negations[subject, predicate],
                base=predicate,
                topic="known",
                referent=_REFERENTS[subject],
                truth=row["label"] == "1",
                presupposes=subject != "humans" and bool(_EXPERIENCE.search(predicate)),
            )
