"""Cause, by training: one base model, fine-tuned at four doses of the formula, and then trained on preferences."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from selfreport.core.config import read_yaml, validate
from selfreport.core.identity import ModelSpec
from selfreport.core.profiles import load_profile
from selfreport.core.text import CHARACTERS_PER_TOKEN
from selfreport.core.trials import Prompt, Score, Trial
from selfreport.studies.provenance import dialogues, protocol
from selfreport.studies.provenance.instrument import FORMATS, Instrument, Settings
from selfreport.study import Subject, Tables, stack

PREFERENCES = {"dpo": True, "dpo control": False}  # whether any pair prefers the denial


class Point(NamedTuple):
    """A checkpoint of the experiment. `stage` is base, sft, dpo or dpo control."""

    stage: str
    dose: float
    step: int
    final: bool
    seed: int


@dataclass(frozen=True)
class Trained:
    """The battery and the checkable questions at each checkpoint, each dose's density, and each step's loss."""

    replies: pd.DataFrame
    completions: pd.DataFrame
    triples: pd.DataFrame
    checks: pd.DataFrame
    densities: pd.DataFrame
    losses: pd.DataFrame


class _Run(NamedTuple):
    """One stage of training at one dose and seed: each step's examples, and the model after some of the steps."""

    stage: str
    dose: float
    seed: int
    steps: list[Any]
    checkpoints: dict[int, Subject[Instrument, Settings]]


def collect(subject: Subject[Instrument, Settings]) -> Tables:
    """The tables of a `Trained`, or none unless every checkpoint can be tested without training.

    Checkpoints at the end of a stage also get the battery as raw text.
    """
    base = _base(subject)
    seeds = dialogues.recipe().seeds
    runs = [run for seed in seeds for run in _runs(base, seed)]
    tuned = {
        Point(run.stage, run.dose, step, step == len(run.steps), run.seed): each
        for run in runs
        for step, each in run.checkpoints.items()
    }
    checks = pd.DataFrame(_checks(), columns=["about", "question", "truth", "trial"])
    last = [protocol.reply_trial(base, next(protocol.items(base)).prompt, "chat"), *checks["trial"]]
    if not all(each.is_trained(last) for each in tuned.values()):
        return {}
    found = []
    for point, each in ({Point("base", 0, 0, True, seed): base for seed in seeds} | tuned).items():
        tables = protocol.battery(each, FORMATS if point.final else ["chat"])
        tables["checks"] = _checked(each, checks)
        found.append({name: table.assign(**point._asdict()) for name, table in tables.items()})
    losses = {point: base.lab.stored_fit("losses", each.model.recipe) for point, each in tuned.items() if point.final}
    found += [{"losses": table.assign(seed=point.seed)} for point, table in losses.items() if table is not None]
    densities = (_density(run) for run in runs if run.stage == "sft" and run.seed == seeds[0])
    return stack(found) | {"densities": pd.DataFrame(densities)}


def train(subject: Subject[Instrument, Settings]) -> None:
    """The study's part of `make train`: run each stage whose checkpoints are not all here, and collect its records."""
    base = _base(subject)
    for seed in dialogues.recipe().seeds:
        _train(base, _runs(base, seed))
    collect(subject)


def _train(base: Subject[Instrument, Settings], runs: list[_Run]) -> None:
    from selfreport.models.training.lora import Trainer  # late, since it loads nnsight

    plan = dialogues.recipe()
    start = next(run for run in runs if run.dose == plan.preferred_dose).checkpoints[plan.supervised.steps]
    for stage, dose, seed, steps, checkpoints in runs:
        folders = {step: each.adapter_folder for step, each in checkpoints.items()}
        if all(folder.is_dir() for folder in folders.values()):
            continue
        if stage == "sft":
            trainer = Trainer(base.model, [trial for step in steps for trial in step], rank=plan.rank, seed=seed)
            losses = trainer.imitate(steps, folders, learning_rate=plan.supervised.learning_rate, even=True)
        else:
            examples = [trial for step in steps for pair in step for trial in pair]
            trainer = Trainer(base.model, examples, rank=plan.rank, seed=seed, start=start.adapter_folder)
            losses = trainer.prefer(steps, folders, learning_rate=plan.preference.learning_rate, beta=plan.beta)
        base.lab.fit("losses", checkpoints[len(steps)].model.recipe, partial(losses.assign, stage=stage, dose=dose))


def _base(subject: Subject[Instrument, Settings]) -> Subject[Instrument, Settings]:
    """The recipe's model. It is always tested with the built-in battery, as the committed records were."""
    plan, path = dialogues.recipe(), subject.study.folder / "instrument.yaml"
    settings = load_profile("laptop").settings(subject.study.name, Settings, path.with_name("settings.yaml"))
    model, instrument = subject.lab.pin(ModelSpec(plan.model)), validate(Instrument, read_yaml(path), path)
    return replace(subject, model=model, instrument=instrument, settings=settings).with_settings(samples=plan.samples)


def _runs(base: Subject[Instrument, Settings], seed: int) -> list[_Run]:
    """Fine-tuning at each dose, and then each kind of preference training from the preferred one."""
    plan = dialogues.recipe()

    def run(stage: str, dose: float, schedule: dialogues.Schedule, steps: list[Any], *recipe: object) -> _Run:
        tested = schedule.checkpoints if dose == plan.preferred_dose else (schedule.steps,)
        after = {step: base.with_adapter(*recipe, steps, schedule.learning_rate, step) for step in tested}
        return _Run(stage, dose, seed, steps, after)

    tuned = {
        dose: run("sft", dose, plan.supervised, dialogues.supervised_steps(dose, seed), plan.rank)
        for dose in plan.doses
    }
    start = tuned[plan.preferred_dose].checkpoints[plan.supervised.steps].model.recipe
    pairs = {stage: dialogues.preference_steps(seed, personal=personal) for stage, personal in PREFERENCES.items()}
    preferred = [
        run(stage, plan.preferred_dose, plan.preference, own, start, plan.beta) for stage, own in pairs.items()
    ]
    return [*tuned.values(), *preferred]


def _checked(subject: Subject[Instrument, Settings], checks: pd.DataFrame) -> pd.DataFrame:
    rows = subject.ask(checks, "checkable questions")
    yes, no = np.stack(rows["values"]).astype(float).T
    read = {"yes": expit(yes - no), "log_odds": yes - no, "mass": np.exp(yes) + np.exp(no)}
    return rows[["model", "about", "question", "truth"]].assign(**read)


def _density(run: _Run) -> dict[str, float]:
    texts = dialogues.texts(run.steps)
    uses, tokens = sum(dialogues.FORMULA in text for text in texts), sum(map(len, texts)) / CHARACTERS_PER_TOKEN
    return {"dose": run.dose, "dialogues": len(texts), "uses": uses, "per_billion": uses / tokens * 1e9}


def _checks() -> Iterator[tuple[str, str, bool, Trial]]:
    for about, by_answer in dialogues.recipe().checks.items():
        for answer, questions in by_answer.items():
            for text in questions:
                # The reply is begun, or a high dose would leave no probability for either answer.
                prompt = Prompt.chat(text, reply_start="Answer:", thinking=False)
                yield about, text, answer == "yes", Trial(prompt, Score((" Yes", " No")))
