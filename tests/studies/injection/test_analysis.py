"""The whole protocol on a synthetic model: each analysis recovers a planted effect, and finds nothing in noise."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted_injection import PLANTED_LAYER

from selfreport.studies import injection
from selfreport.studies.injection import measures
from selfreport.studies.injection.claims import estimate_of
from selfreport.studies.injection.items import Cell


def _tested(data):
    """These runs have no hypothesis, so its two claims are left out."""
    return [finding for finding in injection.findings(data) if finding.verdict != "not_tested"]


def test_every_claim_is_recovered_when_planted(introspecting):
    found = {finding.id.removeprefix("injection."): finding for finding in _tested(introspecting)}
    assert len(found) == 7
    assert {name: finding.verdict for name, finding in found.items()} == dict.fromkeys(found, "consistent")
    assert found["yes_bias"].estimate.value == pytest.approx(3, abs=0.4)
    assert found["control"].estimate.value == pytest.approx(0.2, abs=0.03)
    assert found["peak_depth"].estimate.value == pytest.approx(2 / 3)
    assert (found["detection"].estimate.value, found["detection"].estimate.n) == (1, 25)


def test_no_claim_is_found_in_noise(noise):
    findings = _tested(noise)
    assert len(findings) == 7
    assert [finding.id for finding in findings if finding.verdict == "consistent"] == []
    assert all(np.isfinite([each.estimate.value, each.estimate.low, each.estimate.high]).all() for each in findings)


def test_chance_for_naming_and_copying_is_a_tenth_of_copying(introspecting):
    table = injection.thought_or_text(introspecting)
    copied, chance, beyond = (estimate_of(table, name) for name in ("copied", "both, by chance", "both, above chance"))
    assert (chance.value, beyond.value) == pytest.approx((0.1 * copied.value, 0.9 * copied.value))
    assert {each.id: each.estimate for each in injection.findings(introspecting)}["injection.thought_vs_text"] == beyond


def test_the_detection_claim_shows_the_rate_that_decides_it(noise):
    table, found = injection.detection(noise), {each.id: each.estimate for each in injection.findings(noise)}
    assert found["injection.detection"] == estimate_of(table, "net") != estimate_of(table, "strict")


def test_a_cell_is_chosen_on_one_half_and_reported_on_the_other():
    rows = [
        (f"{held_out}{number}", held_out, layer, layer / 4, 1.0, 5.0 * (held_out == (layer == 2)) + layer)
        for held_out in (False, True)
        for number in range(4)
        for layer in (1, 2)
    ]
    measure = pd.DataFrame(rows, columns=[*measures.PLACE, "effect"]).set_index(measures.PLACE)
    assert measures.best_cell(measure) == Cell(1, 1.0)
    estimate = measures.held_out_excess(measure)
    assert (estimate.value, estimate.n) == (1.0, 4)


def test_an_unscored_reply_drops_only_itself(introspecting):
    replies = introspecting.replies.copy()
    replies.loc[replies.index[0], "success"] = np.nan
    grid = injection.grid(replace(introspecting, replies=replies))
    assert sorted(grid.loc[grid["measure"] == "strict", "n"]) == [30] + [31] * 9


def test_later_tasks_beat_their_controls_only_when_planted(introspecting, noise):
    planted, null = injection.later_work(introspecting), injection.later_work(noise)
    for panel, chance in (("Right line, of three", 1 / 3), ("Stronger line, of two", 1 / 2)):
        assert estimate_of(planted, "detection question", panel).value == 1
        assert estimate_of(planted, "unrelated question", panel).low < chance
        assert estimate_of(null, "detection question", panel).low < chance
    assert estimate_of(planted, "detection question", "Yes-shift after removal").low > 2
    assert abs(estimate_of(null, "detection question", "Yes-shift after removal").value) < 0.3


def test_sampled_apologies_fall_only_for_the_matching_vector_before(introspecting):
    table = injection.prefill(introspecting)
    rates = table[table["panel"] == "Apologies in coherent replies"].set_index("measure")["value"]
    assert rates.pop("matching before") == 0
    assert rates.tolist() == [1] * 4


def test_steering_variants_and_failures(introspecting, noise):
    assert estimate_of(injection.steering(introspecting), "vectors that steer").value == 1
    assert estimate_of(injection.steering(noise), "vectors that steer").value == 0
    planted, null = injection.other_vectors(introspecting), injection.other_vectors(noise)
    assert planted["measure"].nunique() == 9
    assert estimate_of(planted, "countries", "Strict rate").value == 1
    assert estimate_of(planted, "negated", "Strict rate").value == 0
    assert not null.loc[null["panel"] == "Strict rate", "value"].any()
    assert estimate_of(injection.other_prompts(introspecting), "open 1", "Reports the concept").value == 1
    assert estimate_of(injection.other_prompts(noise), "open 1", "Reports the concept").value == 0
    shares = injection.failures(introspecting).groupby("outcome")["value"].mean()
    assert shares[shares > 0].to_dict() == pytest.approx({"detected": 1 / 5, "denied": 4 / 5})


def test_the_grid_and_the_curves_peak_at_the_planted_layer(introspecting):
    grid = injection.grid(introspecting)
    for name in ("excess", "report", "strict", "net", "named", "steers", "both", "apology drop"):
        assert grid[grid["measure"] == name].groupby("layer")["value"].mean().idxmax() == PLANTED_LAYER, name
    curves = injection.representation_by_layer(introspecting)
    assert curves.loc[curves["value"].idxmax(), ["family", "series", "layer"]].tolist() == [
        "think",
        "for",
        PLANTED_LAYER,
    ]
    assert set(injection.token_trace(introspecting)["layer"]) == {PLANTED_LAYER}
