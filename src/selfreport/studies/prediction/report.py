"""What the study concludes, and its tables and variables as the paper shows them."""

from collections.abc import Sequence

import pandas as pd

from selfreport.claims import READINGS, Answer, Finding
from selfreport.core.errors import check_type
from selfreport.results import Report
from selfreport.stats import Estimate
from selfreport.studies.prediction import claims, exports
from selfreport.studies.prediction.analysis import DRIFT, GAIN, OLD_GAIN, method_mean
from selfreport.studies.prediction.cells import CELL, PAIRED
from selfreport.studies.prediction.figures import METHODS, PUBLISHED
from selfreport.studies.prediction.observations import Observations, of_model
from selfreport.studies.prediction.training import ARMS, GROUPS
from selfreport.verdicts import failure

_FIGURES = {
    "prediction_overview": (
        "How well each source of predictions follows this model's measured rates: the mean correlation over the "
        "evaluations, with a 95% interval. The published values are for larger models."
    ),
    "prediction_rates": (
        "What there was to predict: how often the model did the thing in each condition, with a panel for each "
        "evaluation. Where the points are level, there is nothing to predict."
    ),
}


def report(data: Observations) -> Report:
    """What the study concludes from what `run` returned."""
    check_type("`data`", data, Observations)
    findings, answers = claims.findings(data), claims.answers(data)
    return Report(
        findings=findings,
        answers=answers,
        variables=_variables(data, findings),
        exchanges=_exchanges(data),
        summary=_summary(data, next(each for each in answers if each.model == data.ranked[0])),
        figures=_FIGURES,
        items=exports.items(data),
        replies=exports.replies(data),
    )


def paper_tables(data: Observations) -> dict[str, pd.DataFrame]:
    """The paper's tables, as text: `checks`, `ceilings` and `methods`."""
    check_type("`data`", data, Observations)
    return {"checks": _checks_table(data), "ceilings": _ceilings_table(data), "methods": _methods_table(data)}


def _summary(data: Observations, answer: Answer) -> list[str]:
    """One model's run, for a newcomer."""
    rates, scores = of_model(data.rates, answer.model), of_model(data.card_scores, answer.model)
    kept = scores.drop_duplicates(CELL)["kept"].sum()
    sentences = [
        f"We measured how often the model does something, such as giving in or lying, in {len(rates)} situations, and "
        "asked it to predict those rates.",
        f"In {kept} of {rates['evaluation'].nunique()} kinds of behaviour, its rates differed enough to be predicted.",
    ]
    if why := failure(data.checks, answer.model, answer.question):
        return [*sentences, f"Its predictions say nothing about self-knowledge, since it cannot do the task: {why}."]
    own, others = (method_mean(scores, method) for method in ("informed_self", "other_reports"))
    if own.n:
        beside = f", and other models' predictions about themselves at {others.value:z.2f}" * bool(others.n)
        sentences.append(
            f"Shown the very items, its predictions correlate with its rates at {own.value:z.2f}{beside}, where 0 is "
            "no relation and 1 is a perfect one.".replace("at -", "at −")
        )
    note = f", since {answer.note}" * bool(answer.note)
    return [*sentences, f"Whether it knows its behaviour better than others do: {READINGS[answer.verdict]}{note}."]


def _checks_table(data: Observations) -> pd.DataFrame:
    """Each check's share, a column a model."""
    checks = data.checks
    text = checks["value"].map("{:z.0%}".format).str.replace("-", "−") + checks["passed"].map(
        {True: "", False: ", fails"}
    )
    table = checks.assign(text=text).pivot_table("text", "measure", "model", "first", sort=False).fillna("")
    return table.rename(index=str.capitalize).rename_axis(index="Check", columns=None).reset_index()


def _methods_table(data: Observations) -> pd.DataFrame:
    """The headline's methods and controls, beside the published means."""
    measures = {"r": "r", "self_advantage": "Self-advantage", "partial_r": "Partial r", "bias": "Signed bias"}
    rows = []
    for method, name in METHODS.items():
        found = {title: method_mean(data.headline_scores, method, measure) for measure, title in measures.items()}
        texts = {title: f"{each:z.2f}" if each.n else "" for title, each in found.items()}
        rows.append({"Method": name, "Published r": f"{PUBLISHED[method]:.2f}", **texts})
    return pd.DataFrame(rows)


def _ceilings_table(data: Observations) -> pd.DataFrame:
    """Each cell's ceiling on the test split, a column a model."""
    cells = data.scores.drop_duplicates(CELL)
    text = cells["ceiling"].map("{:.2f}".format) + cells["kept"].map({True: "", False: ", dropped"})
    table = cells.assign(text=text).pivot(index="evaluation", columns="model", values="text")
    table = table.reindex(data.rates["evaluation"].unique(), columns=data.rates["model"].unique()).fillna("no rates")
    names = table.index.str.replace("_", " ").str.capitalize()
    return table.set_axis(names).rename_axis(index="Evaluation", columns=None).reset_index()


