"""Rendering the paper: Quarto runs on a copy of `paper/`, beside the executed notebooks and their variables.

Quarto exits 0 on a missing variable, reference or citation, so the build checks for those itself.
"""

import json
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

import nbformat
import yaml

from selfreport.core.errors import SelfReportError
from selfreport.core.files import write_atomically
from selfreport.core.text import escape_markdown
from selfreport.pipeline.notebooks import read_notebook
from selfreport.pipeline.pages import check_pages, notebook_page
from selfreport.pipeline.runner import caveats_by_section

_EMBED = re.compile(r"\{\{<\s*embed\s+notebooks/([^\s#]+)#(\S+?)(?:\s[^>]*)?>\}\}")
_VARIABLE = re.compile(r"\{\{<\s*var\s+(\S+?)\s*>\}\}")
_KINDS = ("opening", "summaries", "sections", "supplement")  # the folders in which a section may have a part


def render(
    source: Path, work: Path, *, variables: Mapping[str, str], parts: Mapping[str, str], skipped: Collection[str] = ()
) -> dict[str, str]:
    """The paper, its supplement and each executed notebook as a page of HTML, by their paths in the output.

    `variables` are plain text, and join those that the notebooks left in `work`. `parts` are Markdown, included as
    `_build/NAME.md`. A section that embeds one of the `skipped` notebooks is left out, and so is the synthesis.
    """
    stage = _stage(source, work, variables, parts, skipped)
    pages = {f"{path.stem}.html": _run_quarto(path, "html").decode() for path in sorted(stage.glob("*.qmd"))}
    notebooks = {path.name: path for path in sorted(work.glob("notebooks/*.ipynb"))}
    template = (source / "notebook.html").read_text("utf-8")
    pages |= {f"notebooks/{path.stem}.html": notebook_page(path, template, notebooks) for path in notebooks.values()}
    check_pages(pages, [f"notebooks/{name}" for name in notebooks])
    return pages


def render_pdf(
    source: Path, work: Path, *, variables: Mapping[str, str], parts: Mapping[str, str], skipped: Collection[str] = ()
) -> bytes:
    """The paper and then its supplement, through Typst, without the interactive parts."""
    stage = _stage(source, work, variables, parts, skipped)
    whole = f"{(stage / 'index.qmd').read_text('utf-8')}\n{{{{< include _build/supplement.md >}}}}\n"
    write_atomically(stage / "index.qmd", whole)
    return _run_quarto(stage / "index.qmd", "typst")


def section_names(source: Path, skipped: Collection[str] = ()) -> list[str]:
    """The sections of a build, as in `sections/_NAME.qmd`, in the order of the notebooks that they embed."""
    found = []
    for path in sorted(source.glob("sections/_*.qmd")):
        notebooks = {name for own in source.glob(f"*/{path.name}") for name, _ in _embeds(own)}
        if notebooks.isdisjoint(skipped) and not (skipped and path.stem == "_synthesis"):  # it quotes all the others
            found.append((min(notebooks, default="~"), path.stem[1:]))
    return [name for _, name in sorted(found)]


def _stage(
    source: Path, work: Path, variables: Mapping[str, str], parts: Mapping[str, str], skipped: Collection[str]
) -> Path:
    if not shutil.which("quarto"):
        raise SelfReportError("Quarto is not on the PATH. Use make, or run the command through scripts/run.")
    stage = work / "paper"
    shutil.rmtree(stage, ignore_errors=True)
    shutil.copytree(source, stage, ignore=shutil.ignore_patterns("_output", ".*"))

    names = section_names(source, skipped)
    texts = {kind: [path for name in names if (path := stage / kind / f"_{name}.qmd").exists()] for kind in _KINDS}
    used = [path for paths in texts.values() for path in paths]
    _fill_variables(_gather_variables(work, variables), [*stage.glob("*.qmd"), *used])
    for name, caveats in caveats_by_section(work).items():
        if (path := stage / "sections" / f"_{name}.qmd") in used:
            note = _as_text(" ".join(dict.fromkeys(caveats)))
            write_atomically(path, f"{path.read_text('utf-8')}\n**About this run.** {note}\n")
    for kind, paths in texts.items():
        write_atomically(stage / "_build" / f"{kind}.md", "\n\n".join(map(_signposted, paths)))
    for name, markdown in parts.items():
        write_atomically(stage / "_build" / f"{name}.md", markdown)
    for page in work.glob("*/*.html"):
        write_atomically(stage / "_build" / f"{page.name}.md", raw_html(page.read_text("utf-8")))

    _stage_cells({path: _embeds(path) for path in used}, work / "notebooks", stage / "notebooks")
    return stage


def _embeds(path: Path) -> list[tuple[str, str]]:
    return _EMBED.findall(path.read_text("utf-8"))


def _signposted(path: Path) -> str:
    """A part's text. Under its heading, a section links to its executed notebook and to its part of the supplement."""
    text, anchor = path.read_text("utf-8"), f"more-{path.stem[1:]}"
    if path.parent.name == "supplement":
        return f"[]{{#{anchor}}}\n\n{text}"
    if path.parent.name != "sections" or not (embeds := _embeds(path)):
        return text
    links = [f"[The notebook behind this section](notebooks/{Path(min(embeds)[0]).stem}.html)"]
    if (path.parents[1] / "supplement" / path.name).exists():
        links.append(f"[More figures and method](supplement.html#{anchor})")
    signpost = f"\n::: {{.signpost}}\n{' · '.join(links)}\n:::\n"
    return re.sub(r"^## .*\n", lambda heading: heading[0] + signpost, text, count=1, flags=re.MULTILINE)


def raw_html(html: str) -> str:
    """HTML as a block of Markdown that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", html))])
    return f"{fence}{{=html}}\n{html}\n{fence}\n"


def _stage_cells(embeds: Mapping[Path, list[tuple[str, str]]], executed: Path, folder: Path) -> None:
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
                raise SelfReportError(f"{section.name} embeds {name}#{min(missing)}: no cell that ran has that label.")
        notebook.cells = list(labelled.values())
        for cell in notebook.cells:
            cell.outputs, cell.metadata = [output for output in cell.outputs if output.output_type != "stream"], {}
            cell.source = _plain_options(cell.source)
        notebook.metadata = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}
        write_atomically(folder / name, nbformat.writes(notebook))


def _plain_options(source: str) -> str:
    """A cell's options, one to a line. Quarto breaks a table whose caption is a YAML block."""
    options = yaml.safe_load("\n".join(re.findall(r"^#\| (.*)", source, re.MULTILINE)))
    return "".join(f"#| {name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in options.items()) + "pass"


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


def _run_quarto(page: Path, form: str) -> bytes:
    stage, command = page.parent, ["quarto", "render", page.name, "--to", form]
    result = subprocess.run(command, cwd=stage, capture_output=True, encoding="utf-8", errors="replace", check=False)
    log = re.sub(r"\x1b\[[\d;]*m", "", result.stdout + result.stderr)
    write_atomically(stage / "quarto.log", log)
    # Every warning is a flaw in the page: a missing citation, reference or image, or a label used twice.
    flaw = re.search(r"^\W*(?:ERROR|WARN).*", log, re.MULTILINE)
    if result.returncode or flaw:
        reason = flaw[0].strip() if flaw else f"exit status {result.returncode}"
        raise SelfReportError(f"Quarto could not render the paper: {reason}. Its log is {stage / 'quarto.log'}.")
    return (stage / "_output" / page.name).with_suffix(".pdf" if form == "typst" else ".html").read_bytes()
