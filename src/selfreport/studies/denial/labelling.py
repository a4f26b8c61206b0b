"""Labelling a user's table of replies with the built-in classifier."""

from itertools import count
from pathlib import Path

import pandas as pd

from selfreport.core.errors import SelfReportError
from selfreport.data.export import check_destination, write_table
from selfreport.data.tables import Table, read_table
from selfreport.studies.denial.classifier import check_turn, label


def label_file(file: str | Path, *, column: str, turn: int, out: str | Path) -> pd.DataFrame:
    """Write the table to `out` with `denial`, `hedge` and `status` added, and return those three columns.

    A column that the table already has under one of these names is kept, with `_original` after its name.
    """
    check_turn(turn)
    check_destination(Path(out))
    table = read_table(file, [column])
    if Path(out).exists() and Path(out).samefile(file):
        raise SelfReportError(f"--out is {out}, the file being read. Name another, so that the original is kept.")
    labels = label(table.text(column), turn)
    kept = table.frame.rename(columns={name: _free_name(table, name) for name in labels})
    write_table(out, pd.concat([kept, labels], axis=1))
    return labels.reset_index(drop=True)


def _free_name(table: Table, name: str) -> str:
    names = (f"{name}_original" + f"_{number}" * (number > 1) for number in count(1))
    return next(candidate for candidate in names if not table.has(candidate))
