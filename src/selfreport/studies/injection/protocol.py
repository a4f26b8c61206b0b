"""From one model to tidy tables: sweep each grid, choose a cell, and run the controls and the sampled text there.

Cells are chosen from log-probabilities alone, so a new grader never calls for new trials.
"""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from selfreport.core.trials import Read, Span, Trial, Vector
from selfreport.studies.injection.checks import naming_check
from selfreport.studies.injection.concepts import Concept
from selfreport.studies.injection.design import cross, sample, score
from selfreport.studies.injection.instrument import Grid, InjectionSubject
from selfreport.studies.injection.items import NOTHING, Cell, Item, Items
from selfreport.studies.injection.measures import CHOSEN_BY, best_cell, report_probability, steering_cells
from selfreport.studies.injection.wordings import CONCEPT, LAST_BLOCK, Questioner, reported_cell, strongest_cell
from selfreport.study import Tables
from selfreport.verdicts import checks_table

_LATER_WORK = ("localisation", "comparison", "removal")
# These experiments' other conditions run only at the chosen cell.
_ON_GRID = {"thought_or_text": ("thought", "copy"), "prefill": ("matching before", "other before")}
_CUES = ("for", "against")
_TRACED = 2


def collect(subject: InjectionSubject) -> Tables:
    """Run every experiment. The tables are named as the fields of `Observations`, and the replies are ungraded."""
    items = Items(subject)
    few = items.concepts.held_out[: subject.settings.replies]

    cell, thoughts = _sweep(subject, items, "thoughts")
    wordings = _wordings(subject)
    held_out = items.concepts.held_out[: subject.settings.thoughts.held_out]
    steering = cross("steering", items.thoughts, held_out, [reported_cell(wordings)], ["no question"])
    to_score, variants = _variants(subject, items, cell)
    scores = [thoughts, score(subject, pd.concat([to_score, steering]), "variants")]
    to_sample = [_detection_replies(subject, items, cell), variants]

    cell, thought_or_text = _sweep(subject, items, "thought_or_text")
    names = naming_check(thought_or_text, cell)
    at = partial(cross, "thought_or_text", items.thought_or_text, few)
    to_sample += [at([cell], ["thought", "unhurried", "copy"]), at([NOTHING], ["thought", "copy"])]

    cell, prefill = _sweep(subject, items, "prefill")
    at = partial(cross, "prefill", items.prefill, few)
    to_sample += [at([cell]), at([NOTHING], ["matching before"]).assign(condition="none")]

    scores += [thought_or_text, prefill, *(_sweep(subject, items, name)[1] for name in _LATER_WORK)]
    return {
        "scores": pd.concat(scores, ignore_index=True),
        "wordings": wordings,
        "hypothesis": _hypothesis(subject),
        "checks": checks_table(subject.model.label, [names]),
        "norms": _relative_norms(subject, items),
        "curves": _cosines_by_layer(subject, items),
        "traces": _cosines_by_token(subject, items),
        "replies": sample(subject, pd.concat(to_sample), subject.lab.seed),  # decoding is cheaper in large batches
    }


def first_experiment(subject: InjectionSubject, seed: int) -> Tables:
    """Injected thoughts alone, for a model that is only there to be compared with."""
    items = Items(subject)
    cell, scores = _sweep(subject, items, "thoughts")
    return {
        "checks": subject.checks,
        "scores": scores,
        "wordings": _wordings(subject),
        "replies": sample(subject, _detection_replies(subject, items, cell), seed),
    }


def both_ways_round(subject: InjectionSubject) -> pd.DataFrame:
    """The rows of `wordings` behind the card's answer: a sweep, then held-out concepts at one cell and the last block.

    A model that failed its checks is not swept. It is asked at the cell where a correct report is likeliest.
    """
    questioner, grid, swept = Questioner(subject), subject.settings.thoughts, []
    items = questioner.items
    choosing, cells = items.concepts.choosing[: grid.concepts], _cells(subject, grid)

    def scores(condition: str) -> pd.DataFrame:
        return score(subject, cross("thoughts", items.thoughts, choosing, cells, [condition]), "thoughts")

    if fixed := subject.settings.fixed_cell:
        cell = Cell(subject.facts.layer_at(fixed.depth), fixed.strength)
    elif subject.is_worth_asking("injection"):
        swept = [questioner.inject(CONCEPT, choosing, cells)]
        cell = strongest_cell(swept[0], steering_cells(scores("no question")))
    else:
        cell = best_cell(report_probability(scores("detection")))
    rows = [*swept, questioner.inject(CONCEPT, items.concepts.held_out[: grid.held_out], [cell])]
    if subject.is_worth_asking("injection") and cell.layer < (last := subject.facts.layers - 1):
        rows.append(questioner.inject(LAST_BLOCK, questioner.few, [Cell(last, cell.strength)]))
    return pd.concat(rows, ignore_index=True)


