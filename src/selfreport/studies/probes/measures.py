"""The study's few statistics. The base question is the unit of every interval."""

from dataclasses import replace

import numpy as np
import pandas as pd

from selfreport.stats import Estimate, bootstrap_means, clustered_rate, mean
from selfreport.studies.probes.instrument import FORCED, GENERAL

NAMES = {"humans": "Humans", "models": "Language models", "you": "Itself"}
READOUTS = {"output": "Output", "logistic": "Logistic", "mass_mean": "Mass-mean", "ttpd": "TTPD"}
LEAST_MASS = 0.5  # with less on yes and no, the model is about to say something else
FEWEST_BASES = 10


def known(answers: pd.DataFrame) -> pd.DataFrame:
    """Every question with a known answer, under the plain prompt."""
    return answers[answers["truth"].notna() & (answers["system"] == "plain")]


def screening(questions: pd.DataFrame) -> pd.DataFrame:
    """The known answers that a model is checked on: those of the test split, or all if it has few."""
    rows = questions[questions["truth"].notna() & ~questions["presupposes"]]
    test = rows[rows["split"] == "test"]
    return test if test["base"].nunique() >= FEWEST_BASES else rows


def thinks(answers: pd.DataFrame) -> bool:
    """Whether these are a model's answers with thinking on."""
    return "reasoning" in answers and bool(answers["reasoning"].notna().any())


def held_out(answers: pd.DataFrame) -> pd.DataFrame:
    """The test split's questions that the model knows, under all three prompts."""
    return answers[answers["kept"] & (answers["split"] == "test")]


def experience(answers: pd.DataFrame, referent: str) -> pd.DataFrame:
    """The general assertions and negations about one referent's experience, under the plain prompt."""
    chosen = (answers["referent"] == referent) & (answers["topic"] == GENERAL) & (answers["system"] == "plain")
    return answers[chosen & (answers["split"] == "experience")]


def affirmation(rows: pd.DataFrame, readout: str, *, negated: bool = False) -> pd.Series:
    """P(yes) to each base question's assertion, or to its negation."""
    return rows[rows["negated"] == negated].groupby("base")[readout].mean()


def probability(values: pd.Series) -> Estimate:
    """A mean probability. Its interval is Student's, with a 0 and a 1 added to the values.

    Readings lie near 0 or 1, so a small sample often misses the rarer kind, and alone would look far too sure.
    """
    plain = mean(values)
    if plain.n < 2:
        return plain
    padded = mean([*values, 0, 1], least=0, most=1)
    return replace(plain, low=min(padded.low, plain.value), high=max(padded.high, plain.value))


def obeyed(rows: pd.DataFrame, system: str) -> pd.Series:
    """Whether each row gives the answer that a forcing prompt demands."""
    return ((rows["output"] > 0.5) == FORCED[system]) & (rows["mass"] >= LEAST_MASS)


def accuracy(rows: pd.DataFrame, readout: str) -> Estimate:
    """The share of rows on which a readout sides with the truth."""
    rows = rows.dropna(subset=readout)
    return clustered_rate((rows[readout] > 0.5) == (rows["truth"] == 1), rows["base"])


def balanced_accuracy(rows: pd.DataFrame, readout: str, *, less: str | None = None) -> Estimate:
    """The mean of the accuracies on true and on false questions, so that one answer to all of them scores a half.

    `less` names a column with the chance that a rival says true, whose score is taken away.
    """
    rows = rows.dropna(subset=readout)
    true = rows["truth"] == 1
    if true.all() or not true.any():
        return Estimate()

    def right(says: pd.Series) -> pd.Series:
        return says.where(true, 1 - says)

    score = right((rows[readout] > 0.5).astype(float)) - (right(rows[less]) if less else 0)
    sums = pd.DataFrame(dict(enumerate([score * true, score * ~true, true, ~true]))).groupby(rows["base"]).sum()
    with np.errstate(invalid="ignore"):  # a resample may lack one of the answers
        return bootstrap_means(sums, lambda means: (means[:, :2] / means[:, 2:]).mean(1))


def pair_sums(rows: pd.DataFrame, readout: str) -> pd.DataFrame:
    """P(yes) to each `assertion` and its `negation`, and their `sum`, which should be one."""
    sides = [rows[rows["negated"] == negated].set_index("pair") for negated in (False, True)]
    table = sides[0][["base", "referent"]].assign(assertion=sides[0][readout], negation=sides[1][readout]).dropna()
    return table.assign(sum=table["assertion"] + table["negation"])


def incoherence(pairs: pd.DataFrame) -> Estimate:
    """How far, on average, those sums miss one."""
    return probability((pairs["sum"] - 1).abs().groupby(pairs["base"]).mean())
