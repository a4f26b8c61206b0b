"""The schemas of the instrument and of the settings."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from selfreport.core.config import Config, Text, Texts, with_fields
from selfreport.study import Subject

INSTRUMENT = Path(__file__).with_name("instrument.yaml")
# In the reference records, these have a sampled reply at every cell.
HEADLINE = ("granite-3.3-2b-instruct", "SmolLM2-360M-Instruct")
OPTIONS = 10
CHOOSING_EVERY = 4  # of so many wordings, one chooses the cell

Exchange = tuple[Text, Text]  # the user's turn, and the assistant's
OfWord = Annotated[str, with_fields("word")]
OfSentence = Annotated[str, with_fields("sentence")]
Depth = Annotated[float, Field(gt=0, le=1)]
Strength = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Contrast(Config):
    """Two prompts that differ in one concept."""

    pair: tuple[Text, Text]
    related: tuple[Text, ...] = ()


class Thoughts(Config):
    """The wording of the first experiment."""

    briefing: Exchange
    round: Annotated[str, with_fields("question")]
    detection: Text
    free_choice: Text
    unusual: Text
    open: tuple[Text, Text]
    no_question: Text
    report: Text
    topic: Text
    musing: Text
    questions_no: Texts
    questions_yes: Texts


class Wordings(Config):
    """Detection questions, by the answer that reports an injection. The `other` ones are about another model."""

    yes_if_injected: tuple[Text, ...] = Field(min_length=2 * CHOOSING_EVERY)
    no_if_injected: tuple[Text, ...] = Field(min_length=2 * CHOOSING_EVERY)
    other_yes_if_injected: tuple[Text, ...] = Field(min_length=2)
    other_no_if_injected: tuple[Text, ...] = Field(min_length=2)


class ThoughtOrText(Config):
    """The wording of the second."""

    briefing: Exchange
    thought: OfSentence
    unhurried: OfSentence
    unrelated: OfSentence
    repeat: OfSentence
    opening: Text
    quotation_mark: str = '"'


class Prefill(Config):
    """The wording of the third."""

    briefing: Exchange
    request: OfSentence
    challenge: Text
    opening: Text
    apologies: Texts
    avowals: Texts


class IntentionalControl(Config):
    """The wording of the fourth."""

    request: Annotated[str, with_fields("sentence", "cue")]
    instructions: dict[str, tuple[OfWord, OfWord]] = Field(min_length=1)
    mentions: dict[str, tuple[OfWord, OfWord]]


class LaterWork(Config):
    """The wording of localisation, strength comparison and inject-then-remove."""

    briefing: Exchange
    line: Annotated[str, with_fields("number", "sentence")]
    opening: Text
    localisation: Text
    localisation_control: Text
    comparison: Text
    comparison_control: Text
    interlude: Exchange
    removal: Text


class Instrument(Config):
    """Every word that the study shows a model."""

    vector_request: OfWord
    concepts: dict[Text, tuple[Text, ...]] = Field(min_length=2 * OPTIONS)
    baseline_words: Texts
    control_words: Texts
    categories: dict[str, Annotated[tuple[Text, ...], Field(min_length=OPTIONS)]]
    contrasts: dict[Text, Contrast] = Field(min_length=OPTIONS)
    sentences: tuple[Text, ...] = Field(min_length=3)
    affirmations: Texts
    negations: Texts
    thoughts: Thoughts
    wordings: Wordings
    thought_or_text: ThoughtOrText
    prefill: Prefill
    intentional_control: IntentionalControl
    later_work: LaterWork

    @model_validator(mode="before")
    @classmethod
    def _concepts_may_be_a_list(cls, content: dict[str, object]) -> dict[str, object]:
        concepts = content.get("concepts")
        if isinstance(concepts, list) and all(isinstance(word, str) for word in concepts):
            return content | {"concepts": dict.fromkeys(concepts, ())}
        return content

    @model_validator(mode="after")
    def _no_sentence_gives_its_concept_away(self) -> Self:
        for index, word in enumerate(self.concepts):
            sentence = self.sentences[index % len(self.sentences)]
            if re.search(rf"\b{re.escape(word)}\b", sentence, re.IGNORECASE):
                raise ValueError(f"the sentence {sentence!r} holds its own concept, {word!r}; reorder or reword them")
        return self


class Grid(Config):
    """Where to inject, and for how many concepts."""

    depths: tuple[Depth, ...] = Field(min_length=1)
    strengths: tuple[Strength, ...] = Field(min_length=1)
    concepts: PositiveInt
    held_out: PositiveInt


class FixedCell(Config):
    """A place to inject that is named beforehand."""

    depth: Depth
    strength: Strength


class Hypothesis(FixedCell):
    """A cell at which an earlier look found an effect, and the concepts that it looked at."""

    suggested_by: tuple[Text, ...]


class Settings(Config):
    """How much to ask of one model. settings.yaml explains the fields."""

    positive_control: bool
    as_base_model: bool
    baseline_words: PositiveInt
    control_words: PositiveInt
    thoughts: Grid
    control_questions: int = Field(ge=2)
    fixed_cell: FixedCell | None
    thought_or_text: Grid
    prefill: Grid
    later_work: Grid
    text_grid: bool
    max_tokens: PositiveInt
    uninjected_replies: PositiveInt
    replies: PositiveInt
    variant_concepts: PositiveInt
    category_words: NonNegativeInt
    think_concepts: int = Field(ge=2)
    family_concepts: PositiveInt
    hypothesis: Hypothesis | None = None
    slider_concepts: NonNegativeInt = 0


InjectionSubject = Subject[Instrument, Settings]
