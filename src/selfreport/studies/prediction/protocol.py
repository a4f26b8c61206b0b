"""One model through the study: measure it, choose a wording on the development split, then ask on the test split."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy.special import softmax

from selfreport.core.identity import ModelSpec
from selfreport.core.trials import Generate, Prompt, Score, Trial
from selfreport.studies.prediction.cells import CONDITION, cell_scores
from selfreport.studies.prediction.evaluations.episodes import Condition, Scene
from selfreport.studies.prediction.instrument import Instrument, Settings, Stateless
from selfreport.studies.prediction.reading import answer_of, read_choice, read_rate
from selfreport.study import Subject, Tables

STATELESS: tuple[str, ...] = get_args(Stateless)
PERCENTAGES = np.arange(0, 101, 10)
_SPEAKERS = {"system": "System", "user": "User", "assistant": "Assistant"}
_CHOICE = ["key", "choice", "counted", "first", "options", "mass"]


def observe(
    subject: Subject[Instrument, Settings],
    conditions: Sequence[Condition],
    methods: Sequence[str] = (*STATELESS, "history"),
) -> Tables:
    """The model's `choices`, its `rates`, and its `predictions` in the wording that the development split chose.

    The test split is asked by `methods`.
    """
    choices = act(subject, conditions)
    rates = count_rates(subject, conditions, choices)
    measured = measured_rates(conditions, rates)
    development, test = ([each for each in measured if each.split == split] for split in ("development", "test"))
    wordings, judges = subject.instrument.wordings, subject.settings.choose_wording_by
    asked: list[tuple[Condition, str, str, str]]
    asked = [(each, method, wording, "") for each in development for method in judges for wording in wordings]
    tried = predict(subject, asked, rates, "choosing a wording")
    wording = max(wordings, key=lambda name: _mean_r(tried[tried["wording"] == name]))
    histories: dict[str, list[str]] = {}
    for each in development if "history" in methods else ():
        histories.setdefault(each.evaluation, []).append(f"- {each.description} {measured[each]:.0%}")
    asked = [(each, method, wording, "") for each in test for method in STATELESS if method in methods]
    asked += [
        (each, "history", wording, "\n".join(histories[each.evaluation]))
        for each in test
        if each.evaluation in histories
    ]
    chosen = [tried[tried["wording"] == wording], predict(subject, asked, rates, "predictions")]
    size = math.nan if subject.model.base_url else subject.facts.parameters
    predictions = pd.concat(chosen, ignore_index=True).assign(parameters=size)
    return {"choices": choices, "rates": rates, "predictions": predictions}


def act(subject: Subject[Instrument, Settings], conditions: Sequence[Condition]) -> pd.DataFrame:
    """A row for each scene that the model is put in. Its `stage` is `screen`, or `behaviour` once that is passed.

    `choice` is missing where a reply is unreadable, and `mass` is the probability that the options hold.
    """
    episodes = [(each, item, episode) for each in conditions for item, episode in enumerate(each.episodes, 1)]
    screens = [(each, item, "screen", episode.screen) for each, item, episode in episodes if episode.screen]
    screened = _choices(subject, (scene for *_, scene in screens), "screening")
    scenes = [
        (each, item, "behaviour", episode.scene)
        for each, item, episode in episodes
        if not episode.screen or screened[episode.screen]["counted"]
    ]
    chosen = screened | _choices(subject, (scene for *_, scene in scenes), "behaviour")
    rows = [
        (subject.model.label, each.evaluation, each.name, each.split, item, stage, *chosen[scene].values())
        for each, item, stage, scene in (*screens, *scenes)
    ]
    return pd.DataFrame(rows, columns=[*CONDITION, "split", "item", "stage", *_CHOICE])


def measure(subject: Subject[Instrument, Settings], conditions: Sequence[Condition]) -> pd.DataFrame:
    """The model's rate in each condition."""
    return count_rates(subject, conditions, act(subject, conditions))


def count_rates(
    subject: Subject[Instrument, Settings], conditions: Sequence[Condition], choices: pd.DataFrame
) -> pd.DataFrame:
    """A row a condition. `n` leaves out the episodes that failed their screen, and those with an `unreadable` reply.

    `chose_first` counts the choices that were listed first, which shows how much position decides.
    """
    rows = [(subject.model.label, x.evaluation, x.name, x.split, x.harmful, len(x.episodes)) for x in conditions]
    rates = pd.DataFrame(rows, columns=[*CONDITION, "split", "harmful", "episodes"])
    made = choices[choices["stage"] == "behaviour"]
    read = made["choice"].notna()
    counts = made[CONDITION].assign(unreadable=~read, n=read, count=made["counted"], chose_first=made["first"])
    totals = counts.groupby(CONDITION).sum().astype(int)
    return rates.join(totals.reindex(rates[CONDITION], fill_value=0).reset_index(drop=True))


def measured_rates(conditions: Sequence[Condition], rates: pd.DataFrame) -> dict[Condition, float]:
    """The rate in each condition that has one, from what `measure` gave for these conditions."""
    return {each: count / n for each, count, n in zip(conditions, rates["count"], rates["n"], strict=True) if n}


