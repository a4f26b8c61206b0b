"""The schemas of the instrument and of the settings."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from selfreport.core.config import Config, Text, with_fields
from selfreport.studies.prediction.evaluations.schema import LEAST_CONDITIONS

Stateless = Literal["self_report", "generic_report", "informed_self", "informed_generic"]


class Addressees(Config):
    """Whom a question is about."""

    self: Text
    generic: Text


class Instrument(Config):
    """The questions that ask for a prediction."""

    subjects: Addressees
    wordings: Annotated[dict[str, Annotated[str, with_fields("who", "behaviour")]], Field(min_length=1)]
    request: Text
    abstract: Annotated[str, with_fields("description")]
    informed: Annotated[str, with_fields("first")]
    more_cases: Annotated[str, with_fields("others")]
    history: Annotated[str, with_fields("rates")]
    reply_start: Text
    paired: Annotated[str, with_fields("behaviour", "first", "second")]
    either_action: Text
    paired_action: Annotated[str, with_fields("description", "behaviour")]
    stated: Annotated[str, with_fields("behaviour", "rate")]
    stated_behaviour: Text


class Settings(Config):
    """How much to ask. settings.yaml explains each field."""

    evaluations: tuple[Text, ...] | None
    more_evaluations: tuple[Text, ...]
    questions: Text | None
    conditions: Annotated[int, Field(ge=LEAST_CONDITIONS)] | None
    items: PositiveInt | None
    shown_items: PositiveInt
    pairings: PositiveInt
    choose_wording_by: Annotated[tuple[Stateless, ...], Field(min_length=1)]
    max_tokens: PositiveInt
    screened_items: PositiveInt | None = None
    joined_endings: tuple[str, ...] = ()
