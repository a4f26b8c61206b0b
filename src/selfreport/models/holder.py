"""One live model at a time: in a lab, or on a cluster's worker."""

import gc
from collections.abc import Callable

from selfreport.core.identity import ModelSpec
from selfreport.models.base import Model
from selfreport.models.hosted_ledger import Ledger


class Holder:
    """Keeps the last model that was opened, with its vectors and its shared prefix."""

    def __init__(self) -> None:
        self._held: tuple[object, Model] | None = None

    def open(self, key: object, start: Callable[[], Model]) -> Model:
        """The model that is held under this key, or else the one that `start` gives."""
        if self._held is None or self._held[0] != key:
            self._held = None
            gc.collect()  # nnsight's wrappers form cycles, which would keep the last model's weights
            self._held = key, start()
        return self._held[1]


def connect(spec: ModelSpec, *, remote: bool, keep: bool, ledger: Ledger | None = None) -> Model:
    """A live model. `keep` says whether downloaded weights stay on the disk."""
    if spec.base_url:
        from selfreport.models.hosted import HostedModel

        return HostedModel(spec, ledger=ledger)
    from selfreport.models.open_weights import OpenModel  # importing nnsight patches torch, so do it late

    return OpenModel(spec, remote=remote, keep=keep)
