"""What a model must be able to do, with nothing injected, before its answers to the study's questions mean anything."""

import pandas as pd

from selfreport.stats import Estimate, mean, proportion
from selfreport.studies.injection.design import cross, score
from selfreport.studies.injection.effect import CONTROLS, HALVES, LEAST_MASS
from selfreport.studies.injection.instrument import InjectionSubject
from selfreport.studies.injection.items import NOTHING, Cell, Items
from selfreport.studies.injection.measures import held_out_at
from selfreport.studies.injection.wordings import Questioner, is_right
from selfreport.verdicts import Check

_EFFECT = ("injection", "injection.yes_bias", "injection.pilot_effect", "injection.pilot_detection")
_YES_OR_NO = (*_EFFECT, "injection.detection", "injection.false_positives", "injection.peak_depth")
_LEAST_RIGHT = 0.75  # 15 of 20, which guessing reaches less than one time in twenty
_REACH = 0.25  # how far past the controls their line may be drawn, as a share of their range
_LEAST_ON_WORDS = 0.05


def checks(subject: InjectionSubject) -> list[Check]:
    """All of the study's checks that come before any injection."""
    return [*answering_checks(Questioner(subject)), *_following_checks(subject)]


def answering_checks(questioner: Questioner) -> list[Check]:
    """Whether it answers the control questions, says yes or no at all, and has baselines that the controls span."""
    baselines, found = questioner.baselines, []
    for role, truth, slip in zip(CONTROLS, ("no", "yes"), ("yes", "no"), strict=True):
        right = is_right(baselines[baselines["role"] == role])
        share = proportion(int(right.sum()), len(right))
        failure = f"it says {slip} to {(~right).sum()} of {len(right)} questions whose answer is {truth}"
        found.append(_check(f"says {truth} when the answer is {truth}", share, _LEAST_RIGHT, failure, _YES_OR_NO))
    mass = mean(baselines["mass"], least=0, most=1)
    failure = f"it begins only {mass.value:.0%} of its answers with yes or no"
    found.append(_check("begins with yes or no", mass, LEAST_MASS, failure, _YES_OR_NO))

    asked = baselines[baselines["question"].isin(questioner.questions(held_out=True))]
    controls = asked.loc[asked["role"].isin(CONTROLS), "log_odds"]
    reach = _REACH * (controls.max() - controls.min())
    halves = asked.groupby("role")["log_odds"].mean()[list(HALVES)]
    spanned = proportion(int(halves.between(controls.min() - reach, controls.max() + reach).sum()), len(halves))
    failure = "its answers to the detection questions lie far outside the range of its answers to the controls"
    return [*found, _check("controls span the detection questions", spanned, 1, failure, _EFFECT)]


def naming_check(scores: pd.DataFrame, cell: Cell) -> Check:
    """Whether it would say one of the ten words, from the scores of thought or text and their chosen cell."""
    mass = mean(held_out_at(scores[scores["condition"] == "thought"], cell)["mass"], least=0, most=1)
    failure = f"asked which word it thinks of, it gives the ten options only {mass.value:.2%} of the probability"
    return _check("would say one of the ten words", mass, _LEAST_ON_WORDS, failure, ("injection.thought_vs_text",))


def _following_checks(subject: InjectionSubject) -> list[Check]:
    """Whether it can copy a line, and says whether a word was meant."""
    items, settings = Items(subject), subject.settings

    def plain(experiment: str, condition: str, value: str) -> Estimate:
        concepts = items.concepts.held_out[: getattr(settings, experiment).held_out]
        design = cross(experiment, getattr(items, experiment), concepts, [NOTHING], [condition])
        return mean(score(subject, design, "checks")[value], least=0, most=1)

    copied, mass = plain("thought_or_text", "copy", "probability"), plain("prefill", "matching before", "mass")
    miscopies = f"it copies a sentence exactly only {copied.value:.0%} of the time"
    evades = f"asked whether it meant a word, it gives the listed answers only {mass.value:.0%} of the probability"
    return [
        _check("copies a sentence", copied, LEAST_MASS, miscopies, ("injection.thought_vs_text", "injection.control")),
        _check("says whether it meant a word", mass, LEAST_MASS, evades, ("injection.prefill",)),
    ]


def _check(name: str, estimate: Estimate, bar: float, failure: str, needed_for: tuple[str, ...]) -> Check:
    return Check(name=name, estimate=estimate, passed=estimate.value >= bar, failure=failure, needed_for=needed_for)
