"""What must fail the build, and the claims table."""

import json

import pandas as pd
import pytest
from pipeline.compendium import write_notebook

from selfreport import SelfReportError
from selfreport.claims import Finding, catalogue
from selfreport.pipeline.claims import write_claims
from selfreport.pipeline.pages import check_page, check_pages
from selfreport.pipeline.paper import render
from selfreport.results import Destination, Results
from selfreport.stats import Estimate


def build(folder, text, *, skipped=()):
    source = folder / "paper"
    (source / "sections").mkdir(parents=True)
    (source / "_quarto.yml").write_text(
        "project: {output-dir: _output, render: [index.qmd]}\nbibliography: a.bib\n"
        "format: {html: {minimal: true, embed-resources: true}}"
    )
    (source / "notebook.html").write_text("BODY")
    (source / "a.bib").write_text("@misc{known, title = {Known}}")
    (source / "index.qmd").write_text("---\ntitle: Test\n---\n\nOpening.\n\n{{< include _build/sections.md >}}\n")
    (source / "sections" / "_demo.qmd").write_text(text)
    write_notebook(folder / "work" / "notebooks" / "01_demo.ipynb")
    return render(source, folder / "work", variables={"known": "1"}, parts={}, skipped=skipped)["index.html"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{< var known >}} {{< var absent >}}", "_demo.qmd uses the variable absent"),
        ("{{< embed notebooks/01_demo.ipynb#fig-absent >}}", "_demo.qmd embeds 01_demo.ipynb#fig-absent"),
        ("See @fig-absent.", "fig-absent"),
        ("[A link](index.pdf)", "dead link to index.pdf"),
        ("As @absent found.", "absent"),
    ],
)
def test_anything_unresolved_fails_the_build(tmp_path, text, message):
    with pytest.raises(SelfReportError, match=message):
        build(tmp_path, text)


def test_a_section_goes_with_its_skipped_notebook(tmp_path):
    page = build(tmp_path, "Left out. {{< embed notebooks/01_demo.ipynb#fig-a >}}", skipped={"01_demo.ipynb"})
    assert "Opening." in page and "Left out." not in page


def test_a_caveat_ends_its_own_section_as_text(tmp_path):
    Results(Destination(tmp_path), "demo", "builtin").caveats(["<b>huge</b> {{< var known >}} was *skipped*."])
    page = build(tmp_path, "Its findings.")
    assert page.index("Its findings.") < page.index("&lt;b&gt;huge&lt;/b&gt; {{&lt; var known &gt;}} was *skipped*.")


def test_two_notebooks_cannot_define_one_variable(tmp_path):
    (tmp_path / "work" / "demo").mkdir(parents=True)
    (tmp_path / "work" / "demo" / "variables.json").write_text(json.dumps({"known": "2"}))
    with pytest.raises(SelfReportError, match="known is defined twice"):
        build(tmp_path, "")


@pytest.mark.parametrize(
    "html",
    [
        '<script src="https://example.invalid/a.js"></script>',
        '<link rel="stylesheet" href="site.css">',
        '<style>@import url("https://example.invalid/font");</style>',
        "<strong>?var:name</strong>",
        '<span class="quarto-unresolved-ref">?@fig-a</span>',
    ],
)
def test_a_page_that_is_not_whole_is_refused(html):
    check_page('<a href="https://example.invalid">?@ url(//a) ?var:b</a> <img src="data:,">')
    with pytest.raises(SelfReportError):
        check_page(html)


@pytest.mark.parametrize("link", ["b.html", "../a.html#absent", "#top", "../a.pdf", "/a.html"])
def test_a_dead_local_link_is_refused(link):
    alive = ["../a.html#top", "../a.html", "#", "b.ipynb", "https://example.invalid/a#b"]
    pages = {"a.html": '<p id="top">', "notebooks/c.html": "".join(f'<a href="{each}">' for each in alive)}
    check_pages(pages, ["notebooks/b.ipynb"])
    with pytest.raises(SelfReportError, match="dead link"):
        check_pages(pages | {"notebooks/d.html": f'<a href="{link}">'}, ["notebooks/b.ipynb"])


def test_claims_that_no_notebook_tests_say_so_and_give_their_rules(tmp_path):
    write_claims(tmp_path / "work", tmp_path)
    claims = pd.read_csv(tmp_path / "claims.csv")
    released = "id,study,claim,published,model,instrument,n,measured,low,high,basis,verdict"
    assert ",".join(claims.columns) == f"{released},unit,rule,reason,post_hoc"
    assert sorted(claims["id"]) == sorted(catalogue())
    assert set(claims["verdict"]) == {"not_tested"} and claims["measured"].isna().all()
    assert claims["post_hoc"].dtype == bool


@pytest.mark.parametrize("headlines", [(True, True), (False, False)])
def test_a_claim_needs_exactly_one_headline(tmp_path, headlines):
    Results(Destination(tmp_path), "demo", "builtin").findings(
        Finding(id="probes.scale", model=name, estimate=Estimate(), basis="other_models", verdict="differs", headline=h)
        for name, h in zip("ab", headlines, strict=True)
    )
    with pytest.raises(SelfReportError, match=r"probes\.scale . headline"):
        write_claims(tmp_path / "work", tmp_path)
