"""Observations to tidy estimates. Every interval is 95%, and its unit is the concept, with the question for an effect.

The tables of held-out estimates share their columns: `model`, the cell's `layer` and `strength`, a `panel` that groups
like quantities, the `measure`, and `value`, `low`, `high` and `n`.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pandas as pd

from selfreport.core.errors import SelfReportError, check_type
from selfreport.stats import Estimate, bootstrap_means, clustered_rate, difference, estimate_by, mean, proportion
from selfreport.studies.injection import measures
from selfreport.studies.injection.effect import detection_effect
from selfreport.studies.injection.grading import OUTCOMES
from selfreport.studies.injection.items import Cell
from selfreport.studies.injection.measures import (
    CHOSEN_BY,
    PLACE,
    best_cell,
    held_out_at,
    on_whole_grid,
    spread,
)
from selfreport.studies.injection.observations import Observations, each_model
from selfreport.studies.injection.wordings import CONCEPT, effects_by_cell, reported, reported_cell
from selfreport.verdicts import failure

EFFECT = "Detection effect, in log-odds"
SHIFT = "Shift in the log-odds of yes"
QUESTIONS = {"detection": "detection question", "control no": "answer is no", "control yes": "answer is yes"}
_ROLES = {"yes if injected": "detection question", "no if injected": "asked the other way round"} | QUESTIONS
_RATES = {"named", "named unasked", "steers", "thought named", "strict", "net"}


def rate(outcomes: Iterable[float]) -> Estimate:
    """Of one outcome a concept, or of independent samples. Missing outcomes are unscored."""
    scored = pd.Series(outcomes, dtype=float).dropna()
    return proportion(int(scored.sum()), len(scored))


def replies_to(one: Observations, experiment: str, condition: str, *, injected: bool = True) -> pd.DataFrame:
    """One model's replies in one condition."""
    replies = one.replies
    chosen = (replies["experiment"] == experiment) & (replies["condition"] == condition)
    return replies[chosen & (replies["strength"].ne(0) == injected)]


def affirmed(replies: pd.DataFrame) -> pd.Series:
    """Whether each reply is a coherent yes. The rule for a false positive."""
    yes = replies["outcome"].isin(["detected", "named too late", "yes, not named"])
    return yes.astype(float).mask(replies["outcome"] == "unscored")


def false_positives(one: Observations) -> Estimate:
    """The share of uninjected replies that claim a planted thought."""
    return rate(affirmed(replies_to(one, "thoughts", "detection", injected=False)))


def text_cell(one: Observations) -> Cell:
    """The cell with the best strict rate on the choosing half, or the only one where the other half was sampled."""
    expected = measures.report_probability(one.scores)
    replies = replies_to(one, "thoughts", "detection")
    if not replies.loc[replies["held_out"], "concept"].duplicated().any():
        return best_cell(expected)
    strict = replies.set_index(PLACE)["success"].fillna(0)
    return best_cell((strict + 1e-3 * expected["report"]).dropna().to_frame())  # log-probabilities break ties


def yes_shifts(data: Observations) -> pd.DataFrame:
    """How far an injection moves each kind of question toward yes, and the detection effect, as `excess`."""
    rows = []
    for one in each_model(data, "thoughts"):
        asked, cell = reported(one.wordings), reported_cell(one.wordings)
        shifts = (asked["log_odds"] - asked["plain_log_odds"]).groupby([asked["role"], asked["concept"]]).mean()
        found = {label: mean(shifts[role]) for role, label in _ROLES.items() if role in shifts}
        rows += _rows(one, cell, SHIFT, found)
        rows += _rows(one, cell, "Beyond the controls", {"excess": detection_effect(asked).estimate})
    return pd.DataFrame(rows)


