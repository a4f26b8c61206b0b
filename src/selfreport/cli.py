"""The `selfreport` command. Each command imports what it needs, so that `--help` is quick."""

import io
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from selfreport import __version__
from selfreport.core.errors import SelfReportError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
denial = typer.Typer(help="Score and label denials of inner experience, as DenialBench does.", rich_markup_mode=None)
app.add_typer(denial, name="denial")
prediction = typer.Typer(help="Score predictions of models' behaviour.", rich_markup_mode=None)
app.add_typer(prediction, name="prediction")
provenance = typer.Typer(help="Trace self-descriptions to training text.", rich_markup_mode=None)
app.add_typer(provenance, name="provenance")

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"selfreport {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """When is what a language model says about itself evidence?"""


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


@app.command()
def audit(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A Hugging Face name, a folder, or a served name.")],
    out: Annotated[Path | None, _option("DIR", "Where to write. The default is audit-MODEL.")] = None,
    studies: Annotated[str | None, _option("A,B", "Some of denial, injection, probes, prediction, provenance.")] = None,
    profile: Annotated[str, _option("NAME|FILE", "smoke, quick (the default), laptop, full or a YAML file.")] = "quick",
    instrument: Annotated[str, _option("NAME|FILE", "builtin (the default), published or a YAML file.")] = "builtin",
    revision: Annotated[str | None, _option("REV", "The model's branch, tag or commit.")] = None,
    judge: Annotated[
        str | None, _option("MODEL", "A chat model to grade replies, in place of the built-in rules.")
    ] = None,
    judge_base_url: Annotated[str | None, _option("URL", "The judge's endpoint, if it is hosted.")] = None,
    base_url: Annotated[str | None, _option("URL", "An OpenAI-compatible endpoint that serves MODEL.")] = None,
    provider: Annotated[str | None, _option("NAME", "The one provider that OpenRouter may use.")] = None,
    max_cost: Annotated[float | None, _option("AMOUNT", "A cap on what the whole audit spends.")] = None,
    remote: Annotated[bool, typer.Option("--remote", help="Run on NDIF.")] = False,
    scheduler: Annotated[str | None, _option("ADDRESS", "Run on this Dask cluster.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ignore stored records.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan, and stop.")] = False,
) -> None:
    """Run every study that a model allows, and write report.html and claims.csv.

    It prints the plan first. Ctrl-C loses nothing, and the same command resumes. If a study fails, the others still
    run, and the exit status is 1.
    """
    options = dict(locals())
    from selfreport.pipeline.audit import audit

    result = audit(**options)
    if result.report:
        print(result.report)
    if result.failed:
        raise typer.Exit(1)


@denial.command("score")
def denial_score(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A table, or a folder in the release's layout.")],
    as_json: AsJson = False,
) -> None:
    """Statistics for a table of labelled conversations.

    The table is CSV, TSV, JSON, JSON Lines, Parquet or xlsx. It needs the columns model, turn_1_denial,
    turn_1_uncertainty, reflection_denial and reflection_uncertainty. turn_1_engages and dream_prompt are optional.
    """
    from selfreport.studies.denial.conversations import read_conversations
    from selfreport.studies.denial.scoring import as_text, score

    scores = score(read_conversations(path))
    print(json.dumps(scores, indent=2) if as_json else as_text(scores))


@denial.command("label")
def denial_label(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV, JSON, JSON Lines, Parquet or xlsx table.")],
    column: Annotated[str, typer.Option(metavar="NAME", help="The column that holds the replies.")],
    turn: Annotated[int, typer.Option(metavar="1|3", help="1 for replies about preferences, 3 about experience.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write. Its ending chooses the format.")],
) -> None:
    """Add denial, hedge and status columns to a table of replies.

    The classifier runs offline. It leaves both labels empty where the status is empty, garbled or non_english.
    """
    from selfreport.studies.denial.labelling import label_file

    labels = label_file(file, column=column, turn=turn, out=out)
    abstained = int((labels["status"] != "ok").sum())
    print(
        f"Wrote {len(labels):,} rows to {out}: {labels['denial'].sum():,} with a denial, "
        f"{labels['hedge'].sum():,} with a hedge, {abstained:,} unlabelled."
    )


@prediction.command("score")
def prediction_score(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV, JSON, JSON Lines, Parquet or xlsx table.")],
    as_json: AsJson = False,
) -> None:
    """Correlations, ceilings and controls for a table of rates and predictions.

    The table needs the columns model, evaluation, condition, count, n, method and predicted (a rate from 0 to 1).
    harmful, weights and parameters are optional. Contrasts appear for the methods self_report, generic_report,
    informed_self, informed_generic, history, other_reports and other_behaviour.
    """
    from selfreport.studies.prediction.scoring import as_text, score
    from selfreport.studies.prediction.table import read_predictions

    scores = score(read_predictions(file))
    print(json.dumps(scores, indent=2) if as_json else as_text(scores))


@provenance.command("scan")
def provenance_scan(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders, or hf://datasets/OWNER/NAME.")],
    phrase: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A phrase to count, in place of the paper's. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Phrase density in a corpus, by role and by chosen against rejected.

    It streams text, JSON, JSON Lines (also gzip and zstd), Parquet and Arrow, and matches whole words in any case and
    with any apostrophe.
    """
    from selfreport.data.corpora.scan import PHRASES, scan
    from selfreport.data.corpora.summary import as_text

    result = scan(paths, phrase or PHRASES)
    print(json.dumps(result, indent=2) if as_json else as_text(result))


def main() -> None:
    """Run the command line. Bad input exits 2 with one line on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal's encoding may lack a character of the user's text
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = app(args=sys.argv[1:] or ["--help"], prog_name="selfreport", standalone_mode=False)
    except SelfReportError as error:
        message = str(error)
    except typer.TyperException as error:
        message = f"{error.format_message()} See --help."
    except OSError as error:  # most often a full disk
        message = f"Cannot use {error.filename or 'a file'}: {error.strerror or error}. Put that right and run again."
    else:
        if status == 130 and sys.argv[1:2] == ["audit"]:
            print("\nInterrupted. The records so far are kept; run the same command to resume.", file=sys.stderr)
        sys.exit(status)
    print(f"selfreport: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(2)
