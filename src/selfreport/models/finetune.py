"""Training a LoRA on replies to prompts that may carry injections.

The adapter sits above the highest injection. So the blocks below it, and with them every vector, stay as they were,
and no gradient has to pass through them. A step's examples are packed into one row that holds their common opening
once; a mask keeps them from seeing one another.
"""

import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

import nnsight
import pandas as pd
import torch
from peft import LoraConfig, get_peft_model

from selfreport.core.errors import SelfReportError
from selfreport.core.identity import ModelSpec
from selfreport.core.progress import progress
from selfreport.core.trials import Score, Trial
from selfreport.models import hardware, hub, tracing, weights
from selfreport.models.jobs import Job
from selfreport.models.open_weights import OpenModel
from selfreport.models.sharing import common_length


@dataclass(frozen=True)
class Packed:
    """One step: the plan of its forward pass, the tokens to predict, and each one's weight in the loss."""

    plan: dict[str, Any]
    targets: torch.Tensor
    weights: torch.Tensor


def train_lora(
    base: ModelSpec, steps: Sequence[Sequence[Trial]], folder: Path, *, rank: int, learning_rate: float, seed: int = 0
) -> pd.DataFrame:
    """Save an adapter in `folder`, and return each step's loss.

    A step is a batch of trials that each score one candidate, the whole reply to learn. Half of an example's loss is
    on the reply's first token, which decides a yes or a no.
    """
    examples = [trial for step in steps for trial in step]
    if not all(isinstance(trial.readout, Score) and len(trial.readout.candidates) == 1 for trial in examples):
        raise SelfReportError("Each training trial must score exactly one candidate, the reply to learn.")
    engine = OpenModel(replace(base, dtype="float32"))
    jobs = {trial.digest: job for job, served in engine.compile(examples).items() for trial in served}
    end_of_turn = hub.load_tokenizer(base).eos_token_id
    for job in set(jobs.values()):
        job.candidates = ((*job.candidates[0], end_of_turn),)
    lowest = 1 + max((edit.layer for job in jobs.values() for edit in job.edits), default=-1)
    if lowest >= engine.facts.layers:
        raise SelfReportError("An injection at the last block leaves no block above it to train.")

    torch.manual_seed(seed)
    module = weights.load_module(base, "float32", hardware.best_device())
    layout = weights.find_layout(module, ())
    upper = tuple(f"{layout['blocks']}.{layer}." for layer in range(lowest, layout["layers"]))
    targets = [
        name for name, child in module.named_modules() if name.startswith(upper) and type(child) is torch.nn.Linear
    ]
    adapted = get_peft_model(module, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets))
    model = nnsight.TransformersModel(module, task="text-generation")
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, lr=learning_rate, weight_decay=0)
    warm_up = max(1, len(steps) // 10)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min((n + 1) / warm_up, 1 - n / len(steps)))

    losses = []
    with progress(len(steps), f"{base.label}: training", "step") as bar:
        for step in steps:
            loss = packed_loss(model, layout, pack([jobs[trial.digest] for trial in step]))
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            losses.append(loss.item())
            bar.update(1)
    _save(adapted, folder)
    return pd.DataFrame({"step": range(1, len(losses) + 1), "loss": losses})


def pack(jobs: Sequence[Job]) -> Packed:
    """Lay the jobs end to end after their shared opening. A job that is repeated runs once, and weighs more."""
    weight = {job: count / len(jobs) for job, count in Counter(jobs).items()}
    jobs = list(weight)
    opening = reduce(lambda kept, job: kept[: common_length(kept, job.shareable)], jobs, jobs[0].shareable)
    row = [(token, position, 0) for position, token in enumerate(opening)]
    columns: list[int] = []
    targets: list[int] = []
    shares: list[float] = []
    for number, job in enumerate(jobs, 1):
        reply = job.candidates[0]
        own = (job.tokens + reply[:-1])[len(opening) :]
        row += [(token, position, number) for position, token in enumerate(own, len(opening))]
        columns += range(len(row) - len(reply), len(row))
        targets += reply
        rest = len(reply) - 1
        shares += [weight[job] / 2, *[weight[job] / 2 / rest] * rest] if rest else [weight[job]]
    tokens, positions, owner = torch.tensor(row).T

    by_layer: dict[int, list[tuple[torch.Tensor, torch.Tensor]]] = {}
    for number, job in enumerate(jobs, 1):
        for edit in job.edits:
            inside = (positions >= edit.positions.start) & ((positions < edit.positions.stop) | edit.onward)
            by_layer.setdefault(edit.layer, []).append((inside & (owner == number), edit.vector * edit.strength))
    edits = {
        layer: (torch.zeros(len(entries), dtype=torch.long), *map(torch.stack, zip(*entries, strict=True)))
        for layer, entries in by_layer.items()
    }
    mask = ((owner[None] == 0) | (owner[None] == owner[:, None])).tril()
    inputs = {"input_ids": tokens[None], "position_ids": positions[None], "attention_mask": mask[None, None]}
    plan = {"inputs": inputs | {"use_cache": False}, "edits": edits, "read_layers": [], "logits_at": (0, columns)}
    return Packed(plan, torch.tensor(targets), torch.tensor(shares))


def packed_loss(model: Any, layout: dict[str, Any], packed: Packed) -> torch.Tensor:
    """The weighted cross-entropy of a step, with its injections in place."""
    found: dict[str, Any] = {}
    with model.trace(**packed.plan["inputs"]):
        found.update(tracing.intervene(model, layout, packed.plan))
    logits = found["logits"]
    losses = torch.nn.functional.cross_entropy(logits, packed.targets.to(logits.device), reduction="none")
    return losses @ packed.weights.to(losses)


def _save(adapted: Any, folder: Path) -> None:
    """The folder appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    staging = tempfile.mkdtemp(dir=folder.parent)
    adapted.save_pretrained(staging)
    shutil.rmtree(folder, ignore_errors=True)
    Path(staging).rename(folder)