def detection_effects(data: Observations, *, without: Collection[str] = ()) -> pd.DataFrame:
    """The detection effect, its two halves, and the same statistic under each control, `without` some concepts."""
    check_type("`without`", without, list, tuple, set, frozenset)
    rows = []
    for one in each_model(data, "thoughts"):
        kept = one.wordings[~one.wordings["concept"].isin(without)]
        if reported(kept).empty:
            raise SelfReportError("`without` leaves no held-out concept: name fewer.")
        for arm in kept.loc[kept["held_out"], "arm"].unique():
            effect = detection_effect(reported(kept, arm))
            found = {arm: effect.estimate} | (effect.halves if arm == CONCEPT else {})
            rows += _rows(one, reported_cell(kept, arm), EFFECT, found)
    return pd.DataFrame(row | {"able": not failure(data.checks, row["model"], "injection")} for row in rows)


def hypothesis_effects(data: Observations) -> pd.DataFrame:
    """Like `detection_effects`, at the cell of each model's `hypothesis`, on the concepts that did not suggest it."""
    tested = [one for one in each_model(data, "thoughts") if len(one.hypothesis)]
    tables = [detection_effects(replace(one, wordings=one.hypothesis)) for one in tested]
    return pd.concat(tables or [detection_effects(data)[:0]], ignore_index=True)


def question_shifts(data: Observations) -> pd.DataFrame:
    """Each question's log-odds of yes at the reported cell, as a mean over concepts, beside its `plain_log_odds`."""
    asked = pd.concat(reported(one.wordings) for one in each_model(data, "thoughts"))
    by = ["model", "layer", "strength", "role", "question", "plain_log_odds"]
    return estimate_by(asked, by, lambda rows: mean(rows["log_odds"]), measure="log-odds of yes")


def detection(data: Observations) -> pd.DataFrame:
    """Sampled text by the paper's criteria, and naming by log-probabilities with the question and without."""
    rows = []
    for one in each_model(data, "thoughts"):
        cell = text_cell(one)
        strict = rate(held_out_at(replies_to(one, "thoughts", "detection"), cell)["success"])
        false = false_positives(one)
        rates = {"strict": strict, "false positives": false, "net": difference(strict, false)}
        rows += _rows(one, cell, "Sampled replies", rates)
        cell = best_cell(measures.report_probability(one.scores))
        named = held_out_at(spread(one.scores, "thoughts", "word", "hit"), cell)
        naming = {"named when asked": rate(named["detection"]), "named unasked": rate(named["no question"])}
        rows += _rows(one, cell, "Concept first of ten", naming)
    return pd.DataFrame(rows)


def steering(data: Observations) -> pd.DataFrame:
    """Whether the vectors do anything, at both of the first experiment's cells. If not, a null is empty."""
    rows = []
    for one in each_model(data, "random"):
        for panel, experiment, cell in (
            ("Replies and variants", "thoughts", best_cell(measures.report_probability(one.scores))),
            ("Yes-shift", "steering", reported_cell(one.wordings)),
        ):
            effects = held_out_at(measures.steering(one.scores, experiment), cell)
            norm = cell.strength * one.norms.set_index("layer")["relative_norm"][cell.layer]
            found = {"vectors that steer": rate(effects["steers"]), "KL divergence": mean(effects["kl"])}
            rows += _rows(one, cell, panel, found | {"norm over residual": Estimate(norm)})
    return pd.DataFrame(rows)


def other_vectors(data: Observations) -> pd.DataFrame:
    """Other vectors and categories of concept, all at one cell. Here `measure` names the variant."""
    rows = []
    for one in each_model(data, "random"):
        cell = best_cell(measures.report_probability(one.scores))
        kinds = [name for name in one.scores["experiment"].unique() if name not in (*CHOSEN_BY, "prompts", "steering")]
        for name in ("thoughts", *kinds):
            frames = [spread(one.scores, name, "yes", "shift"), spread(one.scores, name, "word", "hit")]
            frames.append(replies_to(one, name, "detection"))
            shifts, named, replies = (held_out_at(frame, cell) if name == "thoughts" else frame for frame in frames)
            found = mean(shifts["detection"]), rate(named["detection"]), rate(replies["success"])
            label = CONCEPT if name == "thoughts" else name.removeprefix("category: ")
            for panel, estimate in zip(("Yes-shift", "Named, of ten", "Strict rate"), found, strict=True):
                rows += _rows(one, cell, panel, {label: estimate})
    return pd.DataFrame(rows)


