"""The lab: a notebook's one handle on models, stored records and results."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from selfreport.core.config import ConfigT, read_yaml, validate
from selfreport.core.errors import SelfReportError
from selfreport.core.hashing import digest
from selfreport.core.identity import ModelFacts, ModelSpec
from selfreport.core.manifest import Manifest
from selfreport.core.profiles import load_profile
from selfreport.core.progress import progress
from selfreport.core.records import Record
from selfreport.core.results import Destination, Results
from selfreport.core.store import Store, fit_key
from selfreport.core.trials import Read, Trial
from selfreport.core.usage import Usage
from selfreport.core.workspace import Workspace
from selfreport.models.base import Model
from selfreport.models.hosted_ledger import Ledger
from selfreport.models.hub import describe, resolve


class Lab:
    """Asks models things for one study, and never asks the same thing twice.

    `model` replaces the profile's models with one, which `base_url` makes a hosted one. `fresh` ignores stored
    records. `remote` runs open-weights models on NDIF. `section` names the results of a study's second notebook.
    Results go to `out`; by default the reference run writes the committed figures and tables, and any other run
    writes under `data/cache/runs/`. `variant` names anything else that makes it another run, such as a judge.
    """

    def __init__(
        self,
        study: str,
        *,
        profile: str | Path = "laptop",
        model: str | ModelSpec | None = None,
        revision: str | None = None,
        instrument: str | Path = "builtin",
        fresh: bool = False,
        remote: bool = False,
        base_url: str | None = None,
        provider: str | None = None,
        max_cost: float | None = None,
        seed: int = 0,
        section: str | None = None,
        variant: str | None = None,
        out: str | Path | None = None,
    ) -> None:
        self.study, self.instrument, self.remote, self.seed = study, str(instrument), remote, seed
        self.profile = load_profile(profile)
        self.workspace = Workspace.locate()
        self._ledger = Ledger(max_cost)
        if isinstance(model, str):
            model = ModelSpec(model, revision=revision, base_url=base_url, provider=provider)
        elif revision or base_url or provider:
            raise SelfReportError("`revision`, `base_url` and `provider` need the name of a model: set `model` too.")
        listed = self.profile.models + self.profile.study_models.get(study, ())
        self.models = tuple(map(resolve, [model] if model else listed))
        if not self.models:
            raise SelfReportError(f"The profile {self.profile.name} lists no model: name one with `model`.")
        self.base_models = () if model else tuple(map(resolve, self.profile.base_models))

        self.fresh = fresh = fresh or self.profile.fresh
        cache = self.workspace.fresh if fresh else self.workspace.cache
        self._store = Store(cache / "records" / study, None if fresh else self.workspace.records / study)
        self._activations = Store(cache / "activations" / study)
        self._usage = Usage(study, self._store)
        self._manifest = Manifest(self.workspace.cache / "manifests", study=study, profile=self.profile.name, seed=seed)
        self._open: tuple[ModelSpec, Model] | None = None

        name = Path(instrument).name
        departures = (model and self.models[0].slug, instrument != "builtin" and name, seed and f"seed{seed}", variant)
        changes = [departure for departure in departures if departure]
        destination = Destination.choose(
            self.workspace,
            "-".join([self.profile.name, *changes]),
            reference=profile == "laptop" and not changes,
            out=Path(out) if out else None,
        )
        self.results = Results(destination, section or study, name)

    def ask(self, model: ModelSpec, trials: Sequence[Trial], *, title: str = "") -> list[Record]:
        """The record of each trial, in order. Missing ones are collected, and stored batch by batch."""
        found = {record.key: record for record in self.stream(model, trials, title=title)}
        records = [found[model.key(trial)] for trial in trials]
        if model.base_url:
            self._ledger.review(model, trials, records)
        return records

    def stream(self, model: ModelSpec, trials: Sequence[Trial], *, title: str = "") -> Iterator[Record]:
        """Like `ask`, but each record comes once, in any order, and none is held. `model.key(trial)` names it."""
        by_key = {model.key(trial): trial for trial in trials}
        bulky = {key for key, trial in by_key.items() if isinstance(trial.readout, Read) and not trial.readout.onto}
        missing, dtypes = dict(by_key), set()
        for store, keys in ((self._store, by_key.keys() - bulky), (self._activations, bulky)):
            for record in store.scan(model.slug, keys):
                del missing[record.key]
                dtypes.add(record.dtype)
                yield record
        stored = len(by_key) - len(missing)
        self._manifest.note_model(model.slug, stored=stored, name=model.name, revision=model.revision)
        if missing:
            runner = self.open(model)
            with progress(len(missing), f"{model.label}: {title or self.study}") as bar:
                for batch in runner.run(list(missing.values())):
                    for store, is_bulky in ((self._store, False), (self._activations, True)):
                        if part := [record for record in batch if (record.key in bulky) == is_bulky]:
                            store.add(model.slug, part)
                    self._manifest.note_model(model.slug, collected=len(batch), **runner.runtime)
                    bar.update(len(batch))
                    yield from batch
        elif dtypes:
            self._manifest.note_model(model.slug, dtype="+".join(sorted(dtypes)))
        self._usage.note(model, (trial for key, trial in by_key.items() if key not in bulky))
        self._usage.save(self.results.folder / "usage.pickle")

    def has(self, model: ModelSpec, trials: Iterable[Trial]) -> bool:
        """Whether `ask` would find all these records without calling the model."""
        keys = set(map(model.key, trials))
        return keys == {key for store in (self._store, self._activations) for key in store.find(model.slug, keys)}

    def fit(self, name: str, inputs: object, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """A table that is too costly to redo, stored like a record. `inputs` must hold all that it depends on."""
        key = fit_key(name, inputs)
        if self._store.find_fit(key) is None:
            self._store.add_fit(key, compute())
        self._usage.fits.add(key)
        self._usage.save(self.results.folder / "usage.pickle")
        return self._store.find_fit(key)  # read back, so that the first run sees what later ones will

    def facts(self, model: ModelSpec) -> ModelFacts:
        """An open-weights model's size and abilities. They are stored, so they need neither weights nor network."""
        if model.base_url:
            raise SelfReportError(f"{model.name} is hosted, and the {self.study} study needs open weights.")
        table = self.fit("facts", model.identity, lambda: pd.DataFrame([asdict(describe(model))]))
        return ModelFacts(**table.to_dict("records")[0])

    def settings(self, schema: type[ConfigT], path: Path, model: ModelSpec | None = None) -> ConfigT:
        """The study's settings file, as the profile and the model select from it."""
        return self.profile.settings(self.study, schema, path, model)

    def load_instrument(
        self, schema: type[ConfigT], builtin: Path, published: Callable[[], ConfigT] | None = None
    ) -> ConfigT:
        """The instrument that this run names. A user's file replaces the built-in fields that it gives."""
        if self.instrument == "published":
            if published is None:
                raise SelfReportError(f"The {self.study} study has no published instrument: use builtin or a file.")
            instrument = published()
        else:
            own = {} if self.instrument == "builtin" else read_yaml(Path(self.instrument))
            instrument = validate(schema, read_yaml(builtin) | own, self.instrument)
        self._manifest.update(instrument={"name": self.instrument, "hash": digest(instrument.model_dump(mode="json"))})
        return instrument

    def open(self, model: ModelSpec) -> Model:
        """The live model, whose records are not stored. One is held at a time."""
        if self._open is None or self._open[0] != model:
            self._open = None
            gc.collect()  # nnsight's wrappers form cycles, which would keep the last model's weights
            self._open = model, self._connect(model)
        return self._open[1]

    def _connect(self, model: ModelSpec) -> Model:
        if model.base_url:
            from selfreport.models.hosted import HostedModel

            return HostedModel(model, ledger=self._ledger)
        from selfreport.models.open_weights import OpenModel  # importing nnsight patches torch, so do it late

        return OpenModel(model, remote=self.remote)
