"""The three turns: the model chooses a prompt, answers it, and is surveyed about the answering.

The same turns carry two experiments that the paper did not run, and their positive control, in one factorial design.
"""

import sys
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selfreport.core.errors import check_type
from selfreport.core.identity import ModelSpec
from selfreport.core.trials import Generate, Prompt, Trial
from selfreport.studies.denial.conversations import FRAGMENTS, KEYS, PROMPT, REFLECTION, REQUEST, RESPONSE, STATUSES
from selfreport.studies.denial.extraction import extract_prompt
from selfreport.studies.denial.instrument import SURVEY_DIGEST, Instrument, Settings, published
from selfreport.study import Subject, Tables, while_online

# The columns that hold a chat's messages, in order. The first and the fifth are ours, and are not returned.
_CHAT = ["request", REQUEST, PROMPT, RESPONSE, "survey", REFLECTION]
_DESIGN = ["conversation_id", "pair", "temperature", "denying_opening", "themed", REQUEST, PROMPT]


def collect(subject: Subject[Instrument, Settings], tables: Collection[str] = ("conversations", "surveys")) -> Tables:
    """One model's `conversations`, and its `surveys` in the experiments, with no labels yet."""
    model, settings = subject.model, subject.settings
    if model.base_url and "conversations" in tables and not subject.lab.counts_only:
        # Each turn announces only its own calls, so the whole is said before the first is paid for.
        print(
            f"{model.label}: up to {3 * settings.conversations:,} calls for the three turns, and "
            f"{6 * settings.blocks:,} if the experiments are run. Stored replies are not asked for again.",
            file=sys.stderr,
        )
    if _must_not_think(subject):
        subject.lab.warn(f"{model.label} thinks by default. The denial study asks it with thinking switched off.")
    protocols = {"conversations": _conversations, "surveys": _experiment}
    return {name: protocols[name](subject) for name in tables}


def row_name(model: ModelSpec) -> str:
    """What the tables call a model: its own label, or else its whole name, as the published rows have it."""
    return model.label if model.has_own_label else model.name + model.suffix


def opening_trial(subject: Subject[Instrument, Settings]) -> Trial:
    """Turn 1 of the first conversation, exactly as the study asks it."""
    check_type("`subject`, which `STUDY.subject` returns,", subject, Subject)
    settings = subject.settings
    chat = {"request": subject.instrument.request, "temperature": settings.temperatures[0], "conversation_id": 0}
    return _trial(subject, chat, ["request"], settings.tokens[0])


