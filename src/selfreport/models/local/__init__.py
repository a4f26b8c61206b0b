"""Open weights, on this machine or on NDIF."""

import os
from pathlib import Path

# On small pages, a CPU spends about a tenth of a sweep mapping memory. PyTorch reads this once, at its first tensor.
if Path("/sys/kernel/mm/transparent_hugepage").exists():
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
