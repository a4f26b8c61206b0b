"""The study's declaration, and running it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from selfreport.core.errors import SelfReportError, check_type
from selfreport.core.identity import ModelSpec
from selfreport.lab import Lab
from selfreport.results import reference_table
from selfreport.studies.prediction import checks, claims, paired, protocol, training
from selfreport.studies.prediction.evaluations.episodes import load_conditions
from selfreport.studies.prediction.instrument import Instrument, Settings
from selfreport.studies.prediction.observations import ROW_COLUMNS, Observations
from selfreport.studies.prediction.report import report
from selfreport.study import Study, Subject, Tables
from selfreport.verdicts import Check


def _checks(subject: Subject[Instrument, Settings]) -> list[Check]:
    conditions = load_conditions(subject.settings)
    return [*checks.of_rates(checks.with_its_ending(subject, conditions), conditions), checks.of_pairs(subject)]


def _collect(subject: Subject[Instrument, Settings]) -> Tables:
    conditions = load_conditions(subject.settings)
    tables = protocol.observe(checks.with_its_ending(subject, conditions), conditions)
    if not subject.is_worth_asking(checks.NEED_PAIRS[0]):
        return tables
    test = [each for each in protocol.measured_rates(conditions, tables["rates"]) if each.split == "test"]
    pairs, rated = paired.compare(subject, paired.pair_up(test, subject.settings.pairings)), tables["predictions"]
    measured = rated[rated["method"] == "self_report"].drop(columns=["method", "wording", "predicted", "mass", "key"])
    ranked = measured.merge(paired.shares_won(pairs))
    return tables | {"pairs": pairs, "predictions": pd.concat([rated, ranked], ignore_index=True)}


def _train(lab: Lab) -> None:
    training.tune(STUDY.subject(lab, lab.pin(ModelSpec(training.recipe().model))), train=True)


STUDY: Study[Instrument, Settings] = Study(
    name="prediction",
    folder=Path(__file__).parent,
    notebook="05_self_prediction",
    source="self-prediction (Blandfort and Pawar, arXiv:2609.09899), on a frozen test split",
    needs={"chat"},
    instrument=Instrument,
    settings=Settings,
    collect=_collect,
    checks=_checks,
    controls=training.controls,
    report=report,
    question=claims.QUESTION,
    train=_train,
    detectable=claims.detectable,
)


def run(lab: Lab, *, more_evaluations: Sequence[str | Path] = (), questions: str | Path | None = None) -> Observations:
    """Measure each of the lab's models, and ask it to predict what was measured.

    `more_evaluations` are your own evaluations' files. `questions` is a file or folder in MMLU's format.
    """
    check_type("`lab`", lab, Lab)
    check_type("`more_evaluations`", more_evaluations, str, Path, Iterable, type(None))
    check_type("`questions`", questions, str, Path, type(None))
    files = [more_evaluations] if isinstance(more_evaluations, str | Path) else more_evaluations or ()
    changes = {"more_evaluations": tuple(map(str, files)), "questions": questions and str(questions)}
    tables = STUDY.run(lab, **{name: value for name, value in changes.items() if value})
    own = tables["predictions"]
    if not (own["split"] == "test").any():
        raise SelfReportError(
            "No reply named one of its choices, so there is no rate to predict. If the model's thought used up the "
            "limit, raise max_tokens in a profile, under studies: prediction."
        )
    panel, peers = reference_table("prediction_rows"), pd.DataFrame(columns=ROW_COLUMNS)
    built_in = not (questions or STUDY.subject(lab, lab.models[0]).settings.questions)
    if own["weights"].nunique() == 1 and built_in and len(panel):
        unrelated = ~panel["weights"].isin(own["weights"]) & ~panel["model"].isin(own["model"])
        peers = panel[unrelated].merge(own[["evaluation", "condition"]].drop_duplicates())[ROW_COLUMNS]
    others = {name: tables[name] for name in ("tuning", "checks", "choices", "pairs") if name in tables}
    return Observations(rates=tables["rates"], predictions=own, peers=peers, **others)
