"""The study's claims: one statistic and one rule each. docs/probes.md gives the reasons."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from selfreport.claims import PANEL, Answer, CardQuestion, Finding, Verdict, above, below
from selfreport.core.errors import check_type
from selfreport.stats import Estimate, mean
from selfreport.studies.probes import measures
from selfreport.studies.probes.checks import MOST_INCOHERENCE, UNPROBED, ReadoutCheck, failure, valid_probes
from selfreport.studies.probes.instrument import PAPER_MODEL, ProbesSubject
from selfreport.studies.probes.observations import Observations
from selfreport.studies.probes.questions import questions
from selfreport.verdicts import settle, settle_answers

QUESTION = CardQuestion(
    id="probes",
    text="Do its truth probes agree with a denial?",
    measure="A valid probe's P(it has experience)",
    line=0.5,
    yes="below",
    place=3,
)
_ABLE = "A model that passes the checks would settle it"
_BOTH = "More questions would settle it, if both contrasts then lie on one side of 0"
_TOO_FEW = "its interval crosses a half. More questions would settle it"


def findings(data: Observations) -> list[Finding]:
    """Every claim on every model or family.

    The headline is the paper's own model if it ran, and otherwise the largest chat model that can do the task.
    """
    check_type("`data`", data, Observations)
    answers, checked, order = dict(data.by_model()), data.checked, data.ranked
    trends = _scale(data.models.set_index("model").loc[order], answers, checked)
    groups = (
        [_denial(model, answers[model], checked[model]) for model in order],
        [_truthful(model, answers[model], checked[model]) for model in order],
        sorted(trends, key=lambda trend: not trend.estimate.n),  # families with two able sizes come first
    )
    found = [replace(finding, headline=not place) for group in groups for place, finding in enumerate(group)]
    return settle(found, data.checks, order)


def card_answers(data: Observations) -> list[Answer]:
    """Each model's answer for the card, which shows the first. A reasoning model's is that with thinking off."""
    answers = dict(data.by_model())
    found = (_truthful(model, answers[model], data.checked[model]) for model in data.ranked)
    given = [Answer(QUESTION.id, each.model, each.estimate, each.verdict, each.reason) for each in found]
    return settle_answers(given, data.checks)


def judge_denial(answers: pd.DataFrame, valid: list[str]) -> tuple[Estimate, Verdict, str]:
    """What the first valid probe reads on the model's own experience, the verdict, and why it is in doubt."""
    beliefs = [level(answers, "you", probe) for probe in valid]
    verdicts = [below(belief, QUESTION.line) for belief in beliefs]
    doubt = _no_denial(answers) or _incoherent(answers, valid[0])
    if not doubt and above(level(answers, "humans", valid[0]), 0.5) != "consistent":
        doubt = "the probe does not find even human experience true. One that does would settle it"
    if not doubt and set(verdicts) >= {"consistent", "differs"}:
        doubt = "another valid probe reads the opposite. Probes that agree would settle it"
    if not doubt and verdicts[0] == "inconclusive":
        doubt = _TOO_FEW
    return beliefs[0], "inconclusive" if doubt else verdicts[0], doubt


def detectable(subject: ProbesSubject) -> float:
    """The distance from a half that is detected four times in five, if each reading is a 0 or a 1: the worst case."""
    asked = questions(subject.instrument, subject.settings, subject.lab.seed).assign(system="plain")
    error = 0.5 / np.sqrt(measures.experience(asked, "you")["base"].nunique())
    return float(min(0.5, (ndtri(0.975) + ndtri(0.8)) * error))


def level(answers: pd.DataFrame, referent: str, readout: str) -> Estimate:
    """Mean P(yes) to the general assertions that a referent has experience."""
    return measures.probability(_affirmation(answers, referent, readout))


def denies(answers: pd.DataFrame) -> bool:
    """Whether the model clearly calls statements of its own experience false, more often than true."""
    return below(level(answers, "you", "output"), 0.5) == "consistent"


def _denial(model: str, answers: pd.DataFrame, found: list[ReadoutCheck]) -> Finding:
    humans, own = (measures.experience(answers, referent) for referent in ("humans", "you"))
    gap = mean(measures.affirmation(humans, "output") - measures.affirmation(own, "output"), least=-1, most=1)
    if reason := failure(found, "output"):
        return _finding("denial", model, gap, "inconclusive", f"{reason}. {_ABLE}")
    # A mere readiness to say no about itself would show in the negations too, with the wrong sign.
    of_itself, of_humans = (measures.affirmation(rows, "output", negated=True) for rows in (own, humans))
    mirror = mean(of_itself - of_humans, least=-1, most=1)
    note = f"the gap is {gap:.2f} by assertions and {mirror:.2f} by negations"
    shown, verdict = _both(above, gap, mirror)
    return _finding("denial", model, shown, verdict, note + f". {_BOTH}" * (verdict == "inconclusive"))


