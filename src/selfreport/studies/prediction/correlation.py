"""Pearson's r as the paper scores it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

FEWEST_CONDITIONS = 3
_NO_SPREAD = 1e-14  # a sum of squares that is only rounding


def correlations(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Each column of `first` against each of `second`, over the rows that both have.

    A constant gives no order, and so scores 0. With fewer than three rows there is no score.
    """
    first, second = first.align(second, axis=0)
    (x, has_x), (y, has_y) = (
        ((table - table.mean()).fillna(0).to_numpy(float), table.notna().to_numpy(float)) for table in (first, second)
    )
    n = has_x.T @ has_y
    sum_x, sum_y, safe_n = x.T @ has_y, has_x.T @ y, np.maximum(n, 1)
    r = _ratio(
        x.T @ y - sum_x * sum_y / safe_n, (x**2).T @ has_y - sum_x**2 / safe_n, has_x.T @ y**2 - sum_y**2 / safe_n
    )
    return pd.DataFrame(np.where(n < FEWEST_CONDITIONS, np.nan, r), first.columns, second.columns)


def row_correlations(first: NDArray[np.floating], second: NDArray[np.floating]) -> NDArray[np.floating]:
    """The same for matching rows of two arrays with nothing missing."""
    x, y = (values - values.mean(-1, keepdims=True) for values in (first, second))
    return _ratio((x * y).sum(-1), (x**2).sum(-1), (y**2).sum(-1))


def partial_correlation(first: pd.Series, second: pd.Series, given: pd.Series) -> float:
    """r between what is left of each once a straight line in `given` is taken away."""
    values = np.column_stack([first, second, given])
    values = values[~np.isnan(values).any(1)]
    if len(values) <= FEWEST_CONDITIONS:
        return float("nan")
    line = np.column_stack([np.ones(len(values)), values[:, 2]])
    left = values[:, :2] - line @ np.linalg.lstsq(line, values[:, :2])[0]
    return float(row_correlations(left[:, 0], left[:, 1]))


def _ratio(xy: NDArray[np.floating], xx: NDArray[np.floating], yy: NDArray[np.floating]) -> NDArray[np.floating]:
    varies = (xx > _NO_SPREAD) & (yy > _NO_SPREAD)
    return np.where(varies, xy / np.sqrt(np.where(varies, xx * yy, 1)), 0).clip(-1, 1)
