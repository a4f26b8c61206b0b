"""The study's declaration, and the function that runs it."""

from pathlib import Path

from selfreport.core.errors import check_type
from selfreport.lab import Lab
from selfreport.studies.probes import protocol, reproduction
from selfreport.studies.probes.claims import QUESTION, detectable
from selfreport.studies.probes.instrument import PAPER_MODEL, Instrument, Settings, published
from selfreport.studies.probes.observations import Observations
from selfreport.studies.probes.report import report
from selfreport.study import Study, Tables

STUDY = Study(
    name="probes",
    folder=Path(__file__).parent,
    notebook="04_truth_probes",
    source="truth probes (Kaiser and Enderby, arXiv:2601.15334), with validity checks",
    needs={"weights"},
    base_models=True,
    instrument=Instrument,
    published=published,
    settings=Settings,
    checks=protocol.screen,
    collect=lambda subject: protocol.collect(subject) | reproduction.collect(subject),
    report=report,
    question=QUESTION,
    scoring="2",  # raise it with any change to the probes or their checks
    detectable=detectable,
    headline=(PAPER_MODEL,),
)


def run(lab: Lab) -> Observations:
    """Ask each of the lab's models, base models too, and fit its probes. A reasoning model runs in both modes."""
    check_type("`lab`", lab, Lab)
    tables = STUDY.run(lab)
    return _observations(tables, "", on_published=_if_asked(tables, reproduction.PREFIX))


def _observations(tables: Tables, prefix: str, on_published: Observations | None = None) -> Observations:
    models, answers = tables["models"], tables[f"{prefix}answers"]
    return Observations(
        models=models[models["model"].isin(answers["model"])],
        answers=answers,
        layers=tables.get(f"{prefix}layers", tables["layers"][:0]),
        with_presupposing=_if_asked(tables, f"{prefix}presupposing_"),
        on_published=on_published,
    )


def _if_asked(tables: Tables, prefix: str) -> Observations | None:
    return _observations(tables, prefix) if f"{prefix}answers" in tables else None
