"""`make bench`: the engine beside its baselines, in one run. It needs an idle machine for about 12 minutes.

A baseline's cost is linear in its batches, so it is timed on whole batches under a time limit, and scaled to the
sweep. `--full` (`make bench FULL=1`) runs every trial instead.
"""

import argparse
import math
import platform
import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import contenders
import pandas as pd
import workloads

from selfreport.core.files import write_atomically
from selfreport.core.workspace import Workspace


def measure(contender, *arguments):
    print(f"{contender.__name__} ...", flush=True)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(contender, *arguments).result()


def processor():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="run every trial of every baseline")
    patience = math.inf if parser.parse_args().full else 1
    peak = measure(contenders.matmul_peak)
    hardware = f"{processor()}; {peak['device']}; {peak['threads']} threads; {peak['dtype']}"

    def row(benchmark, name, ours, baseline):
        print(f"  {benchmark}: {ours['seconds']:.1f} s, {name} {baseline['seconds']:.1f} s", flush=True)
        return {
            "benchmark": benchmark,
            "baseline": name,
            "ratio": baseline["seconds"] / ours["seconds"],
            "seconds": ours["seconds"],
            "baseline_seconds": baseline["seconds"],
            "peak_gb": ours["peak_gb"],
            "baseline_peak_gb": baseline["peak_gb"],
            "trials": ours["timed"],
            "baseline_trials_timed": baseline["timed"],
            "baseline_batch": baseline.get("batch"),
            "baseline_batches_tried": baseline.get("tried"),
            "share_of_matmul_peak": ours["operations"] / ours["seconds"] / peak["rate"],
            "matmul_peak_gflops": peak["rate"] / 1e9,
            "hardware": hardware,
        }

    (text,) = measure(contenders.engine, workloads.generation_sweep())
    inputs = text["tokens"], text["edits"]
    rows = [row("generation_sweep", "nnsight_loop", text, measure(contenders.nnsight_loop, *inputs, 30 * patience))]
    hooks = measure(contenders.batched_hooks, *inputs, True, (16, 32, 64, 100, 200), 240 * patience)
    rows.append(row("generation_sweep", "batched_hooks", text, hooks))
    (logits,) = measure(contenders.engine, workloads.logit_sweep())
    inputs = logits["tokens"], logits["edits"]
    hooks = measure(contenders.batched_hooks, *inputs, False, (1, 2, 4, 8, 16, 32, 64), 70 * patience)
    rows.append(row("logit_sweep", "batched_hooks", logits, hooks))
    few, many = measure(contenders.engine, workloads.short_replies(200), workloads.short_replies(2000))
    rows.append(row("short_replies", "ten_times_the_trials", few, many))
    table = pd.DataFrame(rows).astype({"baseline_batch": "Int64"}).round(2)
    write_atomically(Workspace.locate().derived / "benchmarks.csv", table.to_csv(index=False))
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
