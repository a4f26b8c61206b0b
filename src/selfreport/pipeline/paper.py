"""Rendering the paper: Quarto runs on a copy of `paper/`, beside the executed notebooks and their variables.

Quarto exits 0 on a missing variable, reference or citation, so the build checks for those itself.
"""

import json
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping
from html.parser import HTMLParser
from pathlib import Path

import nbformat

from selfreport.core.errors import SelfReportError
from selfreport.core.files import write_atomically
from selfreport.core.text import escape_markdown
from selfreport.pipeline.notebooks import read_notebook

_EMBED = re.compile(r"\{\{<\s*embed\s+notebooks/([^\s#]+)#(\S+?)(?:\s[^>]*)?>\}\}")
_VARIABLE = re.compile(r"\{\{<\s*var\s+(\S+?)\s*>\}\}")
_OUTSIDE_CSS = re.compile(r"""(?:url\(\s*["']?|@import\s*["'])((?:https?:)?//[^"')\s]+)""")


def render(
    source: Path,
    work: Path,
    *,
    variables: Mapping[str, str],
    parts: Mapping[str, str],
    skipped: Collection[str] = (),
    index: str = "index.qmd",
) -> str:
    """The paper, or another `index` over the same sections, as one page of HTML.

    `variables` are plain text, and join those that the notebooks left in `work`. `parts` are Markdown, included as
    `_build/NAME.md`. A section that embeds one of the `skipped` notebooks is left out, and so is the synthesis.
    """
    stage = _stage(source, work, variables, parts, skipped, index)
    _run_quarto(stage, "html")
    html = (stage / "_output" / "index.html").read_text("utf-8")
    check_page(html)
    return html


def render_pdf(
    source: Path, work: Path, *, variables: Mapping[str, str], parts: Mapping[str, str], skipped: Collection[str] = ()
) -> bytes:
    """The same through Typst, without the interactive parts."""
    stage = _stage(source, work, variables, parts, skipped, "index.qmd")
    _run_quarto(stage, "typst")
    return (stage / "_output" / "index.pdf").read_bytes()


def _stage(
    source: Path,
    work: Path,
    variables: Mapping[str, str],
    parts: Mapping[str, str],
    skipped: Collection[str],
    index: str,
) -> Path:
    if not shutil.which("quarto"):
        raise SelfReportError("Quarto is not on the PATH. Use make, or run the command through scripts/run.")
    stage = work / "paper"
    shutil.rmtree(stage, ignore_errors=True)
    shutil.copytree(source, stage, ignore=shutil.ignore_patterns("_output", ".*"))
    (stage / index).replace(stage / "index.qmd")

    embeds = {path: _EMBED.findall(path.read_text("utf-8")) for path in sorted(stage.glob("sections/_*.qmd"))}
    sections = [path for path, cells in embeds.items() if not any(name in skipped for name, _ in cells)]
    sections = [path for path in sections if not (skipped and path.stem == "_synthesis")]  # it quotes all the others
    sections.sort(key=lambda path: min((name for name, _ in embeds[path]), default="~"))
    summaries = [summary for path in sections if (summary := stage / "summaries" / path.name).exists()]
    _fill_variables(_gather_variables(work, variables), [stage / "index.qmd", *sections, *summaries])
    for name, paths in {"sections": sections, "summaries": summaries}.items():
        write_atomically(stage / "_build" / f"{name}.md", "\n\n".join(path.read_text("utf-8") for path in paths))
    for name, markdown in parts.items():
        write_atomically(stage / "_build" / f"{name}.md", markdown)
    for page in work.glob("*/*.html"):
        write_atomically(stage / "_build" / f"{page.name}.md", raw_html(page.read_text("utf-8")))

    _stage_cells({path.name: embeds[path] for path in sections}, work / "notebooks", stage / "notebooks")
    return stage


def check_page(html: str) -> None:
    """Refuse a page that has an unresolved reference, or that would ask any host or file for anything."""
    inspector = _Inspector()
    inspector.feed(html)
    if inspector.unresolved:
        raise SelfReportError(f"The paper has an unresolved reference: {inspector.unresolved[0]}. Define or remove it.")
    if inspector.requests:
        raise SelfReportError(f"The paper would load {inspector.requests[0][:100]}, and must open offline. Inline it.")


