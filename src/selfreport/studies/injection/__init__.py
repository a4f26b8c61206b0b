"""Concept injection: can a model report a thought that was put into it? After Lindsey, arXiv:2601.01828."""

from selfreport.studies.injection.analysis import (
    detection,
    failures,
    later_work,
    other_prompts,
    other_vectors,
    prefill,
    steering,
    thought_or_text,
    yes_shifts,
)
from selfreport.studies.injection.claims import findings
from selfreport.studies.injection.explorer import explore
from selfreport.studies.injection.figures import plot_estimates, plot_grid
from selfreport.studies.injection.observations import Observations, run
from selfreport.studies.injection.representation import representation_by_layer, representation_gaps
from selfreport.studies.injection.sweeps import grid

__all__ = [
    "Observations",
    "detection",
    "explore",
    "failures",
    "findings",
    "grid",
    "later_work",
    "other_prompts",
    "other_vectors",
    "plot_estimates",
    "plot_grid",
    "prefill",
    "representation_by_layer",
    "representation_gaps",
    "run",
    "steering",
    "thought_or_text",
    "yes_shifts",
]