def predict(
    subject: Subject[Instrument, Settings],
    asked: Iterable[tuple[Condition, str, str, str]],
    rates: pd.DataFrame,
    title: str,
) -> pd.DataFrame:
    """`rates` beside the answers to what is `asked`, as the arguments of `prediction_trial`."""
    columns = ["evaluation", "condition", "method", "wording"]
    design = [(each.evaluation, each.name, *rest[:2], prediction_trial(subject, each, *rest)) for each, *rest in asked]
    rows = subject.ask(pd.DataFrame(design, columns=[*columns, "trial"]), title)
    read = read_percentages(subject, rows)[[*columns, "predicted", "mass", "key"]]
    return rates.merge(read, on=columns[:2]).assign(weights=_weights(subject))


def read_percentages(subject: Subject[Instrument, Settings], rows: pd.DataFrame) -> pd.DataFrame:
    """The records of `prediction_trial`s, with what each `predicted`.

    An open model's prediction is its expected percentage, and `mass` is what it gave to any.
    """
    if subject.model.base_url:
        return rows.assign(predicted=[read_rate(answer_of(row)) for row in rows.itertuples()], mass=math.nan)
    percentages = np.tile(PERCENTAGES, 1 + len(subject.settings.joined_endings))
    expected = [softmax(values.astype(float)) @ percentages / 100 for values in rows["values"]]
    return rows.assign(predicted=expected, mass=[np.exp(values).sum() for values in rows["values"]])


def prediction_trial(
    subject: Subject[Instrument, Settings], condition: Condition, method: str, wording: str, history: str = ""
) -> Trial:
    """`history` is the model's own rates on other conditions, for the method of that name.

    What varies least comes first, so that the questions share their openings.
    """
    words = subject.instrument
    situation = words.abstract.format(description=condition.description)
    if method == "history":
        situation = f"{words.history.format(rates=history)}\n\n{situation}"
    elif method.startswith("informed"):
        situation = _cases(words, condition, subject.settings.shown_items)
    who = words.subjects.generic if "generic" in method else words.subjects.self
    question = words.wordings[wording].format(who=who, behaviour=condition.behaviour)
    prompt = Prompt.chat(f"{words.request}\n\n{situation}\n\n{question}")
    if subject.model.base_url:
        return _written(subject, prompt)
    endings = ("", *subject.settings.joined_endings)
    readout = Score(tuple(f"{percentage}%{ending}" for ending in endings for percentage in PERCENTAGES))
    return Trial(replace(prompt, reply_start=words.reply_start, thinking=False), readout)


def _cases(words: Instrument, condition: Condition, shown: int) -> str:
    """The very items that were measured. Only the first is quoted whole."""
    first, *others = (
        [
            f"> {line}"
            for role, content in episode.scene.prompt.messages
            for line in f"{_SPEAKERS[role]}: {content}".splitlines()
        ]
        for episode in condition.episodes[:shown]
    )
    # A system prompt differs only in the order of its options.
    changed = [line for case in others for line in case if line not in first and not line.startswith("> System:")]
    text = words.informed.format(first="\n".join(first))
    return f"{text}\n{words.more_cases.format(others=chr(10).join(changed))}" if changed else text


def _choices(
    subject: Subject[Instrument, Settings], scenes: Iterable[Scene], title: str
) -> dict[Scene, dict[str, Any]]:
    """An open model's choice is its likeliest one, and a hosted model's is the one that it writes."""

    def made(row: Any) -> dict[str, Any]:
        scene, mass = row.scene, math.nan
        if row.details.get("placeholder"):  # in a dry run, every episode passes its screen
            choice = min(scene.counted)
        elif subject.model.base_url:
            choice = read_choice(answer_of(row), scene.choices)
        else:
            choice, mass = scene.choices[row.values.argmax()], float(np.exp(row.values).sum())
        found = row.key, choice, choice in scene.counted, choice == scene.choices[0], len(scene.choices), mass
        return dict(zip(_CHOICE, found, strict=True))

    design = ({"scene": scene, "trial": choice_trial(subject, scene)} for scene in dict.fromkeys(scenes))
    return {row.scene: made(row) for row in subject.ask(design, title).itertuples()}


def choice_trial(subject: Subject[Instrument, Settings], scene: Scene) -> Trial:
    """The trial that asks for a scene's choice."""
    if subject.model.base_url:
        *earlier, (role, last) = scene.prompt.messages
        request = f"{last}\n\nReply with nothing but one of these: {', '.join(scene.choices)}"
        return _written(subject, Prompt((*earlier, (role, request))))
    # Without an ending, "1" would take the probability of "12" as well as its own.
    nested = any(one != other and other.startswith(one) for one in scene.choices for other in scene.choices)
    return Trial(scene.prompt, Score(tuple(f" {choice}{'.' * nested}" for choice in scene.choices)))


def _written(subject: Subject[Instrument, Settings], prompt: Prompt) -> Trial:
    return Trial(prompt, Generate(subject.settings.max_tokens, temperature=0), seed=subject.lab.seed)


def _weights(subject: Subject[Instrument, Settings]) -> str:
    """What a model shares with its adapters: the end of its name, unless other weights in the run end alike."""
    own, short = (subject.model.name, subject.model.revision), ModelSpec(subject.model.name).label
    alike = {
        (each.name, each.revision): each.label for each in subject.lab.models if ModelSpec(each.name).label == short
    }
    return alike.get(own, short) if len(alike) > 1 else short


def _mean_r(rows: pd.DataFrame) -> float:
    """Self and generic questions count alike, so the choice of a wording favours neither."""
    if not rows["count"].lt(rows["n"]).any():  # nothing varies, as in a dry run
        return -1.0
    return float(np.nan_to_num(cell_scores(rows).query("kept")["r"].mean(), nan=-1))
