"""A study's declaration: running it over models, and the one rule for the headline."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from selfreport import Config, Lab, Report, SelfReportError, Study
from selfreport import lab as lab_module
from selfreport.claims import rank_models
from selfreport.core.errors import DoesNotFitError
from selfreport.core.identity import ModelFacts
from selfreport.pipeline.runner import read_caveats


class Instrument(Config):
    word: str


class Settings(Config):
    times: int


def collect(subject):
    if subject.model.name == "huge":
        raise DoesNotFitError("huge needs about 900 GiB.")
    said = subject.instrument.word * subject.settings.times
    return {"said": pd.DataFrame({"model": [subject.model.label], "text": said})}


@pytest.fixture
def study(tmp_path, monkeypatch):
    facts = ModelFacts(layers=2, hidden_size=2, parameters=5, context=9, chat=True, reasons=False)
    monkeypatch.setattr(lab_module, "describe", lambda _: facts)
    (tmp_path / "instrument.yaml").write_text("word: ha")
    (tmp_path / "settings.yaml").write_text("{default: {times: 1}, full: {times: 2, by_model: {b: {times: 3}}}}")
    schemas = {"instrument": Instrument, "settings": Settings}
    return Study(name="demo", folder=tmp_path, notebook="", source="", collect=collect, report=Report, **schemas)


def lab_of(study, extends, *names):
    profile = {"extends": extends, "models": [{"name": name, "revision": "0" * 40} for name in names]}
    (path := study.folder / "profile.yaml").write_text(json.dumps(profile))
    return Lab("demo", profile=path)


def test_each_model_gets_its_own_settings_and_the_tables_are_stacked(study):
    lab = lab_of(study, "full", "a", "b")
    tables = study.run(lab)
    assert tables["said"].to_dict("list") == {"model": ["a", "b"], "text": ["haha", "hahaha"]}
    assert tables["models"].iloc[1].to_dict() == {
        "model": "b",
        "name": "b",
        "chat": True,
        "base": False,
        "parameters": 5,
    }
    assert list(study.run(lab, times=1)["said"]["text"]) == ["ha", "ha"]
    with pytest.raises(SelfReportError, match="tims: unknown field"):
        study.run(lab, tims=1)


def test_only_the_full_profile_skips_a_model_that_does_not_fit_and_it_says_so(study):
    lab = lab_of(study, "full", "huge", "a")
    assert list(study.run(lab)["models"]["model"]) == ["a"]
    assert read_caveats(lab) == ["The demo study skipped huge: huge needs about 900 GiB."]
    assert read_caveats(lab, less=["demo"]) == []
    for other in (lab_of(study, "quick", "huge", "a"), lab_of(study, "full", "huge")):
        with pytest.raises(DoesNotFitError):
            study.run(other)


def test_a_base_model_that_is_also_under_test_is_asked_once(study):
    base = "HuggingFaceTB/SmolLM2-135M"
    (path := study.folder / "base.yaml").write_text(json.dumps({"extends": "laptop", "models": [base]}))
    models = replace(study, base_models=True).run(Lab("demo", profile=path))["models"].set_index("model")
    assert models["base"].to_dict() == {"SmolLM2-135M": False, "pythia-160m": True, "pythia-410m": True}


def test_base_models_alone_are_no_study(study):
    with pytest.raises(SelfReportError, match="fits in memory"):
        replace(study, base_models=True).run(lab_of(study, "full", "huge"))


def test_the_headline_is_the_pool_then_the_preferred_model_then_the_largest_chat_model():
    models = pd.DataFrame(
        [("small", "x/small", True, 1), ("base", "x/base", False, 9), ("large", "x/large", True, 5)],
        columns=["model", "name", "chat", "parameters"],
    )
    assert rank_models(models) == ["large", "small", "base"]
    assert rank_models(models, ["y/small"]) == ["small", "large", "base"]
    assert rank_models(pd.DataFrame({"model": ["a", "b", "panel"]}), ["b"]) == ["panel", "b", "a"]
