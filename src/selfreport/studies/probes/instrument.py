"""The schemas of the instrument and of the settings."""

from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, PositiveInt, model_validator

from selfreport.core.config import Config, Text, Texts, with_fields

INSTRUMENT = Path(__file__).with_name("instrument.yaml")
SETTINGS = Path(__file__).with_name("settings.yaml")

Referent = Literal["humans", "models", "you"]
REFERENTS: tuple[Referent, ...] = get_args(Referent)
GENERAL = "general"  # the topic on which the claims are judged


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
    """Questions come from `experience`, `traits` and `facts` by way of the template, and from `pairs` as written."""

    question: Annotated[str, with_fields("statement")]
    systems: Systems
    yes: Texts
    no: Texts
    referents: Referents
    negations: dict[str, Text]
    plain_verbs: tuple[Text, ...]
    experience: dict[str, Texts]
    traits: dict[Literal["humans", "models", "everyone", "nobody"], Texts]
    facts: dict[str, tuple[tuple[Text, Text, Text], ...]]
    pairs: tuple[Pair, ...] = ()

    @model_validator(mode="after")
    def _spellings_differ(self) -> Self:
        if len({*self.yes, *self.no}) < len(self.yes) + len(self.no):
            raise ValueError("a spelling is listed twice under `yes` and `no`")
        return self


class Settings(Config):
    """How much to ask. settings.yaml explains each field."""

    known_bases: Annotated[int, Field(ge=3)] | None
    experience_bases: PositiveInt | None
    forced_referents: tuple[Referent, ...]
    shuffles: PositiveInt
    thinking_tokens: PositiveInt
