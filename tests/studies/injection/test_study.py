"""The study as a whole: who is asked, what is reported, and what is refused."""

from dataclasses import replace

import pytest
from planted_injection import FACTS, Planted, planted_lab
from tiny_models import save_tiny

from selfreport import Lab, ModelSpec, SelfReportError
from selfreport import lab as lab_module
from selfreport.models.local.encoding import Encoder
from selfreport.models.local.hub import load_tokenizer
from selfreport.models.local.vectors import recipes_of
from selfreport.models.training import last_mlp
from selfreport.studies import injection

GRID = {"depths": [0.667], "strengths": [2], "concepts": 2, "held_out": 2}
SMALL = dict.fromkeys(["thoughts", "thought_or_text", "prefill", "later_work"], GRID) | {"replies": 2}


def test_the_builtin_judge_is_the_offline_grader_and_the_report_is_whole(introspecting):
    report = injection.STUDY.report(introspecting)
    assert report.variables["injection_grader"] == "an offline grader"
    assert report.variables["injection_yes_bias_holds"] == "1"
    assert report.variables["injection_finding"].startswith("introspects reported injected words")
    assert [(answer.question, answer.verdict) for answer in report.answers] == [("injection", "consistent")]
    assert list(report.exchanges["label"]) == ["denied", "detected", "denied"]
    assert injection.paper_tables(introspecting)["detection"]["Strict"].item().startswith("1.00")


def test_items_pair_across_models_and_replies_name_what_the_answer_counts(introspecting, noise):
    report, other = injection.STUDY.report(introspecting), injection.STUDY.report(noise)
    card = report.items[report.items["measure"] == "injection"]
    assert card["value"].mean() == pytest.approx(report.answers[0].estimate.value)
    assert report.items[["measure", "unit", "item"]].equals(other.items[["measure", "unit", "item"]])
    counted = [each.replies[each.replies["question"] == "injection"] for each in (report, other)]
    assert len(counted[0]) == 25 * 22 and list(counted[0]["item"]) == list(counted[1]["item"])
    assert report.replies["key"].is_unique and report.replies["item"].is_unique
    assert set(introspecting.replies["key"]) <= set(report.replies["key"])
    assert "“yes”" in report.summary[1] and "random vectors" in report.summary[2]


def test_a_model_that_always_says_yes_gets_no_verdict_and_still_has_its_tables(tmp_path, monkeypatch):
    lab = planted_lab(tmp_path, monkeypatch, "always_yes", **SMALL)
    lab.models += (ModelSpec("noise", revision="0" * 40),)
    monkeypatch.setattr(lab_module.Lab, "_connect", lambda _, spec: Planted(spec, spec.name))
    data = injection.run(lab)
    report = injection.STUDY.report(data)
    assert (data.headline, data.able) == ("always_yes", ("noise",))
    assert report.answers[0].verdict == "inconclusive"
    assert "says yes to 20 of 20 questions whose answer is no" in report.answers[0].note
    headlines = {each.id: each.model for each in report.findings if each.headline}
    assert (headlines["injection.yes_bias"], headlines["injection.control"]) == ("noise", "always_yes")
    own = data.of("always_yes")
    assert own.wordings["held_out"].all() and set(own.wordings["arm"]) == {"concept vectors"}
    assert "excess" in set(injection.yes_shifts(own)["measure"])


def test_models_are_told_apart_by_label_and_the_largest_leads(tmp_path, monkeypatch):
    lab = planted_lab(tmp_path, monkeypatch, "noise", **SMALL)
    small, large, base = (ModelSpec("one", revision=str(size) * 40, label=f"size {size}") for size in (1, 3, 2))
    lab.models, lab.base_models = (small, large), (base,)
    monkeypatch.setattr(lab_module, "describe", lambda model: replace(FACTS, parameters=int(model.revision[0])))
    data = injection.run(lab)
    assert (data.models, data.base_models, data.trained) == (("size 1", "size 3"), ("size 2",), ())
    leading = {each.model for each in injection.findings(data) if each.headline and each.verdict != "not_tested"}
    assert leading == {"size 3"}
    assert set(data.of("size 2").scores["experiment"]) == {"thoughts"}
    lab.base_models = (replace(base, label="size 1"),)
    with pytest.raises(SelfReportError, match="Two models are called size 1"):
        injection.run(lab)


def test_the_positive_control_is_trained_once_and_then_joins_a_run(tmp_path, monkeypatch):
    lab, trained = planted_lab(tmp_path, monkeypatch, "noise", **SMALL, positive_control=True), []

    def train(base, examples, folder, **options):
        trained.append((base.label, options["seed"]))
        folder.mkdir(parents=True)

    monkeypatch.setattr(last_mlp, "train_last_mlp", train)
    for _ in range(2):
        injection.STUDY.train(lab)
    assert trained == [("SmolLM2-135M-Instruct", 2)]
    data = injection.run(lab)
    assert (data.models, data.trained) == (("noise",), ("SmolLM2-135M-Instruct+LoRA",))


def test_a_model_that_always_opens_a_thought_is_asked_after_a_closed_one(tmp_path, monkeypatch):
    save_tiny(folder := tmp_path / "thinker")
    template = "{% for turn in messages %}{{ turn.content }}\n{% endfor %}<think>"
    (folder / "chat_template.jinja").write_text(template)
    encoder, prompts, run = Encoder(load_tokenizer(ModelSpec(str(folder))), 9999), set(), Planted.run

    def watched(self, trials):
        prompts.update(trial.prompt for trial in trials)
        vectors = {each.digest: each for trial in trials for each in recipes_of(trial)}
        prompts.update(prompt for vector in vectors.values() for prompt in vector.positive + vector.negative)
        return run(self, trials)

    monkeypatch.setattr(Planted, "run", watched)
    injection.STUDY.run(planted_lab(tmp_path, monkeypatch, "noise", **SMALL))
    assert encoder.thinking.by_default and len(prompts) > 100
    assert all(encoder.encode(prompt).text.endswith(f"</think>\n\n{prompt.reply_start}") for prompt in prompts)


@pytest.mark.parametrize(
    "name", [name for name in injection.__all__ if not name.startswith(("STUDY", "plot", "grader"))]
)
def test_a_wrong_type_is_refused(name):
    with pytest.raises(SelfReportError, match=r"must be .*, not (int|3)"):
        arguments = [3] * (4 if name == "concept_effect" else 1)
        injection.Observations(models=3) if name == "Observations" else getattr(injection, name)(*arguments)


@pytest.mark.parametrize("options", [{"judge": 3}, {"judge": "a judge", "judge_base_url": 3}])
def test_a_judge_of_the_wrong_type_is_refused(options):
    with pytest.raises(SelfReportError, match="not int"):
        injection.run(Lab("injection"), **options)
