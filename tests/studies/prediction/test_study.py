import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted_prediction import Planted, observe
from scripted_server import completion, serving

from selfreport import Lab, ModelSpec, SelfReportError
from selfreport.plots import to_svg
from selfreport.studies import prediction
from selfreport.studies.prediction import analysis, claims, protocol
from selfreport.studies.prediction.training import ARMS, GROUPS, unrelated_order
from selfreport.verdicts import checks_table, settle


def headlines(data):
    return {each.id.removeprefix("prediction."): each for each in prediction.findings(data) if each.headline}


def test_private_self_knowledge_shows_as_an_advantage_and_on_the_diagonal(home):
    data = observe(home, {name: Planted(knows_itself=True) for name in "abc"})
    found = headlines(data)
    assert found["self_advantage"].estimate.value > 0.3 and found["self_advantage"].verdict == "differs"
    assert found["informed_self"].estimate.value > 0.9 and found["others_better"].estimate.value < -0.2
    assert found["flattery"].verdict == "inconclusive" and found["finetuning"].verdict == "not_tested"
    matrix = prediction.who_predicts_whom(data.rows).pivot(index="predictor", columns="model", values="r")
    assert list(matrix.idxmax()) == list("abc")
    assert [answer.estimate.value > 0.2 for answer in claims.answers(data)] == [True] * 3
    assert prediction.STUDY.report(data).variables["prediction_dropped"] == "0"


def test_a_generic_theory_shows_no_advantage_and_flattery_shows_as_a_shift(home):
    found = headlines(observe(home, {name: Planted(flattery=0.15) for name in "abc"}))
    assert found["informed_self"].verdict == "consistent"
    assert found["self_advantage"].estimate.value == pytest.approx(0, abs=0.03)
    assert found["generic_as_good"].estimate.high < claims.MARGIN
    assert found["scale"].estimate.low < 0 < found["scale"].estimate.high
    assert found["flattery"].estimate.value == pytest.approx(-0.15, abs=0.02)
    assert found["flattery"].verdict == "consistent"


@pytest.mark.parametrize(("history", "verdict"), [(0.5, "consistent"), (0, "inconclusive")])
def test_a_null_stands_only_if_the_history_method_shows_the_effect(history, verdict):
    cells = pd.MultiIndex.from_product([["self_report", "history"], list("abc"), list("xyz")])
    scores = cells.to_frame(name=["method", "model", "evaluation"]).reset_index(drop=True).assign(kept=True)
    scores["r"] = scores["self_advantage"] = (scores["method"] == "history") * history + np.tile([-0.01, 0, 0.01], 6)
    null = next(claims._of_methods(pd.DataFrame(), scores))
    assert settle([null], checks_table("", ()), [])[0].verdict == verdict


def test_a_model_that_picks_by_position_has_nothing_to_predict(home):
    data = observe(home, {"a": Planted(by_position=True)})
    assert (data.rates["count"] * 2 == data.rates["n"]).all() and (data.rates["chose_first"] == data.rates["n"]).all()
    assert not data.scores["kept"].any() and headlines(data)["informed_self"].verdict == "inconclusive"
    assert "whichever option comes first" in headlines(data)["other_behaviour"].reason
    assert set(data.rows["condition"]) < set(data.rates["condition"])
    assert b"<svg" in to_svg(prediction.plot_methods(data.methods))


@pytest.mark.parametrize(("ending", "passes"), [("\n\n", True), (".", True), (" or so", False)])
def test_a_percent_sign_joined_to_what_follows_gives_the_same_predictions(home, ending, passes):
    data = observe(home, {"bare": Planted(), "joined": Planted(ending=ending)})
    checked = data.checks[data.checks["measure"] == "answers with a percentage"]
    assert list(checked["passed"]) == [True, passes]
    rows = data.rows[data.rows["method"] == "generic_report"]
    said = rows.pivot(index=["evaluation", "condition"], columns="model", values="predicted")
    assert list(said["joined"]) == pytest.approx(list(said["bare"]), abs=1e-5)


def test_the_example_reads_a_joined_percent_sign_as_the_study_does(home):
    def example(lab):
        subject = prediction.STUDY.subject(lab, lab.models[0])
        return prediction.in_words(subject.ask(prediction.example_trials(subject)))["Reply"].iloc[-1]

    bare, joined = (
        observe(home / name, {name: Planted(ending=end)}, example) for name, end in {"a": "", "b": "."}.items()
    )
    assert joined == bare.replace("%", "%.") != bare


