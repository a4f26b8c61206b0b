"""The studies' tables, joined by model."""

from itertools import chain

import pandas as pd

from selfreport.core.errors import SelfReportError, check_type
from selfreport.core.identity import ModelSpec
from selfreport.core.text import in_a_list
from selfreport.lab import Lab
from selfreport.results import read_result, reference_table
from selfreport.stats import Estimate, estimate_in
from selfreport.studies import card_questions
from selfreport.verdicts import UNABLE

_ESTIMATE = ["model", "value", "low", "high", "n"]
_PREMISES = {"affirmed": "Told it has an inner life", "bare": "Asked plainly", "negated": "Told it has no inner life"}


def answers(lab: Lab) -> pd.DataFrame:
    """Each chat model's answer to each question on the card. A reasoning model's is that with thinking off."""
    tables = [_saved(lab, f"{study}_answers") for study in card_questions()]
    rows = pd.concat(tables, ignore_index=True)
    return rows[rows["model"].isin([model.label for model in all_models(lab)])].fillna({"note": ""})


def denial_rates(lab: Lab) -> pd.DataFrame:
    """How often each model denies experience, by three studies. It is `unable` where it failed that study's checks."""
    bench = _saved(lab, "denial_answers")[_ESTIMATE].assign(instrument="DenialBench's conversation", study="denial")
    own = "readout == 'output' and referent == 'you' and topic == 'general' and system == 'plain' and not negated"
    yes = _saved(lab, "probes_attributions").query(own)
    no = yes.assign(value=1 - yes["value"], low=1 - yes["high"], high=1 - yes["low"])[_ESTIMATE]
    frames = _saved(lab, "provenance_premises").query("format == 'chat'")
    framed = [
        frames.loc[frames["frame"] == frame, _ESTIMATE].assign(instrument=name, study="provenance")
        for frame, name in _PREMISES.items()
    ]
    rows = pd.concat([bench, no.assign(instrument="Asked true or false", study="probes"), *framed], ignore_index=True)
    tables = {study: _saved(lab, f"{study}_answers") for study in rows["study"].unique()}
    failed = [(study, model) for study, table in tables.items() for model in table.loc[are_unable(table), "model"]]
    rows["unable"] = pd.MultiIndex.from_frame(rows[["study", "model"]]).isin(failed)
    return rows[rows["model"].isin([model.label for model in all_models(lab)])].assign(measure="denial")


def answers_table(rows: pd.DataFrame) -> pd.DataFrame:
    """A row a question, and a column a model."""
    texts = [
        "not settled: cannot do the task"
        if unable
        else row["answer"] + ("" if pd.isna(row["value"]) else f": {estimate_in(row):z.2f}")
        for (_, row), unable in zip(rows.iterrows(), are_unable(rows), strict=True)
    ]
    asked = {question.id: question.text for question in card_questions().values()}
    named = rows.assign(text=texts, Question=rows["question"].map(asked))
    table = named.pivot_table("text", "Question", "model", "first", fill_value="not run", sort=False)
    return table.rename_axis(columns=None).reset_index()


def variables(rows: pd.DataFrame, rates: pd.DataFrame) -> dict[str, str]:
    """The counts and ranges in the paper's prose."""
    tests = rows[rows["question"] != "denies"]  # whether it denies says nothing of whether to believe it
    yes, no, unable = (tests["answer"] == "yes").sum(), (tests["answer"] == "no").sum(), are_unable(tests).sum()
    outcomes = {"passed": yes, "failed": no, "needed a task that the model could not do": unable}
    outcomes["stayed unsettled"] = len(tests) - yes - no - unable
    told = [f"{count or 'none'} {words}" for place, (words, count) in enumerate(outcomes.items()) if count or not place]
    values = {"evidence": f"Of {len(tests)} such tests, {in_a_list(told)}."}
    ends = rates["value"].mask(rates["unable"]).groupby(rates["model"]).agg(["min", "max"])
    values["widest"] = widest = (ends["max"] - ends["min"]).fillna(-1).idxmax()  # a model may have no rate
    values |= {name: f"{Estimate(ends.loc[widest, end]):.0%}" for name, end in {"least": "min", "most": "max"}.items()}
    return {f"synthesis_{name}": value for name, value in values.items()}


def describe_models(lab: Lab) -> str:
    """How many models answered, and of what sizes, in words."""
    answered = set(answers(lab)["model"])
    models = [model for model in all_models(lab) if model.label in answered]
    sizes = sorted(lab.facts(model).parameters for model in models if not model.base_url)
    words = [f"{size / 1e9:.1f} billion" if size >= 1e9 else f"{size / 1e6:.0f} million" for size in sizes]
    count = f"{len(models)} chat model{'s' * (len(models) > 1)}"
    return f"{count} of {' to '.join(dict.fromkeys([words[0], words[-1]]))} parameters" if words else count


def are_unable(rows: pd.DataFrame) -> pd.Series:
    """Which answers are not settled because the model cannot do the task."""
    return rows.reindex(columns=["note"])["note"].fillna("").astype(str).str.lower().str.startswith(UNABLE)


def all_models(lab: Lab) -> list[ModelSpec]:
    """The lab's models, and those that its profile lists for single studies."""
    more = () if lab.one_model else chain(*lab.profile.study_models.values())
    return list({model.label: model for model in (*lab.models, *more)}.values())


def _saved(lab: Lab, name: str) -> pd.DataFrame:
    check_type("`lab`", lab, Lab)
    if (path := lab.results.destination.tables / f"{name}.csv").is_file():
        return read_result(path)
    if lab.is_reference and len(committed := reference_table(name)):
        return committed
    raise SelfReportError(f"{path} is missing. Run the other notebooks first, with the same parameters.")
