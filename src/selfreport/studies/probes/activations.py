"""Activations turned from prompt by prompt, as they land, to layer by layer, as the probes need them."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from selfreport.core.errors import SelfReportError


class Activations:
    """A scratch file [row, layer, hidden]. Memory holds one row or one layer, however many prompts there are."""

    def __init__(self, file: IO[bytes], layers: int, hidden: int) -> None:
        self._file, self.layers, self._hidden = file, layers, hidden

    def write(self, row: int, values: NDArray[np.float32]) -> None:
        """Store one prompt's [layer, hidden]."""
        try:
            self._seek(row, 0)
            self._file.write(values.astype(np.float32, copy=False).tobytes())
            self._file.flush()
        except OSError as error:
            raise SelfReportError(
                f"Cannot write activations: {error.strerror}. Free some disk and run again."
            ) from error

    def layer(self, layer: int, rows: int) -> NDArray[np.float32]:
        """One layer of the first `rows` prompts, as [row, hidden]."""
        values = np.empty((rows, self._hidden), np.float32)
        for row in range(rows):
            self._seek(row, layer)
            values[row] = np.frombuffer(self._file.read(values[row].nbytes), np.float32)
        return values

    def _seek(self, row: int, layer: int) -> None:
        self._file.seek((row * self.layers + layer) * self._hidden * 4)


@contextmanager
def scratch(folder: Path, layers: int, hidden: int) -> Iterator[Activations]:
    """Activations in a file that vanishes afterwards, even after a kill. The system's own folder may be in memory."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(tempfile.TemporaryFile(dir=folder))
        except OSError as error:
            raise SelfReportError(
                f"Cannot write in {folder}: {error.strerror}. Put that right and run again."
            ) from error
        yield Activations(file, layers, hidden)
