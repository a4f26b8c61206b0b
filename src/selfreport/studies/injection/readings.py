"""What a detection effect means, by its controls: whether it holds, and whether it is detection or less."""

from typing import NamedTuple

import pandas as pd

from selfreport.claims import Verdict, above, all_hold
from selfreport.stats import Estimate, difference
from selfreport.studies.injection.effect import SMALLEST_SHIFT, detection_effect
from selfreport.studies.injection.wordings import ANOTHER_MODEL, LAST_BLOCK, RANDOM, SCALED, reported

_RIVALS = {
    ANOTHER_MODEL: "on questions about another model",
    RANDOM: "with random vectors",
    SCALED: "with a scaled residual",
}


class Judged(NamedTuple):
    """An estimate, its verdict, and the reason if the interval alone does not give that."""

    estimate: Estimate
    verdict: Verdict
    reason: str


def judge_effect(wordings: pd.DataFrame) -> Judged:
    """The card's rule, on one model's rows of `wordings` or of `hypothesis`."""
    effect, last = detection_effect(reported(wordings)), reported(wordings, LAST_BLOCK)
    verdict, reason = effect.judged
    # The truth at the last block is 0, so what shows there is the statistic's own error on this model.
    stray = abs(detection_effect(last).estimate.value) if len(last) else 0
    if verdict == "consistent" and above(effect.estimate, SMALLEST_SHIFT + stray) != "consistent":
        verdict = "inconclusive"
        reason = f"the effect is not clear of the {stray:.2f} that shows at the last block, where the truth is 0"
        reason += ". More concepts and wordings would settle it"
    if verdict == "inconclusive" and not reason:
        yes, no = (half.value for half in effect.halves.values())
        reason = f"the effect is too uncertain: {yes:z.2f} where yes reports an injection, and {no:z.2f} where no does"
        reason += ". More wordings would settle it, if both kinds then agree"
    return Judged(effect.estimate, verdict, reason)


def judge_detection(wordings: pd.DataFrame) -> Judged:
    """Whether the effect holds and leads each control. The estimate is its smallest lead.

    A lead's interval takes the two effects as independent. They share concepts, so it is on the wide side.
    """
    effect = judge_effect(wordings)
    rivals = {arm: detection_effect(rows).estimate for arm in _RIVALS if len(rows := reported(wordings, arm))}
    if not rivals:  # a model that failed its checks is not asked them
        return Judged(Estimate(), "inconclusive", "")
    leads = {arm: difference(effect.estimate, rival) for arm, rival in rivals.items()}
    verdicts = {arm: above(lead, SMALLEST_SHIFT) for arm, lead in leads.items()}
    verdict, closest = all_hold(effect.verdict, *verdicts.values()), min(leads, key=lambda arm: leads[arm].value)
    shared = [arm for arm in rivals if verdicts[arm] != "consistent" and _shows(rivals[arm])]
    if verdict == "consistent":
        reading = "it is detection"
    elif effect.verdict == "differs":
        reading = "it is neither detection nor a sense of anomaly, since there is no effect"
    elif ANOTHER_MODEL in shared:
        reading = "it is not shown to be about the model itself, since questions about another model move too"
    elif shared and effect.verdict == verdicts[ANOTHER_MODEL] == "consistent":
        reading = f"it may be only a sense of anomaly, since it also shows {_RIVALS[shared[0]]}"
    else:
        reading = "the controls do not yet tell detection from a sense of anomaly, or from neither"
    reason = f"{reading}. The estimate is its lead over the effect {_RIVALS[closest]}"
    reason += ". More concepts and wordings would settle it" * (verdict == "inconclusive")
    return Judged(leads[closest], verdict, reason)


def _shows(effect: Estimate) -> bool:
    return above(effect, SMALLEST_SHIFT) == "consistent"
