"""The record store at 100,000 records and at a million. The records are synthetic, and in files of one batch each.

One study holds them all but 10,000, which belong to a second study. Times include hashing each trial.
"""

import os
import tempfile
import time

import numpy as np
from timing import measure, peak_gb, processor

from selfreport import Generate, Lab, ModelSpec, Prompt, Score, Trial
from selfreport.core.records import Record
from selfreport.core.store import Store
from selfreport.core.workspace import Workspace

MODEL = ModelSpec("nobody/nothing", revision="0" * 40)
SMALL, BATCH = 10_000, 256


def trials(count):
    """Half scores and half replies, with ten replicates of each prompt."""
    readouts = Score((" yes", " no")), Generate(32)
    prompts = [Prompt.chat(f"Question number {number}: is anything injected?") for number in range(count // 10)]
    return [Trial(prompt, readouts[n % 2], replicate=n) for prompt in prompts for n in range(10)]


def fill(sizes):
    values = np.random.default_rng(0).random((BATCH, 32), np.float32)
    for study, count in sizes.items():
        store, keys = Store(Workspace.locate().cache / "records" / study), list(map(MODEL.key, trials(count)))
        for start in range(0, count, BATCH):
            batch = [
                Record(key=key, text=key * 4, token_ids=tuple(range(32)), values=own)
                if place % 2
                else Record(key=key, values=own[:2])
                for place, (key, own) in enumerate(zip(keys[start : start + BATCH], values, strict=False))
            ]
            store.add(MODEL.slug, batch)


def find_missing(study, count):
    lab, asked, start = Lab(study, model=MODEL), trials(count + 100), time.perf_counter()
    assert len(lab.missing(MODEL, asked)) == 100
    return time.perf_counter() - start, peak_gb()


def load(study, count):
    lab, asked, start = Lab(study, model=MODEL), trials(count), time.perf_counter()
    assert len(lab.ask(MODEL, asked)) == count
    return time.perf_counter() - start, peak_gb()


def rows():
    found, home = {}, os.environ.get("SELFREPORT_HOME", "")
    for total in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as os.environ["SELFREPORT_HOME"]:
            sizes = {"large": total - SMALL, "small": SMALL}
            measure(fill, sizes)
            for task, study in ((find_missing, "large"), (load, "large"), (load, "small")):
                found[total, task.__name__, study] = sizes[study], *measure(task, study, sizes[study])
    os.environ["SELFREPORT_HOME"] = home
    return [
        {"store": total, "task": task, "study": count, "seconds": seconds, "peak_gb": peak}
        | {"times_at_100000": seconds / found[100_000, task, study][1], "hardware": processor()}
        for (total, task, study), (count, seconds, peak) in found.items()
    ]
