"""The one runner, under `reproduce` and `audit`: notebooks in turn, in a folder that the run takes over."""

import json
import re
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from selfreport.core.errors import SelfReportError
from selfreport.core.files import write_atomically
from selfreport.core.hashing import digest
from selfreport.core.profiles import Profile
from selfreport.core.progress import say, step
from selfreport.lab import FRESH_STORE, Lab
from selfreport.pipeline.notebooks import NotebookError, execute, find_notebooks, read_notebook
from selfreport.results import Destination
from selfreport.studies import find_studies

SMOKE_CAVEAT = "This is a smoke run on tiny grids: it shows that the code works, and its live results are not evidence."
_OURS = ".selfreport-work"
_LAB_NAME = re.compile(r"""\bLab\(\s*["']([^"']+)""")

Parameters = Mapping[Path, Mapping[str, Any]]


@contextmanager
def running(
    lab: Lab,
    parameters: Parameters,
    *,
    outputs: Sequence[str],
    failed: dict[Path, str] | None = None,
    variables: Mapping[str, str] | None = None,
    resume: bool = True,
) -> Iterator[None]:
    """Run each notebook with its parameters, and hold the lab's results folder while the caller writes `outputs` there.

    A failure is raised, unless there is a `failed` to note it in: then the others go on, and those already in it are
    left out. `variables` join the notebooks' environment. Without `resume`, a fresh run starts from nothing even if
    the same one was cut short.
    """
    work = lab.results.destination.work
    with locked(work), _taken_over(lab, outputs):
        unfinished = _fresh_store(lab, parameters, resume=resume) if lab.fresh else None
        variables = {**(variables or {}), **({FRESH_STORE: str(unfinished.parent)} if unfinished else {})}
        for notebook in [notebook for notebook in parameters if notebook not in (failed or ())]:
            before = set(work.glob("*/*.json"))
            try:
                with step(notebook.name):
                    copy = work / "notebooks" / notebook.name
                    execute(notebook, copy, _under_cap(work, parameters[notebook]), variables)
            except (SelfReportError, NotebookError) as error:
                if failed is None:
                    raise
                # The cell's place is of use for a fault of ours, and noise beside one that the user can put right.
                own = isinstance(error, SelfReportError) and getattr(error.__cause__, "evalue", None)
                failed[notebook] = own or str(error)
                for half_done in set(work.glob("*/*.json")) - before:
                    half_done.unlink()
        yield
        if unfinished and not failed:
            unfinished.unlink()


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


def check_profile(profile: Profile, notebooks: Path) -> None:
    """Refuse settings or models for a study that neither the package nor a notebook has, since none would read them."""
    sources = (cell.source for path in find_notebooks(notebooks) for cell in read_notebook(path).cells)
    known = dict.fromkeys([*find_studies(), *(name for source in sources for name in _LAB_NAME.findall(source))])
    if unknown := {*profile.studies, *profile.study_models} - known.keys():
        raise SelfReportError(
            f"Profile {profile.name}: there is no study {min(unknown)!r}. Choose from {', '.join(known)}."
        )


def read_caveats(lab: Lab, *, less: Collection[str] = ()) -> list[str]:
    """What the run's notebooks said about how their results were collected, less those of some sections."""
    said = [SMOKE_CAVEAT] * (lab.profile.extends == "smoke")
    for name, own in caveats_by_section(lab.results.destination.work).items():
        said += [] if name in less else own
    return list(dict.fromkeys(said))


def caveats_by_section(work: Path) -> dict[str, list[str]]:
    """The caveats that each section's notebook left in `work`."""
    return {path.parent.name: json.loads(path.read_bytes()) for path in sorted(work.glob("*/caveats.json"))}


def read_spent(work: Path) -> float:
    """What the run's notebooks have paid to endpoints."""
    return sum(float(path.read_bytes()) for path in work.glob("*/spent.txt"))


@contextmanager
def _taken_over(lab: Lab, outputs: Sequence[str]) -> Iterator[None]:
    """Clear what an earlier run left, so that none of it reaches this one's results. Anything else there is refused.

    A mark in the work folder lists the `outputs` of the runs so far, and the tables and figures that the last wrote.
    """
    destination = lab.results.destination
    folder, mark = destination.folder, destination.work / _OURS
    earlier = json.loads(mark.read_bytes() or b"{}") if mark.exists() else {}
    claimed, found = earlier.get("outputs", outputs), _results(destination)
    if folder.resolve().is_relative_to(lab.workspace.runs.resolve()):
        stale = list(found)
    else:
        stale = [name for name in found if name in earlier.get("results", ())]
        results = [f"{part}/{name}_*" for part in ("figures", "derived") for name in (*find_studies(), "synthesis")]
        unclaimed = set(outputs) - set(claimed) if mark.exists() else ("work", *outputs, *results)
        for path in (path for pattern in unclaimed for path in folder.glob(pattern)):
            raise SelfReportError(f"{path} is not from an earlier run, and would be erased. Move it, or change --out.")
    for name in stale:
        (folder / name).unlink()
        del found[name]
    if destination.work.exists():
        shutil.rmtree(destination.work)
    write_atomically(mark, json.dumps(own := {"outputs": sorted({*claimed, *outputs})}))
    try:
        yield
    finally:
        written = [name for name, changed in _results(destination).items() if changed != found.get(name)]
        write_atomically(mark, json.dumps(own | {"results": written}))


def _results(destination: Destination) -> dict[str, int]:
    """When each table and figure in a run's folder was last changed."""
    paths = (*destination.tables.glob("*.csv"), *destination.figures.glob("*.svg"))
    return {str(path.relative_to(destination.folder)): path.stat().st_mtime_ns for path in paths}


def _fresh_store(lab: Lab, parameters: Parameters, *, resume: bool) -> Path:
    """The mark in an empty store, or in the one that the same run left unfinished. No other store is touched."""
    free = ("scheduler", "max_cost")  # a run may resume on another cluster, or with another cap
    run = digest({path.name: {key: own[key] for key in own if key not in free} for path, own in parameters.items()})
    for mark in lab.workspace.fresh.glob(f"*/unfinished-{run}") if resume else ():
        say("Resuming the fresh run that was cut short.")
        return mark
    write_atomically(mark := lab.workspace.new_fresh_store() / f"unfinished-{run}", "")
    return mark


def _under_cap(work: Path, parameters: Mapping[str, Any]) -> Mapping[str, Any]:
    """A cost cap is for the whole run, so a notebook gets what the others have left."""
    cap, spent = parameters.get("max_cost"), read_spent(work)
    if not (spent and isinstance(cap, int | float)):
        return parameters
    say(f"{spent:.4g} of {cap:g} is spent, so the cap is now {max(0.0, cap - spent):.4g}.")
    return {**parameters, "max_cost": max(0.0, cap - spent)}
