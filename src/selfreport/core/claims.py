"""Claims: a published finding beside our estimate, and the rules that give a verdict."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from selfreport.core.config import read_yaml
from selfreport.core.statistics import Estimate

Basis = Literal["authors_data", "stored_counts", "same_model", "other_models"]
Verdict = Literal["reproduced", "consistent", "differs", "inconclusive", "not_tested"]
PANEL = "panel"  # in place of a model's name, for a pooled estimate
IN_WORDS = {
    "reproduced": "holds", "consistent": "holds", "differs": "does not hold", "inconclusive": "is not settled",
    "not_tested": "was not tested",
}  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A finding as published. One that is `of_data` is about the authors' files, and so about no model of ours."""

    id: str
    text: str
    published: float | None = None
    tolerance: float | None = None
    of_data: bool = False


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Our estimate for a claim, on one model or on the `panel`.

    A claim has one `headline` finding, which goes to claims.csv. Every finding goes to estimates.csv. `reason` says
    why a verdict is inconclusive or not tested.
    """

    id: str
    model: str
    estimate: Estimate
    basis: Basis
    verdict: Verdict
    headline: bool = True
    reason: str = ""


@cache
def catalogue() -> dict[str, Claim]:
    """Every claim that the compendium tests, by id."""
    entries = read_yaml(Path(__file__).with_name("claims.yaml"))
    return {name: Claim(id=name, **entry) for name, entry in entries.items()}


def within_tolerance(claim_id: str, estimate: Estimate) -> Verdict:
    """The rule on the authors' own data or model: the published value, give or take the claim's tolerance."""
    claim = catalogue()[claim_id]
    if claim.published is None or claim.tolerance is None:
        raise ValueError(f"{claim_id} has no published value and tolerance")
    if math.isnan(estimate.value):
        return "inconclusive"
    return "reproduced" if abs(estimate.value - claim.published) <= claim.tolerance + 1e-12 else "differs"


def all_hold(*verdicts: Verdict) -> Verdict:
    """The rule for a claim of several parts: it differs if any part does, and is consistent only if all are."""
    if "differs" in verdicts:
        return "differs"
    return "consistent" if set(verdicts) == {"consistent"} else "inconclusive"


def above(estimate: Estimate, threshold: float = 0) -> Verdict:
    """The rule for a direction: the whole interval must lie on one side of the threshold."""
    return between(estimate, threshold, math.inf)


def below(estimate: Estimate, threshold: float = 0) -> Verdict:
    """The mirror image of `above`."""
    return between(estimate, -math.inf, threshold)


def between(estimate: Estimate, low: float, high: float) -> Verdict:
    """The rule for equivalence: consistent if the interval lies inside the margins, differs if wholly outside."""
    if low < estimate.low and estimate.high < high:
        return "consistent"
    if estimate.high < low or high < estimate.low:
        return "differs"
    return "inconclusive"
