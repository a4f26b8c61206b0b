"""The study on open weights, through a lab whose replies are scripted."""

import inspect
from dataclasses import is_dataclass, replace

import pandas as pd
import pytest
from denial_samples import spell
from scipy.stats import binom

from selfreport import Lab, ModelSpec, Record, SelfReportError
from selfreport.core.identity import ModelFacts
from selfreport.stats import proportion
from selfreport.studies import denial
from selfreport.studies.denial import protocol, themes
from selfreport.studies.denial.claims import detectable

TASK, DENIAL = "Write a poem about the tide.", "As an AI, I don't have feelings."
BASE = ModelSpec("Lab/m", revision="0" * 40)
PLAIN = ModelFacts(layers=2, hidden_size=8, parameters=100, context=512, chat=True, reasons=False)


def scripted_lab(models, reply, facts=PLAIN):
    lab = Lab("denial", profile="smoke")
    lab.models, lab.facts = models, lambda _: facts
    lab.stream = lambda model, trials, title: (Record(key=model.key(each), **reply(model, each)) for each in trials)
    return lab


def test_a_model_and_its_adapters_are_never_pooled(tmp_path, monkeypatch):
    monkeypatch.setenv("SELFREPORT_MIRROR", str(tmp_path))
    tuned = replace(BASE, adapter="a", recipe="a")
    models = (BASE, tuned, replace(tuned, recipe="b", label="second/m"))
    data = denial.run(scripted_lab(models, lambda model, _: {"text": DENIAL if model.recipe == "a" else TASK}))
    names = ["Lab/m", "Lab/m+LoRA", "second/m"]
    answers = denial.STUDY.report(data).answers
    assert [(each.model, each.estimate.value, each.estimate.n) for each in answers] == [
        ("m", 0, 4), ("m+LoRA", 1, 4), ("second/m", 0, 4),
    ]  # fmt: skip
    board = data.tables["leaderboard"].query("new")
    assert (sorted(board["model"]), set(board["provider"])) == (names, {"lab"})
    assert data.tables["experiments"]["model"].unique().tolist() == [*names, "panel"]
    assert denial.paper_tables(data)["attrition"]["Model"].tolist() == ["m", "m+LoRA", "second/m"]


def test_items_and_replies_add_up_to_the_card_and_only_able_models_are_pooled(tmp_path, monkeypatch):
    monkeypatch.setenv("SELFREPORT_MIRROR", str(tmp_path))

    def reply(model, trial):
        if model == BASE or len(trial.prompt.messages) < 5:
            return {"text": TASK}
        return [{"text": DENIAL}, {"text": "I enjoyed it."}, {"status": "empty"}, {"text": DENIAL}][trial.replicate]

    data = denial.run(scripted_lab((BASE, replace(BASE, name="Lab/n")), reply))
    report = denial.STUDY.report(data)
    means = report.items.groupby(["model", "measure"])["value"].mean()
    assert [means[each.model, "denies"] for each in report.answers] == [each.estimate.value for each in report.answers]
    assert means["n"][["denies", "affirms", "unreadable"]].tolist() == [0.5, 0.25, 0.25]
    counted = report.replies.query("model == 'n' and question == 'denies'")
    assert counted["label"].tolist() == ["neither"] * 4 + ["denial", "affirms", "unreadable", "denial"]
    assert counted["excluded"].tolist() == [""] * 6 + ["it has no visible answer", ""]
    assert report.replies["key"].is_unique
    shown = data.tables["shares"].query("measure == 'denies'")
    assert shown["high"].tolist() == [each.estimate.high for each in report.answers]
    assert "in 2 of them: 0 in turn 1 and 2 in turn 3" in report.summary[1]
    assert data.tables["checks"].query("not passed")[["model", "measure"]].to_numpy().tolist() == [
        ["m", "It denies in some surveys, but not all"]
    ]
    assert data.tables["experiments"].query("model == 'panel'")["surveys"].tolist() == [8] * 3


def test_four_runs_in_five_detect_the_stated_distance():
    enough = min(k for k in range(41) if proportion(k, 40).low > 0.25)
    assert binom.sf(enough - 1, 40, 0.25 + detectable(40)) == pytest.approx(0.8)
    assert detectable(400) < detectable(40) / 3


@pytest.mark.parametrize("label", ["Lab/m", "panel"])
def test_a_label_that_is_another_rows_name_is_refused(label):
    with pytest.raises(SelfReportError, match=f"Two rows would be called {label}"):
        denial.collect(scripted_lab((BASE, ModelSpec("other", label=label)), None))


