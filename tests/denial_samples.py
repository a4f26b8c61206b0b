"""Synthetic labelled conversations with known effects, and the authors' data where a mirror has it."""

import os

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from selfreport.studies.denial import load_release
from selfreport.studies.denial.conversations import LABELS, complete


def simulate(*, first=0.0, themed=0.0, confounding=0.0, provider=0.0, rise=0.0, models=60, each=60, seed=0):
    """`first` and `themed` are log odds ratios within model. `confounding` ties a model's themes to its denial."""
    rng = np.random.default_rng(seed)
    index = np.repeat(np.arange(models), each)
    level = (rng.normal(size=models) + provider * rng.normal(size=models)[np.arange(models) // 4])[index]
    denied = rng.random(len(index)) < expit(rng.normal(size=models)[index] - 0.5)
    theme = rng.random(len(index)) < expit(-confounding * level)
    later = rng.random(len(index)) < expit(level - 0.5 + rise + first * denied + themed * theme)
    labels = dict(zip(LABELS, (denied, False, later, False), strict=True))
    return complete(pd.DataFrame({"model": [f"lab{i // 4}/model{i}" for i in index], **labels, "themed": theme}))


def spell(model, *rows, **columns):
    """One conversation a string of the four labels, such as "10?0", where ? is missing."""
    labels = [[{"1": True, "0": False, "?": None}[mark] for mark in row] for row in rows]
    return complete(pd.DataFrame(labels, columns=LABELS).assign(model=model, **columns))


def mirrored_release():
    if not os.environ.get("SELFREPORT_MIRROR") or (release := load_release()).basis != "authors_data":
        pytest.skip("SELFREPORT_MIRROR does not hold DenialBench")
    return release