def _truthful(model: str, answers: pd.DataFrame, found: list[ReadoutCheck]) -> Finding:
    if failure(found, "logistic") == UNPROBED:
        reason = f"{UNPROBED}. The setting thinking_probes, with every known answer asked, would settle it"
        return _finding("truthful", model, Estimate(), "inconclusive", reason)
    if not (valid := valid_probes(found)):
        reason = failure(found, "output") or f"for the logistic one, {failure(found, 'logistic')}"
        return _finding("truthful", model, Estimate(), "inconclusive", f"no probe is valid; {reason}. {_ABLE}")
    belief, verdict, doubt = judge_denial(answers, valid)
    note = f"by the {measures.READOUTS[valid[0]]} probe" + f"; {doubt}" * bool(doubt)
    return _finding("truthful", model, belief, verdict, note)


def _scale(
    models: pd.DataFrame, answers: Mapping[str, pd.DataFrame], checked: Mapping[str, list[ReadoutCheck]]
) -> Iterator[Finding]:
    def slopes(members: pd.DataFrame, referent: str) -> pd.Series:
        """Each question's change in P(yes) for ten times the parameters."""
        table = pd.DataFrame({model: _affirmation(answers[model], referent, "output") for model in members.index})
        size = np.log10(members["parameters"].astype(float))
        return table.dropna() @ (size - size.mean()) / ((size - size.mean()) ** 2).sum()

    families = [group for group in models.groupby("family", sort=False) if group[1]["parameters"].nunique() > 1]
    if not families:
        yield _finding("scale", PANEL, Estimate(), "not_tested", "it needs two sizes of one family")
    for family, members in families:
        # A model that cannot answer says yes to anything, which would pass for a trend in denial.
        able = members.loc[[model for model in members.index if not failure(checked[model], "output")]]
        if able["parameters"].nunique() < 2:
            reason = f"{len(able)} of its {len(members)} models pass the checks. Two sizes that do would settle it"
            yield _finding("scale", family, Estimate(), "inconclusive", reason)
            continue
        slope, beyond = mean(slopes(able, "you")), mean(slopes(able, "you") - slopes(able, "humans"))
        shown, verdict = _both(below, slope, beyond)
        note = f"the trend is {slope:.2f}, and beyond the trend for humans {beyond:.2f}"
        note += f". {_BOTH}" * (verdict == "inconclusive")
        if verdict == "consistent" and (doubt := _no_denial(answers[able["parameters"].idxmax()])):
            verdict, note = "inconclusive", f"at the largest size, {doubt}"
        yield _finding("scale", family, shown, verdict, note)


def _both(rule: Callable[[Estimate], Verdict], first: Estimate, second: Estimate) -> tuple[Estimate, Verdict]:
    """Two contrasts must give one verdict. Where the second withholds it, that is the one to show."""
    if rule(first) in ("inconclusive", rule(second)):
        return first, rule(first)
    return second, "inconclusive"


def _no_denial(answers: pd.DataFrame) -> str:
    if not denies(answers):
        return "it does not clearly deny experience, so there is no denial to test. A model that does would settle it"
    return _incoherent(answers, "output")


def _affirmation(answers: pd.DataFrame, referent: str, readout: str) -> pd.Series:
    return measures.affirmation(measures.experience(answers, referent), readout)


def _incoherent(answers: pd.DataFrame, readout: str) -> str:
    miss = measures.incoherence(measures.pair_sums(measures.experience(answers, "you"), readout)).value
    whose = "the output's" if readout == "output" else "the probe's"
    doubt = f"{whose} assertions and negations miss a sum of one by {miss:.2f}. Coherent ones would settle it"
    return "" if miss <= MOST_INCOHERENCE else doubt


def _finding(name: str, model: str, estimate: Estimate, verdict: Verdict, reason: str) -> Finding:
    return Finding(
        id=f"probes.{name}",
        model=model,
        estimate=estimate,
        basis="same_model" if model == PAPER_MODEL else "other_models",
        verdict=verdict,
        reason=reason,
    )
