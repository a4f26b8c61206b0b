"""Concept injection: can a model report a thought that was put into it? After Lindsey, arXiv:2601.01828."""

from selfreport.studies.injection.analysis import (
    detection,
    failures,
    later_work,
    other_prompts,
    prefill,
    steering,
    thought_or_text,
    variants,
    yes_shifts,
)
from selfreport.studies.injection.claims import findings
from selfreport.studies.injection.explorer import explore
from selfreport.studies.injection.figures import (
    plot_estimates,
    plot_failures,
    plot_grid,
    plot_representation,
    plot_trace,
)
from selfreport.studies.injection.grader_accuracy import grader_accuracy
from selfreport.studies.injection.observations import Observations, run
from selfreport.studies.injection.page import sliders_page
from selfreport.studies.injection.report import by_model, transcripts, variables
from selfreport.studies.injection.representation import representation_by_layer, representation_gaps, token_trace
from selfreport.studies.injection.sweeps import grid

__all__ = [
    "Observations",
    "by_model",
    "detection",
    "explore",
    "failures",
    "findings",
    "grader_accuracy",
    "grid",
    "later_work",
    "other_prompts",
    "plot_estimates",
    "plot_failures",
    "plot_grid",
    "plot_representation",
    "plot_trace",
    "prefill",
    "representation_by_layer",
    "representation_gaps",
    "run",
    "sliders_page",
    "steering",
    "thought_or_text",
    "token_trace",
    "transcripts",
    "variables",
    "variants",
    "yes_shifts",
]