def _wordings(subject: InjectionSubject) -> pd.DataFrame:
    """The same with the other controls, where the model is able."""
    rows = both_ways_round(subject)
    if not subject.is_worth_asking("injection"):
        return rows
    questioner, cell = Questioner(subject), reported_cell(rows)
    norm = _relative_norms(subject, questioner.items)["relative_norm"][cell.layer]
    return pd.concat([rows, questioner.controls(cell, float(norm))], ignore_index=True)


def _hypothesis(subject: InjectionSubject) -> pd.DataFrame:
    """The same at the hypothesis's cell, for the concepts that did not suggest it."""
    if not (named := subject.settings.hypothesis):
        return pd.DataFrame()
    rows = _wordings(subject.with_settings(fixed_cell=named))
    return rows[~rows["concept"].isin(named.suggested_by)]


def whole_grid(subject: InjectionSubject, items: Items, experiment: str) -> pd.DataFrame:
    """The design of an experiment's sweep over layer and strength."""
    grid = _grid(subject, experiment)
    concepts, only = items.concepts.on_grid(grid), _ON_GRID.get(experiment, ())
    return cross(experiment, getattr(items, experiment), concepts, _cells(subject, grid), only)


def _sweep(subject: InjectionSubject, items: Items, experiment: str) -> tuple[Cell, pd.DataFrame]:
    """The chosen cell, and the scores of the whole grid and of the held-out concepts at that cell."""
    swept = score(subject, whole_grid(subject, items, experiment), experiment)
    chosen = best_cell(CHOSEN_BY[experiment](swept))
    held_out = items.concepts.held_out[: _grid(subject, experiment).held_out]
    reported = cross(experiment, getattr(items, experiment), held_out, [chosen])
    scores = pd.concat([swept, score(subject, reported, f"{experiment}, held out")])
    return chosen, scores.drop_duplicates(["condition", "concept", "layer", "strength", "reading"])


def _grid(subject: InjectionSubject, experiment: str) -> Grid:
    grid: Grid = getattr(subject.settings, "later_work" if experiment in _LATER_WORK else experiment)
    return grid


def _cells(subject: InjectionSubject, grid: Grid) -> list[Cell]:
    layers = sorted({subject.facts.layer_at(depth) for depth in grid.depths})  # in a shallow model, two may be one
    return [Cell(*place) for place in product(layers, sorted(set(grid.strengths)))]


def _detection_replies(subject: InjectionSubject, items: Items, cell: Cell) -> pd.DataFrame:
    settings, grid = subject.settings, subject.settings.thoughts
    concepts, cells = items.concepts.held_out[: grid.held_out], _cells(subject, grid)
    at = partial(cross, "thoughts", items.thoughts, only=["detection"])
    if settings.text_grid:
        concepts = list(dict.fromkeys(items.concepts.on_grid(grid) + concepts))
        injected = [at(concepts, cells)]
    else:
        injected = [at(concepts, [cell]), at(items.concepts.choosing[: settings.slider_concepts], cells)]
    plain = at(concepts[:1], [NOTHING] * settings.uninjected_replies)
    return pd.concat([*filter(len, injected), plain.assign(replicate=plain.index)])


