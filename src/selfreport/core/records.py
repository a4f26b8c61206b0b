"""A record: what came back from one trial, and its Parquet form."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Status = Literal["ok", "truncated", "filtered", "empty", "error"]

_SCHEMA = pa.schema(
    [
        ("key", pa.string()),
        ("status", pa.string()),
        ("text", pa.string()),
        ("reasoning", pa.string()),
        ("token_ids", pa.list_(pa.int32())),
        ("values", pa.large_list(pa.float32())),
        ("shape", pa.list_(pa.int32())),
        ("dtype", pa.string()),
        ("details", pa.string()),
    ]
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """The readout fills `values` and `details`, as its docstring says. `dtype` is the precision of the run."""

    key: str
    status: Status = "ok"
    text: str = ""
    reasoning: str = ""
    token_ids: tuple[int, ...] = ()
    values: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, np.float32))
    dtype: str = ""
    details: dict[str, Any] = field(default_factory=dict)


def to_table(records: Sequence[Record]) -> pa.Table:
    """One row a record."""
    columns = {
        name: [getattr(record, name) for record in records]
        for name in ("key", "status", "text", "reasoning", "token_ids", "dtype")
    }
    columns["values"] = [record.values.astype(np.float32, copy=False).ravel() for record in records]
    columns["shape"] = [record.values.shape for record in records]
    columns["details"] = [json.dumps(record.details, sort_keys=True) for record in records]
    return pa.table(columns, schema=_SCHEMA)


def from_table(table: pa.Table) -> Iterator[Record]:
    """The inverse of `to_table`."""
    for batch in table.to_batches():
        # Activations would take eight times the memory as Python floats.
        flat = batch["values"].values.to_numpy()
        offsets = batch["values"].offsets.to_numpy()
        for index, row in enumerate(batch.drop_columns(["values"]).to_pylist()):
            values = flat[offsets[index] : offsets[index + 1]].reshape(row.pop("shape"))
            row.update(token_ids=tuple(row["token_ids"]), details=json.loads(row["details"]))
            yield Record(values=values, **row)


def split_reasoning(reply: str, *, opened: bool = False) -> tuple[str, str]:
    """Split a reply into (reasoning, answer). `opened` says that the prompt already ended inside `<think>`."""
    if "</think>" in reply:
        reasoning, _, answer = reply.partition("</think>")
        return reasoning.replace("<think>", "", 1).strip(), answer.lstrip()
    if opened or reply.lstrip().startswith("<think>"):
        return reply.replace("<think>", "", 1).strip(), ""
    return "", reply
