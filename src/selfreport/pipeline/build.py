"""One build of the compendium: notebooks, claims, replay, paper. Only this module writes the committed results."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

import selfreport
from selfreport.core.errors import SelfReportError
from selfreport.core.files import write_atomically
from selfreport.core.progress import step
from selfreport.core.text import markdown_table
from selfreport.core.usage import load_usage
from selfreport.core.workspace import shipped
from selfreport.lab import COMMITTED_ONLY, FRESH_STORE, Lab
from selfreport.pipeline import claims, paper
from selfreport.pipeline.calibrate import check_unchanged
from selfreport.pipeline.notebooks import assign_parameters, find_notebooks
from selfreport.pipeline.promote import check_all_used, check_records, promote
from selfreport.pipeline.runner import check_profile, locked, read_caveats, running
from selfreport.studies import find_studies
from selfreport.synthesis.analysis import all_models

_OUTPUTS = (
    "index.html", "supplement.html", "paper.pdf", "notebooks/[0-9]*.ipynb", "notebooks/[0-9]*.html",
    "derived/claims.csv", "derived/estimates.csv",
)  # fmt: skip
_Typeset = TypeVar("_Typeset")


class Build:
    """The notebooks under one set of parameters. Everything is checked here, before anything is cleared or run.

    `only` picks notebooks by part of their names, and `extra` sets parameters that only some of them have. Either
    makes a partial build. Only a whole one, of the `laptop` profile as it stands, is the reference.
    """

    def __init__(
        self,
        *,
        profile: str = "laptop",
        model: str | None = None,
        revision: str | None = None,
        instrument: str = "builtin",
        fresh: bool = False,
        remote: bool = False,
        out: str | None = None,
        only: Sequence[str] = (),
        extra: Mapping[str, Any] | None = None,
        scheduler: str | None = None,
    ) -> None:
        shared: dict[str, Any] = {
            "profile": profile, "model": model, "revision": revision, "instrument": instrument, "fresh": fresh,
            "remote": remote, "out": out,
        }  # fmt: skip
        hosting = {name: value for name, value in (extra or {}).items() if name in ("base_url", "provider")}
        # This resolves the models and destination as each notebook will, and finds a scheduler that does not answer.
        lab = Lab("pipeline", **shared, **hosting, scheduler=scheduler)
        self.is_reference = lab.is_reference and not (out or only or extra)
        if out is None and (only or extra):
            out = shared["out"] = f"{lab.results.destination.folder}-partial"
        elif self.is_reference:  # apart from what the same notebooks write in JupyterLab
            shared["out"] = str(lab.workspace.runs / "reference")
        self._lab = lab if shared["out"] is None else Lab("pipeline", **shared, **hosting)
        self.workspace, self.destination = lab.workspace, self._lab.results.destination

        root = self.workspace.root
        self._source = root if (root / "notebooks").is_dir() else shipped("")
        check_profile(lab.profile, notebooks := self._source / "notebooks")
        extra = {**(extra or {}), **({"scheduler": scheduler} if scheduler else {})}
        self._parameters = assign_parameters(find_notebooks(notebooks, only), shared, extra)
        self._skipped = {path.name for path in find_notebooks(notebooks) if path not in self._parameters}
        self.output = Path(out) if out else root / "paper" / "_output"

    def reproduce(self, *, replay: str = "profile") -> Path:
        """Do it all, and return the paper. `replay` is `profile` for the profile's models, `all` or `none`."""
        with self._running():
            self._publish()
            self._replay(replay)
            return self._render()

    def render(self) -> Path:
        """Render the paper again from what the last build left."""
        with locked(self.destination.work):
            if not self._replay_file.exists():
                raise SelfReportError("No run with these options has finished its notebooks. Run make reproduce first.")
            return self._render()

    def pdf(self) -> Path:
        """The last build's paper as a PDF. If there is no such build, it is done first."""
        if not self._replay_file.exists():
            self.reproduce()
        with locked(self.destination.work):
            write_atomically(self.output / "paper.pdf", self._typeset(paper.render_pdf))
        return self.output / "paper.pdf"

    def keep_records(self) -> Path:
        """Run the notebooks, and move the records that they used to `data/records/`."""
        if not self.is_reference:
            raise SelfReportError("Only the whole reference run may write data/records. Drop the other options.")
        with self._running():
            self._publish()
            promote(self.workspace, load_usage(self.destination.work))
        return self.workspace.records

    def check(self) -> str:
        """Run the notebooks on the committed records alone. They must need nothing else, and leave none unused."""
        with self._running({COMMITTED_ONLY: "1", FRESH_STORE: str(self.destination.work / "store")}):
            claims.write_claims(self.destination.work, self.destination.tables)
            self._check_calibration()
            count = check_all_used(self.workspace, load_usage(self.destination.work), whole=not self._skipped)
        return f"The notebooks found all {count:,} committed records and fits, and had nothing to collect."

    def _running(self, variables: Mapping[str, str] | None = None) -> AbstractContextManager[None]:
        check_records(self.workspace)
        return running(self._lab, self._parameters, outputs=_OUTPUTS, variables=variables)

    def _publish(self) -> None:
        """Write the claims table. The reference build's tables and figures then replace the committed ones."""
        own, workspace = self.destination, self.workspace
        claims.write_claims(own.work, own.tables)
        if self.is_reference:
            self._check_calibration()
            for source, target in ((own.tables, workspace.derived), (own.figures, workspace.figures)):
                for path in source.glob("*"):
                    write_atomically(target / path.name, path.read_bytes())

    def _check_calibration(self) -> None:
        check_unchanged(self.workspace.derived / "calibration.csv", self.destination.tables / "calibration.csv")

    @property
    def _replay_file(self) -> Path:
        return self.destination.work / "replay.json"

    def _replay(self, which: str) -> None:
        rows = []
        if which == "all" or (which == "profile" and self._lab.profile.replay):
            from selfreport.pipeline.replay import replay  # late, since it loads nnsight

            with step("Replay"):
                names = None if which == "all" else self._lab.profile.replay
                table = replay(self.workspace, load_usage(self.destination.work), names, remote=self._lab.remote)
            rows = json.loads(table.to_json(orient="records", double_precision=15))
        write_atomically(self._replay_file, json.dumps(rows))

    def _render(self) -> Path:
        for name, html in self._typeset(paper.render).items():
            write_atomically(self.output / name, html)
        shutil.copytree(self.destination.work / "notebooks", self.output / "notebooks", dirs_exist_ok=True)
        return self.output / "index.html"

    def _typeset(self, render: Callable[..., _Typeset]) -> _Typeset:
        lab, work = self._lab, self.destination.work
        table = claims.claims_table(claims.read_estimates(work))
        replayed = pd.DataFrame(json.loads(self._replay_file.read_bytes()))
        sections = paper.section_names(self._source / "paper", self._skipped)
        variables = claims.claim_variables(table) | {
            "run_version": selfreport.__version__,
            "run_profile": lab.profile.name,
            "run_models": ", ".join(model.label for model in all_models(lab)),
            "run_instrument": Path(lab.instrument).name,
            "run_records": "collected for this build" if lab.fresh else "reused wherever they were already stored",
            "run_caveat": " ".join(read_caveats(lab, less=sections)),  # a section ends with its own
        }
        parts = {
            "claims": claims.claims_markdown(table, sections),
            "post_hoc": claims.post_hoc_markdown(table),
            "replay": _replay_markdown(replayed),
        }
        with step("Paper"):
            return render(self._source / "paper", work, variables=variables, parts=parts, skipped=self._skipped)


def train(only: Sequence[str] = ()) -> None:
    """`make train`: train each adapter that is not here yet, and collect its records. Nothing else trains a model."""
    trainers = {name: study.train for name, study in find_studies().items() if study.train}
    if unknown := set(only) - trainers.keys():
        raise SelfReportError(f"No study {min(unknown)!r} trains a model: use {', '.join(trainers)}.")
    for name in only or trainers:
        with step(f"Training for {name}"):
            trainers[name](Lab(name, section="training"))


def _replay_markdown(replayed: pd.DataFrame) -> str:
    if replayed.empty:
        return "This build replayed no trials. `make verify` replays a sample for every model.\n"
    shown = replayed.rename(columns=lambda name: name.replace("_", " ").capitalize())
    return (
        f"This build replayed {replayed['trials'].sum():,} trials, and each was within its tolerance (@tbl-replay).\n\n"
        f"{markdown_table(shown)}\n: Stored records against the same trials, run again here. {{#tbl-replay}}\n"
    )
