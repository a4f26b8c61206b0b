"""A checkpoint sweep and an injection sweep, from their notebooks, on two workers and on none."""

import json
import shutil

import pandas as pd
import pytest
from dask_cluster import running
from tiny_models import fastest_path, save_tiny, tiny

from selfreport.core.workspace import shipped
from selfreport.pipeline.notebooks import execute


@pytest.mark.slow
@pytest.mark.parametrize("notebook", ["03_concept_injection", "06_provenance"])
def test_a_cluster_gives_the_local_runs_tables(notebook, tmp_path, monkeypatch):
    (tmp_path / "mirror").mkdir()
    monkeypatch.setenv("SELFREPORT_MIRROR", str(tmp_path / "mirror"))
    parameters = {"profile": "smoke", "model": tiny().name}
    if "provenance" in notebook:
        folders = [tmp_path / f"run-step{step}" for step in (30, 1, 200)]
        for folder, architecture in zip(folders, ("llama", "olmo2", "qwen3"), strict=True):
            save_tiny(folder, architecture)
        shutil.copytree(folders[0], broken := tmp_path / "run-step7")
        (broken / "model.safetensors").write_bytes(b"cut short")
        parameters["checkpoints"] = list(map(str, [*folders, broken]))
    with running(tmp_path) as cluster:
        for name, scheduler in (("local", None), ("cluster", cluster.address)):
            monkeypatch.setenv("SELFREPORT_HOME", str(home := tmp_path / name))
            more = {"scheduler": scheduler, "out": str(home / "out")}
            execute(shipped("notebooks") / f"{notebook}.ipynb", home / "run.ipynb", parameters | more)
    tables = sorted((tmp_path / "local" / "out" / "derived").glob("*.csv"))
    assert len(tables) > 8
    for path in tables:
        other = tmp_path / "cluster" / "out" / "derived" / path.name
        if path.read_bytes() != other.read_bytes():
            # Tables keep five digits, and the last can round either way.
            pd.testing.assert_frame_equal(pd.read_csv(path), pd.read_csv(other), atol=1e-3, rtol=1e-4, obj=path.name)
    (manifest,) = (tmp_path / "cluster").rglob("manifests/*.json")
    ran = [model for model in json.loads(manifest.read_bytes())["models"].values() if model.get("path")]
    assert len(ran) == len(parameters.get("checkpoints", [0]))
    assert {(model["path"], model["dtype"], model["workers"]) for model in ran} == {(fastest_path(), "float32", 2)}
    assert "100%" in (tmp_path / "cluster" / "run.ipynb").read_text()