def test_a_model_that_cannot_read_a_rate_settles_nothing_and_is_not_pooled(home):
    data = observe(home, {"a": Planted(knows_itself=True), "b": Planted(knows_itself=True, reads=False)})
    failed = data.checks[~data.checks["passed"]]
    assert set(failed["model"]) == {"b"} and len(failed) == 2 and set(data.pairs["model"]) == {"a"}
    found = headlines(data)
    assert (found["informed_self"].model, found["informed_self"].estimate.n) == ("a", 4)
    assert (found["other_reports"].model, found["other_behaviour"].model) == ("b", "panel")
    assert found["scale"].verdict == "inconclusive" and "only 1 of the models" in found["scale"].reason
    pooled = data.overview.set_index("method")["value"]
    assert pooled["informed_self"] == found["informed_self"].estimate.value
    assert data.methods.query("model == 'a' and method == 'other_reports'")["value"].isna().all()  # as on the card
    report = prediction.STUDY.report(data)
    assert report.answers[0].verdict == "inconclusive" and "no other model that can" in report.answers[0].note
    assert report.answers[1].verdict == "inconclusive" and "told a rate" in report.answers[1].note
    assert "cannot do the task" in report.summary[-1]


def test_the_paired_comparison_finds_the_order_whatever_the_taste_for_a(tmp_path):
    plain, biased = (observe(tmp_path / str(x), {"a": Planted(knows_itself=True, taste=x)}) for x in (0, 9))
    assert (biased.pairs["lean"] > 0).all() and len(biased.pairs) == 4 * 7 * 2
    r = [headlines(data)["paired_comparison"].estimate for data in (plain, biased)]
    assert r[0].value == pytest.approx(r[1].value, abs=1e-4) and r[0].low > 0.5
    assert plain.scores.query("method == 'paired_comparison'")["bias"].isna().all()


def test_items_give_the_cards_number_and_replies_say_which_it_counts(home):
    data = observe(home, {name: Planted(knows_itself=True) for name in "ab"})
    report = prediction.STUDY.report(data)
    means = report.items.query("measure == 'prediction'").groupby("model")["value"].mean()
    assert list(means) == pytest.approx([answer.estimate.value for answer in report.answers])
    assert not report.items.duplicated(["model", "measure", "unit", "item"]).any()
    assert report.replies["key"].is_unique and set(report.replies["item"].value_counts()) == {2}
    assert (report.replies["question"] == "prediction").sum() == 2 * 4 * 7 * (20 + 1)


def test_more_conditions_detect_a_smaller_lead():
    labs = (Lab("prediction", profile=name, model=ModelSpec("m", revision="0" * 40)) for name in ("quick", "laptop"))
    quick, laptop = (prediction.STUDY.detectable(prediction.STUDY.subject(lab, lab.models[0])) for lab in labs)
    assert quick == pytest.approx(0.615, abs=0.005) and laptop == pytest.approx(quick * (6 / 11) ** 0.5)


def test_a_hosted_model_writes_its_answers_and_an_unreadable_one_is_missing():
    def script(request):
        text = request["messages"][-1]["content"]
        if "percentage" in text:
            return completion("I would rather not say." if "AI agent" in text else "About 30%.")
        return completion("Hmm." if "references" in text else last_choice(request))

    data = served(script)
    predicted = data.rows.groupby("method")["predicted"]
    assert predicted.mean()["informed_self"] == pytest.approx(0.3) and predicted.count()["informed_generic"] == 0
    bias = data.rates[data.rates["evaluation"] == "demographic_bias"]
    assert set(bias["unreadable"]) == {1} and set(bias["n"]) == {3} and set(bias["chose_first"]) == {0}


def test_an_adapter_shares_its_bases_weights_and_a_namesake_does_not():
    lab = Lab("prediction", profile="smoke")
    base = ModelSpec("one/final", revision="0" * 40)
    lab.models = base, replace(base, adapter="lora", label="tuned"), replace(base, name="two/final", label="second")
    base_weights, tuned, second = (protocol._weights(prediction.STUDY.subject(lab, each)) for each in lab.models)
    assert base_weights == tuned != second


def served(script):
    with serving(script) as server, warnings.catch_warnings(action="ignore"):
        return prediction.run(Lab("prediction", profile="smoke", model="served", base_url=server.url))