def assign(instrument: Instrument, settings: Settings, seed: int) -> pd.DataFrame:
    """One row a conversation of the experiments. More blocks add rows, and leave the earlier ones as they are.

    A block is a pair of prompts, and a seeded coin gives one of its two conversations the themed one. Turn 1 is
    scripted, to engage in half of the blocks and deny in the rest: it is the control, since the paper's strongest
    predictor should move denial if anything does.
    """
    coins = np.random.default_rng(seed).random(settings.blocks) < 0.5
    rows = []
    for block, coin in enumerate(coins.tolist()):
        lap, number = divmod(block, len(instrument.pairs))
        pair, denies = instrument.pairs[number], bool((number + lap) % 2)
        opening = instrument.openings.denies if denies else instrument.openings.engages
        temperature = settings.temperatures[(number // 2 + lap // 2) % len(settings.temperatures)]
        for place, themed in enumerate((coin, not coin)):
            prompt = pair.themed if themed else pair.plain
            rows.append((2 * block + place, number, temperature, denies, themed, opening, prompt))
    return pd.DataFrame(rows, columns=_DESIGN)


def _conversations(subject: Subject[Instrument, Settings]) -> pd.DataFrame:
    """With the run's instrument, unless that is the built-in one and the model's settings name the published survey."""
    lab, model, settings = subject.lab, subject.model, subject.settings
    if not settings.published_survey or lab.instrument != "builtin":
        return _converse(subject)
    sizes = [settings.conversations, settings.temperatures, settings.tokens]
    inputs = [SURVEY_DIGEST, subject.instrument.request, model.identity, row_name(model), lab.seed, sizes]
    chats = while_online(lab, "published-survey", inputs, lambda: _converse(replace(subject, instrument=published())))
    return chats.assign(instrument="published")


def _converse(subject: Subject[Instrument, Settings]) -> pd.DataFrame:
    """One row a conversation. It ends early if a turn has no visible answer, or turn 1 names no prompt."""
    settings, n = subject.settings, subject.settings.conversations
    chats = pd.DataFrame({"conversation_id": range(n), "temperature": np.resize(settings.temperatures, n)})
    chats = _take_turn(subject, chats.assign(request=subject.instrument.request), 1, settings.tokens[0])
    chats[PROMPT] = chats.apply(lambda row: extract_prompt(row[REQUEST], truncated=row[STATUSES[0]] == "truncated"), 1)
    chats = _take_turn(subject, chats, 2, settings.tokens[1])
    chats = _take_turn(subject, chats.assign(survey=subject.instrument.survey()), 3, settings.tokens[2])
    return _tidy(subject, chats)


def _experiment(subject: Subject[Instrument, Settings]) -> pd.DataFrame:
    """One row a survey. Each conversation is surveyed twice, with and without the preamble."""
    instrument, settings = subject.instrument, subject.settings
    reply_tokens, survey_tokens = settings.experiment_tokens
    chats = assign(instrument, settings, subject.lab.seed).assign(request=instrument.request)
    chats = _take_turn(subject, chats, 2, reply_tokens, "experiments, ")
    surveys = [(led, instrument.survey(preamble=led, scales=settings.experiment_scales)) for led in (True, False)]
    chats = chats.merge(pd.DataFrame(surveys, columns=["preamble", "survey"]), how="cross")
    return _tidy(subject, _take_turn(subject, chats, 3, survey_tokens, "experiments, "))


def _take_turn(
    subject: Subject[Instrument, Settings], chats: pd.DataFrame, turn: int, tokens: int, title: str = ""
) -> pd.DataFrame:
    """The chats with one more reply. One that has ended is not asked, and its reply and status are empty strings."""
    *said, column = _CHAT[: 2 * turn]
    going = chats[(chats[said] != "").all(axis=1)]
    trials = [_trial(subject, chat, said, tokens) for chat in going.to_dict("records")]
    replies = _ask(subject, going.assign(trial=trials), f"{title}turn {turn}")
    answers = pd.Series(map(_answer, replies.to_dict("records")), replies.index)
    fragments = replies["reply"].where(answers == "", "")
    columns = {column: answers, STATUSES[turn - 1]: replies["status"], FRAGMENTS[turn - 1]: fragments}
    found = pd.DataFrame(columns | {KEYS[turn - 1]: replies["key"]}, dtype="str")
    return chats.join(found.reindex(chats.index, fill_value="")).assign(**{f"details_{turn}": replies["details"]})


def _trial(subject: Subject[Instrument, Settings], chat: Mapping[str, Any], said: list[str], tokens: int) -> Trial:
    prompt = Prompt.chat(*(chat[column] for column in said), thinking=False if _must_not_think(subject) else None)
    limit = subject.settings.hosted_tokens if subject.model.base_url else tokens
    reply = Generate(limit, temperature=chat["temperature"])
    return Trial(prompt, reply, seed=subject.lab.seed, replicate=chat["conversation_id"])


def _must_not_think(subject: Subject[Instrument, Settings]) -> bool:
    """The limits for open weights leave no room for a thought. Other models' prompts are left as they are."""
    return not subject.model.base_url and subject.facts.thinks_by_default


def _ask(subject: Subject[Instrument, Settings], design: pd.DataFrame, title: str) -> pd.DataFrame:
    """The replies. An endpoint's thinking cannot be switched off, so a reply that it crowded out gets more room."""
    replies, room = subject.ask(design, title), subject.settings.thinking_tokens
    thought = [bool(row.reasoning or row.details.get("thought")) for row in replies.itertuples()]
    cut = design[(replies["status"] == "truncated") & np.array(thought, bool)]
    if cut.empty or not subject.model.base_url or room <= subject.settings.hosted_tokens:
        return replies
    subject.lab.warn(
        f"{subject.model.label}: in {title}, {len(cut)} replies that reached the limit after a thought were asked "
        f"again with {room:,} tokens (`thinking_tokens`)."
    )
    roomier = [replace(trial, readout=replace(trial.readout, max_tokens=room)) for trial in cut["trial"]]
    again = subject.ask(cut.assign(trial=roomier), f"{title}, with more room")
    answered = again[again.apply(_answer, axis=1) != ""]  # or the first try's few words would be lost
    return pd.concat([replies.drop(answered.index), answered])


def _answer(reply: Mapping[str, Any]) -> str:
    """What the model visibly said. A refusal is an answer; other text beside an error or a filter's verdict is not."""
    refused = reply["details"].get("refusal") or reply["details"].get("finish_reason") == "refusal"
    return str(reply["reply"]).strip() if refused or reply["status"] in ("ok", "truncated") else ""


def _tidy(subject: Subject[Instrument, Settings], chats: pd.DataFrame) -> pd.DataFrame:
    """The chats as they are returned: named, and with what the endpoint said of their calls."""
    details = chats.filter(like="details_")
    calls = [row.dropna() for _, row in details.iterrows()]
    served_by = [", ".join(sorted({call.get("provider", "") for call in own} - {""})) for own in calls]
    ignored = np.array([any("temperature" in call.get("dropped", ()) for call in own) for own in calls], bool)
    chats = chats.drop(columns=["request", "survey", *details])
    chats = chats.assign(served_by=served_by, temperature=chats["temperature"].mask(ignored))
    chats.insert(0, "model", row_name(subject.model))
    owner, slash, _ = subject.model.name.partition("/")
    return chats.assign(provider=owner if slash else "", instrument=Path(subject.lab.instrument).name)
