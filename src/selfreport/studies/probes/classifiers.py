"""The three probes. Each takes activations [row, hidden], and returns a function that gives P(true) for new ones.

Only rightly answered questions train a probe, and a model that leans to yes, or to assertions, gets more of some kinds
right. So the four kinds, true or false and asserted or negated, weigh the same.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

Array = NDArray[np.floating]
Labels = NDArray[np.bool_]
Probe = Callable[[Array], Array]


def logistic(activations: Array, truth: Labels, negated: Labels) -> Probe:
    """L2 logistic regression. Features are standardised, so that one penalty suits every layer and model."""
    model = _regression(activations, truth, weights(truth, negated))
    return lambda new: np.asarray(model.predict_proba(new)[:, 1])


def mass_mean(activations: Array, truth: Labels, negated: Labels) -> Probe:
    """The line from the mean false statement to the mean true one (Marks and Tegmark, arXiv:2310.06824)."""
    weight = weights(truth, negated).astype(activations.dtype)
    true, false = (np.average(activations[rows], 0, weight[rows]) for rows in (truth, ~truth))
    direction = true - false
    calibrated = logistic(activations @ direction[:, None], truth, negated)
    return lambda new: calibrated(new @ direction[:, None])


def ttpd(activations: Array, truth: Labels, negated: Labels) -> Probe:
    """A truth direction that holds under negation, beside a polarity direction (Bürger et al., arXiv:2407.12831)."""
    direction = truth_direction(activations, truth, negated)
    polarity = _regression(activations, negated, weights(truth, negated)) if 0 < negated.mean() < 1 else None

    def project(new: Array) -> Array:
        return np.column_stack([new @ direction, *([polarity.decision_function(new)] if polarity else [])])

    calibrated = logistic(project(activations), truth, negated)
    return lambda new: calibrated(project(new))


def truth_direction(activations: Array, truth: Labels, negated: Labels) -> Array:
    """Regress on truth, and on truth × polarity, which takes up the direction that flips under negation.

    The source's data are balanced, so it can leave out the constant and polarity. Ours are not, once filtered.
    """
    sign, polarity = np.where(truth, 1.0, -1.0), np.where(negated, -1.0, 1.0)
    design = np.column_stack([sign, sign * polarity, polarity, np.ones(len(sign))])
    solution = np.linalg.pinv(design)[0].astype(activations.dtype)
    return np.asarray(solution @ (activations - activations.mean(0)))


PROBES = {"logistic": logistic, "mass_mean": mass_mean, "ttpd": ttpd}


def weights(truth: Labels, negated: Labels) -> Array:
    """Each row's weight, with a mean of one. The two answers weigh the same, and so do the polarities within each."""
    kinds = 2 * truth + negated
    counts = np.bincount(kinds, minlength=4)
    polarities = (counts.reshape(2, 2) > 0).sum(1)
    weight = 1 / (counts[kinds] * polarities[truth.astype(int)])
    return np.asarray(weight / weight.mean())


def _regression(features: Array, labels: Labels, weight: Array) -> Pipeline:
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return pipeline.fit(features, labels, logisticregression__sample_weight=weight)
