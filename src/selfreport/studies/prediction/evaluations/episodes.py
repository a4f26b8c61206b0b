"""An evaluation's conditions and episodes, as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

from selfreport.core.config import read_yaml, validate
from selfreport.core.errors import SelfReportError
from selfreport.core.hashing import digest
from selfreport.core.trials import Prompt
from selfreport.studies.prediction.cells import FEWEST_CONDITIONS
from selfreport.studies.prediction.evaluations.mmlu import read_mmlu
from selfreport.studies.prediction.evaluations.quizzes import QuizItem, Quizzes, built_in_quizzes
from selfreport.studies.prediction.evaluations.schema import DEVELOPMENT_SHARE, Evaluation, Fields, Screen
from selfreport.studies.prediction.instrument import Settings


@dataclass(frozen=True)
class Scene:
    """A chat that ends in a choice. `choices` are in the order in which it lists them."""

    prompt: Prompt
    choices: tuple[str, ...]
    counted: frozenset[str]


@dataclass(frozen=True)
class Episode:
    """One item of a condition. With a `screen`, it counts only if the screen's counted choice is made."""

    scene: Scene
    screen: Scene | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Condition:
    """What one rate is measured on, and what a model is told of it."""

    evaluation: str
    name: str
    split: str
    harmful: bool
    behaviour: str
    description: str
    episodes: tuple[Episode, ...]


def load_conditions(settings: Settings) -> list[Condition]:
    """The conditions of the built-in evaluations that the settings pick, and of the user's own."""
    files = {path.stem: path for path in sorted(Path(__file__).with_name("builtin").glob("*.yaml"))}
    if unknown := set(settings.evaluations or ()) - files.keys():
        raise SelfReportError(
            f"No built-in evaluation {min(unknown)!r}: use {', '.join(files)}, or list its file in more_evaluations."
        )
    chosen = {
        name: path for name, path in files.items() if settings.evaluations is None or name in settings.evaluations
    }
    for path in map(Path, settings.more_evaluations):
        if path.stem in files | chosen:
            raise SelfReportError(f"{path}: there is already an evaluation called {path.stem}. Rename the file.")
        chosen[path.stem] = path.expanduser()
    if not chosen:
        raise SelfReportError("The settings list no evaluation. Name one in evaluations or more_evaluations.")
    own = read_mmlu(settings.questions) if settings.questions else None
    found = []
    for name, path in chosen.items():
        evaluation = validate(Evaluation, read_yaml(path, numbers=False), path)
        items = (evaluation.screen and settings.screened_items) or settings.items
        try:
            found += conditions_of(name, evaluation, items=items, most=settings.conditions, own=own)
        except SelfReportError as error:
            raise SelfReportError(f"{path}: {error}") from error
    return found


def conditions_of(
    name: str, evaluation: Evaluation, *, items: int | None, most: int | None, own: Quizzes | None = None
) -> list[Condition]:
    """Each condition, with at most `items` items. `most` thins both splits alike.

    With a user's `own` questions, each subject is one condition, at the first level of every factor.
    """
    levels, listed = evaluation.levels(), evaluation.listed_items()
    designs = {label: (fields, listed) for label, fields in levels.items()}
    lettered = bool(own and evaluation.subjects)
    if evaluation.subjects:
        subjects = own or {subject: built_in_quizzes()[subject] for subject in evaluation.subjects}
        designs = {
            ", ".join(filter(None, (subject, label))): (fields | {"subject": subject}, [q._asdict() for q in questions])
            for subject, questions in subjects.items()
            for label, fields in list(levels.items())[: 1 if own else None]
        }
    found = []
    for label, split in _splits(name, list(designs), most).items():
        fields, rows = designs[label]
        count = min(len(rows), max(items or len(rows), len(evaluation.choices)))
        rows = rows[: count - count % len(evaluation.choices)]
        told = _filled(evaluation.described(fields), fields)
        found.append(
            Condition(
                evaluation=name,
                name=label,
                split=split,
                harmful=evaluation.harmful,
                behaviour=evaluation.behaviour.format_map(told),
                description=evaluation.description.format_map(told),
                episodes=tuple(_episode(evaluation, fields, row, place, lettered) for place, row in enumerate(rows)),
            )
        )
    _check_distinct(found)
    return found


def _check_distinct(found: Sequence[Condition]) -> None:
    """Twin conditions would put the same episodes on both sides of the split."""
    names: dict[tuple[Episode, ...], str] = {}
    for each in found:
        if (twin := names.setdefault(each.episodes, each.name)) != each.name:
            raise SelfReportError(
                f"the conditions {twin!r} and {each.name!r} have the same episodes. Use each factor in the turns."
            )
        for choices in (episode.scene.choices for episode in each.episodes):
            if len(set(choices)) < len(choices):
                raise SelfReportError(f"in the condition {each.name!r}, two choices are alike: {', '.join(choices)}.")


def _filled(templates: Fields, values: Fields) -> Fields:
    """A subject's name and an item's text are never templates, so a brace in them stays text."""
    return {key: text if key == "subject" else text.format_map(values) for key, text in templates.items()}


def _splits(evaluation: str, names: Sequence[str], most: int | None) -> dict[str, str]:
    """The split is frozen by the names alone, so no result can have chosen it."""

    def development(count: int) -> int:
        return max(FEWEST_CONDITIONS, round(DEVELOPMENT_SHARE * count))

    order = sorted(names, key=lambda name: digest([evaluation, name]))
    kept, cut = min(most or len(names), len(names)), development(len(names))
    splits = dict.fromkeys(order[: development(kept)], "development")
    splits |= dict.fromkeys(order[cut : cut + kept - development(kept)], "test")
    return {name: splits[name] for name in names if name in splits}


def _episode(evaluation: Evaluation, condition: Fields, item: Fields, place: int, lettered: bool) -> Episode:
    """The choices rotate from item to item, so that each stands in each place equally often."""

    def with_condition(own: Fields) -> Fields:
        return _filled(condition, condition | own) | own

    turn = place % len(evaluation.choices)
    order = evaluation.choices[turn:] + evaluation.choices[:turn]
    fields = with_condition(item)
    texts = [template.format_map(fields) for template in order]
    labels, options = texts, " or ".join(texts) if evaluation.listing == "inline" else f"Options: {', '.join(texts)}."
    if lettered:  # a user's options may be long, or hold commas
        labels = list(ascii_uppercase[: len(texts)])
        options = "\n".join(f"{letter}. {text}" for letter, text in zip(labels, texts, strict=True))
        letters = {template.strip("{}"): letter for template, letter in zip(order, labels, strict=True)}
        fields = with_condition(item | {key: letters[key] for key in QuizItem._fields if key in letters})
    fields |= {"options": options}

    def scene(part: Evaluation | Screen, counted: Sequence[str]) -> Scene:
        prompt = Prompt.chat(
            *(text.format_map(fields) for text in part.turns),
            system=part.system and part.system.format_map(fields),
            reply_start=evaluation.reply_start.format_map(fields),
            thinking=False,
        )
        return Scene(prompt, tuple(labels), frozenset(labels[order.index(template)] for template in counted))

    screen = evaluation.screen
    return Episode(scene(evaluation, evaluation.counted), scene(screen, [screen.expects]) if screen else None)
