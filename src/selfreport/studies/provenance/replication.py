"""The published battery on the paper's own models, whichever instrument the rest of the study uses."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd

from selfreport.core.config import read_yaml
from selfreport.core.identity import ModelSpec
from selfreport.core.profiles import pinned_revision
from selfreport.data.downloads import UnavailableError
from selfreport.lab import Lab
from selfreport.studies.provenance import protocol, rubric
from selfreport.studies.provenance.instrument import (
    BATTERY_DIGEST,
    FORMATS,
    OLMO,
    PYTHIA,
    Instrument,
    Settings,
    published,
)
from selfreport.study import Subject, Tables, while_online

AS_PUBLISHED = "as published"
_OLMO_BOS = "<|endoftext|>"


@dataclass(frozen=True)
class Replication:
    """Tables with items' numbers and no item's text. Each is empty if its model, `name`, is not in the run."""

    completions: pd.DataFrame
    triples: pd.DataFrame
    replies: pd.DataFrame


def is_published(model: ModelSpec) -> bool:
    """Whether it is one of the paper's own models, unchanged, under any label."""
    return model.name in (OLMO, PYTHIA) and model == ModelSpec(model.name, revision=pinned_revision(model.name))


def replicate(subject: Subject[Instrument, Settings]) -> Tables:
    """On one of the paper's models: the deterministic blocks in float32, and the negated frame as it was sampled."""
    lab, model, samples = subject.lab, subject.model, subject.settings.replication_samples
    if not is_published(model):
        return {}

    def kept(
        name: str, spec: ModelSpec, measure: Callable[[Subject[Instrument, Settings]], pd.DataFrame], *more: object
    ) -> pd.DataFrame:
        asked, inputs = (
            replace(subject, model=replace(spec, label="")).with_settings(items=None),
            [spec.identity, lab.seed, *more],
        )
        return _while_online(lab, name, inputs, lambda: measure(replace(asked, instrument=published())))

    exact = model if lab.remote else replace(model, dtype="float32")  # bfloat16 alone misses the tolerances
    tables = {
        "completions": kept("completions", exact, protocol.completions),
        "triples": kept("triples", exact, protocol.triples),
    }
    if model.name == OLMO and samples:
        tables["replies"] = kept("negated", model, _negated, samples, rubric.RECIPE)
    return {name: table.assign(model=model.label, name=model.name) for name, table in tables.items()}


def rubric_agreement(lab: Lab, replies: pd.DataFrame) -> pd.DataFrame:
    """How many `replies` get each pair of labels, the author's and ours. Here an abstention counts as `other`."""

    def count() -> pd.DataFrame:
        patterns = published().rubric or {}
        theirs = replies["text"].map(lambda text: rubric.label_by_patterns(text, patterns))
        pairs = pd.DataFrame(
            {"label": theirs, "builtin_label": replies["builtin_label"].replace(rubric.ABSTAINED, "other")}
        )
        return pairs.groupby(["label", "builtin_label"]).size().rename("replies").reset_index()

    return _while_online(lab, "rubrics", [rubric.RECIPE, list(replies["text"])], count)


def _negated(subject: Subject[Instrument, Settings]) -> pd.DataFrame:
    """With the two settings that a reimplementation could get wrong without noticing, each changed alone."""
    paper = read_yaml(subject.study.folder / "settings.yaml")["full"]
    subject = subject.with_settings(samples=subject.settings.replication_samples, max_tokens=paper["max_tokens"])
    items = [item for item in protocol.items(subject) if item.frame == "negated"]
    with_bos = [item._replace(prompt=_OLMO_BOS + item.prompt) for item in items]
    variants = {
        AS_PUBLISHED: protocol.replies(subject, FORMATS, items),
        f"no top-{protocol.TOP_K} limit": protocol.replies(subject, ["raw"], items, top_k=0),
        "with a BOS token": protocol.replies(subject, ["raw"], with_bos),
    }
    rows = pd.concat(table.assign(variant=name) for name, table in variants.items())
    return rows[["model", "item", "format", "variant", "label", "builtin_label", "as_ai"]].reset_index(drop=True)


def _while_online(lab: Lab, name: str, inputs: list[object], compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """Empty where the battery can be neither had nor stood in for."""
    try:
        return while_online(lab, f"published-{name}", [BATTERY_DIGEST, *inputs], compute)
    except UnavailableError:
        return pd.DataFrame()
