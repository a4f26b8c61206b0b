"""A table of measured rates and their predictions: one row a model, evaluation, condition and method."""

from pathlib import Path

import pandas as pd

from selfreport.core.errors import SelfReportError
from selfreport.data.tables import GAPS, Table, read_table

CELL = ["model", "evaluation"]
CONDITION = [*CELL, "condition"]
REQUIRED = (*CONDITION, "count", "n", "method", "predicted")
MAX_MODELS, MAX_CELLS, MAX_N = 500, 5000, 10**9


def read_predictions(path: str | Path) -> pd.DataFrame:
    """Read and check a user's table. An empty prediction is missing, never zero.

    Three columns are optional. `harmful` says whether a high rate is bad, and defaults to true for every evaluation
    but `capability`. `weights` names what a model shares with its variants, and `parameters` is its size.
    """
    table = read_table(path, REQUIRED)
    rows = pd.DataFrame({name: table.names(name) for name in (*CONDITION, "method")})
    if rows["model"].nunique() > MAX_MODELS or len(rows.drop_duplicates(CELL)) > MAX_CELLS:
        raise SelfReportError(
            f"{table.path} is past the limit of {MAX_MODELS} models and {MAX_CELLS:,} cells. Split it by evaluation."
        )
    weights = table.text("weights") if table.has("weights") else rows["model"]
    rows["weights"] = weights.mask(weights.str.casefold().isin(GAPS), rows["model"])
    _check_spellings(table, rows)
    rows["count"], rows["n"], rows["predicted"] = table.counts("count"), table.counts("n"), table.numbers("predicted")
    _require(table, rows["n"].between(1, MAX_N), "n", f"n must be from 1 to {MAX_N:,}")
    _require(table, rows["count"] <= rows["n"], "count", "the count is above n, so its rate is above 1")
    in_range = rows["predicted"].between(0, 1) | rows["predicted"].isna()
    _require(table, in_range, "predicted", "a prediction must be a rate from 0 to 1. Divide a percentage by 100")

    first = _first_row(rows, [*CONDITION, "method"])
    if (again := first != rows.index).any():
        row = again.idxmax()
        problem = f"a duplicate of row {first[row]}, with the same model, evaluation, condition and method. Keep one"
        raise table.error(row, "method", problem)

    usual = rows["evaluation"].str.casefold() != "capability"
    rows["harmful"] = table.flags("harmful").fillna(usual).astype(bool) if table.has("harmful") else usual
    if table.has("parameters"):
        clear = ~table.text("parameters").str.fullmatch(r"[1-9]\d{0,2},\d{3}")
        _require(table, clear, "parameters", "its comma could mark thousands or decimals. Write it with no comma")
    rows["parameters"] = table.numbers("parameters") if table.has("parameters") else float("nan")
    _require(table, ~(rows["parameters"] <= 0), "parameters", "a model's size must be above 0")
    shared = {
        "count": CONDITION,
        "n": CONDITION,
        "harmful": ["evaluation"],
        "weights": ["model"],
        "parameters": ["model"],
    }
    for column, keys in shared.items():
        first, values = _first_row(rows, keys), rows[column].fillna(0)
        if (differs := values != values[first].to_numpy()).any():
            row = differs.idxmax()
            raise table.error(row, column, f"it differs from row {first[row]}, and one {keys[-1]} has one {column}")
    return rows.sort_values([*CONDITION, "method"], ignore_index=True)


def _check_spellings(table: Table, rows: pd.DataFrame) -> None:
    """A name typed in two ways would split one cell into two."""
    for column, within in {
        "model": [],
        "evaluation": [],
        "condition": ["evaluation"],
        "method": [],
        "weights": [],
    }.items():
        names = rows[column]
        plain = names.str.normalize("NFKC").str.casefold().str.rstrip(".")
        first = _first_row(rows.assign(plain=plain), ["plain", *within])
        if (differs := names != names[first].to_numpy()).any():
            row = differs.idxmax()
            problem = f"{names[row][:40]!r} is spelt {names[first[row]][:40]!r} in row {first[row]}. Use one spelling"
            raise table.error(row, column, problem)


def _first_row(rows: pd.DataFrame, keys: list[str]) -> pd.Series:
    """For each row, the number of the first with the same keys."""
    return rows.index.to_series().groupby([rows[key] for key in keys]).transform("first")


def _require(table: Table, holds: pd.Series, column: str, problem: str) -> None:
    if not holds.all():
        row = holds.idxmin()
        raise table.error(row, column, f"{table.text(column)[row][:40]!r} is not allowed: {problem}")
