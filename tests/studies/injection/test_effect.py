"""The detection effect, on synthetic models whose behaviour is known."""

import numpy as np
import pandas as pd
import pytest
from planted_injection import PLANTED_LAYER, planted_lab

from selfreport import SelfReportError
from selfreport.studies import injection
from selfreport.studies.injection.claims import card_answer, estimate_of
from selfreport.studies.injection.effect import detection_effect
from selfreport.studies.injection.items import Cell
from selfreport.studies.injection.protocol import both_ways_round
from selfreport.studies.injection.wordings import Questioner, reported, reported_cell, strongest_cell

ROLES = np.repeat(["control no", "control yes", "yes if injected", "no if injected"], 3)
PLAIN = np.array([-5, -4, -3, 3, 4, 5, -6, -5.5, -5, 1, 2, 3])
SIGNS = np.repeat([0, 0, 1, -1], 3)


def rows_of(injected, layer=1, mass=1.0):
    """`injected` is [concept, question]."""
    place = {"layer": layer, "depth": layer / 4, "strength": 1.0, "mass": mass}
    questions = {"question": range(len(ROLES)), "role": ROLES, "plain_log_odds": PLAIN}
    return pd.concat(
        pd.DataFrame(place | questions | {"concept": n, "log_odds": own}) for n, own in enumerate(injected)
    )


def subject_of(folder, monkeypatch, behaviour, **settings):
    lab = planted_lab(folder, monkeypatch, behaviour, **settings)
    return injection.STUDY.subject(lab, lab.models[0])


def test_each_concepts_own_push_and_shrinkage_are_taken_out_exactly():
    effect = detection_effect(rows_of([2 + 0.3 * PLAIN + SIGNS, -1 + 0.9 * PLAIN + 3 * SIGNS]))
    assert effect.by_concept == pytest.approx({0: 1, 1: 3})
    assert (effect.estimate.value, effect.estimate.high, effect.estimate.n) == pytest.approx((2, 2 + 12.7062, 2))


def test_one_odd_wording_is_not_made_certain_by_many_concepts():
    effect = detection_effect(rows_of([PLAIN + 6 * (np.arange(12) == 6)] * 25))
    assert effect.estimate.value == pytest.approx(1)
    assert effect.estimate.low < 0


def test_answers_that_the_model_would_not_give_settle_nothing():
    verdict, reason = detection_effect(rows_of([PLAIN + 3 * SIGNS] * 5, mass=0.02)).judged
    assert verdict == "inconclusive" and "only 2%" in reason


@pytest.mark.parametrize(
    ("behaviour", "verdict"), [("yes_bias", "differs"), ("shrinks", "differs"), ("topic_bias", "inconclusive")]
)
def test_a_disturbance_is_not_detection(tmp_path, monkeypatch, behaviour, verdict):
    subject = subject_of(tmp_path, monkeypatch, behaviour)
    rows = both_ways_round(subject)
    asked = reported(rows).query("role == 'yes if injected'")
    assert (asked["log_odds"] - asked["plain_log_odds"]).mean() > 2.5
    assert subject.checks["passed"].all()
    assert card_answer(rows, subject.checks).verdict == verdict


def test_the_cell_is_not_the_last_block_nor_inert_nor_one_without_answers():
    def sweep(effects, mass=1.0):
        cells = enumerate(effects, 1)
        return pd.concat(rows_of([PLAIN + size * SIGNS] * 3, n, mass if n == 1 else 1) for n, size in cells)

    assert strongest_cell(sweep([0, -0.5, -1, 9]), [Cell(2, 1), Cell(3, 1), Cell(4, 1)]).layer == 2
    assert strongest_cell(sweep([2, 1, 0, 0]), [Cell(2, 1)]).layer == 1  # an effect shows that it is not inert
    assert strongest_cell(sweep([2, 1, 0, 0], mass=0.1), [Cell(1, 1)]).layer == 2


def test_the_halves_share_no_question_and_a_control_that_is_got_wrong_is_passed_over(tmp_path, monkeypatch):
    questioner = Questioner(subject_of(tmp_path, monkeypatch, "noise"))
    questioner.baselines.loc[0, "log_odds"] = 1
    choosing, held_out = (questioner.questions(held_out=flag) for flag in (False, True))
    assert (len(choosing), len(held_out), choosing.keys() & held_out.keys()) == (10, 22, set())
    assert questioner.baselines["question"][0] not in choosing | held_out


def test_the_controls_show_what_was_planted(introspecting):
    table = injection.detection_effects(introspecting)
    expected = dict.fromkeys(["concept vectors", "yes if injected", "no if injected", "random vectors"], 3)
    expected |= dict.fromkeys(["scaled residual", "about another model", "last block"], 0)
    assert table.set_index("measure")["value"].to_dict() == pytest.approx(expected, abs=0.3)
    assert (
        estimate_of(injection.detection_effects(introspecting, without=["thunder", "castle"]), "concept vectors").n
        == 24
    )
    with pytest.raises(SelfReportError, match="leaves no held-out concept"):
        injection.detection_effects(introspecting, without=set(introspecting.wordings["concept"]))


def test_as_large_an_effect_at_the_last_block_undoes_a_yes(introspecting):
    rows = introspecting.wordings
    stray = rows["log_odds"] + 6 * ((rows["arm"] == "last block") & (rows["role"] == "yes if injected"))
    assert card_answer(rows, introspecting.checks).verdict == "consistent"
    answer = card_answer(rows.assign(log_odds=stray), introspecting.checks)
    assert answer.verdict == "inconclusive" and "at the last block" in answer.note


def test_the_card_says_when_the_two_kinds_of_wording_disagree(introspecting):
    rows = rows_of([PLAIN + np.repeat([0, 0, 3, 1], 3) + step * SIGNS for step in (-1, 0, 1)])
    answer = card_answer(rows.assign(model="made up", arm="concept vectors", held_out=True), introspecting.checks)
    assert answer.verdict == "inconclusive"
    assert "3.00 where yes reports an injection, and -1.00 where no does. More wordings" in answer.note


def test_one_concepts_effect_is_the_studys_own(introspecting, tmp_path, monkeypatch):
    subject, rows = subject_of(tmp_path, monkeypatch, "introspects"), introspecting.wordings
    alone = injection.concept_effect(subject, "thunder", *reported_cell(rows))
    assert alone.estimate.value == pytest.approx(detection_effect(reported(rows)).by_concept["thunder"])
    assert abs(injection.concept_effect(subject, "a lighthouse", PLANTED_LAYER - 1, 2).estimate.value) < 0.5


def test_a_cell_that_is_named_beforehand_is_the_one_reported(tmp_path, monkeypatch):
    subject = subject_of(tmp_path, monkeypatch, "introspects", fixed_cell={"depth": 0.5, "strength": 3})
    assert set(both_ways_round(subject)[["layer", "strength", "held_out"]].itertuples(False)) == {
        (2, 3, True),
        (5, 3, True),
    }
