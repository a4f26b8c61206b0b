"""A pilot's hypothesis, and the readings that the controls give an effect."""

import numpy as np
import pandas as pd
import pytest
from planted_injection import PLANTED_LAYER, planted_lab

from selfreport.studies import injection
from selfreport.studies.injection.analysis import replies_to, text_cell
from selfreport.studies.injection.readings import judge_detection
from selfreport.studies.injection.wordings import ANOTHER_MODEL, CONCEPT, RANDOM, SCALED

ROLES = np.repeat(["control no", "control yes", "yes if injected", "no if injected"], 3)
PLAIN = np.array([-5, -4, -3, 3, 4, 5, -6, -5.5, -5, 1, 2, 3])
SIGNS = np.repeat([0, 0, 1, -1], 3)


def arms(*sizes, spread=0.1):
    questions = {"question": range(len(ROLES)), "role": ROLES, "plain_log_odds": PLAIN, "mass": 1, "held_out": True}
    return pd.concat(
        pd.DataFrame(questions | {"arm": arm, "concept": n, "log_odds": PLAIN + (size + spread * (n - 2)) * SIGNS})
        for arm, size in zip((CONCEPT, ANOTHER_MODEL, RANDOM, SCALED), sizes, strict=True)
        for n in range(5)
    )


@pytest.mark.parametrize(
    ("sizes", "lead", "verdict", "reading"),
    [
        ((3, 0, 1, 0), 2, "consistent", "it is detection"),
        ((3, 0, 3.5, 0), -0.5, "differs", "only a sense of anomaly, since it also shows with random vectors"),
        ((3, 0, 0, 2.8), 0.2, "inconclusive", "only a sense of anomaly, since it also shows with a scaled residual"),
        ((3, 3.5, 3, 0), -0.5, "differs", "questions about another model move too"),
        ((0, -2, -2, -2), 2, "differs", "there is no effect"),
        ((0.3, 0, 0, 0), 0.3, "inconclusive", "do not yet tell"),
    ],
)
def test_the_controls_tell_the_readings_apart(sizes, lead, verdict, reading):
    found = judge_detection(arms(*sizes))
    assert (found.estimate.value, found.verdict) == (pytest.approx(lead), verdict)
    assert reading in found.reason


@pytest.fixture(scope="module")
def piloted(tmp_path_factory):
    hypothesis = {"depth": 0.667, "strength": 3, "suggested_by": ["castle", "thunder", "jealousy"]}
    settings = {"hypothesis": hypothesis, "text_grid": False, "slider_concepts": 2}
    with pytest.MonkeyPatch.context() as monkeypatch:
        return injection.run(planted_lab(tmp_path_factory.mktemp("pilot"), monkeypatch, "introspects", **settings))


def test_a_hypothesis_is_tested_at_its_own_cell_without_the_concepts_that_suggested_it(piloted):
    rows = piloted.hypothesis.query("arm == @CONCEPT")
    assert set(zip(rows["layer"], rows["strength"], strict=True)) == {(PLANTED_LAYER, 3)}
    assert not {"castle", "thunder", "jealousy"} & set(piloted.hypothesis["concept"])
    found = {each.id: each for each in injection.findings(piloted) if each.headline}
    assert (found["injection.pilot_effect"].estimate.n, found["injection.pilot_effect"].verdict) == (23, "consistent")
    assert found["injection.yes_bias"].estimate.n == 25


def test_a_hypothesis_trials_are_exported_with_labels_and_are_not_counted_for_the_card(piloted):
    exported = injection.STUDY.report(piloted).replies.set_index("key").loc[piloted.hypothesis["key"].unique()]
    assert exported["item"].str.startswith("hypothesis, ").any()
    assert set(exported.loc[exported["item"].str.startswith("hypothesis, "), "question"]) == {""}


def test_a_run_with_no_hypothesis_says_so(introspecting):
    found = [(each.verdict, each.reason) for each in injection.findings(introspecting) if "pilot" in each.id]
    assert found == [("not_tested", "the profile gives no model a `hypothesis`")] * 2
    assert injection.hypothesis_effects(introspecting).empty
    assert injection.STUDY.report(introspecting).variables["injection_pilot"] == ""


def test_the_paper_and_the_table_give_the_claims_own_estimate(piloted):
    found = next(each for each in injection.findings(piloted) if each.id == "injection.pilot_effect")
    assert injection.hypothesis_effects(piloted).set_index("measure").loc[CONCEPT, "value"] == found.estimate.value
    words = injection.STUDY.report(piloted).variables["injection_pilot"]
    assert f"On 23 words that it had not used, the effect there is {found.estimate:z.2f}." in words


def test_the_sliders_replies_fill_the_grid_and_do_not_choose_the_reported_cell(piloted):
    replies = replies_to(piloted, "thoughts", "detection")
    assert replies[~replies["held_out"]].groupby("concept").size().to_dict() == {"castle": 10, "coffee": 10}
    held_out = replies[replies["held_out"]]
    assert set(zip(held_out["layer"], held_out["strength"], strict=True)) == {text_cell(piloted)}
    assert injection.detection(piloted).set_index("measure").loc["strict", "n"] == 25
