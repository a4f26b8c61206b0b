"""Progress bars with an estimate of the time left."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm


def progress(total: int, title: str, unit: str = "trial") -> Any:
    """A text bar on standard error. A widget would not reach the terminal through papermill."""
    return tqdm(total=total, desc=title, unit=unit, file=sys.stderr, mininterval=1, smoothing=0.1, ncols=100)


@contextmanager
def step(title: str) -> Iterator[None]:
    """Announce a long step, and say how long it took."""
    print(f"{title} ...", file=sys.stderr, flush=True)
    started = time.monotonic()
    yield
    print(f"{title}: {time.monotonic() - started:.0f} s", file=sys.stderr, flush=True)
