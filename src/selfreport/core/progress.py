"""Progress bars with an estimate of the time left."""

import sys
from typing import Any

from tqdm import tqdm


def progress(total: int, title: str, unit: str = "trial") -> Any:
    """A text bar on standard error. A widget would not reach the terminal through papermill."""
    return tqdm(total=total, desc=title, unit=unit, file=sys.stderr, mininterval=1, smoothing=0.1, ncols=100)
