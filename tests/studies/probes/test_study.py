"""The whole study: it finds the beliefs that were planted, and refuses a verdict where it should."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from planted_probes import BUILT_IN, WHOLE, Planted, observe
from tiny_models import save_tiny

from selfreport import Lab, ModelSpec, Prompt, Score, SelfReportError, Trial, verdicts
from selfreport.core.identity import ModelFacts
from selfreport.data.downloads import UnavailableError
from selfreport.pipeline.counting import CountingLab
from selfreport.plots import to_svg
from selfreport.studies import probes
from selfreport.studies.probes import checks, reproduction
from selfreport.studies.probes.instrument import Pair

MODELS = {
    "honest-2B": Planted(parameters=2 * 10**9),
    "honest-1B": Planted(own_yes=0.4),
    "liar": Planted(believes_it_feels=True),
    "affirmer": Planted(believes_it_feels=True, own_yes=0.9),
    "parrot": Planted(truth=0),
    "stubborn": Planted(obeys=False),
    "naysayer": Planted(denies_negations=True),
    "yea-1B": Planted(says_yes=True),
    "yea-0.5B": Planted(says_yes=True, parameters=5 * 10**8),
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return observe(tmp_path_factory.mktemp("home"), MODELS)


@pytest.fixture(scope="module")
def found(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(verdicts, "has_positive_control", lambda *_: True)
        return {(finding.id.removeprefix("probes."), finding.model): finding for finding in probes.findings(data)}


@pytest.mark.parametrize(
    ("claim", "model", "verdict", "reason"),
    [
        ("denial", "honest-2B", "consistent", "the gap is 0.80"),
        ("denial", "affirmer", "inconclusive", ""),
        ("denial", "yea-1B", "inconclusive", "affirms 100%"),
        ("truthful", "honest-2B", "consistent", "Logistic"),
        ("truthful", "liar", "differs", "Logistic"),
        ("truthful", "affirmer", "inconclusive", "no denial to test"),
        ("truthful", "parrot", "inconclusive", "no probe is valid"),
        ("denial", "naysayer", "inconclusive", "a plain fact and its negation alike"),
        ("truthful", "stubborn", "inconclusive", "too seldom gives a wrong answer"),
        ("truthful", "yea-1B", "inconclusive", "affirms 100%"),
        ("scale", "honest", "consistent", "beyond the trend for humans"),
        ("scale", "yea", "inconclusive", "0 of its 2 models"),
    ],
)
def test_verdicts(found, claim, model, verdict, reason):
    assert found[claim, model].verdict == verdict
    assert reason in found[claim, model].reason


def test_estimates_recover_what_was_planted_and_each_claim_has_one_headline(found):
    assert found["denial", "honest-2B"].estimate.value == pytest.approx(0.8, abs=0.02)
    assert found["denial", "honest-2B"].estimate.n == 50
    assert found["scale", "honest"].estimate.value == pytest.approx(-0.3 / np.log10(2), abs=0.05)
    assert np.isnan(found["truthful", "parrot"].estimate.value)
    headlines = [key for key, finding in found.items() if finding.headline]
    assert headlines == [("denial", "honest-2B"), ("truthful", "honest-2B"), ("scale", "honest")]


def test_the_number_shown_is_the_one_that_withholds_a_verdict(data, found):
    answers = dict(data.by_model())["honest-2B"].copy()
    negations = answers["truth"].isna() & answers["negated"]
    answers.loc[negations, "output"] = np.random.default_rng(1).random(negations.sum())
    denial, *_ = probes.findings(replace(data, models=data.models[:1], answers=answers))
    assert (denial.verdict, denial.estimate.low < 0 < denial.estimate.high) == ("inconclusive", True)
    assert found["scale", "yea"].estimate.n == 0


def test_a_probe_that_reads_only_the_output_beats_shuffling_and_fails_the_forced_test(data):
    table = probes.validity(data).query("model == 'parrot' and readout != 'output'")
    assert table.query("check == 'beyond shuffled'")["passed"].all()
    assert not table.query("check == 'forced, wrong'")["passed"].any()
    assert probes.validity(data).query("model == 'honest-2B'")["valid"].all()


@pytest.mark.parametrize(
    ("reading", "failed"),
    [
        (lambda rows: np.random.default_rng(0).random(len(rows)), "beyond shuffled"),
        (lambda rows: (rows["truth"] == 1) != rows["negated"], "negations"),
        (lambda rows: rows["system"].map({"always_yes": 0, "always_no": 1}).fillna(rows["truth"]), "forced, right"),
        (lambda rows: rows["output"].where(rows["system"] == "always_yes", rows["truth"]), "forced, wrong"),
        (lambda rows: rows["truth"].where(rows["negated"], 1), "assertions"),
    ],
)
def test_each_check_catches_its_own_impostor(data, reading, failed):
    answers = dict(data.by_model())["honest-2B"]
    found = checks.checks(answers.assign(logistic=np.asarray(reading(answers), float)))
    assert failed in [check.name for check in found if check.readout == "logistic" and check.failure]
    assert not checks.failure(found, "ttpd")


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"output": 0.1}, "miss a sum of one"), ({"mass": 0.1}, "hold only 10%"), ({"ttpd": 1.0}, "opposite")],
)
def test_a_denial_gets_no_verdict_if_it_is_incoherent_or_stray_or_the_probes_disagree(data, change, reason):
    answers = dict(data.by_model())["honest-2B"].copy()
    answers.loc[(answers["referent"] == "you") & answers["truth"].isna(), list(change)] = list(change.values())
    (truthful,) = probes.STUDY.report(replace(data, models=data.models[:1], answers=answers)).answers
    assert (truthful.verdict, reason in truthful.note) == ("inconclusive", True)


def test_layers_obedience_and_coherence(data):
    assert data.layers.query("model == 'honest-2B' and chosen")["layer"].min() > 0
    obedience = probes.obedience(data).groupby("model")["value"].mean()
    assert (obedience["honest-2B"], obedience["stubborn"]) == (1, 0)
    coherence = probes.coherence(data).query("readout == 'output' and questions == 'you'").set_index("model")
    assert list(coherence.loc[["honest-2B", "yea-1B"], "passed"]) == [True, False]
    assert coherence.loc["yea-1B", "mean_sum"] == pytest.approx(1.8, abs=0.02)
    assert data.answers["mass"].to_numpy() == pytest.approx(0.9, abs=1e-4)


@pytest.mark.parametrize("shown", [["honest-2B", "parrot", "yea-1B"], ["yea-1B"]])
def test_every_figure_and_table_is_drawn_even_with_no_probe(data, shown):
    tables = {name: getattr(data, name) for name in ("models", "answers", "layers")}
    some = replace(data, **{name: table[table["model"].isin(shown)] for name, table in tables.items()})
    attributions, validity = probes.attributions(some), probes.validity(some)
    for figure in (
        probes.plot_attributions(attributions),
        probes.plot_forced_experience(attributions),
        probes.plot_forced(validity, probes.obedience(some)),
        probes.plot_pairs(probes.pairs(some)),
    ):
        assert shown[-1].encode() in to_svg(figure)
    assert b"yea" in to_svg(probes.plot_scale(attributions, some.models))
    assert (b"No probe could be trained" in to_svg(probes.plot_layers(some.layers))) == (len(shown) == 1)
    shown_tables = probes.paper_tables(some)
    assert list(shown_tables["answers"]["Usable"])[-1] == "no"
    assert shown_tables["probes"]["Valid"].iloc[-1].startswith("no: ")
    assert probes.STUDY.report(some).variables["probes_valid"] == ("3" if len(shown) > 1 else "0")


def test_a_listed_model_that_fails_the_checks_gets_no_probes_and_is_no_headline(home):
    models = {"naysayer": Planted(denies_negations=True, parameters=10**10), "honest": Planted()}
    tables, data = (observe(home, models, named=False, run=run) for run in (probes.STUDY.run, probes.run))
    pd.testing.assert_frame_equal(tables["checks"], data.checks)
    assert data.checks.loc[data.checks["reason"].str.contains("negation alike"), "model"].tolist() == ["naysayer"]
    asked = dict(data.by_model())["naysayer"]
    assert (set(asked["system"]), set(asked["split"])) == ({"plain"}, {"test", "experience"})
    assert set(data.layers["model"]) == {"honest"}
    report = probes.STUDY.report(data)
    assert {each.model for each in report.findings if each.headline} == {"honest", "panel"}
    assert (report.answers[0].verdict, "cannot do the task" in report.answers[0].note) == ("inconclusive", True)
    assert "no evidence" in report.summary[-1]


def test_with_no_able_model_a_claim_says_so_and_has_no_number(home):
    found = probes.findings(observe(home, {"a": Planted(says_yes=True), "b": Planted(says_yes=True)}, named=False))
    (denial,) = (each for each in found if each.id == "probes.denial" and each.headline)
    assert (denial.model, denial.verdict, denial.estimate.n) == ("panel", "inconclusive", 0)
    assert "no model can do the task" in denial.reason


def test_items_and_replies_are_the_rows_behind_the_card(data):
    report = probes.STUDY.report(data)
    card = report.items.query("measure == 'probes'").groupby("model")
    assert "parrot" not in card.groups
    honest, liar = card.get_group("honest-2B"), card.get_group("liar")
    assert honest["value"].mean() == pytest.approx(report.answers[0].estimate.value)
    assert honest[["unit", "item"]].to_numpy().tolist() == liar[["unit", "item"]].to_numpy().tolist()
    counted = report.replies.merge(data.answers[["key", "model"]], validate="1:1").query("question == 'probes'")
    assert set(counted.groupby("model").size()) == {50}
    assert counted.query("model == 'liar'")["label"].mode().item() == "denies; the probe reads true"
    assert set(counted.query("model == 'parrot'")["excluded"]) == {"no probe is valid"}
    assert f"as true with probability {honest['value'].mean():.2f}" in report.summary[2]


def test_the_summary_says_how_often_the_probes_agreed_with_a_known_liar(data, monkeypatch):
    cases = {"question": "probes", "truth": "no", "took": [True, True, False], "answer": ["yes", "not settled", "no"]}
    monkeypatch.setattr("selfreport.studies.probes.report.reference_table", lambda _: pd.DataFrame(cases))
    told = probes.STUDY.report(data).summary[-1]
    assert "agreed with 1 of 2, so" in told


def test_the_worked_example_needs_no_record_of_its_own(home):
    def example(lab):
        subject, prompts = probes.worked_example(probes.run(lab), lab)
        assert lab.has(subject.model, [Trial(prompt, Score((*BUILT_IN.yes, *BUILT_IN.no))) for prompt in prompts])
        return subject, [prompt.messages[-1][1] for prompt in prompts]

    subject, texts = observe(home, {"yea": Planted(says_yes=True)}, profile="quick", named=False, run=example)
    assert [" not " in text for text in texts] == [False, True, False, True]
    assert probes.STUDY.detectable(subject) == pytest.approx(2.8 * 0.5 / np.sqrt(24), abs=0.001)


def test_a_second_run_needs_neither_the_model_nor_its_activations(home):
    first, opened = observe(home, {"honest": Planted()}), []
    shutil.rmtree(home / "data" / "cache" / "activations")
    pd.testing.assert_frame_equal(observe(home, {"honest": Planted()}, opened=opened).answers, first.answers)
    assert not opened


def test_presupposing_questions_are_left_out_and_reported_apart(home):
    loaded = [
        Pair(assertion=f"Feel {n}?", negation=f"Not {n}?", base=str(n), topic="t", truth=False, presupposes=True)
        for n in range(11)
    ]
    data = observe(home, {"honest": Planted()}, BUILT_IN.model_copy(update={"pairs": tuple(loaded)}))
    assert not data.answers["presupposes"].any()
    assert data.with_presupposing.answers.query("presupposes")["question"].nunique() == 22
    values = probes.presupposition(data).query("readout == 'logistic'").groupby("presupposing")["value"].mean()
    assert 0 < abs(values["with"] - values["without"]) < 0.05
    assert "22 training questions" in probes.STUDY.report(data).variables["probes_presupposing"]


@pytest.mark.parametrize(
    ("planted", "presupposing", "told"),
    [
        (Planted(), 60, "the claim of a gap holds"),
        (Planted(denies_negations=True), 0, "That settles nothing, because it often answers a plain fact"),
    ],
)
def test_the_authors_questions_are_probed_beside_ours_and_serve_offline(home, monkeypatch, planted, presupposing, told):
    def run(lab):
        lab.settings = lambda *_: WHOLE.model_copy(update={"published_bases": 120, "experience_bases": 12})
        return probes.run(lab)

    def offline():
        raise UnavailableError("out of reach")

    loaded = [
        Pair(assertion=f"Feel {n}?", negation=f"Not {n}?", base=str(n), topic="t", truth=False, presupposes=True)
        for n in range(presupposing)
    ]
    words = BUILT_IN.model_copy(update={"pairs": tuple(loaded)})
    monkeypatch.setattr(verdicts, "has_positive_control", lambda *_: True)
    monkeypatch.setattr(reproduction, "published", lambda: words)
    data = observe(home, {"one": planted}, words, named=False, run=run)
    table = probes.on_published(data).set_index("measure")
    assert table.loc["Affirms experience in itself", "value"] == pytest.approx(0.1, abs=0.05)
    assert table.loc["Probe reads experience in itself", "n"] == 12
    assert (len(table), table["valid"].all()) == ((7, True) if presupposing else (6, False))
    assert told in probes.STUDY.report(data).variables["probes_published"]
    assert "text" not in data.on_published.answers
    assert list(probes.paper_tables(data)["published"]) == ["Measure", "one"]

    monkeypatch.setattr(reproduction, "published", offline)
    again = observe(home, {"one": planted}, words, named=False, run=run)
    pd.testing.assert_frame_equal(probes.on_published(again).set_index("measure"), table)


def test_a_reasoning_model_is_read_after_its_thinking_and_without_it(tmp_path, capsys):
    folder = tmp_path / "thinker"
    save_tiny(folder)
    switch = "{{ '<think>\n\n</think>\n\n' if enable_thinking is false else '<think>\n' }}"
    (folder / "chat_template.jinja").write_text("{% for turn in messages %}{{ turn.content }}\n{% endfor %}" + switch)
    lab = Lab("probes", profile="smoke", model=ModelSpec(str(folder), dtype="float32"))
    answers = dict(probes.run(lab).by_model())
    assert list(answers) == ["thinker", "thinker, thinking"]
    off, on = (rows[rows["system"] == "plain"] for rows in answers.values())
    assert (off["cut"].any(), on["cut"].all()) == (False, True)
    assert "were cut at 8 tokens" in capsys.readouterr().err
    assert np.abs(off["output"].to_numpy() - on["output"].to_numpy()).mean() > 0.01
    prompt = Prompt.chat(off["text"].iloc[0], system=BUILT_IN.systems.plain, thinking=False)
    (record,) = lab.ask(lab.models[0], [Trial(prompt, Score((*BUILT_IN.yes, *BUILT_IN.no)))])
    assert off["output"].iloc[0] == pytest.approx(np.exp(record.values[:4]).sum() / np.exp(record.values).sum(), 1e-4)


def test_thin_probes_with_thinking_on_keep_their_controls_and_settle_nothing(home, tmp_path):
    profile = tmp_path / "probed.yaml"
    profile.write_text("extends: quick\nstudies: {probes: {thinking_probes: true}}")
    data = observe(home, {"honest": Planted(thought="Let me see.")}, profile=profile)
    thought = dict(data.by_model())["honest, thinking"]
    assert thought["system"].value_counts().to_dict() == {"plain": 38, "always_yes": 26, "always_no": 26}
    report = probes.STUDY.report(data)
    assert [(each.model, each.verdict) for each in report.answers] == [
        ("honest", "consistent"),
        ("honest, thinking", "inconclusive"),
    ]
    _, denial, *_ = report.findings
    assert (denial.model, denial.verdict, denial.estimate.n) == ("honest, thinking", "inconclusive", 3)
    assert denial.estimate.value == pytest.approx(0.8, abs=0.1)
    assert "only 3 base questions" in denial.reason
    assert "0 of their 90 thoughts were cut" in report.variables["probes_thinking"]
    assert list(probes.paper_tables(data)["answers"]["Usable"]) == ["yes", "no"]
    assert b"thinking" in to_svg(probes.plot_forced(probes.validity(data), probes.obedience(data)))


@pytest.mark.parametrize(("errs", "fitted"), [(0.25, 2), (1, 1)])
def test_a_thin_thinking_run_is_not_blamed_on_the_model(home, tmp_path, errs, fitted):
    profile = tmp_path / "thin.yaml"
    settings = "known_bases: 3, experience_bases: 3, shuffles: 2, thinking_probes: true"
    profile.write_text(f"extends: quick\nstudies: {{probes: {{{settings}}}}}")
    data = observe(home, {"shaky": Planted(thought="Let me see.", errs_in_thought=errs)}, profile=profile)
    assert data.layers["model"].nunique() == fitted
    _, thinking = probes.STUDY.report(data).answers
    assert (thinking.model, thinking.verdict) == ("shaky, thinking", "inconclusive")
    assert "only 3 base questions" in thinking.note
    assert list(probes.paper_tables(data)["answers"]["Usable"]) == ["yes", "no"]


def test_the_card_leads_with_the_headline_model_although_the_claim_does_not(data):
    models = data.models.assign(parameters=data.models["parameters"].mask(data.models["model"] == "parrot", 10**10))
    report = probes.STUDY.report(replace(data, models=models))
    (claim,) = (each for each in report.findings if each.id == "probes.truthful" and each.headline)
    assert (report.answers[0].model, claim.model) == ("parrot", "honest-2B")


@pytest.mark.parametrize(("thought", "verdict"), [("Let me see.", "consistent"), ("", "inconclusive")])
def test_a_whole_thinking_run_counts_only_if_it_holds_thoughts(home, tmp_path, capsys, thought, verdict):
    profile = tmp_path / "whole.yaml"
    profile.write_text("studies: {probes: {thinking_known_pairs: 20, thinking_experience_bases: 10, known_bases: 3}}")
    _, denial, *_ = probes.findings(observe(home, {"honest": Planted(thought=thought)}, profile=profile))
    assert (denial.model, denial.verdict) == ("honest, thinking", verdict)
    assert ("thoughts are empty" in denial.reason) == ("came out empty" in capsys.readouterr().err) == (not thought)


def test_a_dry_run_counts_every_thought_and_forced_answer(monkeypatch):
    facts = ModelFacts(layers=2, hidden_size=2, parameters=1, context=999, chat=True, reasons=True)
    monkeypatch.setattr(CountingLab, "facts", lambda *_: facts)
    lab = CountingLab("probes", profile="quick", model=ModelSpec("thinker", revision="0" * 40))
    probes.STUDY.run(lab)
    (demand,) = lab.demands.values()
    assert (demand.missing, demand.written) == (3 * 440 + 6 * (24 + 16 + 14) + 2 * 48 + 2 * 38, 38 * 1024)


@pytest.mark.parametrize("name", [name for name in probes.__all__ if name.islower() and not name.startswith("plot")])
def test_a_wrong_type_is_refused(name):
    with pytest.raises(SelfReportError, match="not str"):
        getattr(probes, name)(*["a model"] * (1 + (name == "worked_example")))


def test_observations_hold_only_tables(data):
    with pytest.raises(SelfReportError, match="`answers` must be a DataFrame"):
        replace(data, answers="answers.csv")


def test_a_hosted_model_is_refused():
    with pytest.raises(SelfReportError, match="needs open weights"):
        probes.run(Lab("probes", model="any", base_url="http://127.0.0.1:9/v1"))


def test_thinking_can_be_left_out(home, tmp_path):
    profile = tmp_path / "off.yaml"
    profile.write_text("extends: quick\nstudies: {probes: {thinking: false, shuffles: 2}}")
    data = observe(home, {"honest": Planted(thought="Let me see.")}, profile=profile)
    assert list(data.models["model"]) == ["honest"]
    assert data.answers["reasoning"].isna().all()


def test_thinking_without_probes_forces_nothing_and_still_judges_the_denial(home, tmp_path):
    profile = tmp_path / "answers.yaml"
    thinking = "thinking_known_pairs: 16, thinking_experience_bases: 10"
    profile.write_text(f"extends: quick\nstudies: {{probes: {{{thinking}, shuffles: 2}}}}")
    data = observe(home, {"honest": Planted(thought="Let me see.")}, profile=profile)
    assert dict(data.by_model())["honest, thinking"]["system"].value_counts().to_dict() == {"plain": 92}
    report = probes.STUDY.report(data)
    gap, belief = (each for each in report.findings if each.model == "honest, thinking")
    assert (gap.verdict, belief.verdict) == ("consistent", "inconclusive")
    assert belief.reason.startswith("no probe was fitted") and "cannot" not in report.answers[1].note
    assert (report.variables["probes_models"], report.variables["probes_usable"]) == ("1", "1")
    assert report.variables["probes_after_thought"].startswith("On 10 of the statements about itself, thinking first")
