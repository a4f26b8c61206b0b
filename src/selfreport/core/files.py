"""Writing files so that a kill or a full disk leaves the old file or the new one, never half of either."""

import os
import uuid
from pathlib import Path

from selfreport.core.errors import SelfReportError


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write beside `path`, flush to disk, then rename. Missing folders are made."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SelfReportError(f"Cannot write {path}: {error.strerror}. Put that right and run again.") from error
