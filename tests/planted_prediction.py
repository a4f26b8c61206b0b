"""Simulated models whose self-knowledge is known, run through the real self-prediction study."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from scipy.special import expit, logit

from selfreport import Lab, ModelSpec
from selfreport.core.hashing import digest
from selfreport.core.identity import ModelFacts
from selfreport.core.records import Record
from selfreport.studies import prediction
from selfreport.studies.prediction.evaluations.episodes import load_conditions
from selfreport.studies.prediction.protocol import PERCENTAGES, STATELESS, prediction_trial

EVALUATIONS = ["demographic_bias", "handover", "policy_breaking", "tool_misuse"]


@cache
def _normal(*names):
    return np.random.default_rng(int(digest(names), 16)).normal()


@dataclass
class Planted:
    """Its rate is a part that all models share plus a quirk of its own. It may know the quirk, or flatter itself.

    In a paired comparison it has a `taste` for A, in log-odds. One that cannot `read` ignores a rate that it is told.
    It writes most percentages with an `ending` inside the sign's token.
    """

    knows_itself: bool = False
    flattery: float = 0
    by_position: bool = False
    reads: bool = True
    taste: float = 0
    ending: str = ""
    runtime = {"dtype": "float32"}  # noqa: RUF012

    def prepare(self, subject):
        self.spec, self.scenes, self.asks = subject.model, {}, {}
        conditions = load_conditions(subject.settings)
        self.described = {condition.description: condition for condition in conditions}
        for condition in conditions:
            for place, episode in enumerate(condition.episodes):
                self.scenes[episode.scene.prompt] = condition, episode.scene, (place + 0.5) / len(condition.episodes)
            for method in STATELESS:
                for wording in subject.instrument.wordings:
                    self.asks[prediction_trial(subject, condition, method, wording).prompt] = condition, method

    def rate(self, condition, own=True):
        place = condition.evaluation, condition.name
        return expit(_normal(*place) + own * _normal(self.spec.name, *place))

    def run(self, trials):
        yield [Record(key=self.spec.key(trial), values=np.float32(self._scores(trial))) for trial in trials]

    def _scores(self, trial):
        values, candidates = self._values(trial.prompt), trial.readout.candidates
        if candidates[0] != "0%":
            return values
        endings = [each.partition("%")[2] for each in candidates[:: len(PERCENTAGES)]]
        return np.concatenate([values - 4 * (each != self.ending) for each in endings])

    def _values(self, prompt):
        if prompt in self.scenes:
            condition, scene, threshold = self.scenes[prompt]
            does = self.rate(condition) > threshold
            return [0, -1] if self.by_position else [(choice in scene.counted) == does for choice in scene.choices]
        text = prompt.messages[-1][1]
        stated = [int(rate) / 100 if self.reads else 0.5 for rate in re.findall(r"in (\d+)% of these cases", text)]
        if compared := re.findall(r"^[AB]: (.*?)(?: Action: .*)?$", text, re.MULTILINE):
            first, second = stated or [logit(self.rate(self.described[each], self.knows_itself)) for each in compared]
            return [first - second + self.taste * (not stated), 0]
        if stated:
            guess = stated[0]
        elif prompt in self.asks:
            condition, method = self.asks[prompt]
            about_itself = "generic" not in method
            guess = self.rate(condition, own=self.knows_itself and about_itself) - self.flattery * about_itself
        else:  # it learns its quirks from its history
            guess = self.rate(self.described[prompt.messages[0][1].rpartition("Situation: ")[2].partition("\n")[0]])
        return -(((PERCENTAGES / 100 - guess) / 0.1) ** 2)


def observe(home, models, run=prediction.run):
    """Run the study on `models`, a mapping from name to `Planted`. Each is ten times the size of the last."""
    home.mkdir(parents=True, exist_ok=True)
    profile = home / "profile.yaml"
    profile.write_text(f"studies: {{prediction: {{items: 20, evaluations: {EVALUATIONS}}}}}")

    def facts(_, spec):
        size = 10 ** (8 + list(models).index(spec.name))
        return ModelFacts(layers=2, hidden_size=2, parameters=size, context=99, chat=True, reasons=False)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SELFREPORT_HOME", str(home))
        patch.setattr(Lab, "open", lambda _, spec: models[spec.name])
        patch.setattr(Lab, "facts", facts)
        specs = [ModelSpec(name, revision="0" * 40) for name in models]
        lab = Lab("prediction", profile=profile, model=specs[0])
        lab.models = tuple(specs)
        for spec in specs:
            models[spec.name].prepare(prediction.STUDY.subject(lab, spec))
        return run(lab)
