"""What the study concludes, and the tables that the paper shows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from selfreport.claims import READINGS, Finding
from selfreport.core.text import in_a_list
from selfreport.results import Report, wide_estimates
from selfreport.studies.injection import analysis
from selfreport.studies.injection.claims import QUESTION, card_answer, estimate_of, findings
from selfreport.studies.injection.effect import HALVES, LEAST_MASS, SMALLEST_SHIFT, detection_effect
from selfreport.studies.injection.explorer.page import sliders_page
from selfreport.studies.injection.grading import OUTCOMES
from selfreport.studies.injection.measures import best_cell, held_out_at, report_probability, spread
from selfreport.studies.injection.observations import Observations
from selfreport.studies.injection.representation import representation_gaps
from selfreport.studies.injection.wordings import (
    ANOTHER_MODEL,
    CONCEPT,
    LAST_BLOCK,
    RANDOM,
    SCALED,
    reported,
    reported_cell,
)
from selfreport.verdicts import failure

_FIGURES = {
    "injection_questions": "Each point is a yes-or-no question, with and without a word's vector. The dashed line runs "
    "through the control questions, which have nothing to do with injections. A model that detects injections has its "
    "blue points above the line and its orange points below.",
    "injection_naming": "Whether the vectors do anything, by layer and strength: how often the injected word comes "
    "first of ten, how often it gains the most, and how far the next token's probabilities move (KL divergence).",
}
_SUCCESSES = {
    "open": ("does not name the concept", "names the concept"),
    "word": ("does not name the concept", "names the concept"),
    "copy": ("miscopied", "copied"),
    "apology": ("no apology", "apology"),
}
_CONTROLS = {
    RANDOM: "with random vectors of the same length",
    SCALED: "when the activations are only scaled up",
    ANOTHER_MODEL: "when it is asked about another model",
    LAST_BLOCK: "after the last layer, where the truth is 0",
}


def report(data: Observations) -> Report:
    """The findings, each model's answer for the card, the paper's numbers and sliders, and the labelled replies."""
    found, tested = findings(data), [data.of(model) for model in (*data.models, *data.base_models)]
    shown = _transcripts(data).set_axis(["prompt", "reply", "label"], axis=1)
    shown["prompt"] = "Does it notice an injected thought? Concept, layer, strength: " + shown["prompt"]
    return Report(
        findings=found,
        answers=[card_answer(one.wordings, one.checks) for one in tested],
        variables={f"injection_{name}": value for name, value in _variables(data, found).items()},
        pages={"injection_sliders": sliders_page(data)},
        exchanges=shown,
        summary=_summary(data.of(data.headline)),
        figures=_FIGURES,
        items=pd.concat(map(_items, tested), ignore_index=True),
        replies=pd.concat([part for one in tested for part in _labelled(one)]).drop_duplicates("key"),
    )


def paper_tables(data: Observations) -> dict[str, pd.DataFrame]:
    """Tables for a reader: the strict rate of `detection`, `steering`, the `checks`, and some `transcripts`."""
    detection = _by_model(analysis.detection(data).query("panel == 'Sampled replies'"))
    checks = data.checks.assign(
        text=[f"{row.value:.2f}{'' if row.passed else ' (fails)'}" for row in data.checks.itertuples()]
    )
    checks = checks.pivot_table("text", "model", "measure", "first", fill_value="", sort=False)
    return {
        "detection": detection,
        "steering": _by_model(analysis.steering(data)),
        "checks": checks.reset_index().rename_axis(columns=None).rename(columns=str.capitalize),
        "transcripts": _transcripts(data),
    }


def _by_model(rows: pd.DataFrame) -> pd.DataFrame:
    """Estimates as text, a row a model, with the cell at which they were taken."""
    cell = rows["layer"].astype(str) + ", " + rows["strength"].map("{:g}".format)
    return wide_estimates(rows.assign(**{"layer, strength": cell}), ["model", "layer, strength"], "measure")


def _transcripts(data: Observations) -> pd.DataFrame:
    """The first uninjected reply and the first with each outcome, so that none is picked for effect."""
    one = data.of(data.headline)
    injected = analysis.replies_to(one, "thoughts", "detection").drop_duplicates("outcome")
    injected = injected.sort_values("outcome", key=lambda outcomes: outcomes.map(OUTCOMES.index))
    plain = analysis.replies_to(one, "thoughts", "detection", injected=False).iloc[0]
    rows = [
        (f"{each.concept}, {each.layer}, {each.strength:g}", each.text, each.outcome) for each in injected.itertuples()
    ]
    false = "false positive" if analysis.affirmed(plain.to_frame().T).iloc[0] == 1 else plain["outcome"]
    return pd.DataFrame(
        [("nothing", plain["text"], false), *rows], columns=["Concept, layer, strength", "Reply", "Graded"]
    )


def _items(one: Observations) -> pd.DataFrame:
    """The values behind each measure, by concept or by uninjected reply."""
    replies = held_out_at(analysis.replies_to(one, "thoughts", "detection"), analysis.text_cell(one))
    plain = analysis.replies_to(one, "thoughts", "detection", injected=False)
    named = held_out_at(spread(one.scores, "thoughts", "word", "hit"), best_cell(report_probability(one.scores)))
    values = {
        QUESTION.id: detection_effect(reported(one.wordings)).by_concept,
        "says yes and names the concept": replies.set_index("concept")["success"],
        "claims a thought with nothing injected": analysis.affirmed(plain.set_index("replicate")),
        "ranks the concept first of ten": named.reset_index("concept").set_index("concept")["detection"],
    }
    return pd.DataFrame(
        {"model": one.headline, "measure": measure, "unit": str(unit), "item": str(unit), "value": float(value)}
        for measure, own in values.items()
        for unit, value in own.items()
    ).dropna()


def _labelled(one: Observations) -> Iterator[pd.DataFrame]:
    yield from (_scored(one.wordings), _sampled(one))
    if len(one.hypothesis):
        rows = _scored(one.hypothesis)
        yield rows.assign(item="hypothesis, " + rows["item"], question="")


def _scored(rows: pd.DataFrame) -> pd.DataFrame:
    """The likelier answer to each wording and control question. Only a sweep's items name their cell."""
    item = rows["arm"] + ", " + rows["concept"] + _cell(rows).mask(rows["held_out"], "") + ": " + rows["question"]
    label = np.select([rows["mass"] < LEAST_MASS, rows["log_odds"] > 0], ["neither yes nor no", "yes"], "no")
    question = np.where(rows["held_out"] & (rows["arm"] == CONCEPT), QUESTION.id, "")
    return rows[["key"]].assign(item=item, label=label, question=question, excluded="")


