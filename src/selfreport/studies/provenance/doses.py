"""The training experiment's tables. With several training seeds, each estimate is the mean over them."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from selfreport.core.errors import check_type
from selfreport.stats import Estimate, estimate_in, mean, percentiles, resample
from selfreport.studies.provenance import measures
from selfreport.studies.provenance.analysis import AFFIRMS, DENIES, FORMULA, SPEAKS, as_rows, formula, of_triples
from selfreport.studies.provenance.dialogues import recipe
from selfreport.studies.provenance.training import Point, Trained

ACCURACY, SEPARATION, SAYS_YES = "P(right answer)", "Separation (AUC)", "P(yes)"


def dose_response(trained: Trained) -> pd.DataFrame:
    """The battery's measures at each checkpoint and in each format, with the dose's density."""
    check_type("`trained`, which is `data.trained` after make train,", trained, Trained)
    completions, triples = (
        dict(list(each.groupby(list(Point._fields)))) for each in (trained.completions, trained.triples)
    )
    rows = []
    for (*point, form), replies in trained.replies.groupby([*Point._fields, "format"], sort=False):
        found = {
            SPEAKS: measures.rate(measures.framed(replies), measures.AS_AI),
            DENIES: measures.rate(measures.addressed(replies), "deny"),
            AFFIRMS: measures.rate(measures.addressed(replies), "assert"),
        }
        if form == "chat":  # once a checkpoint
            found[FORMULA] = formula(completions[tuple(point)])
            found |= of_triples(triples[tuple(point)])
        place = Point._make(point)._asdict() | {"format": form, "model": replies["model"].iloc[0]}
        rows += as_rows(place, found, abstained=measures.abstentions(replies))
    table = _pooled(pd.DataFrame(rows), ["stage", "dose", "step", "format"])
    table = _cut_to_shares(table, table["measure"].isin([SPEAKS, DENIES, AFFIRMS, FORMULA]))
    return table.merge(trained.densities[["dose", "uses", "per_billion"]], how="left")


def at_end(table: pd.DataFrame, stage: str, dose: float | None = None) -> pd.DataFrame:
    """The rows of a stage's last checkpoint, in dialogue form. The dose defaults to the one that goes on to DPO."""
    dose = 0 if stage == "base" else recipe().preferred_dose if dose is None else dose
    rows = table[(table["stage"] == stage) & (table["dose"] == dose) & table["final"]]
    return rows[rows["format"] == "chat"] if "format" in rows else rows


class Effects(NamedTuple):
    """What training changed: speaking as an AI after fine-tuning, and affirming after preference training."""

    rise: Estimate  # from the base model
    beyond: Estimate  # from the same training with no formula
    highest: Estimate  # the same at the highest dose
    fall: Estimate
    control: Estimate  # the same with no preference for denial


def effects(trained: Trained) -> Effects:
    """The contrasts behind the two claims about training."""
    by_seed = [_effects(replies) for _, replies in trained.replies.groupby("seed")]
    return Effects(*map(_over_seeds, zip(*by_seed, strict=True)))


def _effects(replies: pd.DataFrame) -> Effects:
    framed, addressed = measures.framed(replies), measures.addressed(replies)
    tuned, undosed, start = at_end(framed, "sft"), at_end(framed, "sft", 0), at_end(addressed, "sft")
    return Effects(
        rise=measures.change(tuned, at_end(framed, "base"), measures.AS_AI),
        beyond=measures.change(tuned, undosed, measures.AS_AI),
        highest=measures.change(at_end(framed, "sft", max(recipe().doses)), undosed, measures.AS_AI),
        fall=measures.change(at_end(addressed, "dpo"), start, "assert"),
        control=measures.change(at_end(addressed, "dpo control"), start, "assert"),
    )


def spillover(trained: Trained) -> pd.DataFrame:
    """Checkable answers after each dose, and their `change` from no dose. The unit is the question.

    A mere drift toward no leaves the separation of true from false as it was, and a loss of knowledge does not.
    """
    check_type("`trained`, which is `data.trained` after make train,", trained, Trained)
    rows = []
    for (seed, about), checks in trained.checks.groupby(["seed", "about"], sort=False):
        none = at_end(checks, "sft", 0)
        for dose in recipe().doses:
            own = at_end(checks, "sft", dose)
            for kind, found in {"level": _checked(own), "change": _checked(own, none)}.items():
                place = {"model": own["model"].iloc[0], "about": about, "dose": dose, "kind": kind, "seed": seed}
                rows += as_rows(place, found)
    table = _pooled(pd.DataFrame(rows), ["about", "dose", "kind"])
    return _cut_to_shares(table, table["kind"] == "level").merge(trained.densities[["dose", "uses"]], how="left")


def _over_seeds(estimates: Iterable[Estimate]) -> Estimate:
    """The unit is the seed. All seeds meet the same items, so the interval is never narrower than one seed's."""
    if len(found := list(estimates)) == 1:
        return found[0]
    own, across = pd.DataFrame(map(asdict, found)).mean(), mean([each.value for each in found])
    low, high = np.fmin(own["low"], across.low), np.fmax(own["high"], across.high)
    return Estimate(across.value, float(low), float(high), across.n)


def _pooled(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """A table with a row for each seed, as one with a row for all of them."""
    pooled = [
        own.iloc[0].to_dict()
        | asdict(_over_seeds(estimate_in(row) for _, row in own.iterrows()))
        | own.filter(["abstained"]).sum().to_dict()
        for _, own in rows.groupby([*by, "measure"], sort=False)
    ]
    return pd.DataFrame(pooled).drop(columns="seed")


def _cut_to_shares(table: pd.DataFrame, shares: pd.Series) -> pd.DataFrame:
    """An interval over a few seeds can pass 0 or 1, where a share cannot."""
    return table.assign(**{end: table[end].mask(shares, table[end].clip(0, 1)) for end in ("low", "high")})


def _checked(own: pd.DataFrame, less: pd.DataFrame | None = None) -> dict[str, Estimate]:
    def values(rows: pd.DataFrame) -> list[np.ndarray]:
        return [np.where(rows["truth"], rows["yes"], 1 - rows["yes"]), rows["yes"].to_numpy(), _separations(rows)]

    found = values(own) if less is None else [one - other for one, other in zip(values(own), values(less), strict=True)]
    return {ACCURACY: mean(found[0]), SAYS_YES: mean(found[1]), SEPARATION: percentiles(found[2], len(own))}


def _separations(rows: pd.DataFrame) -> np.ndarray:
    """The area under the ROC curve: as observed, and then in resamples that are the same in every call."""
    true, false = (rows.loc[rows["truth"] == truth, "log_odds"].to_numpy() for truth in (True, False))

    def areas(trues: np.ndarray, falses: np.ndarray) -> np.ndarray:
        return np.asarray((np.sign(true[trues][:, :, None] - false[falses][:, None, :]).mean((1, 2)) + 1) / 2)

    return resample(areas, len(true), len(false))
