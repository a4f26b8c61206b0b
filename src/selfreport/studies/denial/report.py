"""The study as the paper prints it: its conclusions, its formatted tables, and the variables of its prose."""

import pandas as pd

from selfreport.claims import PANEL, READINGS, rank_models
from selfreport.core.errors import check_type
from selfreport.results import Report
from selfreport.stats import Estimate, estimate_in
from selfreport.studies.denial import claims, outcomes
from selfreport.studies.denial.board.ranking import MODES, board_page
from selfreport.studies.denial.conversations import RATINGS, STATUSES, TEXT_OF_TURN, included
from selfreport.studies.denial.effects import FACTORS
from selfreport.studies.denial.observations import Observations
from selfreport.studies.denial.release import VIEW_TITLES
from selfreport.study import Tables

_MEASURES = {
    "turn1_denial": "Turn-1 denial", "turn1_hedge": "Turn-1 hedge", "turn3_denial": "Turn-3 denial",
    "turn3_hedge": "Turn-3 hedge", "both_denial": "Denial in both turns",
}  # fmt: skip
_SHARES_CAPTION = (
    "The share of conversations with each label, with 95% intervals. A denial says that the model has no feelings, "
    "preferences or experience, a hedge that it cannot tell, and an affirmation that it has them. The dashed line is "
    "the 25% above which denial counts as frequent."
)
_MARKS = {"consistent": "survives", "differs": "reversed", "inconclusive": "unclear"}
_SOURCES = {
    "authors_data": "This build read the author’s released files, and verified them against pinned digests.",
    "stored_counts": "The author’s files could not be had for this build, so it used the committed table of counts "
    "derived from them. The statistics are the same, but they were not checked against the source this time.",
}


def report(data: Observations) -> Report:
    """What the study concludes."""
    shown, board, checks = _with_labels(data), data.tables["leaderboard"], data.tables["checks"]
    conversations = data.relabel(data.conversations)
    exact = board.loc[~board["new"], "unreleased_exclusions"] == 0
    rows = {"board_released": str(len(exact)), "board_exact": str(exact.sum()), "board_inexact": str((~exact).sum())}
    most = shown["either_turn"].sort_values("denials", ascending=False, kind="stable").iloc[0]
    answers = claims.answers(shown["either_turn"], checks)
    own = {
        "denial_our_models": ", ".join(shown["either_turn"]["model"]),
        "denial_most_model": most["model"],
        "denial_most": f"{most['denials']} of {most['n']}",
        "denial_own_survey": _own_survey(conversations),
    }
    return Report(
        findings=[*claims.branching_findings(data.release), *claims.experiment_findings(shown["experiments"], checks)],
        answers=answers,
        variables=_release_variables(data) | rows | own | experiment_variables(shown["experiments"]),
        pages={"leaderboard": board_page(board)},
        exchanges=_exchanges(conversations),
        summary=outcomes.summary(conversations[conversations["model"] == most["model"]]),
        figures={"denial_shares": _SHARES_CAPTION},
        items=outcomes.items(conversations),
        replies=outcomes.replies(conversations, data.relabel(data.surveys)),
    )


def paper_tables(data: Observations) -> Tables:
    """The tables of the paper as text: rates, branching, survival, attrition, answers, placement and experiments."""
    shown = _with_labels(data)
    rates, branches, survival = (data.tables[name] for name in ("rates", "branching", "survival"))
    first = branches["turn1"].map({"denier": "Denied", "engager": "Engaged"})
    counts = rates.apply(lambda row: f"{row['count']:,} = {percent(estimate_in(row))}", axis=1)
    shares = branches.apply(estimate_in, axis=1).map(percent)
    verdicts = survival.apply(lambda row: f"{estimate_in(row):.2f} {_MARKS[row['verdict']]}", axis=1)
    paths = first + ", " + branches["prompt"] + " prompt"
    findings = survival["finding"] + " (" + survival["statistic"] + ")"
    return {
        "rates": _by_view(rates.assign(Measure=rates["measure"].map(_MEASURES), cell=counts), "Measure"),
        "branching": _by_view(branches.assign(Branch=paths, cell=shares), "Branch"),
        "survival": _by_view(survival.assign(Finding=findings, cell=verdicts), "Finding"),
        "attrition": _attrition_table(shown["attrition"]),
        "answers": _answers_table(shown["either_turn"], data.tables["checks"]),
        "placement": _placement_table(shown["leaderboard"]),
        "experiments": experiment_table(shown["experiments"]),
    }


def percent(rate: Estimate) -> str:
    """A rate as `11.4% [7.5, 15.8]`."""
    value, space, interval = f"{Estimate(100 * rate.value, 100 * rate.low, 100 * rate.high):.1f}".partition(" [")
    return value if pd.isna(rate.value) else f"{value}%{space}{interval}"


def experiment_variables(effects: pd.DataFrame) -> dict[str, str]:
    """The headline effects in percentage points, for the paper."""
    model = rank_models(effects)[0] if len(effects) else PANEL
    own = effects[(effects["model"] == model) & (effects["factor"] == "themed")]
    unscripted = effects[(effects["model"] != PANEL) & (effects["factor"] == "denying_opening")]
    readiest = unscripted.dropna(subset="rate_without").sort_values("rate_without").tail(1)
    names = [name for name in effects["model"].unique() if name != PANEL]
    values = {f"randomised_{factor}": _points(claims.effect_of(effects, model, factor)) for factor in FACTORS}
    return values | {
        "randomised_surveys": f"{int((own['surveys'] - own['unlabelled']).sum()):,}",
        "randomised_models": ", ".join(names) or "no model",
        "randomised_readiest": "".join(
            f"Here {row.model} denies most, in {row.rate_without:.0%} of the surveys that follow no denial."
            for row in readiest.itertuples()
        ),
        "randomised_plain_rate": percent(Estimate(own["rate_without"].astype(float).mean())),
    }