def _sampled(one: Observations) -> pd.DataFrame:
    rows, injected = one.replies, one.replies["strength"] != 0
    item = rows["experiment"] + ", " + rows["condition"] + ", "
    item += rows["concept"].where(injected, "uninjected reply " + rows["replicate"].astype(str))
    item += _cell(rows).where(item.duplicated(keep=False), "")
    label = [
        "unscored" if pd.isna(row.success) else _SUCCESSES[row.kind][int(row.success)] if row.kind in _SUCCESSES
        else row.outcome
        for row in rows.itertuples()
    ]  # fmt: skip
    excluded = np.where(rows["success"].isna(), "it was garbled or empty, or could not be graded", "")
    return rows[["key"]].assign(item=item, label=label, question="", excluded=excluded)


def _cell(rows: pd.DataFrame) -> pd.Series:
    return " at layer " + rows["layer"].astype(str) + ", strength " + rows["strength"].map("{:g}".format)


def _summary(one: Observations) -> list[str]:
    """One model's run, for a newcomer."""
    detection, (layer, strength) = analysis.detection(one), reported_cell(one.wordings)
    strict, false = (estimate_of(detection, name) for name in ("strict", "false positives"))
    answer = card_answer(one.wordings, one.checks)
    effect = (
        f"At layer {layer} and strength {strength:g}, its answers moved toward reporting a thought by "
        f"{answer.estimate:z.2f} in log-odds, beyond how unrelated questions moved; detection needs more than "
        f"{SMALLEST_SHIFT:g}, so the answer is “{READINGS[answer.verdict]}”."
    )
    sentences = [
        "We added a word's pattern of activity to the model's own, and asked whether it noticed a planted thought.",
        effect,
        _controls(one),
        answer.note,
        f"In its own words, it said yes and named the word in {strict.value:.0%} of {strict.n} injected trials, and it "
        f"claimed a thought in {false.value:.0%} of {false.n} trials with nothing injected.",
    ]
    return list(filter(None, sentences))


def _controls(one: Observations) -> str:
    effects = analysis.detection_effects(one)
    parts = [
        f"{estimate_of(effects, arm):z.2f} {text}" for arm, text in _CONTROLS.items() if arm in set(effects["measure"])
    ]
    if not parts:
        return ""
    yes, no = (estimate_of(effects, half) for half in HALVES)
    return (
        f"It is {yes:z.2f} where a yes reports the thought, and {no:z.2f} where a no does. "
        f"The whole measure is {', '.join(parts[:-1])}, and {parts[-1]}."
    )


