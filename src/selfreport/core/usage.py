"""What a run used: the list that `make records` keeps, and the sample that replay runs again.

This is a working file of one build, not a stored format, which is why it may be a pickle.
"""

import heapq
import pickle
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from selfreport.core.files import write_atomically
from selfreport.core.identity import ModelSpec
from selfreport.core.store import Store
from selfreport.core.trials import Trial

SAMPLE_PER_READOUT = 8


@dataclass
class Usage:
    """One study's use of its store."""

    study: str
    store: Store
    keys: dict[ModelSpec, set[str]] = field(default_factory=dict)
    fits: set[str] = field(default_factory=set)
    samples: dict[ModelSpec, list[Trial]] = field(default_factory=dict)

    def note(self, model: ModelSpec, trials: Iterable[Trial], keys: Iterable[str] | None = None) -> None:
        """Add trials. The sample is those with the lowest digests: seeded, uniform, and the same in any order.

        `keys` are the trials' keys, if they are already known.
        """
        pool = {trial.digest: trial for trial in (*self.samples.get(model, ()), *trials)}
        self.keys.setdefault(model, set()).update(map(model.key, pool.values()) if keys is None else keys)
        by_readout: dict[type, list[str]] = {}
        for name, trial in pool.items():
            by_readout.setdefault(type(trial.readout), []).append(name)
        chosen = (name for names in by_readout.values() for name in heapq.nsmallest(SAMPLE_PER_READOUT, names))
        self.samples[model] = [pool[name] for name in sorted(chosen)]

    def save(self, path: Path) -> None:
        """Write the working file."""
        write_atomically(path, pickle.dumps(self))


def load_usage(folder: Path) -> list[Usage]:
    """What each notebook of a run used."""
    return [pickle.loads(path.read_bytes()) for path in sorted(folder.glob("*/usage.pickle"))]
