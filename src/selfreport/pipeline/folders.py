"""The two folders that a run takes over: its work folder, and the empty store of a fresh run."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from selfreport.core.errors import SelfReportError
from selfreport.core.files import write_atomically
from selfreport.core.workspace import Workspace

_OURS = ".selfreport-work"


@contextmanager
def taken_over(
    work: Path, workspace: Workspace, fresh_run: str | None, finished: Callable[[], bool] = lambda: True
) -> Iterator[None]:
    """Lock and empty a work folder. `fresh_run` identifies a run that ignores stored records."""
    with locked(work), fresh_store(workspace, fresh_run, finished) if fresh_run else nullcontext() as resumes:
        if resumes:
            print("Resuming the fresh run that was cut short.", file=sys.stderr)
        clear_work(work, workspace)
        yield


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder against other runs. The system releases the lock however the process ends."""
    lock = FileLock(folder.with_name(f".{folder.name}.lock"), timeout=0)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise SelfReportError(f"Another run is using {folder}. Wait for it to end.") from error
    except OSError as error:
        raise SelfReportError(f"Cannot write to {folder.parent}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


def clear_work(work: Path, workspace: Workspace) -> None:
    """Empty a run's work folder, so that no earlier finding or variable can reach this paper."""
    if work.exists():
        if not (work.is_relative_to(workspace.cache) or (work / _OURS).exists()):
            raise SelfReportError(f"{work} is not from an earlier run, and would be erased. Move it, or change --out.")
        shutil.rmtree(work)
    write_atomically(work / _OURS, "")


@contextmanager
def fresh_store(workspace: Workspace, run: str, finished: Callable[[], bool] = lambda: True) -> Iterator[bool]:
    """Give a run an empty store, or the one that it left when cut short or not `finished`. Yields whether it resumes.

    An earlier store is set aside under `data/cache/fresh-earlier/`: its records may have cost hours, or money.
    """
    unfinished = workspace.fresh / "unfinished"
    with locked(workspace.fresh):
        resumes = unfinished.exists() and unfinished.read_text("utf-8") == run
        if not resumes:
            if workspace.fresh.exists():
                aside = workspace.cache / "fresh-earlier" / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
                aside.parent.mkdir(exist_ok=True)
                workspace.fresh.rename(aside)
            write_atomically(unfinished, run)
        yield resumes
        if finished():
            unfinished.unlink()