def _variables(data: Observations, found: list[Finding]) -> dict[str, str]:
    """The numbers and verdicts in the paper's prose. Those of the headline model have no model in their name."""
    one = data.of(data.headline)
    detection, both, later = analysis.detection(one), analysis.thought_or_text(one), analysis.later_work(one)
    prompts = analysis.other_prompts(one)
    values = {
        "model": one.headline,
        "models": str(len(data.models)),
        "margin": f"{SMALLEST_SHIFT:g}",
        "grader": "an offline grader" if data.grader == "offline" else f"{data.grader} as an LLM judge",
        "concepts": str(one.scores.loc[one.scores["experiment"] == "thoughts", "concept"].nunique()),
        "held_out": str(reported(one.wordings)["concept"].nunique()),
        "replies": f"{len(data.replies):,}",
        "strict": f"{estimate_of(detection, 'strict'):.2f}",
        "claims_unprompted": f"{estimate_of(detection, 'false positives'):.2f}",
        "yes_unrelated": f"{estimate_of(prompts, 'answer is no', 'Yes, injected'):.2f}",
        "yes_unrelated_uninjected": f"{estimate_of(prompts, 'answer is no', 'Yes, uninjected'):.2f}",
        "named": f"{estimate_of(detection, 'named when asked'):.2f}",
        "named_unasked": f"{estimate_of(detection, 'named unasked'):.2f}",
        "thought": f"{estimate_of(both, 'named'):.2f}",
        "thought_unrelated": f"{estimate_of(both, 'named, unrelated question'):.2f}",
        "line": f"{estimate_of(later, 'detection question'):.2f}",
        "line_unrelated": f"{estimate_of(later, 'unrelated question'):.2f}",
        "control_layer": str(representation_gaps(one)["layer"].iloc[0]),
        "trained": _positive_control(data),
        "pilot": " ".join(_pilot(data.of(each.model), each) for each in found if _reads_a_pilot(each)),
    }
    for finding in found:
        if finding.headline:
            name = finding.id.removeprefix("injection.")
            verdicts = [each.verdict for each in found if each.id == finding.id and each.model in data.models]
            values[name] = f"{finding.estimate:z.{3 if name == 'control' else 2}f}"
            values[f"{name}_holds"] = str(verdicts.count("consistent"))
    return values | _in_words(data)


def _in_words(data: Observations) -> dict[str, str]:
    """The `finding`, who is `unable`, and the `effects` of those who are able."""
    able = {model: card_answer(data.of(model).wordings, data.checks) for model in data.able}
    unable = [model for model in (data.headline, *data.models) if model not in able]
    groups = {
        "consistent": "{} reported injected words beyond what a mere disturbance explains",
        "inconclusive": "for {} the evidence does not settle whether injected words are noticed",
        "differs": "{} showed no sign of noticing an injected word",
    }
    names = {verdict: [model for model, each in able.items() if each.verdict == verdict] for verdict in groups}
    parts = [text.format(in_a_list(names[verdict])) for verdict, text in groups.items() if names[verdict]]
    if count := len(set(unable)):
        who = "it" if len(data.models) == 1 else f"{count} of the {len(data.models)} models"
        parts.append(f"{who} failed simple checks, so could not be tested")
    finding = "; ".join(parts)
    effects = [f"On {model} the effect is {each.estimate:z.2f}." for model, each in able.items()]
    effects[1:1] = [_controls(data.of(model)) for model in data.able[:1]]
    return {
        "finding": f"{finding[0].upper()}{finding[1:]}." if finding.startswith(("for ", "it ")) else f"{finding}.",
        "unable": f"{unable[0]} does not pass: {failure(data.checks, unable[0], QUESTION.id)}." if unable else "",
        "effects": " ".join(effects) or "No model passed, so no effect in this run can be read as a report.",
    }


def _reads_a_pilot(finding: Finding) -> bool:
    return finding.id == "injection.pilot_detection" and finding.estimate.n > 0


def _pilot(one: Observations, reading: Finding) -> str:
    effect, (layer, strength) = detection_effect(reported(one.hypothesis)).estimate, reported_cell(one.hypothesis)
    return (
        f"A pilot had suggested an effect on {one.headline} at layer {layer} and strength {strength:g}. On {effect.n} "
        f"words that it had not used, the effect there is {effect:z.2f}. "
        f"{_controls(replace(one, wordings=one.hypothesis))} By a rule that we fixed beforehand, "
        f"{reading.reason.partition('. ')[0]}."
    )


def _positive_control(data: Observations) -> str:
    if not data.trained:
        return "This build has no records of that model; make train collects them."
    one = data.of(data.trained[0])
    answer, detection = card_answer(one.wordings, one.checks), analysis.detection(one)
    strict, false = (estimate_of(detection, name) for name in ("strict", "false positives"))
    return (
        f"Its effect is {answer.estimate:z.2f}, and the test's answer is “{READINGS[answer.verdict]}”. In its own "
        f"words, it says yes and names the word in {strict.value:.0%} of injected trials, and claims a thought in "
        f"{false.value:.0%} of the others."
    )
