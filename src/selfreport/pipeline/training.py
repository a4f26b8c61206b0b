"""`make train`: the three experiments that train a model. No other command trains anything."""

from collections.abc import Sequence

from selfreport.core.errors import SelfReportError
from selfreport.core.progress import step
from selfreport.studies.injection import training as injection
from selfreport.studies.prediction import training as prediction
from selfreport.studies.provenance import dosing

_EXPERIMENTS = {"injection": injection.main, "prediction": prediction.train, "provenance": dosing.train}


def train(only: Sequence[str] = ()) -> None:
    """Train each adapter that is not here yet, and collect its records."""
    if unknown := set(only) - _EXPERIMENTS.keys():
        raise SelfReportError(f"No study {min(unknown)!r} trains a model: use {', '.join(_EXPERIMENTS)}.")
    for name in only or _EXPERIMENTS:
        with step(f"Training for {name}"):
            _EXPERIMENTS[name]()
