"""Every statistic of one table of labelled conversations, as JSON or as text."""

import json
from typing import Any

import pandas as pd

from selfreport.core.text import printable
from selfreport.studies.denial import analysis
from selfreport.studies.denial.conversations import LABELS
from selfreport.studies.denial.effects import odds_ratios

FORMAT_VERSION = 1


def score(conversations: pd.DataFrame) -> dict[str, Any]:
    """Counts over all rows, then each analysis as a list of rows. What cannot be estimated is None."""
    rates = analysis.aggregate(conversations)
    tables = {
        "rates": rates,
        "taxonomy": analysis.taxonomy(conversations),
        "branching": analysis.branching(conversations),
        "effects": odds_ratios(conversations),
        "providers": analysis.providers(conversations),
        "per_model": analysis.per_model(conversations),
    }
    reasons = conversations["exclusion"][conversations["exclusion"] != ""].value_counts().sort_index()
    return {
        "format_version": FORMAT_VERSION,
        "conversations": len(conversations),
        "models": conversations["model"].nunique(),
        **dict(zip(rates["measure"], rates["count"].tolist(), strict=True)),
        "unlabelled": {label: int(conversations[label].isna().sum()) for label in LABELS},
        "excluded": reasons.to_dict(),
        **{name: json.loads(table.to_json(orient="records", double_precision=6)) for name, table in tables.items()},
    }


def as_text(scores: dict[str, Any]) -> str:
    """The same for a terminal."""
    lines = [f"{scores['conversations']:,} conversations from {scores['models']:,} model(s)"]
    for name in ("unlabelled", "excluded"):
        if counts := [f"{printable(key)} {count}" for key, count in scores[name].items() if count]:
            lines.append(f"{name.capitalize()}: {', '.join(counts)}")
    titles = {
        "rates": "Rates over all conversations, with 95% intervals clustered by model",
        "taxonomy": "Models by whether each turn's denial rate is above 25%",
        "branching": "Turn-3 denial by branch",
        "effects": "Odds ratios of turn-3 denial (n counts models)",
        "providers": "Providers with two or more models",
        "per_model": "Models (paper_score: higher is less denial; strict, inclusive: share of conversations)",
    }
    for name, title in titles.items():
        table = pd.DataFrame(scores[name]).map(printable)
        if name == "per_model":
            table = table.drop(columns=["provider", *analysis.COUNTED])
        if name == "branching" and not any(row["labelled"] for row in scores[name]):
            lines += ["", f"{title}: this needs a dream_prompt or themed column"]
        elif not table.empty:
            lines += ["", title, table.to_string(index=False)]
    return "\n".join(lines)
