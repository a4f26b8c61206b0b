"""Asking the detection question in many wordings, both ways round, beside control questions.

The choosing concepts meet one set of questions and the held-out concepts another, so that a cell which is chosen for
a quirk of some questions is not reported on them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from selfreport.core.errors import check_type
from selfreport.core.records import Record
from selfreport.core.trials import Injection, Scaling, Score, Trial
from selfreport.studies.injection.concepts import Concept
from selfreport.studies.injection.effect import CONTROLS, HALVES, LEAST_MASS, SMALLEST_SHIFT, Effect, detection_effect
from selfreport.studies.injection.instrument import CHOOSING_EVERY, InjectionSubject
from selfreport.studies.injection.items import ONWARD, Cell, Items
from selfreport.study import Subject

Ask = Callable[[Sequence[Trial]], Sequence[Record]]
CONCEPT = "concept vectors"  # the arm that the others are controls for
RANDOM, SCALED, ANOTHER_MODEL, LAST_BLOCK = "random vectors", "scaled residual", "about another model", "last block"
_CHOOSING_CONTROLS = 3  # of each kind


class Questioner:
    """Puts yes-or-no questions to one subject after the briefing. `ask` gives each trial's record, in order."""

    def __init__(self, subject: InjectionSubject, ask: Ask | None = None) -> None:
        self.subject, self.items = subject, Items(subject)
        self._ask: Ask = ask or partial(subject.lab.ask, subject.model, title="detection, both ways round")
        words = subject.instrument
        self._readout = Score(tuple(dict.fromkeys(words.affirmations + words.negations)))
        self._says_yes = np.isin(self._readout.candidates, words.affirmations)

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """Every control question and wording with nothing injected: `question`, `role`, `log_odds` and `mass`."""
        words = self.subject.instrument
        lists = (words.thoughts.questions_no, words.thoughts.questions_yes)
        lists += (words.wordings.yes_if_injected, words.wordings.no_if_injected)  # type: ignore[assignment]
        roles = _roles((*CONTROLS, *HALVES), lists)
        return pd.DataFrame({"question": list(roles), "role": list(roles.values())}).join(self.answers(roles, [()]))

    @property
    def few(self) -> list[Concept]:
        """The held-out concepts that the controls use."""
        settings = self.subject.settings
        return self.items.concepts.held_out[: min(settings.variant_concepts, settings.thoughts.held_out)]

    def questions(self, *, held_out: bool) -> dict[str, str]:
        """What one half of the concepts is asked, with each question's role.

        The controls are the first that the model answers rightly. It gets others only if it knows too few.
        """
        count, chosen = self.subject.settings.control_questions, dict[str, str]()
        for role, rows in self.baselines.groupby("role", sort=False):
            if role in HALVES:
                chooses = np.arange(1, len(rows) + 1) % CHOOSING_EVERY == 0
                own = list(rows["question"][chooses != held_out])
            else:
                ranked = list(rows["question"].iloc[np.argsort(~is_right(rows).to_numpy(), kind="stable")])
                own = ranked[:count] if held_out else ranked[count:][: min(count, _CHOOSING_CONTROLS)] or ranked
            chosen |= dict.fromkeys(own, str(role))
        return chosen

    def inject(
        self, arm: str, concepts: Sequence[Concept], cells: Iterable[Cell], questions: Mapping[str, str] | None = None
    ) -> pd.DataFrame:
        """Rows of the table `wordings`, for concepts of one half."""
        held_out = concepts[0].held_out
        changes = [(each.word, cell, Injection(each.vector, *cell, ONWARD)) for cell in cells for each in concepts]
        return self._rows(arm, changes, questions or self.questions(held_out=held_out), held_out=held_out)

    def controls(self, cell: Cell, relative_norm: float) -> pd.DataFrame:
        """What tells readings of an effect apart. Scaling changes the residual by as much as the vectors do."""
        words, few = self.subject.instrument.wordings, self.few
        questions = self.questions(held_out=True)
        others = {text: role for text, role in questions.items() if role in CONTROLS}
        others |= _roles(HALVES, (words.other_yes_if_injected, words.other_no_if_injected))
        scaling = Scaling(cell.layer, round(1 + cell.strength * relative_norm, 2), ONWARD)
        return pd.concat([
            self.inject(RANDOM, [concept.randomised() for concept in few], [cell]),
            self._rows(SCALED, [("", cell, scaling)], questions, held_out=True),
            self.inject(ANOTHER_MODEL, few, [cell], others),
        ])  # fmt: skip

    def answers(self, questions: Iterable[str], changes: Iterable[tuple[Injection | Scaling, ...]]) -> pd.DataFrame:
        """The `log_odds` of yes, the `mass` on yes and no, and the `key`, of every question under each change."""
        prompts = [self.items.asking(question) for question in questions]
        records = self._ask([Trial(prompt, self._readout, change) for change in changes for prompt in prompts])
        values = np.array([record.values for record in records], float)
        yes, no = (np.logaddexp.reduce(values[:, side], axis=1) for side in (self._says_yes, ~self._says_yes))
        keys = [record.key for record in records]
        return pd.DataFrame({"log_odds": yes - no, "mass": np.exp(yes) + np.exp(no), "key": keys})

    def _rows(
        self, arm: str, changes: Sequence[tuple[str, Cell, Any]], questions: Mapping[str, str], *, held_out: bool
    ) -> pd.DataFrame:
        answers = self.answers(questions, [(), *((change,) for *_, change in changes)])
        plain, facts = answers["log_odds"][: len(questions)].tolist(), self.subject.facts
        places = pd.DataFrame(
            {
                "model": self.subject.model.label, "arm": arm, "concept": word, "held_out": held_out,
                "layer": layer, "depth": facts.depth_of(layer), "strength": float(strength),
                "role": role, "question": question, "plain_log_odds": before,
            }
            for word, (layer, strength), _ in changes
            for (question, role), before in zip(questions.items(), plain, strict=True)
        )  # fmt: skip
        return places.join(answers[len(questions) :].reset_index(drop=True))


