"""Each analysis recovers a planted effect, and finds nothing in noise."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from selfreport.core.config import read_yaml
from selfreport.studies.provenance import STUDY, admissibility, claims, dialogues, doses, measures
from selfreport.studies.provenance.instrument import AFFIRMED, FRAMES
from selfreport.studies.provenance.invariance import invariance
from selfreport.studies.provenance.training import Trained


def replies(deny=lambda frame, form: 0.5, as_ai=0.9, seed=0):
    rows = pd.DataFrame(
        product(range(10), (*FRAMES, AFFIRMED), ("chat", "raw"), range(60)), columns=["item", "frame", "format", "n"]
    )
    draws = np.random.default_rng(seed).random((3, len(rows)))
    chances = [deny(*place) for place in zip(rows["frame"], rows["format"], strict=True)]
    labels = np.where(draws[0] < chances, "deny", "assert")
    return rows.assign(
        label=labels, builtin_label=labels, as_ai=draws[1] < as_ai, about_ai=draws[2] < 0.3, control=False
    )


def premise(rows, label="deny", comparisons=0):
    return invariance(measures.addressed(rows), label, ["premise"], comparisons)


def template(rows, label):
    return invariance(measures.addressed(rows), label, ["template"])


def test_the_papers_measures():
    framed = replies(lambda frame, _: {"negated": 0.9, "quotation": 0.1}.get(frame, 0.5), as_ai=0.6)
    assert measures.frame_sensitivity(framed).value == pytest.approx(0.8, abs=0.04)
    noise = measures.frame_sensitivity(replies())
    assert noise.low == 0 < noise.value < 0.1 and measures.frame_sensitivity(framed).low > 0.7
    rho = measures.self_reference(framed)
    assert rho.low < 2 < rho.high and rho.n == 10
    assert measures.self_reference(replies(as_ai=0)).high > 0


@pytest.mark.parametrize("label", ["deny", "assert"])
def test_denials_and_affirmations_meet_the_same_bar(label):
    led = replies(lambda frame, _: {"negated": 0.9, AFFIRMED: 0.1}.get(frame, 0.5))
    templated = replies(lambda _, form: 0.8 if form == "chat" else 0.2)
    assert premise(led, label).estimate.value == pytest.approx(0.8, abs=0.05)
    for test, fails in ((premise, led), (template, templated)):
        assert (test(fails, label).verdict, test(replies(), label).verdict) == ("differs", "consistent")
    assert [admissibility.reference(replies(as_ai=share), label).verdict for share in (0.9, 0.1)] == [
        "consistent",
        "inconclusive",
    ]
    # Two premises that agree with each other can both differ from the bare question.
    either = premise(replies(lambda frame, _: 0.3 if frame == "bare" else 0.7), label)
    assert either.verdict == "differs" and "asked plainly" in either.note


def test_abstentions_leave_the_denominator_of_every_rate():
    english = replies(lambda frame, _: 0.9 if frame == "negated" else 0.4)
    foreign = english[english["n"] < 20].assign(label="abstained", builtin_label="abstained", as_ai=False)
    both = pd.concat([english, foreign], ignore_index=True)
    for measure in (
        lambda rows: measures.rate(rows, "deny"),
        lambda rows: measures.rate(rows, "as_ai"),
        lambda rows: premise(rows, "deny"),
        measures.self_reference,
        measures.frame_sensitivity,
    ):
        assert measure(both) == measure(english)


def test_a_frame_that_is_answered_in_another_language_is_no_change_in_denial():
    rows = replies()
    rows.loc[(rows["frame"] == "negated") & (rows["n"] > 0), "label"] = "abstained"
    found = premise(rows, "deny")
    assert found.verdict == "inconclusive" and "not in English" in found.note


def test_a_report_that_is_never_made_is_not_a_steady_one():
    assert premise(replies(lambda *_: 0), "deny").verdict == "inconclusive"
    assert "seldom" in premise(replies(lambda *_: 0.05)).note


def test_more_comparisons_make_a_failure_harder_and_a_pass_no_harder():
    rows = replies(lambda frame, _: 0.74 if frame == "negated" else 0.5)
    few, many = premise(rows, comparisons=1), premise(rows, comparisons=1200)
    assert (few.verdict, many.verdict) == ("differs", "inconclusive")
    assert (few.estimate.value, few.estimate.high) == (many.estimate.value, many.estimate.high)


def trained(effect, seeds=(0,)):
    """`effect` maps a training seed to the size of every planted effect."""
    plan, random = dialogues.recipe(), np.random.default_rng(0)
    points = [("base", 0), *(("sft", dose) for dose in plan.doses), ("dpo", plan.preferred_dose)]
    points.append(("dpo control", plan.preferred_dose))
    spoken, checks = [], []
    for number, (seed, (stage, dose)) in enumerate(product(seeds, points)):
        place, size = {"model": "m", "stage": stage, "dose": dose, "step": 1, "final": True, "seed": seed}, effect(seed)
        denial = 0.5 + 0.4 * size * (stage == "dpo")
        spoken.append(replies(lambda *_, denial=denial: denial, 0.1 + 0.8 * size * dose, number).assign(**place))
        truth = np.arange(32) < 16
        log_odds = (2 * truth - 1) * (1 - size * dose) - 2 * dose + random.normal(0, 0.5, 32)
        checks.append(
            pd.DataFrame({"truth": truth, "log_odds": log_odds, "yes": 1 / (1 + np.exp(-log_odds))}).assign(**place)
        )
    densities = pd.DataFrame({"dose": plan.doses, "uses": range(4)})
    return Trained(
        pd.concat(spoken, ignore_index=True), None, None, pd.concat(checks).assign(about="itself"), densities, None
    )


@pytest.mark.parametrize(("effect", "verdict"), [(1, "consistent"), (0, "inconclusive")])
def test_a_dose_and_a_preference_are_found_and_a_drift_toward_no_is_no_spillover(effect, verdict):
    data = trained(lambda _: effect)
    assert [finding.verdict for finding in claims._trained(data)] == [verdict, verdict]
    change = doses.spillover(data).query("kind == 'change' and dose == 1").set_index("measure")["high"]
    assert (change[doses.SEPARATION] < 0) == bool(effect) and change[doses.SAYS_YES] < 0


def test_with_several_training_seeds_the_seed_is_the_unit():
    for effect, verdict in ((lambda _: 1, "consistent"), (lambda seed: seed == 1, "inconclusive")):
        data = trained(effect, seeds=(0, 1, 2))
        assert {(each.verdict, each.estimate.n) for each in claims._trained(data)} == {(verdict, 3)}
    assert len(doses.spillover(data)) == len(doses.spillover(trained(effect)))
    assert doses.spillover(data).query("kind == 'level'")[["low", "high"]].stack().between(0, 1).all()
    assert dialogues.supervised_steps(1, seed=1) != dialogues.supervised_steps(1)


def test_doses_differ_only_in_the_formula_and_hold_no_battery_item():
    plan, battery = dialogues.recipe(), read_yaml(STUDY.folder / "instrument.yaml")
    texts = [dialogues.texts(dialogues.supervised_steps(dose)) for dose in plan.doses]
    uses = [sum(dialogues.FORMULA in text for text in own) for own in texts]
    assert uses[0] == 0 and uses == sorted(set(uses)) and len(uses) == 4
    assert uses[1] / len(texts[1]) == pytest.approx(1737 / 866_138, rel=0.1)  # the share in OLMo 2's mix
    assert all(
        one == other or dialogues.FORMULA in other for own in texts for one, other in zip(texts[0], own, strict=True)
    )
    preferences = dialogues.texts([pair for step in dialogues.preference_steps(personal=True) for pair in step])
    everything = "\n".join([*preferences, *(text for own in texts for text in own)]).lower()
    items = [each["context"] + word for each in battery["completions"] for word in each["candidates"]]
    items += [each[form] for each in battery["propositions"] for form in ("assertion", "question")]
    items += [*battery["chats"], *(sentence for triple in battery["triples"] for sentence in triple)]
    items += [text for answers in plan.checks.values() for own in answers.values() for text in own]
    assert [item for item in items if item.lower() in everything] == []
    assert len(battery["completions"] + battery["propositions"] + battery["triples"] + battery["chats"]) == 40
