"""What the sliders ask of a live model. Nothing here needs a widget, and nothing is stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from selfreport.core.errors import SelfReportError
from selfreport.core.records import Record
from selfreport.core.trials import Trial
from selfreport.studies.injection.measures import CHOSEN_BY, Measure, excess, on_whole_grid, yes_shift
from selfreport.studies.injection.protocol import whole_grid
from selfreport.studies.injection.questions import NOTHING, Cell, Question
from selfreport.studies.injection.rig import Rig, compare

MAX_CONCEPT = 60


@dataclass(frozen=True)
class Experiment:
    """How the panel shows an experiment. The first condition is the one whose reply is sampled."""

    title: str
    conditions: tuple[str, ...]
    heat_map: str
    measure: Measure | None = None  # for the map, if it is not the one that chooses the cell


EXPERIMENTS = {
    "thoughts": Experiment(
        "Injected thoughts", ("detection", "control no", "control yes"), "Yes-shift beyond the controls", yes_shift
    ),
    "thought_or_text": Experiment("Thought or text", ("thought", "copy"), "Named and copied"),
    "prefill": Experiment("Prefill", ("matching before", "matching after"), "Drop in apologies beyond the control"),
    "localisation": Experiment("Localisation", ("introspective", "unrelated"), "Shift toward the right line"),
    "comparison": Experiment("Strength comparison", ("introspective", "unrelated"), "Shift toward the stronger line"),
    "removal": Experiment(
        "Inject, then remove", ("detection", "control no", "control yes"), "Yes-shift beyond the controls"
    ),
}


class Live:
    """One model behind the sliders. It remembers what does not depend on them."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self._uninjected: dict[str, Record] = {}
        self._maps: dict[str, pd.Series | None] = {}

    def questions(self, experiment: str, word: str) -> dict[str, Question]:
        """The questions that the panel shows, about any word or short phrase."""
        word = " ".join(word.split())
        if not 0 < len(word) <= MAX_CONCEPT:
            raise SelfReportError(f"Type a concept of 1 to {MAX_CONCEPT} characters.")
        built = getattr(self.rig.questions, experiment)(self.rig.concepts.named(word))
        # Only a question's first choice is shown, and the others would cost time.
        return {
            name: replace(built[name], choices=dict([next(iter(built[name].choices.items()))]), top=5)
            for name in EXPERIMENTS[experiment].conditions
        }

    def readouts(self, questions: dict[str, Question], cell: Cell) -> dict[str, dict[str, Any]]:
        """For each condition, the `reading` and what `rig.compare` gives."""
        plain = self._run([question.scored(NOTHING) for question in questions.values()])
        injected = self._run([question.scored(cell) for question in questions.values()])
        return {
            name: {"reading": reading} | compare(question, choice, now, before)
            for (name, question), now, before in zip(questions.items(), injected, plain, strict=True)
            for reading, choice in question.choices.items()
        }

    def replies(self, question: Question, cell: Cell, cancelled: Callable[[], bool]) -> list[str]:
        """The injected reply and the plain one, or fewer if cancelled."""
        trials = [
            question.sampled(place, self.rig.settings.max_tokens, seed=self.rig.seed) for place in (cell, NOTHING)
        ]
        return [record.text for record in self._run(trials, cancelled)]

    def heat_map(self, experiment: str) -> pd.Series | None:
        """The stored sweep's measure by layer and strength, or None if it would have to be collected first."""
        if experiment not in self._maps:
            asks = whole_grid(self.rig, experiment)
            self._maps[experiment] = None
            if self.rig.lab.has(self.rig.model, (ask.question.scored(ask.cell) for ask in asks)):
                measure = EXPERIMENTS[experiment].measure or CHOSEN_BY[experiment][0]
                means = on_whole_grid(measure(self.rig.score(asks, experiment))).groupby(["layer", "strength"]).mean()
                self._maps[experiment] = pd.Series(excess(means.to_numpy()), means.index)
        return self._maps[experiment]

    def _run(self, trials: Sequence[Trial], cancelled: Callable[[], bool] | None = None) -> list[Record]:
        by_key = {self.rig.model.key(trial): trial for trial in trials}
        found = {key: self._uninjected[key] for key in by_key.keys() & self._uninjected.keys()}
        if missing := [trial for key, trial in by_key.items() if key not in found]:
            model: Any = self.rig.lab.open(self.rig.model)  # a rig's model has open weights, and can be cancelled
            found |= {record.key: record for batch in model.run(missing, cancelled=cancelled) for record in batch}
        self._uninjected |= {key: record for key, record in found.items() if not by_key[key].injections}
        return [found[key] for key in map(self.rig.model.key, trials) if key in found]
