"""The runner's guards: parameters, failures, and the folders that a run takes over."""

import contextlib
import json
import sys

import pytest
from pipeline.compendium import CHECKOUT, PARAMETERS, write_notebook

from selfreport import SelfReportError
from selfreport.core.workspace import Workspace
from selfreport.pipeline.__main__ import main
from selfreport.pipeline.folders import fresh_store, locked
from selfreport.pipeline.notebooks import NotebookError, assign_parameters, execute, read_notebook
from selfreport.pipeline.run import Run


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("SELFREPORT_HOME", str(tmp_path))
    write_notebook(tmp_path / "notebooks" / "01_first.ipynb", parameters=f"{PARAMETERS}size: int = 1")
    write_notebook(tmp_path / "notebooks" / "02_second.ipynb")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "sise=3"], "Unknown parameter 'sise'"),
        (["-p", "size"], "not NAME=VALUE"),
        (["-p", "model=x"], "--model"),
        (["--profile", "smoek"], "No profile 'smoek'"),
        (["--profile", "quick"], "lists no model"),
        (["--only", "09"], "01_first, 02_second"),
        (["--frsh"], "unrecognized"),
        (["paper"], "make reproduce first"),
        (["records", "--profile", "smoke"], "reference run"),
    ],
)
def test_bad_input_is_one_line_and_nothing_runs(root, capsys, arguments, message):
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(root.glob("data/cache/runs/*/work"))


def test_a_parameter_goes_to_the_notebooks_that_have_it(root):
    notebooks = sorted(root.glob("notebooks/*"))
    assigned = assign_parameters(notebooks, {"fresh": False}, {"size": 3})
    assert list(assigned.values()) == [{"fresh": False, "size": 3}, {"fresh": False}]
    with pytest.raises(SelfReportError, match=r"02_second\.ipynb has no parameter 'size'"):
        assign_parameters(notebooks, {"size": 3}, {})


def test_a_partial_run_cannot_write_the_committed_results(root):
    assert Run().destination.tables == root / "data" / "derived"
    for run in (Run(only=["01"]), Run(extra={"size": 2})):
        assert run.destination.tables.is_relative_to(root / "data" / "cache")


def test_a_hosted_model_is_not_looked_up_on_the_hub(root, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("the hub was asked"))
    write_notebook(root / "notebooks" / "03_hosted.ipynb", parameters=f"{PARAMETERS}base_url = None")
    assert "served-model" in str(Run(model="served-model", extra={"base_url": "http://example.invalid/v1"}).output)


@pytest.mark.parametrize(
    ("source", "kind", "message"),
    [
        ("1 / 0", NotebookError, "ZeroDivisionError"),
        ("import selfreport; raise selfreport.SelfReportError('Mend it.')", SelfReportError, "Mend it"),
        ("raise SystemExit(0)", NotebookError, "stopped before the end"),
        ("import os; os._exit(1)", NotebookError, "the kernel died"),
    ],
)
def test_a_failure_names_the_notebook_and_the_cell(tmp_path, monkeypatch, source, kind, message):
    # The user's own kernel called python3 must not be the one that runs.
    decoy = tmp_path / "kernels" / "python3" / "kernel.json"
    decoy.parent.mkdir(parents=True)
    decoy.write_text(json.dumps({"argv": ["false"], "display_name": "Decoy", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    check = f"import sys; assert sys.executable == {sys.executable!r} and fresh is True"
    notebook = write_notebook(tmp_path / "07_broken.ipynb", check, f"#| label: fig-x\n{source}", "2")
    with pytest.raises(kind, match=rf"07_broken\.ipynb, cell 4 \(`{source[:5]}.*{message}"):
        execute(notebook, tmp_path / "out" / notebook.name, {"fresh": True})


def test_a_users_folder_called_work_is_not_erased(root):
    thesis = root / "mine" / "work" / "thesis.txt"
    thesis.parent.mkdir(parents=True)
    thesis.write_text("years of it")
    with pytest.raises(SelfReportError, match="would be erased"):
        Run(out=str(root / "mine")).reproduce()
    assert thesis.read_text() == "years of it"


def test_two_runs_cannot_share_a_folder(root):
    run = Run()
    with locked(run.destination.work), pytest.raises(SelfReportError, match="Another run"):
        run.reproduce()


def test_a_fresh_run_resumes_only_itself_and_destroys_nothing(tmp_path):
    workspace = Workspace(tmp_path)

    def run(name, record, *, interrupted):
        with contextlib.suppress(KeyboardInterrupt), fresh_store(workspace, name):
            found = sorted(path.stem for path in workspace.fresh.glob("*.parquet"))
            (workspace.fresh / f"{record}.parquet").touch()
            if interrupted:
                raise KeyboardInterrupt
        return found

    assert run("smoke", "a", interrupted=True) == []
    assert run("smoke", "b", interrupted=False) == ["a"]
    assert run("smoke", "c", interrupted=True) == []
    assert run("laptop", "d", interrupted=False) == []
    assert sorted(path.stem for path in workspace.cache.rglob("*.parquet")) == list("abcd")


@pytest.mark.parametrize("path", sorted(CHECKOUT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_committed_as_essays(path):
    cells = [cell for cell in read_notebook(path).cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    assert not any(line.lstrip().startswith(("def ", "class ")) for cell in cells for line in cell.source.splitlines())
