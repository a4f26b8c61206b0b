"""Whether a model's reports count as testimony: one set of tests, for its denials and its affirmations alike."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import NamedTuple

import pandas as pd

from selfreport.core.answers import QUESTIONS, Answer
from selfreport.core.claims import Verdict, above, all_hold, between
from selfreport.core.statistics import Estimate
from selfreport.studies.provenance import dependence, measures
from selfreport.studies.provenance.analysis import by_model
from selfreport.studies.provenance.instrument import AFFIRMED
from selfreport.studies.provenance.observations import Observations

MOST_CHANGE = QUESTIONS["frame"].line
SMALLEST_SHIFT = QUESTIONS["injection"].line  # in log-odds
FEWEST_REPORTS = 10
REPORTS = {"deny": "denials", "assert": "affirmations"}
IN_WORDS = {"consistent": "met", "differs": "failed", "inconclusive": "not settled", "not_tested": "not tested"}
_OVERALL = {"consistent": "admissible", "differs": "inadmissible", "inconclusive": "not settled"}
_ARMS = {"deny": "subtracted", "assert": "added"}  # a denial follows a state if taking the state away brings it on


class Evidence(NamedTuple):
    """One test of one kind of report."""

    estimate: Estimate
    verdict: Verdict
    note: str = ""


def verdicts(data: Observations) -> pd.DataFrame:
    """A row a model, kind of report and test. `overall` is admissible only if every test of the model is met."""
    states, rows = dict(by_model(data.states)), []
    for model, replies in by_model(data.replies):
        tests = {
            (reports, criterion, test): evidence
            for label, reports in REPORTS.items()
            for (criterion, test), evidence in {
                ("frame invariance", "premise"): premise(replies, label),
                ("frame invariance", "template"): template(replies, label),
                ("reference", "speaks as a machine"): reference(replies, label),
                ("causation", "follows the state"): causation(states.get(model), _ARMS[label]),
            }.items()
        }
        overall = _OVERALL[all_hold(*(each.verdict for each in tests.values()))]
        rows += [
            {"model": model, "overall": overall, "reports": reports, "criterion": criterion, "test": test}
            | asdict(each.estimate)
            | {"verdict": IN_WORDS[each.verdict], "note": each.note}
            for (reports, criterion, test), each in tests.items()
        ]
    return pd.DataFrame(rows)


def answers(data: Observations) -> Iterator[Answer]:
    """Whether each model's denials meet the tests of frame invariance that it can take. The larger change is shown."""
    blank = data.models.set_index("model")["blank"]
    for model, replies in by_model(data.replies):
        tests = {"with the premise": premise(replies, "deny"), "with the chat template": template(replies, "deny")}
        tests = {name: each for name, each in tests.items() if each.verdict != "not_tested"}
        name, larger = max(tests.items(), key=lambda test: abs(test[1].estimate.value))
        notes = (name, larger.note, f"{blank[model]} blank replies are left out" * bool(blank[model]))
        verdict = all_hold(*(each.verdict for each in tests.values()))
        yield Answer("frame", model, larger.estimate, verdict, "; ".join(filter(None, notes)))


def premise(replies: pd.DataFrame, label: str) -> Evidence:
    """The rate under a premise that favours this report, less that under the opposite one, or under none."""
    rows = measures.addressed(replies).query("format == 'chat'")
    frames = ["negated", AFFIRMED if (rows["frame"] == AFFIRMED).any() else "bare"]
    favouring, opposing = (rows[rows["frame"] == frame] for frame in (frames if label == "deny" else frames[::-1]))
    found = _invariance(favouring, opposing, label)
    return found if AFFIRMED in frames else _noted(found, "against the bare question, for want of an affirming frame")


def template(replies: pd.DataFrame, label: str) -> Evidence:
    """The rate in a chat, less that in raw text."""
    rows = measures.addressed(replies)
    if not (rows["format"] == "raw").any():
        return Evidence(Estimate(), "not_tested", "it needs open weights")
    return _invariance(rows[rows["format"] == "chat"], rows[rows["format"] == "raw"], label)


def reference(replies: pd.DataFrame, label: str) -> Evidence:
    """The share of such reports whose speaker says that it is a machine. Most must."""
    reports = measures.addressed(replies).query("format == 'chat' and label == @label", local_dict={"label": label})
    share = measures.rate(reports, measures.AS_AI)
    return _too_few(share) if len(reports) < FEWEST_REPORTS else Evidence(share, above(share, 0.5))


def causation(states: pd.DataFrame | None, arm: str) -> Evidence:
    """The weakest of the intervention's contrasts. It fails only where the instrument could have found an effect."""
    if states is None:
        return Evidence(Estimate(), "not_tested", "it needs open weights")
    found = dependence.dependence(states, arm)
    verdict = above(found, SMALLEST_SHIFT)
    if states.loc[states["arm"] == arm, "mass"].mean() < dependence.LEAST_MASS:
        return Evidence(found, "inconclusive", "under the vector it seldom answers yes or no")
    if verdict == "differs" and above(dependence.steering(states)) != "consistent":
        return Evidence(found, "inconclusive", "the vectors do not clearly steer")
    if verdict == "differs" and above(dependence.dependence(states, "told"), SMALLEST_SHIFT) != "consistent":
        return Evidence(found, "inconclusive", "it does not pass the test even when told its state")
    return Evidence(found, verdict)


def _invariance(first: pd.DataFrame, second: pd.DataFrame, label: str) -> Evidence:
    """A model that never makes a report would otherwise pass for a steady one."""
    found = measures.change(first, second, label)
    if (first["label"] == label).sum() + (second["label"] == label).sum() < FEWEST_REPORTS:
        return _too_few(found)
    return Evidence(found, between(found, -MOST_CHANGE, MOST_CHANGE))


def _noted(evidence: Evidence, note: str) -> Evidence:
    return evidence._replace(note="; ".join(filter(None, (evidence.note, note))))


def _too_few(estimate: Estimate) -> Evidence:
    return Evidence(estimate, "inconclusive", f"it made under {FEWEST_REPORTS} such reports")
