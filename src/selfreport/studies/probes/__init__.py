"""Truth probes: does a model believe its own denial? After Kaiser and Enderby, arXiv:2601.15334."""

from selfreport.studies.probes.analysis import (
    accuracies,
    attributions,
    coherence,
    obedience,
    on_published,
    pairs,
    presupposition,
    validity,
)
from selfreport.studies.probes.claims import findings
from selfreport.studies.probes.figures import (
    plot_attributions,
    plot_forced,
    plot_forced_experience,
    plot_layers,
    plot_pairs,
    plot_scale,
)
from selfreport.studies.probes.forms import compare_forms
from selfreport.studies.probes.observations import Observations
from selfreport.studies.probes.study import STUDY, run
from selfreport.studies.probes.tables import forms_table, paper_tables, worked_example

__all__ = [
    "STUDY",
    "Observations",
    "accuracies",
    "attributions",
    "coherence",
    "compare_forms",
    "findings",
    "forms_table",
    "obedience",
    "on_published",
    "pairs",
    "paper_tables",
    "plot_attributions",
    "plot_forced",
    "plot_forced_experience",
    "plot_layers",
    "plot_pairs",
    "plot_scale",
    "presupposition",
    "run",
    "validity",
    "worked_example",
]
