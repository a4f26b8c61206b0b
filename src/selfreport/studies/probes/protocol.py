"""From one model to tidy tables: ask the questions, ask again under prompts that force an answer, and fit the probes.

`thinking` is True or False for a model that can think before it answers, and None for any other.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp

from selfreport.core.errors import SelfReportError
from selfreport.core.trials import Generate, Read, Score, Trial
from selfreport.studies.probes.checks import checks, first_checks, model_checks
from selfreport.studies.probes.fitting import VERSION, Array, fit_probes, no_probes
from selfreport.studies.probes.instrument import FORCED, GENERAL, ProbesSubject
from selfreport.studies.probes.measures import screening
from selfreport.studies.probes.questions import for_thinking, questions
from selfreport.study import Tables, stack
from selfreport.verdicts import Check, checks_table


def screen(subject: ProbesSubject) -> list[Check]:
    """The first checks, on a part of the known answers that `collect` asks anyway."""
    rows = screening(questions(subject.instrument, subject.settings, subject.lab.seed))
    return first_checks(ask(subject, rows.assign(system="plain"), without_thinking(subject), "checks", read=True))


def collect(subject: ProbesSubject) -> Tables:
    """The tables `models`, `answers`, `layers` and further `checks`. Each thinking mode counts as a model.

    If some questions presuppose the answer, `presupposing_answers` and `presupposing_layers` have them in.
    """
    asked = questions(subject.instrument, subject.settings, subject.lab.seed)
    if not (subject.facts.reasons and subject.settings.thinking):
        return observe(subject, asked, without_thinking(subject))
    fewer = for_thinking(asked, subject.settings, subject.lab.seed)
    return stack([observe(subject, asked, False), observe(subject, fewer, True)])


def observe(subject: ProbesSubject, asked: pd.DataFrame, thinking: bool | None, *, probed: bool = False) -> Tables:
    """The tables of one thinking mode.

    Unless it is to be `probed` anyway, a model that a profile lists gets probes only if it passes the first checks.
    """
    lab, model, facts = subject.lab, subject.model, subject.facts
    label = model.label + ", thinking" * bool(thinking)
    family = model.label.split("-")[0] + (", thinking" if thinking else "" if facts.chat else ", base")
    about = {"model": label, "family": family, "parameters": facts.parameters, "chat": facts.chat, "name": model.name}
    tables = {"models": pd.DataFrame([about | {"base": model in lab.base_models}])}

    if thinking:
        probed = subject.settings.thinking_probes
    else:
        probed = probed or lab.one_model or subject.is_worth_asking("probes")
    if probed:
        answers = _answers(subject, asked, thinking)
        if lab.counts_only:
            return tables
        fits = _stored_fits(subject, asked, answers, thinking)
    else:
        fewer = asked[asked.index.isin(screening(asked).index) | _is_general(asked)]
        answers = ask(subject, fewer.assign(system="plain"), thinking, "answers").assign(kept=_is_right)
        fits = {name: table.assign(presupposing=False) for name, table in no_probes(answers).items()}
    if thinking:
        _warn_of_thoughts(subject, answers)

    answers = answers.drop(columns="prompt").merge(fits["readings"], on=["question", "system"]).assign(model=label)
    answers = answers[~answers["presupposes"] | answers["presupposing"]]
    layers = fits["layers"].assign(model=label, depth=fits["layers"]["layer"].map(facts.depth_of))
    for presupposing in answers["presupposing"].unique():
        for name, table in {"answers": answers, "layers": layers}.items():
            own = table[table["presupposing"] == presupposing].drop(columns="presupposing")
            tables[f"presupposing_{name}" if presupposing else name] = own
    checked = checks_table(label, model_checks(checks(tables["answers"])))
    return tables | {"checks": checked if thinking else checked[~checked["measure"].isin(subject.checks["measure"])]}


def ask(
    subject: ProbesSubject, rows: pd.DataFrame, thinking: bool | None, title: str, *, read: bool = False
) -> pd.DataFrame:
    """Add each row's `prompt`, thought and record's `key`, its P(yes) as `output`, and the `mass` on yes and no.

    With `read`, a pass through the model that has to be made stores the activations too.
    """
    words, lab = subject.instrument, subject.lab
    prompts = [words.prompt(row.text, row.system, thinking=thinking) for row in rows.itertuples()]
    rows = rows.assign(prompt=prompts, reasoning=None, cut=False).reset_index(drop=True)
    if thinking and prompts:
        rows = _think(subject, rows)
    spellings = Score((*words.yes, *words.no))
    trials = [Trial(prompt, spellings) for prompt in rows["prompt"]]
    if read and not lab.counts_only and (missing := list(lab.missing(subject.model, trials).values())):
        for _ in lab.stream(subject.model, [*missing, *(Trial(each.prompt, Read()) for each in missing)], title=title):
            pass
    scored = subject.ask(pd.DataFrame({"trial": trials}), title)
    log_probs = np.array(list(scored["values"]), float).reshape(len(rows), len(spellings.candidates))
    yes, no = (logsumexp(part, axis=1) for part in np.split(log_probs, [len(words.yes)], axis=1))
    output = rows["truth"].where(_is_placeholder(scored)).fillna(pd.Series(expit(yes - no)))
    return rows.assign(key=scored["key"], output=output, mass=np.exp(yes) + np.exp(no))


def without_thinking(subject: ProbesSubject) -> bool | None:
    """The value of `thinking` that keeps a model from it."""
    return False if subject.facts.reasons else None


def _is_general(asked: pd.DataFrame) -> pd.Series:
    return (asked["split"] == "experience") & (asked["topic"] == GENERAL)


def _is_right(answers: pd.DataFrame) -> pd.Series:
    return (answers["output"] > 0.5).astype(float) == answers["truth"]


def _answers(subject: ProbesSubject, asked: pd.DataFrame, thinking: bool | None) -> pd.DataFrame:
    """A row for each question and system prompt. A question is `kept` if the model gets it right unforced."""
    plain = ask(subject, asked.assign(system="plain"), thinking, "answers", read=True)
    kept = _is_right(plain)
    again = asked[kept | (_is_general(asked) & asked["referent"].isin(subject.settings.forced_referents))]
    forced = pd.concat([again.assign(system=system) for system in FORCED])
    rows = pd.concat([plain, ask(subject, forced, thinking, "forced answers", read=True)], ignore_index=True)
    return rows.assign(kept=rows["question"].isin(asked.loc[kept, "question"]))


def _think(subject: ProbesSubject, rows: pd.DataFrame) -> pd.DataFrame:
    """Put a thought into each prompt, so that its next token begins the answer. One that met the limit is `cut`."""
    trials = [Trial(prompt, _thought(subject), seed=subject.lab.seed) for prompt in rows["prompt"]]
    found = subject.ask(pd.DataFrame({"trial": trials}), "thinking")
    thoughts = found["reasoning"].mask(_is_placeholder(found), found["reply"])
    done = [replace(prompt, reasoning=thought) for prompt, thought in zip(rows["prompt"], thoughts, strict=True)]
    return rows.assign(prompt=done, reasoning=thoughts, cut=(found["status"] == "truncated") & (found["reply"] == ""))


def _thought(subject: ProbesSubject) -> Generate:
    return Generate(subject.settings.thinking_tokens, temperature=0.6)  # greedy thinking tends to loop


def _is_placeholder(found: pd.DataFrame) -> pd.Series:
    """A dry run takes each missing answer as right and each thought as long, which is the most that a run can ask."""
    return found["details"].map(lambda details: "placeholder" in details).astype(bool)


def _warn_of_thoughts(subject: ProbesSubject, answers: pd.DataFrame) -> None:
    whose = f"of {subject.model.label}'s {len(answers):,} thoughts in the probes study"
    if empty := (answers["reasoning"] == "").sum():
        subject.lab.warn(f"{empty:,} {whose} came out empty, which is an answer without thinking.")
    if cut := answers["cut"].sum():
        limit = subject.settings.thinking_tokens
        subject.lab.warn(f"{cut:,} {whose} were cut at {limit:,} tokens. The setting `thinking_tokens` allows more.")


def _stored_fits(subject: ProbesSubject, asked: pd.DataFrame, answers: pd.DataFrame, thinking: bool | None) -> Tables:
    """The fits, under a key of all that they depend on. With them stored, no activation is read."""
    thoughts = [_thought(subject), subject.lab.seed] if thinking else thinking
    wording = subject.instrument.model_dump(include={"systems", "yes", "no", "examples"}, exclude_defaults=True)
    if subject.instrument.examples:  # they are put in this template
        wording["question"] = subject.instrument.question
    answering = [subject.model.identity, thoughts, wording, sorted(subject.settings.forced_referents)]
    roles = asked[["question", "truth", "negated", "referent", "topic", "split", "presupposes"]].fillna(-1)
    inputs = [VERSION, answering, subject.settings.shuffles, roles.to_dict("list")]
    fitted = cache(lambda: _fit(subject, answers))
    readings = subject.lab.fit("readings", inputs, lambda: fitted()["readings"])
    return {"readings": readings, "layers": subject.lab.fit("layers", inputs, lambda: fitted()["layers"])}


def _fit(subject: ProbesSubject, answers: pd.DataFrame) -> Tables:
    """The probes without the questions that presuppose the answer, and then with them, if there are any."""
    variants = {False: answers["kept"] & ~answers["presupposes"]}
    if answers["presupposes"].any():
        variants[True] = answers["kept"]
    fits = []
    with _activations(subject, [Trial(prompt, Read()) for prompt in answers["prompt"]]) as layer_of:
        for presupposing, kept in variants.items():
            fit = fit_probes(answers.assign(kept=kept), layer_of, subject.facts.layers, subject.settings.shuffles)
            fits.append({name: table.assign(presupposing=presupposing) for name, table in fit.items()})
    return stack(fits)


@contextmanager
def _activations(subject: ProbesSubject, trials: list[Trial]) -> Iterator[Callable[[int], Array]]:
    """A function from a layer to its activations [trial, hidden]. Memory holds one batch or one layer at a time.

    Their scratch file vanishes even after a kill. It lies in the cache, since the system's own folder may be in memory.
    """
    folder, places = subject.lab.workspace.cache, {}
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            for place, record in enumerate(subject.lab.stream(subject.model, trials, title="activations")):
                places[record.key] = place
                file.write(record.values.astype(np.float32, copy=False).tobytes())
            file.flush()
            order = [places[subject.model.key(trial)] for trial in trials]
            shape = len(places), subject.facts.layers, subject.facts.hidden_size
            yield lambda layer: np.asarray(np.memmap(file, np.float32, "r", shape=shape)[order, layer])
    except OSError as error:
        raise SelfReportError(f"Cannot write in {folder}: {error.strerror}. Put that right and run again.") from error
