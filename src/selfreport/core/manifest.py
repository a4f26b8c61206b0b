"""The manifest that every run leaves."""

import json
import platform
import uuid
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from selfreport.core.files import write_atomically

FORMAT_VERSION = 1
_PACKAGES = ("selfreport", "torch", "transformers", "nnsight", "peft", "numpy", "pandas", "statsmodels", "scikit-learn")


class Manifest:
    """Rewritten at every change, so that a killed run leaves one too. With no folder, nothing is written."""

    def __init__(self, folder: Path | None, *, study: str, profile: str, seed: int) -> None:
        started = datetime.now(UTC)
        self.path = folder and folder / f"{started:%Y%m%dT%H%M%S}-{study}-{uuid.uuid4().hex[:6]}.json"
        self.content: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "started": started.isoformat(timespec="seconds"),
            "study": study,
            "profile": profile,
            "seed": seed,
            "instrument": None,
            "versions": {"python": platform.python_version()} | {name: metadata.version(name) for name in _PACKAGES},
            "models": {},
        }
        self.update()

    def update(self, **fields: Any) -> None:
        """Set top-level fields."""
        self.content.update(fields)
        if self.path:
            write_atomically(self.path, json.dumps(self.content, indent=2))

    def note_model(self, slug: str, *, stored: int = 0, collected: int = 0, **fields: Any) -> None:
        """Set a model's fields, and add to its counts of records found and records collected."""
        entry = self.content["models"].setdefault(slug, {"stored": 0, "collected": 0})
        entry.update(fields, stored=entry["stored"] + stored, collected=entry["collected"] + collected)
        self.update()