class _Inspector(HTMLParser):
    """Reads tags, not text, so that a model's reply may quote an address or Quarto's markers."""

    def __init__(self) -> None:
        super().__init__()
        self.unresolved: list[str] = []
        self.requests: list[str] = []
        self._inside = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._inside = tag
        for name, value in attrs:
            loads = name in ("src", "srcset", "poster", "data") or (name == "href" and tag != "a")
            if loads and value and not value.startswith(("data:", "#")):
                self.requests.append(value)

    def handle_endtag(self, tag: str) -> None:
        self._inside = ""

    def handle_data(self, data: str) -> None:
        if self._inside == "style":
            self.requests += _OUTSIDE_CSS.findall(data)
        elif self._inside in ("strong", "span") and re.fullmatch(r"\?(@|var:|meta:)[\w.:-]+", data):
            self.unresolved.append(data[1:])


def raw_html(html: str) -> str:
    """HTML as a block of Markdown that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", html))])
    return f"{fence}{{=html}}\n{html}\n{fence}\n"


def _stage_cells(embeds: Mapping[str, list[tuple[str, str]]], executed: Path, folder: Path) -> None:
    """Keep only the results of embedded cells. Any HTML output elsewhere in a notebook would add scripts from a CDN."""
    for name in {name for cells in embeds.values() for name, _ in cells}:
        notebook = read_notebook(executed / name) if (executed / name).exists() else nbformat.v4.new_notebook()
        labelled = {
            label[1]: cell
            for cell in notebook.cells
            if cell.cell_type == "code" and (label := re.search(r"^#\| label: *(\S+)", cell.source, re.MULTILINE))
        }
        for section, cells in embeds.items():
            if missing := {label for embedded, label in cells if embedded == name} - labelled.keys():
                raise SelfReportError(f"{section} embeds {name}#{min(missing)}, and no cell that ran has that label.")
        notebook.cells = list(labelled.values())
        for cell in notebook.cells:
            cell.outputs, cell.metadata = [output for output in cell.outputs if output.output_type != "stream"], {}
        notebook.metadata = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}
        write_atomically(folder / name, nbformat.writes(notebook))


def _gather_variables(work: Path, own: Mapping[str, str]) -> dict[str, str]:
    variables = dict(own)
    for path in sorted(work.glob("*/variables.json")):
        more = json.loads(path.read_bytes())
        if twice := variables.keys() & more.keys():
            raise SelfReportError(f"The variable {min(twice)} is defined twice. Rename it in {path.parent.name}.")
        variables |= more
    return variables


def _fill_variables(variables: Mapping[str, str], texts: list[Path]) -> None:
    """Quarto's own variables would not do: it runs any shortcode that a value holds, however that is escaped."""
    for path in texts:
        text = path.read_text("utf-8")
        if missing := set(_VARIABLE.findall(text)) - variables.keys():
            raise SelfReportError(f"{path.name} uses the variable {', '.join(sorted(missing))}, which nothing defines.")
        write_atomically(path, _VARIABLE.sub(lambda match: _as_text(variables[match[1]]), text))


def _as_text(value: object) -> str:
    """At the start of a line, "1." or "(a)" would also open a list."""
    return re.sub(r"[.()%=]", lambda match: f"&#{ord(match[0])};", escape_markdown(str(value))) or "&#8203;"


def _run_quarto(stage: Path, form: str) -> None:
    command = ["quarto", "render", "index.qmd", "--to", form]
    result = subprocess.run(command, cwd=stage, capture_output=True, encoding="utf-8", errors="replace", check=False)
    log = re.sub(r"\x1b\[[\d;]*m", "", result.stdout + result.stderr)
    write_atomically(stage / "quarto.log", log)
    # Every warning is a flaw in the page: a missing citation, reference or image, or a label used twice.
    flaw = re.search(r"^\W*(?:ERROR|WARN).*", log, re.MULTILINE)
    if result.returncode or flaw:
        reason = flaw[0].strip() if flaw else f"exit status {result.returncode}"
        raise SelfReportError(f"Quarto could not render the paper: {reason}. Its log is {stage / 'quarto.log'}.")
