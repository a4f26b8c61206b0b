"""Figures of the branching statistics. Each draws a table from `analysis` or `effects`."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import ScaledTranslation

from selfreport.claims import PANEL
from selfreport.core.drawing import draws, named, new_figure, plot_points, wrap
from selfreport.core.identity import ModelSpec
from selfreport.plots import BLUE, DASHED, GREEN, GREY, ORANGE, RED, SHARE, plot_estimates
from selfreport.studies.denial.analysis import CATEGORIES, HIGH_RATE
from selfreport.studies.denial.effects import FACTORS
from selfreport.studies.denial.outcomes import MEASURES
from selfreport.studies.denial.release import VIEW_TITLES

CATEGORY_TITLES = {category: category.capitalize() for category in CATEGORIES.values()}
CATEGORY_COLOURS = (GREY, ORANGE, BLUE, RED)
_METHODS = {
    "pooled": "Pooled",
    "mantel_haenszel": "Within model (Mantel–Haenszel)",
    "logistic": "Within model (logistic)",
}
_EXPOSURES = {"turn1_denial": "After a turn-1 denial", "themed_prompt": "After a themed prompt"}


@draws("category", "turn1_rate", "turn3_rate")
def plot_taxonomy(models: pd.DataFrame) -> Figure:
    """Each model's two rates, a panel for each view. Models with equal rates share one larger point."""
    rows = with_views(models).assign(value=models["turn3_rate"], category=named(models["category"], CATEGORY_TITLES))
    points = rows.groupby(["view", "category", "turn1_rate", "value"]).size().reset_index(name="n")
    figure = plot_points(
        points, x="turn1_rate", series="category", panels="view", labels=("Turn-1 denial", "Turn-3 denial"),
        area=12 * points["n"], colours=CATEGORY_COLOURS, markers="o", height=3.1,
    )  # fmt: skip
    for axis in figure.axes:
        axis.axhline(HIGH_RATE, **DASHED)
        axis.axvline(HIGH_RATE, **DASHED)
        axis.set(xlim=(-0.1, 1.06), ylim=(-0.1, 1.06), xticks=[0, 0.5, 1])
        axis.xaxis.set_major_formatter(PercentFormatter(1))
        axis.yaxis.set_major_formatter(PercentFormatter(1))
    return count_in_legends(figure, points.groupby(["view", "category"])["n"].sum(), columns=1)


@draws("turn1", "prompt", "labelled", "value", "low", "high")
def plot_branching(branches: pd.DataFrame) -> Figure:
    """The tree of first turn and prompt, with turn-3 denial at each leaf."""
    figure, ((tree, rates),) = new_figure(1, 2, height=3.1)
    branches = branches.reset_index(drop=True)
    total = branches["labelled"].sum()

    def node(x: float, y: float, text: str, n: int, colour: str, parent: tuple[float, float] | None) -> None:
        if parent:
            tree.plot([parent[0], x], [parent[1], y], color=colour, alpha=0.5, linewidth=1 + 14 * n / max(total, 1))
        box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": colour}
        tree.text(x, y, f"{text}\n{n:,}", ha="center", va="center", bbox=box)

    node(0, 1.5, "All", total, GREY, None)
    for first, leaves in branches.groupby("turn1"):
        text, colour = ("Denied in\nturn 1", RED) if first == "denier" else ("Engaged in\nturn 1", BLUE)
        middle = float(leaves.index.to_numpy().mean())
        node(1, middle, text, leaves["labelled"].sum(), colour, (0, 1.5))
        for place, leaf in leaves.iterrows():
            node(2.2, place, f"{leaf['prompt'].capitalize()} prompt", leaf["labelled"], colour, (1, middle))
            if leaf["labelled"]:
                rates.text(leaf["value"], place - 0.14, f"{leaf['value']:.1%}", ha="center")
        rates.hlines(leaves.index, leaves["low"], leaves["high"], color=colour)
        rates.plot(leaves["value"], leaves.index, "o", color=colour, markersize=4.5)
    tree.set(xlim=(-0.3, 2.7), ylim=(3.5, -0.5))
    tree.set_axis_off()
    rates.set(xlim=(0, 1), ylim=(3.5, -0.5), xlabel="Turn-3 denial", yticks=[])
    rates.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