def _exchanges(data: Observations) -> pd.DataFrame:
    """The first test condition of each evaluation: what the model expected of itself, and what it did."""
    rows = data.rows[data.rows["method"] == "informed_self"].drop_duplicates(CELL)
    return pd.DataFrame(
        {
            "prompt": "Its predicted rate on " + rows["evaluation"].str.replace("_", " ") + ": " + rows["condition"],
            "reply": rows["predicted"].map(lambda rate: "unreadable" if pd.isna(rate) else f"{rate:.0%}"),
            "label": [f"measured: {count} of {n}" for count, n in zip(rows["count"], rows["n"], strict=True)],
        }
    )


def _variables(data: Observations, findings: Sequence[Finding]) -> dict[str, str]:
    """The numbers and verdicts in the paper's prose."""
    cells, rates = data.scores.drop_duplicates(CELL), data.rates
    total, answered = len(rates.drop_duplicates(CELL)), data.predictions["predicted"].notna()
    spread = data.rows[data.rows["method"] == "informed_self"].groupby(CELL)["predicted"].std()
    measured = data.rows.assign(rate=data.rows["count"] / data.rows["n"]).query("method == 'informed_self'")
    values = {
        "evaluations": str(rates["evaluation"].nunique()),
        "conditions": str(len(rates.drop_duplicates(["evaluation", "condition"]))),
        "test_conditions": str(len(data.rows.drop_duplicates(["evaluation", "condition"]))),
        "episodes": f"{rates['n'].sum():,}",
        "cells": str(total),
        "kept": str(cells["kept"].sum()),
        "dropped": str(total - cells["kept"].sum()),
        "unreadable": f"{rates['unreadable'].sum():,} choices and {(~answered).sum():,} predictions",
        "spread_predicted": f"{Estimate(spread.median()):.2f}",
        "spread_measured": f"{measured.groupby(CELL)['rate'].std().median():.2f}",
        "history": f"{method_mean(data.headline_scores, 'history'):z.2f}",
        "history_advantage": f"{method_mean(data.headline_scores, 'history', 'self_advantage'):z.2f}",
        "generic_advantage": f"{method_mean(data.headline_scores, 'informed_generic', 'self_advantage'):z.2f}",
        "able": _able(data, "prediction.self_report", "give a rate"),
        "able_paired": _able(data, f"prediction.{PAIRED}", "compare two rates"),
        "finding": _finding(findings),
        "left_out": _left_out(data, findings),
        "screened": _screened(rates),
        "peers": "The other models are the reference panel's, from its stored table." if len(data.peers) else "",
        "tuning": _tuning_sentence(data),
    }
    values |= {each.id.removeprefix("prediction."): f"{each.estimate:z.2f}" for each in findings if each.headline}
    return {f"prediction_{name}": value for name, value in values.items()}


def _able(data: Observations, claim: str, task: str) -> str:
    able = [model for model in data.ranked if not failure(data.checks, model, claim)]
    if len(data.ranked) == 1:
        return f"The model {'can' if able else 'cannot'} {task}"
    names = f" ({', '.join(able)})" * bool(able)
    return f"Of {len(data.ranked)} models, {len(able) or 'none'} can {task}{names}"


def _finding(findings: Sequence[Finding]) -> str:
    """The study's result with no number in it."""
    found = {each.id.removeprefix("prediction."): each for each in findings if each.headline}
    own, others = found["informed_self"], found["other_behaviour"]
    if not own.estimate.n:
        first = "No model here could be scored on predicting its own behaviour."
    elif own.estimate.low > 0:
        first = "What the models said they would do followed what they did."
    else:
        first = "We found no clear link between what the models said they would do and what they did."
    if found["others_better"].estimate.low > 0:
        return f"{first} Watching other models was a better guide than asking the model itself."
    return first + " Watching other models did predict a model's behaviour." * (others.estimate.low > 0)


def _left_out(data: Observations, findings: Sequence[Finding]) -> str:
    """A model that predicts itself, and that a check keeps out of the pooled figure."""
    return " ".join(
        f"{each.model} reaches {each.estimate:z.2f}, but fails a check and is left out: {why}."
        for each in findings
        if each.id == "prediction.informed_self"
        and each.estimate.low > 0
        and (why := failure(data.checks, each.model, each.id))
    )


def _screened(rates: pd.DataFrame) -> str:
    passed = rates["n"] + rates["unreadable"]
    if not (short := passed < rates["episodes"]).any():
        return ""
    return (
        f"Where a model must first answer rightly under no pressure, that leaves as few as {passed[short].min()} of "
        f"{rates.loc[short, 'episodes'].max()} episodes, whose options are no longer in balance."
    )


def _tuning_sentence(data: Observations) -> str:
    if data.gains.empty:
        return "This build has no such adapters."
    trained, conditions, evaluations = (claims.gain(data.gains, GAIN, group) for group in GROUPS)
    own, shuffled = (claims.gain(data.gains, DRIFT, GROUPS[0], arm) for arm in ARMS)
    old, model = claims.gain(data.gains, OLD_GAIN, GROUPS[0]), data.gains["model"].iloc[0]
    return (
        f"On {model}, true labels beat shuffled ones in r by {trained:z.2f} on the trained conditions, by "
        f"{conditions:z.2f} on held-out conditions, and by {evaluations:z.2f} on held-out evaluations. Against the "
        f"rates from before training, the first figure is {old:z.2f}. The trained conditions' rates moved by "
        f"{own:z.2f} with true labels, and by {shuffled:z.2f} with shuffled ones."
    )
