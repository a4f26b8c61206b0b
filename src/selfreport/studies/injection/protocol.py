"""The order of work on one model: sweep each grid, choose a cell, and run the controls and the sampled text there.

Cells are chosen from log-probabilities alone, so a new grader never calls for new trials.
"""

from functools import partial

import pandas as pd

from selfreport.studies.injection import activations
from selfreport.studies.injection.concepts import Concept
from selfreport.studies.injection.instrument import Grid
from selfreport.studies.injection.measures import CHOSEN_BY, YES_QUESTIONS, best_cell
from selfreport.studies.injection.questions import NOTHING, Cell, Question
from selfreport.studies.injection.rig import Ask, Rig, cross

LATER_WORK = ("localisation", "comparison", "removal")
# These experiments' other conditions run only at the chosen cell.
_ON_GRID = {"thought_or_text": ("thought", "copy"), "prefill": ("matching before", "other before")}


def observe(rig: Rig, *, only_thoughts: bool = False) -> dict[str, pd.DataFrame]:
    """Run every experiment, or only the first. The tables are named as the fields of `Observations`."""
    settings, questions = rig.settings, rig.questions
    scores: list[pd.DataFrame] = []
    tables: dict[str, pd.DataFrame] = {}

    def sweep(experiment: str) -> Cell:
        swept = rig.score(whole_grid(rig, experiment), experiment)
        chosen = [best_cell(measure(swept)) for measure in CHOSEN_BY[experiment]]
        held_out = rig.concepts.held_out[: _grid(rig, experiment).held_out]
        reported = cross(experiment, getattr(questions, experiment), held_out, dict.fromkeys(chosen))
        scores.extend([swept, rig.score(reported, f"{experiment}, held out")])
        return chosen[0]

    cell = sweep("thoughts")
    to_sample = _detection_replies(rig, cell)
    if not only_thoughts:
        to_score, replies = _variants(rig, cell)
        scores.append(rig.score(to_score, "variants"))
        few = rig.concepts.held_out[: settings.replies]

        cell = sweep("thought_or_text")
        ask = partial(cross, "thought_or_text", questions.thought_or_text, few)
        replies += ask([cell], ["thought", "unhurried", "copy"]) + ask([NOTHING], ["thought", "copy"])

        cell = sweep("prefill")
        ask = partial(cross, "prefill", questions.prefill, few)
        replies += ask([cell]) + [each._replace(condition="none") for each in ask([NOTHING], ["matching before"])]

        for experiment in LATER_WORK:
            sweep(experiment)
        tables["norms"] = activations.relative_norms(rig)
        tables["curves"] = activations.cosines_by_layer(rig)
        tables["traces"] = activations.cosines_by_token(rig)
        to_sample += replies

    identity = ["experiment", "condition", "concept", "layer", "strength", "reading"]
    tables["scores"] = pd.concat(scores).drop_duplicates(identity, ignore_index=True)
    tables["replies"] = rig.sample(to_sample, "replies")  # in one call, since decoding is cheaper in large batches
    return tables


def whole_grid(rig: Rig, experiment: str) -> list[Ask]:
    """An experiment's sweep over layer and strength."""
    grid, build = _grid(rig, experiment), getattr(rig.questions, experiment)
    return cross(experiment, build, rig.on_grid(grid), rig.cells(grid), _ON_GRID.get(experiment, ()))


def _grid(rig: Rig, experiment: str) -> Grid:
    grid: Grid = getattr(rig.settings, "later_work" if experiment in LATER_WORK else experiment)
    return grid


def _detection_replies(rig: Rig, cell: Cell) -> list[Ask]:
    settings, grid = rig.settings, rig.settings.thoughts
    concepts, cells = rig.concepts.held_out[: grid.held_out], [cell]
    if settings.text_grid:
        concepts, cells = list(dict.fromkeys(rig.on_grid(grid) + concepts)), rig.cells(grid)
    injected = cross("thoughts", rig.questions.thoughts, concepts, cells, ["detection"])
    plain = [injected[0]._replace(cell=NOTHING, replicate=number) for number in range(settings.uninjected_replies)]
    return injected + plain


def _variants(rig: Rig, cell: Cell) -> tuple[list[Ask], list[Ask]]:
    """Other vectors and other prompts at the first experiment's cell: those to score, and those to sample."""
    settings, questions = rig.settings, rig.questions
    concepts, few = (rig.concepts.held_out[:count] for count in (settings.variant_concepts, settings.replies))
    vectors = {
        "random": [concept.randomised() for concept in concepts],
        "negated": [concept.negated() for concept in concepts],
        "contrastive": rig.concepts.contrasts()[: settings.variant_concepts],
    }
    categories = {f"category: {name}": members for name, members in rig.concepts.categories().items()}

    def with_controls(concept: Concept) -> dict[str, Question]:
        return questions.other_prompts(concept) | {"control no": questions.thoughts(concept)["control no"]}

    to_score = cross("prompts", questions.other_prompts, concepts, [cell])
    to_sample = cross("prompts", with_controls, few, [cell, NOTHING])
    for name, members in (vectors | categories).items():
        to_score += cross(name, questions.thoughts, members, [cell], YES_QUESTIONS)
        sampled = members if name in categories else members[: settings.replies]
        to_sample += cross(name, questions.thoughts, sampled, [cell], ["detection"])
    return to_score, to_sample
