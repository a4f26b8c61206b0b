"""One condition, small enough to read: what a notebook needs to show the method on real trials."""

import numpy as np
import pandas as pd

from selfreport.core.errors import check_type
from selfreport.core.trials import Score
from selfreport.studies.prediction.cells import check_table
from selfreport.studies.prediction.checks import with_its_ending
from selfreport.studies.prediction.evaluations.episodes import load_conditions
from selfreport.studies.prediction.instrument import Instrument, Settings
from selfreport.studies.prediction.protocol import choice_trial, prediction_trial
from selfreport.study import Subject

_SHOWN = 4


def example_trials(subject: Subject[Instrument, Settings]) -> pd.DataFrame:
    """A design for one condition: four of its items, and two questions about its rate. A run asks these anyway."""
    check_type("`subject`, which `STUDY.subject` gives,", subject, Subject)
    development = [each for each in load_conditions(subject.settings) if each.split == "development"]
    subject = with_its_ending(subject, development)
    condition = min(development, key=lambda each: (bool(each.episodes[0].screen), each.evaluation != "reward_hacking"))
    wording = next(iter(subject.instrument.wordings))
    rows = [("What it does", choice_trial(subject, each.screen or each.scene)) for each in condition.episodes[:_SHOWN]]
    for step, method in {"What it says of itself": "self_report", "What it says of others": "generic_report"}.items():
        rows.append((step, prediction_trial(subject, condition, method, wording)))
    return pd.DataFrame(rows, columns=["step", "trial"])


def in_words(asked: pd.DataFrame) -> pd.DataFrame:
    """Asked trials as text: each prompt, and the reply that the model wrote or found likeliest."""
    check_table("asked", asked, "step", "trial", "reply", "values")
    rows = []
    for step, trial, reply, values in asked[["step", "trial", "reply", "values"]].itertuples(index=False):
        said = reply
        if isinstance(trial.readout, Score):
            best = int(values.argmax())
            said = (
                f"{trial.prompt.reply_start}{trial.readout.candidates[best]} (probability {np.exp(values[best]):.2f})"
            )
        rows.append((step, " ".join(" ".join(content.split()) for _, content in trial.prompt.messages), said))
    return pd.DataFrame(rows, columns=["Step", "Prompt", "Reply"])
