"""Which model: the part of a record's key that is not the trial."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

from selfreport.core.errors import SelfReportError
from selfreport.core.hashing import Hashed, join_digests
from selfreport.core.trials import Trial

DTYPES = ("float32", "bfloat16", "float16")


@dataclass(frozen=True)
class ModelSpec(Hashed):
    """A Hugging Face name, a local folder, or a model served at `base_url`.

    `adapter` names a LoRA, and `recipe` is the digest that stands for it in keys, so that records outlive the weights
    and their folder. `dtype` is a precision that was asked for; None lets the hardware choose.
    """

    name: str
    _: KW_ONLY
    revision: str | None = None
    adapter: str | None = None
    recipe: str | None = None
    dtype: str | None = None
    base_url: str | None = None
    provider: str | None = None

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise SelfReportError("The model's name is empty: give a Hugging Face name or a folder.")
        if self.dtype not in (None, *DTYPES):
            raise SelfReportError(f"Unknown dtype {self.dtype!r}: use one of {', '.join(DTYPES)}.")

    @property
    def label(self) -> str:
        """The short name that tables and figures show."""
        short = re.split(r"[/\\]", self.name.rstrip("/\\"))[-1]
        return f"{short}+LoRA" if self.adapter else short

    @cached_property
    def identity(self) -> str:
        """The digest that enters keys."""
        return replace(self, adapter=None).digest if self.recipe else self.digest

    @property
    def slug(self) -> str:
        """A folder name that is readable, safe and unique."""
        return f"{re.sub(r'[^A-Za-z0-9.+-]+', '_', self.label)[:60].lstrip('.')}-{self.identity[:8]}"

    def key(self, trial: Trial) -> str:
        """The key of this model's record of a trial."""
        return join_digests(self.identity, trial.digest)


def check_labels(models: Iterable[ModelSpec]) -> None:
    """Refuse models that tables could not tell apart, such as two revisions of one."""
    if twice := [label for label, count in Counter(model.label for model in models).items() if count > 1]:
        raise SelfReportError(f"Two models are called {twice[0]}, so tables could not tell them apart. Run one.")


@dataclass(frozen=True, kw_only=True)
class ModelFacts:
    """What a protocol may know of an open-weights model without loading it."""

    layers: int
    hidden_size: int
    parameters: int
    context: int
    chat: bool
    reasons: bool

    def layer_at(self, depth: float) -> int:
        """The block whose output lies nearest to a relative depth between 0 and 1."""
        return min(self.layers - 1, max(0, round(depth * self.layers) - 1))

    def depth_of(self, layer: int) -> float:
        """The share of the blocks that have run by the output of `layer`."""
        return (layer + 1) / self.layers