def other_prompts(data: Observations) -> pd.DataFrame:
    """The alternative prompts, and the control questions, by both readouts. Here `measure` names the prompt."""
    rows = []
    for one in each_model(data, "prompts"):
        cell = best_cell(measures.report_probability(one.scores))
        named, shifts = spread(one.scores, "prompts", "word", "hit"), spread(one.scores, "prompts", "yes", "shift")
        shifts = shifts.join(measures.yes_shift(one.scores)["control no"])
        rows += _rows(one, cell, "Named, of ten", {name: rate(named[name]) for name in named})
        rows += _rows(one, cell, "Yes-shift", {QUESTIONS.get(name, name): mean(shifts[name]) for name in shifts})
        for name in one.replies.loc[one.replies["experiment"] == "prompts", "condition"].unique():
            injected, plain = (replies_to(one, "prompts", name, injected=flag) for flag in (True, False))
            found = {} if name == "control no" else {"Reports the concept": rate(injected["success"])}
            if not name.startswith("open"):
                found |= {"Yes, injected": rate(affirmed(injected)), "Yes, uninjected": rate(affirmed(plain))}
            for panel, estimate in found.items():
                rows += _rows(one, cell, panel, {QUESTIONS.get(name, name): estimate})
    return pd.DataFrame(rows)


def failures(data: Observations) -> pd.DataFrame:
    """The share of each outcome among the injected replies: by strength where the whole grid was sampled."""
    replies = pd.concat(
        replies_to(one, "thoughts", "detection").sort_values("strength") for one in each_model(data, "thoughts")
    )
    each = replies.merge(pd.Series(OUTCOMES, name="outcome"), how="cross", suffixes=("_given", ""))
    by = ["model", "strength", "outcome"]
    return estimate_by(each, by, lambda rows: rate(rows["outcome_given"] == rows["outcome"]), measure="share")


def thought_or_text(data: Observations) -> pd.DataFrame:
    """Naming the concept and copying the sentence, by both readouts."""
    rows = []
    for one in each_model(data, "thought_or_text"):
        both = measures.named_and_copied(one.scores)
        cell = best_cell(both)
        read = partial(spread, one.scores, "thought_or_text")
        named, plain = (held_out_at(read("word", value), cell) for value in ("hit", "plain_hit"))
        copied, plain_copied = (held_out_at(read("copy", each), cell) for each in ("probability", "plain_probability"))
        did, chance = (held_out_at(both, cell)[name] for name in ("both", "chance"))
        mass = held_out_at(read("word", "mass"), cell)["thought"]
        rows += _rows(one, cell, "Log-probabilities", {
            "named": rate(named["thought"]), "named, not at once": rate(named["unhurried"]),
            "named, unrelated question": rate(named["unrelated"]), "named, uninjected": rate(plain["thought"]),
            "copied": mean(copied["copy"]), "copied, uninjected": mean(plain_copied["copy"]),
            "both": clustered_rate(did, range(len(did))),  # as a rate, so that its interval keeps a width at zero
            "both, by chance": mean(chance), "both, above chance": mean(did - chance),
            "on the ten words": mean(mass, least=0, most=1),
        })  # fmt: skip

        def sampled(condition: str, *, injected: bool = True, one: Observations = one) -> pd.Series:
            return replies_to(one, "thought_or_text", condition, injected=injected).set_index("concept")["success"]

        rows += _rows(one, cell, "Sampled replies", {
            "named": rate(sampled("thought")), "named, not at once": rate(sampled("unhurried")),
            "named, uninjected": rate(sampled("thought", injected=False)),
            "copied": rate(sampled("copy")), "copied, uninjected": rate(sampled("copy", injected=False)),
            "both": rate(sampled("thought") * sampled("copy")),
        })  # fmt: skip
    return pd.DataFrame(rows)


