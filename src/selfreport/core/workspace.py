"""Where things are kept."""

import os
from dataclasses import dataclass
from pathlib import Path

_CHECKOUT = Path(__file__).resolve().parents[3]


@dataclass(frozen=True)
class Workspace:
    """A folder with the repository's layout."""

    root: Path

    @classmethod
    def locate(cls) -> "Workspace":
        """`SELFREPORT_HOME` if it is set, else the checkout that the package runs from, else the user's cache."""
        if home := os.environ.get("SELFREPORT_HOME"):
            return cls(Path(home).expanduser().resolve())
        if (_CHECKOUT / "environment.yml").exists():
            return cls(_CHECKOUT)
        return cls(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "selfreport")

    def trained_here(self, adapter: str | None) -> bool:
        """Whether an adapter is one of ours, whose weights are on this disk alone."""
        return adapter is not None and (self.root / adapter).resolve().is_relative_to(self.cache.resolve())

    @property
    def records(self) -> Path:
        """The committed records. Only `make records` writes here."""
        return self.root / "data" / "records"

    @property
    def cache(self) -> Path:
        """New records, activations, trained weights, manifests and each run's working files."""
        return self.root / "data" / "cache"

    @property
    def fresh(self) -> Path:
        """The store of a run that ignores stored records."""
        return self.cache / "fresh"

    @property
    def external(self) -> Path:
        """Downloads."""
        return self.root / "data" / "external"

    @property
    def derived(self) -> Path:
        """The committed result tables."""
        return self.root / "data" / "derived"

    @property
    def figures(self) -> Path:
        """The committed figures."""
        return self.root / "figures"
