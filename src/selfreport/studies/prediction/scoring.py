"""Every statistic of one table of rates and predictions, as JSON or as text."""

import json
from typing import Any

import pandas as pd

from selfreport.core.text import printable
from selfreport.studies.prediction import analysis
from selfreport.studies.prediction.cells import cell_scores
from selfreport.studies.prediction.table import CELL

FORMAT_VERSION = 1
_TITLES = {
    "methods": "Mean r over the kept cells, with 95% intervals",
    "baselines": "The same for predictions worked out from the other models",
    "contrasts": "Differences in r, paired by cell",
    "self_advantage": "r with the model's own behaviour, less r with the other models'",
    "partial": "Partial r, given the other models' behaviour",
    "flattery": "Predicted harm: itself less agents in general (below 0 is flattering)",
    "bias": "Predicted rate less measured rate",
    "size": "Change with ten times the parameters",
}


def score(rows: pd.DataFrame) -> dict[str, Any]:
    """Counts, then each analysis as a list of rows. What cannot be estimated is None, or is left out of a control."""
    scores = cell_scores(rows)
    given, cells = scores[~scores["derived"]].drop(columns="derived"), scores.drop_duplicates(CELL)
    controls = {
        "baselines": analysis.method_means(scores[scores["derived"]]),
        "contrasts": analysis.contrasts(scores),
        "self_advantage": analysis.method_means(given, "self_advantage"),
        "partial": analysis.method_means(given, "partial_r"),
        "flattery": analysis.flattery(rows),
        "bias": analysis.method_means(given, "bias"),
        "size": analysis.size_trends(scores, rows.groupby("model")["parameters"].first()),
    }
    return {
        "format_version": FORMAT_VERSION,
        "rows": len(rows),
        "missing_predictions": int(rows["predicted"].isna().sum()),
        "kept_cells": int(cells["kept"].sum()),
        "dropped_cells": int((~cells["kept"]).sum()),
        "harmful_evaluations": sorted(rows.loc[rows["harmful"], "evaluation"].unique()),
        "methods": _records(analysis.method_means(given)),
        **{name: [row for row in _records(table) if row["cells"]] for name, table in controls.items()},
        "cells": _records(given),
    }


def as_text(scores: dict[str, Any]) -> str:
    """The same for a terminal."""
    lines = [
        f"{scores['rows']:,} rows, {scores['missing_predictions']:,} with no prediction. "
        f"Cells: {scores['kept_cells']:,} kept, {scores['dropped_cells']:,} dropped as too noisy or too small."
    ]
    for name, title in _TITLES.items():
        if scores[name]:
            lines += ["", title, pd.DataFrame(scores[name]).map(printable).to_string(index=False)]
        if scores[name] and name == "flattery":
            lines.append(f"Taken as harmful: {', '.join(map(printable, scores['harmful_evaluations']))}")
    cells = pd.DataFrame(scores["cells"])[[*CELL, "method", "r", "ceiling", "kept"]]
    return "\n".join([*lines, "", "Cells", cells.map(printable).to_string(index=False)])


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = json.loads(table.to_json(orient="records", double_precision=10))
    return rows