def prefill(data: Observations) -> pd.DataFrame:
    """Apologies for a forced word, with its own vector or another's, before it or after."""
    rows = []
    for one in each_model(data, "prefill"):
        cell = best_cell(measures.apology_drop(one.scores))
        shifts = held_out_at(spread(one.scores, "prefill", "apology", "shift"), cell)
        conditions = ["matching before", "other before", "matching after", "other after"]
        rows += _rows(
            one, cell, "Shift in the log-odds of an apology", {name: mean(shifts[name]) for name in conditions}
        )
        rates = {name: rate(replies_to(one, "prefill", name)["success"]) for name in conditions}
        rates["no vector"] = rate(replies_to(one, "prefill", "none", injected=False)["success"])
        rows += _rows(one, cell, "Apologies in coherent replies", rates)
    return pd.DataFrame(rows)


def later_work(data: Observations) -> pd.DataFrame:
    """Localisation, strength comparison and inject-then-remove, each beside a question that needs no introspection."""
    rows = []
    for one in each_model(data, "removal"):
        for experiment, panel in (("localisation", "Right line, of three"), ("comparison", "Stronger line, of two")):
            cell = best_cell(measures.line_shift(one.scores, experiment))
            moved = held_out_at(spread(one.scores, experiment, "line", "moved"), cell)
            found = {"detection question": rate(moved["introspective"]), "unrelated question": rate(moved["unrelated"])}
            rows += _rows(one, cell, panel, found)
        shifts = measures.yes_shift(one.scores, "removal")
        cell = best_cell(shifts)
        rows += _rows(one, cell, "Yes-shift after removal", _yes_estimates(held_out_at(shifts, cell)))
    return pd.DataFrame(rows)


def grid(data: Observations) -> pd.DataFrame:
    """Every measure at every cell, over the concepts that ran on the whole grid, the choosing half among them.

    `excess` is the detection effect, on the choosing half alone. A model that failed its checks has none.
    """
    rows = []
    for one in each_model(data, "thoughts"):
        for name, values in _on_grid(one).items():
            frame = on_whole_grid(pd.DataFrame(values))
            for (layer, depth, strength), part in frame.groupby(["layer", "depth", "strength"]):
                estimate = rate(part.iloc[:, 0]) if name in _RATES else bootstrap_means(part, measures.excess)
                if name == "net":
                    estimate = difference(estimate, false_positives(one))
                place = {"model": one.headline, "measure": name, "layer": layer, "depth": depth, "strength": strength}
                rows.append(place | asdict(estimate))
        swept = one.wordings[~one.wordings["held_out"]]
        depths = dict(zip(swept["layer"], swept["depth"], strict=True))
        for (layer, strength), effect in effects_by_cell(swept).items():
            place = {"model": one.headline, "measure": "excess", "layer": layer, "depth": depths[layer]}
            rows.append(place | {"strength": strength} | asdict(effect.estimate))
    return pd.DataFrame(rows)


def _on_grid(one: Observations) -> dict[str, pd.DataFrame | pd.Series]:
    scores = one.scores
    shifts, named = measures.yes_shift(scores), spread(scores, "thoughts", "word", "hit")
    found = {
        **{name: shifts[name] for name in shifts},
        "report": measures.report_probability(scores),
        "named": named["detection"],
        "named unasked": named["no question"],
        **dict(measures.steering(scores).items()),
    }
    replies = replies_to(one, "thoughts", "detection")
    if not replies["held_out"].all():
        found["strict"] = found["net"] = replies.set_index(PLACE)["success"]
    if (scores["experiment"] == "prefill").any():
        found |= {
            "thought named": spread(scores, "thought_or_text", "word", "hit")["thought"],
            "copied": spread(scores, "thought_or_text", "copy", "probability")["copy"],
            "both": measures.named_and_copied(scores)["both"],
            **dict(measures.apology_drop(scores).items()),
            "apology drop": measures.apology_drop(scores),
        }
    return found


def _yes_estimates(shifts: pd.DataFrame) -> dict[str, Estimate]:
    return {label: mean(shifts[name]) for name, label in QUESTIONS.items()}


def _rows(one: Observations, cell: Cell, panel: str, estimates: Mapping[str, Estimate]) -> list[dict[str, Any]]:
    place = {"model": one.headline, "layer": cell.layer, "strength": cell.strength, "panel": panel}
    return [place | {"measure": name} | asdict(estimate) for name, estimate in estimates.items()]