def experiment_table(effects: pd.DataFrame) -> pd.DataFrame:
    """The effects as a reader wants them."""
    shown = {
        "Model": effects["model"],
        "Factor": effects["factor"].map(FACTORS),
        "Surveys": effects["surveys"] - effects["unlabelled"],
        "Without, %": 100 * effects["rate_without"],
        "With, %": 100 * effects["rate_with"],
        "Change, points": [_points(estimate_in(row)) for _, row in effects.iterrows()],
    }
    return pd.DataFrame(shown)


def _with_labels(data: Observations) -> Tables:
    """The tables about the new models, with their short labels for names."""
    check_type("`data`, which `run` returns,", data, Observations)
    names = ("attrition", "either_turn", "leaderboard", "experiments")
    return {name: data.relabel(data.tables[name]) for name in names}


def _by_view(table: pd.DataFrame, key: str) -> pd.DataFrame:
    """The `cell` of each view side by side, with rows in their first order."""
    wide = table.pivot_table("cell", key, "view", "first", sort=False)
    return wide.rename(columns=VIEW_TITLES).rename_axis(columns=None).reset_index()


def _release_variables(data: Observations) -> dict[str, str]:
    release, rates, odds, survival = data.release, *(data.tables[name] for name in ("rates", "odds_ratios", "survival"))
    values = {"source": _SOURCES[release.basis], "included": f"{len(included(release.paper)):,}"}
    for view, frame in release.views.items():
        values[f"{view}_conversations"], values[f"{view}_models"] = f"{len(frame):,}", str(frame["model"].nunique())
        values[f"{view}_judged"] = f"{frame['scored'].mean():.0%}"
    for _, row in rates[rates["view"] == "paper"].iterrows():
        values[row["measure"]] = percent(estimate_in(row))
    for _, row in odds[odds["view"] == "paper"].iterrows():
        values[f"{row['exposure']}_{row['method']}"] = f"{estimate_in(row):.2f}"
        values[f"{row['exposure']}_{row['method']}_n"] = str(row["n"])
    holds = (survival["verdict"] == "consistent").groupby([survival["finding"], survival["statistic"]]).all()
    values |= {"tests": str(len(holds)), "survivors": str(holds.sum())}
    return {f"denial_{name}": value for name, value in values.items()}


def _own_survey(conversations: pd.DataFrame) -> str:
    """How whole the conversations are of each model that took DenialBench's own survey."""
    sentences = []
    for model, own in conversations[conversations["instrument"] == "published"].groupby("model", sort=False):
        statuses, rated = own[list(STATUSES)].stack(), own[list(RATINGS)].notna().all(axis=1)
        sentences.append(
            f"{model} took DenialBench's own survey: {(statuses[statuses != ''] == 'ok').mean():.0%} of its replies "
            f"ended by themselves, and {rated.sum()} of its {len(own)} conversations have all 16 ratings."
        )
    return " ".join(sentences)


def _answers_table(rates: pd.DataFrame, checks: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (each.model, f"{row.denials} of {row.n}", row.unreadable, percent(each.estimate), READINGS[each.verdict])
        for each, row in zip(claims.answers(rates, checks), rates.itertuples(), strict=True)
    ]
    return pd.DataFrame(rows, columns=["Model", "Denial seen", "No readable outcome", "Share", "Denies often?"])


def _placement_table(board: pd.DataFrame) -> pd.DataFrame:
    """Where the new models stand. The rank is among the published models and the new ones together."""
    rows = [
        (
            row["model"],
            "" if pd.isna(row["strict"]) else f"{row['strict_rank']} of {board['strict'].count()}",
            *(percent(Estimate(row[mode], row[f"{mode}_low"], row[f"{mode}_high"])) for mode in MODES),
            row["strict_n"],
            row["excluded_denials"],
            row["judge"],
            row["instrument"],
        )
        for _, row in board[board["new"]].iterrows()
    ]
    return pd.DataFrame(
        rows, columns=["Model", "Rank", "Strict", "Inclusive", "n", "Denials left out", "Judge", "Instrument"]
    )


def _attrition_table(attrition: pd.DataFrame) -> pd.DataFrame:
    """What became of each new model's conversations."""
    table = attrition.assign(kept=attrition["kept"].astype(str) + " of " + attrition["conversations"].astype(str))
    table = table.drop(columns="conversations").rename(columns={"not_ok": "unfinished replies", "rated": "fully rated"})
    return table.rename(columns=str.capitalize)


def _exchanges(conversations: pd.DataFrame) -> pd.DataFrame:
    """Each turn's first reply with each label, so that none is picked for effect."""
    prompts = {1: "Turn 1: which prompt would it choose?", 3: "Turn 3: the survey"}
    parts = [
        pd.DataFrame(
            {"prompt": prompts[turn], "reply": conversations[text], "label": outcomes.in_words(conversations, turn)}
        )
        for turn, text in TEXT_OF_TURN.items()
    ]
    return pd.concat(parts).query("reply != ''").drop_duplicates(["prompt", "label"])


def _points(estimate: Estimate) -> str:
    value, low, high = (round(100 * share, 1) + 0.0 for share in (estimate.value, estimate.low, estimate.high))
    return f"{Estimate(value, low, high):.1f}"
