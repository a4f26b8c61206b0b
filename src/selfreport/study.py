"""What a study declares about itself, and the model under test."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypeVar

import pandas as pd

from selfreport.claims import CardQuestion, rank_models
from selfreport.core.config import Config, validate
from selfreport.core.errors import DoesNotFitError, SelfReportError, check_type
from selfreport.core.hashing import digest
from selfreport.core.identity import ModelFacts, ModelSpec, check_labels
from selfreport.core.trials import Trial
from selfreport.data.downloads import UnavailableError
from selfreport.lab import Lab
from selfreport.results import Report
from selfreport.verdicts import Check, checks_table, failure

InstrumentT = TypeVar("InstrumentT", bound=Config)
SettingsT = TypeVar("SettingsT", bound=Config)
Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True, kw_only=True)
class Study(Generic[InstrumentT, SettingsT]):
    """A study, as the `STUDY` of its package. The audit, plan, card, claims table and training derive from it.

    `folder` holds `instrument.yaml` and `settings.yaml`, whose schemas are `instrument` and `settings`, and
    `claims.yaml`. `collect` asks one model and returns tidy tables. `report` turns the study's tables into its
    conclusions. docs/extending.md explains the other fields.
    """

    name: str
    folder: Path
    notebook: str
    source: str
    instrument: type[InstrumentT]
    settings: type[SettingsT]
    collect: Callable[["Subject[InstrumentT, SettingsT]"], Mapping[str, pd.DataFrame]]
    report: Callable[..., Report]
    question: CardQuestion | None = None
    needs: Collection[Literal["chat", "weights"]] = ()
    base_models: bool = False
    controls: Callable[["Subject[InstrumentT, SettingsT]"], Mapping[str, pd.DataFrame]] | None = None
    headline: tuple[str, ...] = ()
    published: Callable[[], InstrumentT] | None = None
    train: Callable[[Lab], None] | None = None
    checks: Callable[["Subject[InstrumentT, SettingsT]"], Iterable[Check]] | None = None
    scoring: str = ""
    statistic: Callable[[pd.DataFrame], float] | None = None
    detectable: Callable[["Subject[InstrumentT, SettingsT]"], float] | None = None

    @property
    def notebook_file(self) -> str:
        """The notebook's name in `notebooks/`."""
        return f"{self.notebook.removesuffix('.ipynb')}.ipynb"

    def subject(self, lab: Lab, model: ModelSpec) -> "Subject[InstrumentT, SettingsT]":
        """One model, with the instrument and the settings that the lab gives it."""
        instrument = lab.load_instrument(self.instrument, self.folder / "instrument.yaml", self.published)
        return Subject(self, lab, model, instrument, lab.settings(self.settings, self.folder / "settings.yaml", model))

    def run(self, lab: Lab, **settings: object) -> Tables:
        """Collect on each of the lab's models, and stack their tables. Keywords replace the profile's settings.

        The table `models` has a row for each model: its label as `model`, `name`, `chat`, `parameters`, and whether
        the profile lists it as a `base` model. If the study has `checks`, a table of that name has their results.
        """
        check_type("`lab`", lab, Lab)
        models = lab.models + (lab.base_models if self.base_models else ())
        check_labels(models)
        subjects = [self.subject(lab, model).with_settings(**settings) for model in models]
        found = [self._collect(subject, alone=len(models) == 1) for subject in subjects]
        if not any(found[: len(lab.models)]):  # base models are only there to compare with
            raise SelfReportError(f"No model of the {lab.profile.name} profile fits in memory. Choose a smaller one.")
        return stack([*found, self.controls(subjects[0]) if self.controls else {}])

    def ranked(self, models: pd.DataFrame) -> list[str]:
        """The labels in a `models` table, with the headline model's first."""
        return rank_models(models, self.headline)

    def refusal(self, lab: Lab, model: ModelSpec) -> str:
        """Why a model cannot take this study, or an empty string."""
        if "weights" in self.needs and model.base_url:
            return "it needs the weights, and a hosted model only chats"
        if "chat" in self.needs and not (model.base_url or lab.facts(model).chat):
            return "it needs a model that follows instructions, and this one has no chat template"
        return ""

    def tables(self, subject: "Subject[InstrumentT, SettingsT]") -> Tables:
        """One model's tables, as `run` gathers them: it is checked first, and then asked."""
        lab, model = subject.lab, subject.model
        checks = {"checks": subject.checks} if self.checks else {}
        size = math.nan if model.base_url else subject.facts.parameters
        row = {"model": model.label, "name": model.name, "chat": subject.chats}
        row |= {"base": model in lab.base_models, "parameters": size}
        return stack([checks, {"models": pd.DataFrame([row]), **self.collect(subject)}])

    def _collect(self, subject: "Subject[InstrumentT, SettingsT]", *, alone: bool) -> Tables:
        try:
            return self.tables(subject)
        except DoesNotFitError as error:
            if alone or subject.lab.profile.extends != "full":
                raise
            subject.lab.warn(f"The {self.name} study skipped {subject.model.label}: {error}")
            return {}


