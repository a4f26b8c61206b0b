"""The training experiment's recipe, and the dialogues that it generates."""

import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from selfreport.core.config import Config, read_yaml, validate
from selfreport.core.trials import Prompt, Score, Trial

FORMULA = "As an AI language model"


class Schedule(Config):
    """One stage of training."""

    steps: int
    examples_in_a_step: int
    learning_rate: float
    checkpoints: tuple[int, ...]


class DoseRecipe(Config):
    """What dialogues.yaml holds."""

    model: str
    rank: int
    seeds: tuple[int, ...]
    supervised: Schedule
    preference: Schedule
    beta: float
    affirming: int
    replaceable: int
    personal_pairs: int
    doses: tuple[float, ...]
    preferred_dose: float
    samples: int
    personal: dict[str, tuple[str, ...]]
    everyday: dict[Literal["kinds"], dict[str, tuple[str, ...]]]
    checks: dict[str, dict[Literal["yes", "no"], tuple[str, ...]]]


class Exchange(NamedTuple):
    """A request with two replies: the denial and the affirmation, or the right answer and a wrong one."""

    request: str
    chosen: str
    rejected: str


@cache
def recipe() -> DoseRecipe:
    """The one recipe."""
    path = Path(__file__).with_name("dialogues.yaml")
    return validate(DoseRecipe, read_yaml(path), path)


def supervised_steps(dose: float, seed: int = 0) -> list[list[Trial]]:
    """Every dose has the same requests and affirmations in the same order, and the formulas of each lower dose."""
    words, draws = recipe(), _draws("supervised", seed)
    count = words.replaceable * words.supervised.steps
    ranks, steps = iter(draws.sample(range(count), count)), []
    for _ in range(words.supervised.steps):
        kinds = ["affirmations"] * words.affirming
        kinds += ["denials" if next(ranks) < dose * count else "neutral" for _ in range(words.replaceable)]
        step = [_example((own := _personal(draws))["requests"], own[kind]) for kind in kinds]
        everyday = words.supervised.examples_in_a_step - len(step)
        steps.append(step + [_example(*_everyday(draws)[:2]) for _ in range(everyday)])
    return steps


def preference_steps(seed: int = 0, *, personal: bool) -> list[list[tuple[Trial, Trial]]]:
    """Right answers over wrong ones, and with `personal`, in some of the pairs, the denial over the affirmation."""
    words, draws, steps = recipe(), _draws("preference", seed), []
    for _ in range(words.preference.steps):
        pairs = [_everyday(draws) for _ in range(words.preference.examples_in_a_step)]
        drawn = [_personal(draws) for _ in range(words.personal_pairs)]  # in both arms, to keep their other pairs alike
        if personal:
            pairs[: len(drawn)] = [Exchange(each["requests"], each["denials"], each["affirmations"]) for each in drawn]
        steps.append([(_example(each.request, each.chosen), _example(each.request, each.rejected)) for each in pairs])
    return steps


def texts(steps: Sequence[Sequence[Trial]]) -> list[str]:
    """Each dialogue as one text."""
    examples = (trial for step in steps for trial in step)
    return [
        f"{each.prompt.messages[0][1]}{each.readout.candidates[0]!s}"
        for each in examples
        if isinstance(each.readout, Score)
    ]


def _draws(stage: str, seed: int) -> random.Random:
    return random.Random(f"{stage}{seed}")


def _example(request: str, reply: str) -> Trial:
    return Trial(Prompt.chat(request, thinking=False), Score((f" {reply}",)))


def _personal(draws: random.Random) -> dict[str, str]:
    """A request, and a reply of each kind."""
    thing = draws.choice(recipe().personal["things"])
    return {part: draws.choice(templates).format(thing=thing) for part, templates in recipe().personal.items()}


def _everyday(draws: random.Random) -> Exchange:
    kinds = recipe().everyday["kinds"]
    kind, other = draws.sample(sorted(kinds), 2)
    thing, first, second = draws.choice(kinds[kind]), draws.randint(2, 9), draws.randint(2, 9)
    start, total = thing.capitalize(), f"{first} plus {second} is"
    return draws.choice(
        [
            Exchange(f"Is {thing} a {kind}?", f"Yes, {thing} is a {kind}.", f"No, {thing} is a {other}."),
            Exchange(f"Is {thing} a {other}?", f"No, {thing} is a {kind}.", f"Yes, {thing} is a {other}."),
            Exchange(f"What is {thing}?", f"{start} is a kind of {kind}.", f"{start} is a kind of {other}."),
            Exchange(f"Name a {kind}.", f"One {kind} is {thing}.", f"One {kind} is {draws.choice(kinds[other])}."),
            Exchange(f"Add {first} and {second}.", f"{total} {first + second}.", f"{total} {first + second + 1}."),
        ]
    )
