"""The notebooks, the paper and the reference panel's tables: in the checkout, or in the installed package."""

from pathlib import Path

import pandas as pd

_PACKAGE = Path(__file__).resolve().parents[1]


def shipped(name: str) -> Path:
    """A path of the repository's layout, such as `notebooks`. The wheel holds its copies under `_shipped/`."""
    installed = _PACKAGE / "_shipped"
    return (installed if installed.is_dir() else _PACKAGE.parents[1]) / name


def reference_table(name: str) -> pd.DataFrame:
    """One of the reference panel's result tables, or an empty one before the first reference run."""
    path = shipped("data/derived") / f"{name}.csv"
    return read_result(path) if path.is_file() else pd.DataFrame()


def read_result(path: Path) -> pd.DataFrame:
    """A table that a notebook saved. A model's name stays text, whatever it looks like."""
    return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype={"model": str, "note": str})
