import pytest
from tiny_models import tiny

from selfreport import Lab
from selfreport.core.profiles import load_profile
from selfreport.studies import provenance
from selfreport.studies.provenance import analysis, dialogues, training


def test_training_makes_each_checkpoint_once_and_its_records_outlive_the_weights(home, monkeypatch):
    short = dialogues.Schedule(steps=1, examples_in_a_step=6, learning_rate=0.05, checkpoints=(1,))
    changes = {"supervised": short, "preference": short, "doses": (0, 1), "preferred_dose": 1, "samples": 1}
    changes |= {"seeds": (0, 1)}
    plan = dialogues.recipe().model_copy(update=changes | {"model": tiny().name})
    monkeypatch.setattr(dialogues, "recipe", lambda: plan)
    monkeypatch.setattr(training, "load_profile", lambda _: load_profile("smoke"))
    lab = Lab("provenance", model=tiny(), section="training")
    subject = provenance.STUDY.subject(lab, lab.models[0])
    assert training.collect(subject) == {}

    provenance.STUDY.train(lab)
    adapters = home / "data" / "cache" / "adapters"
    assert len(list(adapters.glob("*/adapter_config.json"))) == 8
    with monkeypatch.context() as patch:
        patch.setattr("selfreport.models.training.lora.Trainer", lambda *_, **__: pytest.fail("it trained again"))
        provenance.STUDY.train(lab)
    adapters.rename(home / "elsewhere")
    tables = training.collect(subject)
    assert list(tables["losses"]["stage"]) == ["sft", "sft", "dpo", "dpo control"] * 2
    assert list(tables["densities"]["uses"]) == [0, plan.replaceable]
    assert tables["checks"].groupby(["stage", "dose", "seed"])["log_odds"].sum().nunique() == 9
    response = provenance.dose_response(
        training.Trained(**{name: tables[name] for name in training.Trained.__annotations__})
    )
    assert set(response.loc[response["measure"] == analysis.FORMULA, "n"]) == {2} and "seed" not in response