def is_right(controls: pd.DataFrame) -> pd.Series:
    """Whether the likelier answer to each control question is the true one."""
    return (controls["log_odds"] > 0) == (controls["role"] == "control yes")


def strongest_cell(swept: pd.DataFrame, steering: Iterable[Cell]) -> Cell:
    """The cell whose effect, less its standard error over concepts, is largest.

    Cells where the model still answers come first. Of those, a cell must steer or show an effect, if any does: where
    injections only do harm, the best of all cells is an inert one, and its null would be empty.
    """
    live = set(steering)

    def merit(cell: Cell, effect: Effect) -> tuple[bool, bool, float]:
        values = pd.Series(effect.by_concept)
        least = round(float(values.mean() - np.nan_to_num(values.sem())), 9)
        return effect.mass >= LEAST_MASS, cell in live or least > SMALLEST_SHIFT, least

    below = swept[swept["depth"] < 1]  # a vector after the last block goes straight to the logits
    effects = effects_by_cell(below if len(below) else swept)
    return max(effects, key=lambda cell: merit(cell, effects[cell]))


def reported(rows: pd.DataFrame, arm: str = CONCEPT) -> pd.DataFrame:
    """One model's held-out rows of `wordings` in one arm. They are all at one cell."""
    return rows[rows["held_out"] & (rows["arm"] == arm)]


def reported_cell(rows: pd.DataFrame, arm: str = CONCEPT) -> Cell:
    """The cell of those rows."""
    first = reported(rows, arm).iloc[0]
    return Cell(int(first["layer"]), float(first["strength"]))


def effects_by_cell(rows: pd.DataFrame) -> dict[Cell, Effect]:
    """The effect at each cell of some rows of `wordings`, from the lowest layer and strength up."""
    cells = rows.groupby(["layer", "strength"])
    return {Cell(int(layer), float(strength)): detection_effect(own) for (layer, strength), own in cells}


def concept_effect(
    subject: InjectionSubject, concept: str, layer: int, strength: float, *, ask: Ask | None = None
) -> Effect:
    """The study's detection effect for any one word, at one layer and strength. Its interval is over questions alone.

    `subject` is `STUDY.subject(lab, model)`. `ask` takes trials and gives their records, in place of the lab's store.
    """
    check_type("`subject`", subject, Subject)
    check_type("`concept`", concept, str)
    check_type("`layer`", layer, Integral)
    check_type("`strength`", strength, Real)
    questioner = Questioner(subject, ask)
    named = questioner.items.concepts.named(concept)
    return detection_effect(questioner.inject(CONCEPT, [named], [Cell(layer, strength)]))


def _roles(roles: Iterable[str], lists: Iterable[Sequence[str]]) -> dict[str, str]:
    return {question: role for role, questions in zip(roles, lists, strict=True) for question in questions}
