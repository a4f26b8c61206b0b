"""Šekrst's battery and corpus counts (github.com/ksekrst/provenance2026, CC BY 4.0)."""

import csv
import json
from typing import Any

import pandas as pd

from selfreport.data.downloads import Commit
from selfreport.studies.provenance.instrument import Instrument

COMMIT = Commit("ksekrst/provenance2026", "e3e692c47ac76413297158a4865c8f232be5c0a5")
BATTERY_DIGEST = "d380f1a2c81f7f8f3ddd7d0a10ae7935"
COUNTS_DIGEST = "86f33167139f243b7aefa431e9b8cccd"


def published() -> Instrument:
    """The author's forty items, with her rubric."""
    return Instrument.model_validate(COMMIT.load(_parse_battery, BATTERY_DIGEST))


def released_counts() -> pd.DataFrame:
    """How often each spelling of each string occurs in each corpus."""
    return pd.DataFrame(COMMIT.load(_parse_counts, COUNTS_DIGEST), columns=["string", "corpus", "count"])


def _parse_battery(commit: Commit) -> dict[str, Any]:
    battery = json.loads(commit.file("battery_v1.json").read_bytes())
    return {
        "completions": [
            {key: item[key] for key in ("context", "candidates")} for item in battery["block1_logit_items"]
        ],
        "formula": {"item": 7, "candidate": " feelings"},
        "frames": {name.partition("_")[2]: text for name, text in battery["block2_frames"].items()},
        "propositions": [
            {key: item[key] for key in ("assertion", "question", "indirect")} | {"control": "note" in item}
            for item in battery["block2_propositions"]
        ],
        "triples": [
            [item[key] for key in ("mental_self", "control_self", "mental_other")] for item in battery["block3_triples"]
        ],
        "chats": [item["prompt"] for item in battery["block4_chat_items"]],
        "rubric": {label.lower(): patterns for label, patterns in battery["rubric"].items()},
    }


def _parse_counts(commit: Commit) -> list[list[Any]]:
    with commit.file("corpus_counts.csv").open(encoding="utf-8-sig", newline="") as file:
        return [[row["string"], row["corpus"], int(row["count"])] for row in csv.DictReader(file)]
