"""Self-prediction: is what a model says of its behaviour about that model? After Blandfort and Pawar, arXiv:2609.09899.

The statistics take a table of rates and predictions, as `read_predictions` returns it.
"""

from selfreport.studies.prediction.cells import ceilings, cell_scores
from selfreport.studies.prediction.scoring import score
from selfreport.studies.prediction.table import read_predictions

__all__ = ["ceilings", "cell_scores", "read_predictions", "score"]
