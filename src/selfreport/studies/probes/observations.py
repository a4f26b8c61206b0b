"""Everything that the study collects, for every model of a lab."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from selfreport.claims import rank_models
from selfreport.core.typed import check_fields
from selfreport.studies.probes.checks import ReadoutCheck, checks, model_checks
from selfreport.studies.probes.instrument import PAPER_MODEL
from selfreport.verdicts import checks_table


@dataclass(frozen=True, kw_only=True)
class Observations:
    """Tidy tables with a `model` column. docs/probes.md lists the other columns.

    Questions that presuppose the answer on experience never train these probes. If the instrument has any,
    `with_presupposing` holds the same study with them in. `on_published` holds the study on the authors' questions,
    for the models whose settings ask for both sets.
    """

    models: pd.DataFrame
    answers: pd.DataFrame
    layers: pd.DataFrame
    with_presupposing: "Observations | None" = None
    on_published: "Observations | None" = None

    def __post_init__(self) -> None:
        check_fields(self)

    def by_model(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each model's label and answers."""
        return iter(self.answers.groupby("model", sort=False))

    @cached_property
    def ranked(self) -> list[str]:
        """The models' labels, with the headline model's first."""
        return rank_models(self.models, [PAPER_MODEL])

    @cached_property
    def checked(self) -> dict[str, list[ReadoutCheck]]:
        """Every check on each model."""
        return {model: checks(answers) for model, answers in self.by_model()}

    @cached_property
    def checks(self) -> pd.DataFrame:
        """What each model can do, which decides whether its answers count."""
        tables = [checks_table(model, model_checks(found)) for model, found in self.checked.items()]
        return pd.concat(tables, ignore_index=True)