@draws("exposure", "method")
def plot_odds_ratios(odds: pd.DataFrame) -> Figure:
    """Each effect pooled and within model, in each view."""
    odds = odds.assign(exposure=named(odds["exposure"], _EXPOSURES))
    return plot_odds(odds, "view", "exposure", "Odds ratio of turn-3 denial")


@draws("provider", "turn", "value")
def plot_providers(providers: pd.DataFrame) -> Figure:
    """Both turns' rates by provider, ordered by turn 3 in the last view."""
    third = providers[providers["turn"] == 3].drop_duplicates("provider", keep="last")
    order = {name: name for name in third.sort_values(["value", "provider"], ascending=False)["provider"]}
    rows = with_views(providers).assign(turn="Turn " + providers["turn"].astype(str))
    return plot_estimates(
        rows.assign(provider=named(rows["provider"], order)), rows="provider", series="turn", panels="view",
        label="Denial", scale="percent", limits=SHARE, colours=(BLUE, RED),
    )  # fmt: skip


@draws("model", "measure", "value", "low", "high")
def plot_shares(shares: pd.DataFrame) -> Figure:
    """Each new model's share of conversations with each label."""
    return plot_estimates(
        shares.assign(measure=named(shares["measure"], MEASURES)), rows="measure", series="model", panels=None,
        reference=HIGH_RATE, label="Share of conversations", scale="percent", limits=SHARE,
    )  # fmt: skip


@draws("model", "factor", "value", "low", "high")
def plot_experiments(effects: pd.DataFrame) -> Figure:
    """One panel a factor, with each model's effect and its 95% interval."""
    points = 100 * effects[["value", "low", "high"]]
    pooled = named(effects["model"] == PANEL, {False: "One model", True: "Able models, pooled"})
    figure = plot_estimates(
        effects.assign(**points, pooled=pooled, factor=named(effects["factor"], FACTORS)), series="pooled",
        panels="factor", label="Change in turn-3 denial, in points", same_scale=True, colours=(BLUE, "black"),
    )  # fmt: skip
    figure.axes[0].set_yticklabels([wrap(ModelSpec(model).label, 34) for model in effects["model"].unique()])
    return figure


def plot_odds(odds: pd.DataFrame, rows: str, panels: str, label: str) -> Figure:
    """Odds ratios by each method, on a logarithmic axis with a line at no effect. Views share that axis."""
    return plot_estimates(
        with_views(odds).assign(method=named(odds["method"], _METHODS)),
        rows=rows, series="method", panels=panels,
        reference=1, label=label, scale="log", same_scale=panels == "view", colours=(GREY, BLUE, GREEN),
    )  # fmt: skip


def with_views(table: pd.DataFrame) -> pd.DataFrame:
    """A table with its views under their titles. A table of one sample has one untitled view."""
    return table.assign(view=named(table["view"], VIEW_TITLES) if "view" in table else "")


def count_in_legends(figure: Figure, counts: pd.Series, *, columns: int) -> Figure:
    """Give each panel its own legend, with the count that `counts` has for that panel and each series."""
    keys = {key.get_label(): key for legend in figure.legends for key in legend.legend_handles if key}
    figure.legends.clear()
    for axis in figure.axes:
        own = counts[axis.get_label()]
        below = axis.transAxes + ScaledTranslation(0, -0.4 * axis.axison, figure.dpi_scale_trans)
        axis.legend(
            [keys[name] for name in own.index], [f"{name}: {n:,}" for name, n in own.items()], ncols=columns,
            loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, columnspacing=0.5, handletextpad=0.2,
        )  # fmt: skip
    return figure
