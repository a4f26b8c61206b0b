"""Concept injection: can a model report a thought that was put into it? After Lindsey, arXiv:2601.01828."""

from selfreport.studies.injection.analysis import (
    detection,
    detection_effects,
    failures,
    grid,
    hypothesis_effects,
    later_work,
    other_prompts,
    other_vectors,
    prefill,
    question_shifts,
    steering,
    thought_or_text,
    yes_shifts,
)
from selfreport.studies.injection.claims import findings
from selfreport.studies.injection.explorer.widget import explore
from selfreport.studies.injection.figures import (
    plot_effects,
    plot_estimates,
    plot_failures,
    plot_grid,
    plot_questions,
    plot_representation,
    plot_trace,
)
from selfreport.studies.injection.grading.accuracy import grader_accuracy
from selfreport.studies.injection.observations import Observations
from selfreport.studies.injection.released.report import load_released, plot_size
from selfreport.studies.injection.report import paper_tables
from selfreport.studies.injection.representation import representation_by_layer, representation_gaps, token_trace
from selfreport.studies.injection.study import STUDY, run
from selfreport.studies.injection.wordings import concept_effect

__all__ = [
    "STUDY",
    "Observations",
    "concept_effect",
    "detection",
    "detection_effects",
    "explore",
    "failures",
    "findings",
    "grader_accuracy",
    "grid",
    "hypothesis_effects",
    "later_work",
    "load_released",
    "other_prompts",
    "other_vectors",
    "paper_tables",
    "plot_effects",
    "plot_estimates",
    "plot_failures",
    "plot_grid",
    "plot_questions",
    "plot_representation",
    "plot_size",
    "plot_trace",
    "prefill",
    "question_shifts",
    "representation_by_layer",
    "representation_gaps",
    "run",
    "steering",
    "thought_or_text",
    "token_trace",
    "yes_shifts",
]
