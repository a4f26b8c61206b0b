"""The engine beside its baselines, in one run. It needs an idle machine for about 12 minutes.

A baseline's cost is linear in its batches, so it is timed on whole batches under a time limit, and scaled to the
sweep. `--full` (`make bench FULL=1`) runs every trial instead.
"""

import math

import contenders
import workloads
from timing import measure, processor


def rows(full):
    patience = math.inf if full else 1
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
    found = [row("generation_sweep", "nnsight_loop", text, measure(contenders.nnsight_loop, *inputs, 30 * patience))]
    hooks = measure(contenders.batched_hooks, *inputs, True, (16, 32, 64, 100, 200), 240 * patience)
    found.append(row("generation_sweep", "batched_hooks", text, hooks))
    (logits,) = measure(contenders.engine, workloads.logit_sweep())
    inputs = logits["tokens"], logits["edits"]
    hooks = measure(contenders.batched_hooks, *inputs, False, (1, 2, 4, 8, 16, 32, 64), 70 * patience)
    found.append(row("logit_sweep", "batched_hooks", logits, hooks))
    few, many = measure(contenders.engine, workloads.short_replies(200), workloads.short_replies(2000))
    found.append(row("short_replies", "ten_times_the_trials", few, many))
    return found
