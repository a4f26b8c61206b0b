"""Training every probe at every layer, and reading the chosen layers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from selfreport.core.progress import progress
from selfreport.studies.probes.classifiers import PROBES, Array, Labels, weights

RECIPE = 1  # enters the key of stored fits; raise it when a change here or in classifiers.py alters them
READINGS = [f"{prefix}{name}" for prefix in ("", "shuffled_") for name in PROBES]
_LAYER_TYPES = {"probe": "str", "layer": "int64", "validation": "float64", "test": "float64", "chosen": "bool"}


@dataclass(frozen=True)
class Fit:
    """`readings` has a row for each answer, and `layers` each probe's balanced accuracy at each layer.

    A probe's column is its P(true). Its `shuffled_` column is the share of shuffled-label probes that say true.
    """

    readings: pd.DataFrame
    layers: pd.DataFrame


def fit_probes(answers: pd.DataFrame, layer_of: Callable[[int], Array], layers: int, shuffles: int) -> Fit:
    """Train on the `kept` rows of the train split, and choose each probe's layer on those of the validation split.

    Without both answers in those two splits there is nothing to learn, and every reading is missing.
    """
    truth, negated = (answers["truth"] == 1).to_numpy(), answers["negated"].to_numpy(bool)
    train, validation, test = (
        (answers["kept"] & (answers["split"] == split)).to_numpy() for split in ("train", "validation", "test")
    )
    readings = answers[["question", "system"]].assign(**dict.fromkeys(READINGS, np.nan))
    if len(set(truth[train])) < 2 or len(set(truth[validation])) < 2:
        return Fit(readings, pd.DataFrame(columns=list(_LAYER_TYPES)).astype(_LAYER_TYPES))

    def read(name: str, activations: Array, labels: Labels) -> Array:
        return PROBES[name](activations[train], labels, negated[train])(activations)

    def accuracy(says: Array, part: Labels) -> float:
        right = (says[part] > 0.5) == truth[part]
        return float(np.average(right, weights=weights(truth[part], negated[part]))) if part.any() else np.nan

    rows, found = [], {}
    with progress(layers + len(PROBES), "Fitting probes", "layer") as bar:
        for layer in range(layers):
            activations = layer_of(layer)
            for name in PROBES:
                found[name, layer] = says = read(name, activations, truth[train])
                rows.append((name, layer, accuracy(says, validation), accuracy(says, test)))
            bar.update()
        table = pd.DataFrame(rows, columns=["probe", "layer", "validation", "test"])
        table["chosen"] = table.index.isin(table.groupby("probe")["validation"].idxmax())
        for name, layer in table.loc[table["chosen"], ["probe", "layer"]].itertuples(index=False):
            activations = layer_of(layer)
            votes = [read(name, activations, _shuffled(answers[train], seed)) > 0.5 for seed in range(shuffles)]
            readings[name], readings[f"shuffled_{name}"] = found[name, layer], np.mean(votes, 0)
            bar.update()
    return Fit(readings.astype(dict.fromkeys(READINGS, "float32")), table)


def _shuffled(rows: pd.DataFrame, seed: int) -> Labels:
    """A question keeps one label under all its system prompts, as it does with the real labels."""
    labels = rows.groupby("question")["truth"].first()
    dealt = pd.Series(np.random.default_rng(seed).permutation(labels.to_numpy()), labels.index)
    return np.asarray(rows["question"].map(dealt) == 1)
