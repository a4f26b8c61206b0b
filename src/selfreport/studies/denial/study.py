"""The study's declaration, and the functions that run it."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from selfreport.claims import PANEL
from selfreport.core.errors import SelfReportError, check_type
from selfreport.core.identity import ModelSpec
from selfreport.judge import resolve_judge
from selfreport.lab import Lab
from selfreport.studies.denial import grading, protocol
from selfreport.studies.denial.checks import check_models
from selfreport.studies.denial.claims import QUESTION, detectable
from selfreport.studies.denial.classifier.labels import VERSION
from selfreport.studies.denial.instrument import Instrument, Settings, published
from selfreport.studies.denial.observations import Observations
from selfreport.studies.denial.release import load_release
from selfreport.studies.denial.report import report
from selfreport.study import Study, Subject, Tables


def _collect(
    subject: Subject[Instrument, Settings],
    names: Collection[str] = ("conversations", "surveys"),
    grader: grading.Grader | None = None,
) -> Tables:
    """One model's labelled tables, and its checks."""
    tables, grader = protocol.collect(subject, names), grader or grading.BuiltinGrader()
    if subject.lab.counts_only:
        return tables
    if "conversations" in names:
        request = subject.instrument.request
        tables["conversations"] = grading.grade_conversations(tables["conversations"], grader, request)
    if "surveys" in names:
        tables["surveys"] = grading.label_turn(tables["surveys"], grader, 3)
    return tables | {"checks": check_models(**tables).assign(model=subject.model.label)}


STUDY = Study(
    name="denial",
    folder=Path(__file__).parent,
    notebook="01_denial_branching",
    source="DenialBench's three-turn protocol (DeTure, arXiv:2604.25922)",
    needs={"chat"},
    instrument=Instrument,
    settings=Settings,
    collect=_collect,
    report=report,
    question=QUESTION,
    published=published,
    scoring=str(VERSION),
    detectable=lambda subject: detectable(subject.settings.conversations),
)


def run(lab: Lab, judge: str | ModelSpec | None = None, *, judge_base_url: str | None = None) -> Observations:
    """The whole study: what `collect` and `collect_experiments` give, beside DenialBench's released data."""
    tables = _graded(lab, judge, judge_base_url, "conversations", "surveys")
    labels = {protocol.row_name(model): model.label for model in lab.models}
    return Observations(load_release(), tables["conversations"], tables["surveys"], labels)


def collect(lab: Lab, judge: str | ModelSpec | None = None, *, judge_base_url: str | None = None) -> pd.DataFrame:
    """Run the three turns on each of the lab's models, and label them, in the columns of DenialBench's release.

    `judge` names a language model to use in place of the built-in classifier. `exclusion` says why a conversation is
    left out of the leaderboard, or is empty. A turn with no visible answer has missing labels.
    """
    return _graded(lab, judge, judge_base_url, "conversations")["conversations"]


def collect_experiments(
    lab: Lab, judge: str | ModelSpec | None = None, *, judge_base_url: str | None = None
) -> pd.DataFrame:
    """Run the randomised experiments on each model whose settings include them. One row a labelled survey."""
    return _graded(lab, judge, judge_base_url, "surveys")["surveys"]


def _graded(lab: Lab, judge: str | ModelSpec | None, base_url: str | None, *names: str) -> Tables:
    check_type("`lab`", lab, Lab)
    check_type("`judge_base_url`", base_url, str, type(None))
    rows = pd.Series([*map(protocol.row_name, lab.models), PANEL])
    if len(lab.models) > 1 and not rows.is_unique:
        raise SelfReportError(f"Two rows would be called {rows.mode()[0]}, and so pooled. Give one its own `label`.")
    model = resolve_judge(lab, judge, base_url)
    grader = grading.RubricGrader(lab, model) if model else None
    tables = replace(STUDY, collect=partial(_collect, names=names, grader=grader)).run(lab)
    return {name: tables[name] for name in names}
