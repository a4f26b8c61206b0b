"""Authors' data at a pinned commit: read from a mirror or downloaded once, and verified before use.

A data set is verified by one digest over the fields that are used, not by file hashes. So a copy that was retyped, or
that leaves out a field, passes as long as the analysis cannot tell it from the original.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeVar
from urllib.parse import quote

from selfreport.core.errors import SelfReportError
from selfreport.core.hashing import digest
from selfreport.core.workspace import Workspace

HOST = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 10

T = TypeVar("T")


class UnavailableError(SelfReportError):
    """The data can be had neither from the mirror nor from the network. A study may fall back on stored counts."""


@dataclass(frozen=True)
class Commit:
    """A GitHub repository (`owner/name`) at a full commit hash."""

    repository: str
    sha: str

    def load(self, parse: Callable[["Commit"], T], expected: str) -> T:
        """What `parse` makes of this commit's files, if it has the expected digest.

        `parse` gets files with `file` or `files`, and returns only the fields that are used, as plain data.
        """
        try:
            content = parse(self)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._damaged(f"cannot be parsed ({type(error).__name__})") from error
        if (found := digest(content)) != expected:
            raise self._damaged(f"has digest {found}, not {expected}")
        return content

    def file(self, name: str) -> Path:
        """Where one file lies, after downloading it if need be. With a mirror, the network is never used."""
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise self._damaged(f"names a file outside itself, {name!r}")
        path = self.folder / name
        if path.is_file():
            return path
        if _mirror():
            raise UnavailableError(f"{path} is missing. Add it to the mirror, or unset SELFREPORT_MIRROR to download.")
        _download(f"{HOST}/{self.repository}/{self.sha}/{quote(name)}", path)
        return path

    def files(self, names: Sequence[str]) -> list[Path]:
        """Several files at once. The first failure cancels the rest, so a dead network costs one timeout."""
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(self.file, names))

    @property
    def folder(self) -> Path:
        """This commit's folder in the mirror, or among the downloads."""
        return (_mirror() or Workspace.locate().external) / self.repository / self.sha

    def _damaged(self, problem: str) -> SelfReportError:
        remedy = "Copy it into the mirror again" if _mirror() else "Delete that folder to download it again"
        return SelfReportError(f"The data in {self.folder} {problem}. {remedy}.")


# Small real samples of web, wiki, instruction and preference text, which two studies use.
SAMPLES = Commit("hiyouga/LLaMA-Factory", "ff6d4d12eeb035d6ce06805a5733dd7b29f2ac30")


def _mirror() -> Path | None:
    if not (name := os.environ.get("SELFREPORT_MIRROR")):
        return None
    folder = Path(name).expanduser()
    if not folder.is_dir():
        raise SelfReportError(f"SELFREPORT_MIRROR is {name}, which is not a folder. An empty folder means offline.")
    return folder


def _download(url: str, path: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")  # it would print each file's hash, which is not what is verified
    try:
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        pooch.retrieve(url, known_hash=None, fname=path.name, path=path.parent, downloader=downloader)
    except OSError as error:
        raise UnavailableError(
            f"Cannot download {url} ({type(error).__name__}). Connect, or set SELFREPORT_MIRROR to a copy."
        ) from error