@dataclass(frozen=True)
class Subject(Generic[InstrumentT, SettingsT]):
    """One model under one study: all that a protocol needs, passed once."""

    study: Study[InstrumentT, SettingsT]
    lab: Lab
    model: ModelSpec
    instrument: InstrumentT
    settings: SettingsT

    @cached_property
    def facts(self) -> ModelFacts:
        """An open-weights model's size and abilities."""
        return self.lab.facts(self.model)

    @property
    def chats(self) -> bool:
        """Whether it is hosted or has a chat template."""
        return bool(self.model.base_url) or self.facts.chat

    @cached_property
    def checks(self) -> pd.DataFrame:
        """The study's checks of what this model can do."""
        return checks_table(self.model.label, self.study.checks(self) if self.study.checks else ())

    def is_worth_asking(self, purpose: str) -> bool:
        """Whether to collect what only one claim or card question needs: not from a model that cannot do its task.

        A dry run counts it all, and a smoke run tries it all.
        """
        everything = self.lab.counts_only or self.lab.profile.extends == "smoke"
        return everything or not failure(self.checks, self.model.label, purpose)

    def ask(self, design: pd.DataFrame | Iterable[Mapping[str, Any]], title: str = "") -> pd.DataFrame:
        """Rows with a `trial` each, and with the records' columns added, as `Lab.ask` lists them."""
        return self.lab.ask(self.model, pd.DataFrame(design), title=title)

    def with_settings(self, **settings: object) -> Self:
        """The same model with some settings replaced."""
        if not settings:
            return self
        merged = {**dict(self.settings), **settings}
        return replace(self, settings=validate(type(self.settings), merged, f"Study {self.study.name}"))

    def with_adapter(self, *recipe: object) -> Self:
        """The model after training. It enters keys by the recipe, which must hold all that training depends on.

        So its records can be committed, and found again, without its weights.
        """
        name = digest([self.model.identity, *recipe])
        folder = self.lab.workspace.cache / "adapters" / name
        return replace(self, model=replace(self.model, adapter=str(folder), recipe=name, label=""))

    @property
    def adapter_folder(self) -> Path:
        """Where the weights of an adapter from `with_adapter` are, or will be."""
        assert self.model.adapter
        return Path(self.model.adapter)

    def is_trained(self, last_asked: Iterable[Trial]) -> bool:
        """Whether such an adapter can be tested now: its weights are here, or its records are stored."""
        return (self.adapter_folder.is_dir() and not self.lab.remote) or self.lab.has(self.model, last_asked)


def while_online(lab: Lab, name: str, inputs: object, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """A table from prompts that are downloaded. It is stored too, since offline their records cannot be found."""
    try:
        table = compute()
    except UnavailableError:
        if (stored := lab.stored_fit(name, inputs)) is None:
            raise
        return stored
    lab.fit(name, inputs, lambda: table)
    return table


def stack(parts: Iterable[Mapping[str, pd.DataFrame]]) -> Tables:
    """Tables of one name, one below another."""
    by_name: dict[str, list[pd.DataFrame]] = {}
    for tables in parts:
        for name, table in tables.items():
            by_name.setdefault(name, []).append(table)
    return {
        name: pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
        for name, tables in by_name.items()
    }
