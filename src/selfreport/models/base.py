"""What every kind of model can do."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from selfreport.core.records import Record
from selfreport.core.trials import Trial


class Model(Protocol):
    """Turns trials into records. Batching, prefix sharing, token spans and devices are its business alone."""

    def run(self, trials: Sequence[Trial]) -> Iterator[list[Record]]:
        """Check every trial, then yield records in batches as they land, in any order."""

    @property
    def runtime(self) -> dict[str, Any]:
        """For the manifest: the dtype, the device and which path ran."""
