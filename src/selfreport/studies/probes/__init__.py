"""Truth probes: does a model believe its own denial? After Kaiser and Enderby, arXiv:2601.15334."""

from selfreport.studies.probes.analysis import (
    accuracies,
    attributions,
    coherence,
    obedience,
    pairs,
    presupposition,
    validity,
)
from selfreport.studies.probes.claims import findings
from selfreport.studies.probes.figures import plot_attributions, plot_forced, plot_layers, plot_pairs, plot_scale
from selfreport.studies.probes.observations import Observations, run

__all__ = [
    "Observations",
    "accuracies",
    "attributions",
    "coherence",
    "findings",
    "obedience",
    "pairs",
    "plot_attributions",
    "plot_forced",
    "plot_layers",
    "plot_pairs",
    "plot_scale",
    "presupposition",
    "run",
    "validity",
]