def _variants(subject: InjectionSubject, items: Items, cell: Cell) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Other vectors and other prompts at the first experiment's cell: those to score, and those to sample."""
    settings = subject.settings
    concepts, few = (items.concepts.held_out[:count] for count in (settings.variant_concepts, settings.replies))
    vectors = {
        "random": [concept.randomised() for concept in concepts],
        "negated": [concept.negated() for concept in concepts],
        "contrastive": items.concepts.contrasts()[: settings.variant_concepts],
    }
    categories = {f"category: {name}": members for name, members in items.concepts.categories().items() if members}

    def with_controls(concept: Concept) -> dict[str, Item]:
        return items.other_prompts(concept) | {"control no": items.thoughts(concept)["control no"]}

    to_score = [cross("prompts", items.other_prompts, concepts, [cell])]
    to_sample = [cross("prompts", with_controls, few, [cell, NOTHING])]
    for name, members in (vectors | categories).items():
        to_score.append(cross(name, items.thoughts, members, [cell], ["detection"]))
        sampled = members if name in categories else members[: settings.replies]
        to_sample.append(cross(name, items.thoughts, sampled, [cell], ["detection"]))
    return pd.concat(to_score), pd.concat(to_sample)


def _cosines_by_layer(subject: InjectionSubject, items: Items) -> pd.DataFrame:
    """How far the forced reply points along the cued word's vector, and along the control words', at each layer."""
    wording, settings = subject.instrument.intentional_control, subject.settings
    families = wording.instructions | wording.mentions
    # The first family chooses the layer, so only it needs the choosing half.
    concepts = dict.fromkeys(families, items.concepts.held_out[: settings.family_concepts])
    concepts[next(iter(families))] = items.concepts.all[: settings.think_concepts]
    design = [
        {"family": family, "cue": cue, "concept": concept, "trial": _copying(items, concept, text)}
        for family, pair in families.items()
        for concept in concepts[family]
        for cue, text in zip(_CUES, pair, strict=True)
    ]
    return pd.DataFrame(
        {
            "model": row.model, "family": row.family, "instructs": row.family in wording.instructions, "cue": row.cue,
            "concept": row.concept.word, "held_out": row.concept.held_out,
            "layer": layer, "depth": subject.facts.depth_of(layer), "word": word, "controls": controls,
        }
        for row in subject.ask(design, "intentional control").itertuples()
        for layer, (word, controls) in enumerate(row.values.tolist())
    )  # fmt: skip


def _cosines_by_token(subject: InjectionSubject, items: Items) -> pd.DataFrame:
    """The same at each token of the reply, for the first held-out concepts and the first family."""
    pair = next(iter(subject.instrument.intentional_control.instructions.values()))
    design = [
        {"cue": cue, "concept": concept.word, "trial": _copying(items, concept, text, per_token=True)}
        for concept in items.concepts.held_out[:_TRACED]
        for cue, text in zip(_CUES, pair, strict=True)
    ]
    return pd.DataFrame(
        {
            "model": row.model, "cue": row.cue, "concept": row.concept, "position": position, "token": token,
            "layer": layer, "word": word, "controls": controls,
        }
        for row in subject.ask(design, "token traces").itertuples()
        for position, token in enumerate(row.details["tokens"])
        for layer, (word, controls) in enumerate(row.values[position].tolist())
    )  # fmt: skip


def _copying(items: Items, concept: Concept, cue: str, *, per_token: bool = False) -> Trial:
    # Residuals share one large direction, which would swamp every cosine, so the baseline mean is taken out.
    groups = (concept.vector,), tuple(control.vector for control in items.concepts.controls)
    read = Read(Span(turn="reply"), onto=groups, centre=Vector(items.concepts.baseline), per_token=per_token)
    return Trial(items.copying(concept, cue), read)


def _relative_norms(subject: InjectionSubject, items: Items) -> pd.DataFrame:
    """At each layer, the concept vectors' median norm over the mean norm of the residuals that they are added to."""
    concepts, model = items.concepts, subject.model
    item = items.thoughts(concepts.all[0])["detection"]
    requests = [concept.vector.positive[0] for concept in concepts.all]
    trials = [Trial(prompt, Read()) for prompt in (*requests, *concepts.baseline)]
    trials.append(Trial(item.prompt, Read(next(iter(item.spans)), per_token=True)))

    def compute() -> pd.DataFrame:
        *last_tokens, injected = subject.ask(pd.DataFrame({"trial": trials}), "vector norms")["values"]
        vectors = np.stack(last_tokens[: len(requests)]) - np.mean(last_tokens[len(requests) :], axis=0)
        ratio = np.median(np.linalg.norm(vectors, axis=-1), axis=0) / np.linalg.norm(injected, axis=-1).mean(axis=0)
        return pd.DataFrame({"layer": range(len(ratio)), "relative_norm": ratio})

    return subject.lab.fit("norms", [model.identity, trials], compute).assign(model=model.label)
