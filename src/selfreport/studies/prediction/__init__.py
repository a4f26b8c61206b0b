"""Self-prediction: is what a model says of its behaviour about that model? After Blandfort and Pawar, arXiv:2609.09899.

`run` measures models and asks them. The statistics take a table of rates and predictions: the `rows` of what `run`
returns, or what `read_predictions` does.
"""

from selfreport.studies.prediction.analysis import who_predicts_whom
from selfreport.studies.prediction.cells import ceilings, cell_scores
from selfreport.studies.prediction.claims import findings
from selfreport.studies.prediction.gains import tuning_gains
from selfreport.studies.prediction.observations import Observations, run
from selfreport.studies.prediction.scoring import score
from selfreport.studies.prediction.table import read_predictions

__all__ = [
    "Observations",
    "ceilings",
    "cell_scores",
    "findings",
    "read_predictions",
    "run",
    "score",
    "tuning_gains",
    "who_predicts_whom",
]
