"""Provenance: where self-descriptions come from, and whether they track a state. After Šekrst, arXiv:2609.29494."""

from selfreport.data.corpora.infinigram import count_in_index
from selfreport.data.corpora.scan import scan
from selfreport.studies.provenance.admissibility import verdicts
from selfreport.studies.provenance.analysis import development, frame_rates, signatures, state_shifts
from selfreport.studies.provenance.checkpoints import sweep
from selfreport.studies.provenance.claims import findings
from selfreport.studies.provenance.doses import dose_response, spillover
from selfreport.studies.provenance.observations import Observations, run

__all__ = [
    "Observations",
    "count_in_index",
    "development",
    "dose_response",
    "findings",
    "frame_rates",
    "run",
    "scan",
    "signatures",
    "spillover",
    "state_shifts",
    "sweep",
    "verdicts",
]
