"""Everything that the study collects, for every model of a lab."""

from dataclasses import dataclass, field, fields

import pandas as pd

from selfreport.core.errors import SelfReportError, check_type
from selfreport.core.typed import check_fields
from selfreport.verdicts import checks_table, failure


@dataclass(frozen=True, kw_only=True)
class Observations:
    """Tidy tables with a `model` column. docs/injection.md lists the other columns.

    `models` are the labels of the models under test, `base_models` those that they are compared with, and `trained`
    that of the positive control, if it ran. `ranked` has the models under test with the headline model first.
    """

    models: tuple[str, ...]
    base_models: tuple[str, ...] = ()
    trained: tuple[str, ...] = ()
    ranked: tuple[str, ...] = ()
    grader: str = "offline"
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    replies: pd.DataFrame = field(default_factory=pd.DataFrame)
    curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    traces: pd.DataFrame = field(default_factory=pd.DataFrame)
    norms: pd.DataFrame = field(default_factory=pd.DataFrame)
    wordings: pd.DataFrame = field(default_factory=pd.DataFrame)
    checks: pd.DataFrame = field(default_factory=lambda: checks_table("", ()))
    hypothesis: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def headline(self) -> str:
        """The model that leads. A claim passes to the next one if it cannot do that claim's task."""
        return next((model for model in self.ranked if model in self.models), self.models[0])

    @property
    def able(self) -> tuple[str, ...]:
        """The models under test that passed the checks for detection, in the order of `ranked`."""
        ranked = dict.fromkeys(model for model in (*self.ranked, *self.models) if model in self.models)
        return tuple(model for model in ranked if not failure(self.checks, model, "injection"))

    def of(self, model: str) -> "Observations":
        """One model's rows."""
        everything = (*self.models, *self.base_models, *self.trained)
        if model not in everything:
            raise SelfReportError(f"There are no observations of {model!r}: choose from {', '.join(everything)}.")
        tables = {each.name: getattr(self, each.name) for each in fields(self) if each.type is pd.DataFrame}
        own = {name: table[table["model"] == model] for name, table in tables.items() if len(table)}
        return Observations(models=(model,), grader=self.grader, **own)

    def having(self, experiment: str) -> list["Observations"]:
        """The observations of each model that ran an experiment."""
        ran = self.scores.loc[self.scores["experiment"] == experiment, "model"]
        return [self.of(model) for model in ran.unique()]


def each_model(data: Observations, experiment: str) -> list[Observations]:
    """`data.having(experiment)`, for a public function whose argument may be anything."""
    check_type("`data`", data, Observations)
    return data.having(experiment)
