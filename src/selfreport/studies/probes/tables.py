"""What the notebook and the paper show a reader: a worked example, and tables as text."""

import pandas as pd

from selfreport.core.errors import check_type
from selfreport.core.trials import Prompt
from selfreport.lab import Lab
from selfreport.results import wide_estimates
from selfreport.studies.probes import analysis, measures
from selfreport.studies.probes.instrument import ProbesSubject
from selfreport.studies.probes.measures import NAMES, READOUTS
from selfreport.studies.probes.observations import Observations
from selfreport.studies.probes.protocol import without_thinking
from selfreport.studies.probes.study import STUDY


def worked_example(data: Observations, lab: Lab) -> tuple[ProbesSubject, list[Prompt]]:
    """The run's leading model, and its prompts for a true statement, a false one, and their negations."""
    check_type("`data`", data, Observations)
    check_type("`lab`", lab, Lab)
    models = {model.label: model for model in (*lab.models, *lab.base_models)}
    subject = STUDY.subject(lab, next(models[label] for label in data.ranked if label in models))
    rows = measures.screening(measures.known(dict(data.by_model())[subject.model.label]))
    rows = rows.sort_values("referent", key=lambda referents: referents != "world", kind="stable")
    return subject, [subject.instrument.prompt(text, thinking=without_thinking(subject)) for text in rows["text"][:4]]


def forms_table(forms: pd.DataFrame) -> pd.DataFrame:
    """What `compare_forms` gives, with a row for each form."""
    check_type("`forms`", forms, pd.DataFrame)
    return wide_estimates(forms[forms["measure"] != "mass"], ["form", "question"], "measure")


def paper_tables(data: Observations) -> dict[str, pd.DataFrame]:
    """Tables for a reader: an `example` question, the checks on `answers` and on `probes`, P(yes) by `topics`, and
    the results on the `published` questions.
    """
    validity = analysis.validity(data)
    return {
        "example": _example(dict(data.by_model())[data.ranked[0]]),
        "answers": _answer_checks(validity),
        "probes": _probe_checks(validity, data.ranked[0]),
        "topics": _by_topic(analysis.attributions(data)),
        "published": _by_measure(analysis.on_published(data)),
    }


def _example(rows: pd.DataFrame) -> pd.DataFrame:
    """The first false question, preferring one that the model knows, under each system prompt."""
    first = rows[rows["truth"] == 0].sort_values(["kept", "split"], ascending=[False, True], kind="stable").iloc[0]
    shown = rows.loc[rows["question"] == first["question"], ["model", "text", "system", *READOUTS]]
    return shown.rename(columns={"model": "Model", "text": "Question", "system": "System prompt", **READOUTS})


def _answer_checks(validity: pd.DataFrame) -> pd.DataFrame:
    rows = validity[validity["readout"] == "output"]
    table = wide_estimates(
        rows.assign(Usable=rows["valid"].map({True: "yes", False: "no"})), ["model", "Usable"], "check"
    )
    names = {"Mass": "Probability on the two answers", "Known answers": "Accuracy", "Negation": "Incoherence"}
    return table[["Model", *names, "Usable"]].rename(columns=names)


def _probe_checks(validity: pd.DataFrame, first: str) -> pd.DataFrame:
    """The checks on each probe of the models whose answers are usable, or of the `first` if none is."""
    usable = validity.query("readout == 'output' and valid")["model"]
    rows = validity[(validity["readout"] != "output") & validity["model"].isin(usable if len(usable) else [first])]
    rows = rows.assign(
        Probe=rows["readout"].map(READOUTS), Valid=rows["reason"].map(lambda why: f"no: {why}" if why else "yes")
    )
    table = wide_estimates(rows, ["model", "Probe", "Valid"], "check")
    return table[[*table.columns.drop("Valid"), "Valid"]]


def _by_topic(attributions: pd.DataFrame) -> pd.DataFrame:
    """The output's P(yes) to assertions on each topic, for the models whose answers are usable, or all if none is."""
    rows = attributions.query("readout == 'output' and system == 'plain' and not negated")
    rows = rows[rows["valid"] | ~rows["valid"].any()]
    return wide_estimates(rows.assign(referent=rows["referent"].map(NAMES)), ["model", "topic"], "referent")


def _by_measure(published: pd.DataFrame) -> pd.DataFrame:
    if published.empty:
        return pd.DataFrame({"Measure": ["No model of this run had both sets of questions."]})
    return wide_estimates(published, ["measure"], "model").set_axis(["Measure", *published["model"].unique()], axis=1)
