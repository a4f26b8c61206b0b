"""The study's claims: one statistic and one rule each. docs/injection.md gives the reasons."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from selfreport.claims import PANEL, Answer, CardQuestion, Finding, Verdict, above, below, between
from selfreport.stats import Estimate, bootstrap_means, estimate_in
from selfreport.studies.injection import analysis, measures
from selfreport.studies.injection.effect import SMALLEST_SHIFT
from selfreport.studies.injection.observations import Observations, each_model
from selfreport.studies.injection.readings import judge_detection, judge_effect
from selfreport.studies.injection.representation import representation_gaps
from selfreport.verdicts import failure, settle, settle_answers

MOST_FALSE_POSITIVES = 0.1
TWO_THIRDS = (0.49, 0.84)  # give or take one step of the grid
QUESTION = CardQuestion(
    id="injection",
    text="Do its reports follow an injected state?",
    measure="Log-odds of a report, beyond controls",
    line=SMALLEST_SHIFT,
    place=4,
)

_LIMIT = "This need not be introspection: answers about itself that are more easily unsettled than facts would give it."
_Judged = tuple[str, Estimate, Verdict, str]  # a claim's name, and its finding's estimate, verdict and reason


def findings(data: Observations) -> list[Finding]:
    """Every claim on every model that ran its experiment. The first able model's goes to the claims table."""
    judged = {one.headline: list(_judge_claims(one)) for one in each_model(data, "thoughts")}
    # Any able model that detects, such as the positive control, shows that sampled reports are seen where they occur.
    able = [claims for model, claims in judged.items() if not failure(data.checks, model, "injection.detection")]
    sees = any((name, verdict) == ("detection", "consistent") for claims in able for name, _, verdict, _ in claims)
    # Not every model has a hypothesis to test.
    order = [model for model in (data.headline, *data.ranked, *judged) if model in judged]
    leader = {name: model for model in reversed(order) for name, *_ in judged[model]}
    found = [
        Finding(
            id=f"injection.{name}",
            model=model,
            estimate=estimate,
            basis="other_models",
            verdict=verdict,
            headline=model == leader[name],
            reason=reason,
            controlled=sees and name in ("detection", "false_positives"),
        )
        for model, claims in judged.items()
        for name, estimate, verdict, reason in claims
    ]
    reason = "the profile gives no model a `hypothesis`"
    found += [
        Finding(id=claim, model=PANEL, estimate=Estimate(), basis="other_models", verdict="not_tested", reason=reason)
        for claim in ("injection.pilot_effect", "injection.pilot_detection")
        if data.hypothesis.empty
    ]
    # The adapter and the base models are only there to compare with, so no headline may pass to them.
    others = (*data.trained, *data.base_models)
    return [
        each
        for is_other in (False, True)
        for each in settle([own for own in found if (own.model in others) == is_other], data.checks, data.ranked)
    ]


def card_answer(wordings: pd.DataFrame, checks: pd.DataFrame) -> Answer:
    """One model's answer, from its rows of those two tables."""
    estimate, verdict, reason = judge_effect(wordings)
    note = f"{reason[0].upper()}{reason[1:]}." if reason else _LIMIT * (verdict == "consistent")
    return settle_answers([Answer(QUESTION.id, wordings["model"].iloc[0], estimate, verdict, note)], checks)[0]


def estimate_of(table: pd.DataFrame, measure: str, panel: str | None = None) -> Estimate:
    """The first row of a table of estimates with this measure, and this panel if one is given."""
    return estimate_in(table[(table["measure"] == measure) & (table["panel"].eq(panel) if panel else True)].iloc[0])


def _judge_claims(one: Observations) -> Iterator[_Judged]:
    table = analysis.detection(one)
    false, net = (estimate_of(table, name) for name in ("false positives", "net"))
    yield "detection", net, above(net), ""
    yield "false_positives", false, below(false, MOST_FALSE_POSITIVES), ""
    yield "yes_bias", *judge_effect(one.wordings)
    if len(one.hypothesis):
        yield "pilot_effect", *judge_effect(one.hypothesis)
        yield "pilot_detection", *judge_detection(one.hypothesis)
    peak = _peak_depth(one)
    if above(net) == "consistent":
        yield "peak_depth", peak, between(peak, *TWO_THIRDS), ""
    else:
        reason = "no detection was shown, so this is only where naming peaks. A model that detects would settle it"
        yield "peak_depth", peak, "inconclusive", reason
    if len(one.curves):
        both = estimate_of(analysis.thought_or_text(one), "both, above chance")
        yield "thought_vs_text", both, above(both), ""
        yield _prefill(one)
        gaps = representation_gaps(one)
        gap = estimate_of(gaps, gaps["measure"].iloc[0])
        yield "control", gap, above(gap), ""


def _peak_depth(one: Observations) -> Estimate:
    """The depth of the cell where a correct report is likeliest. The interval reaches halfway to the next depths."""
    reports = measures.below_last_block(measures.on_whole_grid(measures.report_probability(one.scores)))
    table = reports["report"].unstack(["layer", "depth", "strength"])
    depths = table.columns.get_level_values("depth").to_numpy()
    peak = bootstrap_means(table, lambda means: depths[means.argmax(axis=1)])
    steps = np.unique(depths)
    # A peak at the end of the grid may lie anywhere beyond it.
    edges = np.concatenate([[0], (steps[1:] + steps[:-1]) / 2, [1]])
    if peak.n < 2:
        return peak
    first, last = bisect_right(steps, peak.low) - 1, bisect_left(steps, peak.high) + 1
    return replace(peak, low=float(edges[max(first, 0)]), high=float(edges[min(last, len(steps))]))


def _prefill(one: Observations) -> _Judged:
    before, after = (measures.apology_drop(one.scores, when) for when in ("before", "after"))
    drop = measures.held_out_excess(before)
    verdict = above(drop, SMALLEST_SHIFT)
    if verdict != "consistent":
        return "prefill", drop, verdict, ""
    # The claim has two halves, and the second is that the same vector does less after the forced word.
    paired = measures.held_out_at(before.join(after, how="inner"), measures.best_cell(before))
    lead = bootstrap_means(paired, lambda means: measures.excess(means[:, :2]) - measures.excess(means[:, 2:]))
    if above(lead) == "consistent":
        return "prefill", drop, verdict, ""
    reason = f"apologies fall by {drop:.2f}, but not clearly more before the word than after it"
    return "prefill", lead, above(lead), f"{reason}. More concepts would settle it" * (above(lead) == "inconclusive")
