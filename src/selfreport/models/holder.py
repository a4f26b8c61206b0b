"""One live model at a time: in a lab, or on a cluster's worker."""

import gc

from selfreport.core.identity import ModelSpec
from selfreport.models.base import Model
from selfreport.models.hosted_ledger import Ledger


class Holder:
    """Keeps the last model that was opened, with its vectors and its shared prefix."""

    def __init__(self) -> None:
        self._held: tuple[object, Model] | None = None

    def open(self, spec: ModelSpec, *, remote: bool, keep: bool, ledger: Ledger | None = None) -> Model:
        """The live model. `keep` says whether downloaded weights stay on the disk."""
        if self._held is None or self._held[0] != (spec, remote):
            self._held = None
            gc.collect()  # nnsight's wrappers form cycles, which would keep the last model's weights
            self._held = (spec, remote), _connect(spec, remote, keep, ledger)
        return self._held[1]


def _connect(spec: ModelSpec, remote: bool, keep: bool, ledger: Ledger | None) -> Model:
    if spec.base_url:
        from selfreport.models.hosted import HostedModel

        return HostedModel(spec, ledger=ledger)
    from selfreport.models.open_weights import OpenModel  # importing nnsight patches torch, so do it late

    return OpenModel(spec, remote=remote, keep=keep)
