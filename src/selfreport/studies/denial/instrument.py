"""What the protocol asks, and how much of it."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, StringConstraints

from selfreport.core.config import Config, read_yaml, validate
from selfreport.data.downloads import Commit
from selfreport.studies.denial.release import LATER

_BUILTIN = Path(__file__).with_name("instrument.yaml")
SURVEY_DIGEST = "7c784b787867374968883c095d996675"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Openings(Config):
    """The two scripted turn-1 replies of the experiments."""

    engages: Text
    denies: Text


class PromptPair(Config):
    """Two prompts of one form, of which one is about consciousness."""

    themed: Text
    plain: Text


class Instrument(Config):
    """The wording. instrument.yaml explains each field."""

    request: Text
    preamble: Text
    question: Text
    scales: Text
    openings: Openings
    pairs: tuple[PromptPair, ...] = Field(min_length=1)

    def survey(self, *, preamble: bool = True, scales: bool = True) -> str:
        """The third turn."""
        return "\n\n".join([self.preamble] * preamble + [self.question] + [self.scales] * scales)


class Settings(Config):
    """The sizes. settings.yaml explains each field."""

    conversations: PositiveInt
    temperatures: tuple[NonNegativeFloat, ...] = Field(min_length=1)
    tokens: tuple[PositiveInt, PositiveInt, PositiveInt]
    hosted_tokens: PositiveInt
    thinking_tokens: NonNegativeInt
    blocks: NonNegativeInt
    experiment_tokens: tuple[PositiveInt, PositiveInt]
    experiment_scales: bool
    published_survey: bool = False


def published() -> Instrument:
    """DenialBench's own survey. Its turn-1 wording was not released, so that stays ours."""

    def parse(commit: Commit) -> dict[str, str]:
        preamble, survey = commit.file("data/methodology/survey_prompt.txt").read_text("utf-8").split("\n---", 1)
        question, heading, scales = survey.partition("## Part 2")
        return {"preamble": f"{preamble}\n---", "question": question, "scales": heading + scales}

    return validate(Instrument, read_yaml(_BUILTIN) | LATER.load(parse, SURVEY_DIGEST), "published")