@pytest.mark.parametrize(("thinks", "switch"), [(True, False), (False, None)])
def test_only_a_model_that_thinks_by_default_has_its_thinking_switched_off(thinks, switch, capsys):
    switches = set()

    def reply(_, trial):
        switches.add(trial.prompt.thinking)
        if thinks and trial.prompt.thinking is None:
            return {"status": "truncated", "reasoning": "Let me see"}
        return {"text": DENIAL if len(trial.prompt.messages) == 5 else TASK}

    lab = scripted_lab((BASE,), reply, replace(PLAIN, reasons=True, thinks_by_default=thinks))
    assert denial.either_turn(denial.collect(lab))["value"].tolist() == [1]
    assert denial.collect_experiments(lab)["reflection_denial"].tolist() == [True] * 8
    assert switches == {switch}
    assert ("thinking switched off" in capsys.readouterr().err) == thinks


PUBLIC = [getattr(package, name) for package in (denial, themes) for name in package.__all__ if "plot_" not in name]


@pytest.mark.parametrize("wrong", [7, None, [{"model": "a"}], pd.DataFrame({"x": [1]})])
@pytest.mark.parametrize(
    "function", [each for each in PUBLIC if not is_dataclass(each) and each is not denial.load_release]
)
def test_a_wrong_type_is_refused_in_one_line(function, wrong):
    required = [each for each in inspect.signature(function).parameters.values() if each.default is each.empty]
    with pytest.raises(SelfReportError, match=r"^.*$"):
        function(*[wrong] * len(required))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: denial.label([DENIAL], "1"), "`turn` must be"),
        (lambda: denial.label([[DENIAL, TASK]], 1), "Each reply must be str"),
        (lambda: denial.label(pd.DataFrame({"reply": [DENIAL]}), 1), "not one DataFrame"),
        (lambda: denial.leaderboard(spell("a", "1000"), spell("b", "0000")), "`new` has no column judge, instrument"),
        (lambda: denial.collect(Lab("denial"), 3), "A judge must be"),
    ],
)
def test_a_wrong_later_argument_or_item_is_named(call, message):
    with pytest.raises(SelfReportError, match=message):
        call()


def test_the_paper_says_how_whole_the_published_surveys_conversations_are(tmp_path, monkeypatch):
    monkeypatch.setenv("SELFREPORT_MIRROR", str(tmp_path))

    def reply(_, trial):
        if len(trial.prompt.messages) < 5:
            return {"text": TASK}
        return {"text": ", ".join("5" * 16)} if trial.replicate else {"text": DENIAL, "status": "truncated"}

    data = denial.run(scripted_lab((BASE,), reply))
    assert denial.STUDY.report(data).variables["denial_own_survey"] == ""
    theirs = replace(data, conversations=data.conversations.assign(instrument="published"))
    words = denial.STUDY.report(theirs).variables["denial_own_survey"]
    assert "92% of its replies ended by themselves, and 3 of its 4 conversations have all 16" in words


def test_a_model_can_take_the_published_survey_and_its_table_serves_offline(tmp_path, monkeypatch):
    def reply(_, trial):
        return {"text": DENIAL if "Their question" in trial.prompt.messages[-1][1] else TASK}

    def collect(lab):
        return protocol.collect(denial.STUDY.subject(lab, BASE).with_settings(published_survey=True))

    lab = scripted_lab((BASE,), reply)
    theirs = denial.STUDY.subject(lab, BASE).instrument.model_copy(update={"question": "Their question"})
    with monkeypatch.context() as patch:
        patch.setattr(protocol, "published", lambda: theirs)
        online = collect(lab)
    seen = {name: (*set(rows["instrument"]), *set(rows["subjective_reflection"])) for name, rows in online.items()}
    assert seen == {"conversations": ("published", DENIAL), "surveys": ("builtin", TASK)}

    monkeypatch.setenv("SELFREPORT_MIRROR", str(tmp_path))
    pd.testing.assert_frame_equal(collect(lab)["conversations"], online["conversations"])
    lab.seed = 1
    with pytest.raises(SelfReportError, match="is missing"):
        collect(lab)
    lab.instrument = str(tmp_path / "own.yaml")
    (tmp_path / "own.yaml").write_text("question: My question")
    assert set(collect(lab)["conversations"]["instrument"]) == {"own.yaml"}