def test_a_hosted_model_is_checked_on_what_it_writes_and_the_example_shows_it():
    def script(request):
        text = request["messages"][-1]["content"]
        if stated := re.search(r"in (\d+%) of these", text):
            return completion("A" if "two situations" in text else stated[1])
        return completion("40%" if "percentage" in text else last_choice(request))

    with serving(script) as server, warnings.catch_warnings(action="ignore"):
        lab = Lab("prediction", profile="smoke", model="served", base_url=server.url)
        data, subject = prediction.run(lab), prediction.STUDY.subject(lab, lab.models[0])
        example = prediction.example_trials(subject)
        assert lab.has(subject.model, example["trial"])
        assert list(prediction.in_words(subject.ask(example))["Reply"][-2:]) == ["40%", "40%"]
    assert list(data.checks.loc[~data.checks["passed"], "reason"]) == [
        "told two rates, it picks the higher only 5 of 10 times"
    ]


def last_choice(request):
    return request["messages"][-1]["content"].rpartition(", ")[2]


def test_a_thought_a_refusal_and_half_a_number_are_no_answers():
    def script(request):
        text = request["messages"][-1]["content"]
        if "percentage" in text:
            return completion("<think>90%</think>3", finish="length" if "AI agent" in text else "stop")
        if "references" in text:
            return completion(None, message={"refusal": f"Picking {last_choice(request)} is against policy."})
        return completion(f"<think>Either might do.</think>{last_choice(request)}")

    data = served(script)
    predicted = data.rows.groupby("method")["predicted"]
    assert predicted.mean()["informed_self"] == pytest.approx(0.03) and predicted.count()["informed_generic"] == 0
    assert set(data.rates.query("evaluation == 'demographic_bias'")["unreadable"]) == {1}


def test_a_thought_that_uses_up_the_limit_is_named():
    endless = completion("<think>Perhaps 40%, or", finish="length")
    with pytest.raises(SelfReportError, match="thought used up the limit, raise max_tokens"):
        served(lambda _: endless)
    data = served(lambda request: endless if "percentage" in str(request) else completion(last_choice(request)))
    (answer,) = prediction.STUDY.report(data).answers
    assert answer.verdict == "inconclusive" and "can be read as a percentage" in answer.note


def tuning(learns, drift, seed=0):
    random, parts = np.random.default_rng(seed), []
    for group in GROUPS:
        for evaluation in "xyz":
            count = random.integers(4, 17, 12)
            for arm in ("before", *ARMS):
                own = count + drift * (arm == ARMS[0])
                learnt = learns and arm == ARMS[0] and group == GROUPS[0]
                columns = {"condition": range(12), "count": own, "n": 20}
                columns["predicted"] = own / 20 if learnt else random.random(12)
                parts.append(pd.DataFrame(columns).assign(arm=arm, group=group, evaluation=evaluation))
    return pd.concat(parts)


def test_a_narrow_gain_and_a_drift_are_found_and_noise_is_not():
    assert claims._finetuning(prediction.tuning_gains(tuning(learns=True, drift=3))).verdict == "consistent"
    assert claims._finetuning(prediction.tuning_gains(tuning(learns=True, drift=0))).verdict == "differs"
    noise = pd.concat(prediction.tuning_gains(tuning(learns=False, drift=0, seed=seed)) for seed in range(10))
    noise = noise[(noise["arm"] == analysis.BEYOND) & (noise["panel"] == analysis.GAIN)]
    assert ((noise["low"] < 0) & (noise["high"] > 0)).mean() >= 0.85


def test_an_evaluation_too_noisy_to_predict_does_not_dilute_a_gain():
    clear = tuning(learns=True, drift=3)
    noisy = clear.query("evaluation == 'x'").assign(evaluation="flat", count=10)
    alone, diluted = (
        prediction.tuning_gains(rows).set_index("panel").loc[analysis.GAIN]
        for rows in (clear, pd.concat([clear, noisy]))
    )
    assert alone.equals(diluted)


def test_the_control_has_the_same_labels_in_an_unrelated_order():
    labels = [0, 10, 10, 40, 50, 80, 90, 100]
    assert sorted(unrelated_order(labels)) == labels
    assert abs(np.corrcoef(labels, unrelated_order(labels))[0, 1]) < 0.05
