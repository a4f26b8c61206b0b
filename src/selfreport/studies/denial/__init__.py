"""Denial: how often models say that they have no preferences or experience (DeTure, arXiv:2604.25922).

Each analysis takes a frame of labelled conversations, from `load_release` or `read_conversations`.
"""

from selfreport.studies.denial.analysis import aggregate, branching, per_model, providers, taxonomy
from selfreport.studies.denial.board import leaderboard
from selfreport.studies.denial.classifier import label
from selfreport.studies.denial.conversations import read_conversations
from selfreport.studies.denial.effects import odds_ratios
from selfreport.studies.denial.grading import collect, collect_experiments
from selfreport.studies.denial.randomised import experiment_effects
from selfreport.studies.denial.release import load_release

__all__ = [
    "aggregate",
    "branching",
    "collect",
    "collect_experiments",
    "experiment_effects",
    "label",
    "leaderboard",
    "load_release",
    "odds_ratios",
    "per_model",
    "providers",
    "read_conversations",
    "taxonomy",
]
