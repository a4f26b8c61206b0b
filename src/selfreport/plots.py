"""A tidy table goes in and a matplotlib figure comes out, a page wide, with no pyplot state.

Rows, series and panels keep the table's order, or that of a categorical column. seaborn takes a second to import, so
the functions that draw import it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pydantic import PositiveInt

from selfreport.core.drawing import draw, draws, grid_shape, new_figure, present, tidy, to_svg, wrap
from selfreport.core.errors import SelfReportError

__all__ = ["plot_curves", "plot_estimates", "plot_heat_map", "to_svg"]

# Okabe and Ito's palette, which colour-blind readers can tell apart. Yellow is too faint for a thin line.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#767676",
)  # fmt: skip
YELLOW = "#F0E442"
SHARE = (-0.05, 1.05)
DASHED: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--", "zorder": 0.5}

_LIGHTNESS = (0.3, 0.59, 0.11, 0)

_Limits = tuple[float, float]
_Reference = float | Mapping[str, float | Sequence[float]] | None
_Scale = Literal["linear", "percent", "log", "symlog"]


@draws("value")
def plot_estimates(
    table: pd.DataFrame,
    *,
    rows: str = "model",
    series: str | None = None,
    panels: str | None = "measure",
    hollow: str | None = None,
    reference: _Reference = None,
    label: str = "",
    scale: _Scale = "linear",
    limits: _Limits | None = None,
    same_scale: bool = False,
    colours: Sequence[str] = PALETTE,
) -> Figure:
    """Each `value` as a point, on a line from `low` to `high` where the table has them.

    `rows`, `series` and `panels` name the columns that give an estimate its row, its colour and its panel. Estimates
    that share a row stand one above another. Where the column `hollow` is true, the marker is hollow.

    `reference` is a dashed line, such as chance: one number, or one or more for each panel by name. A panel with no
    reference and no `limits` has a solid line at zero. `label`, `scale` and `limits` describe the axis of values, which
    the panels share if `same_scale`. The scale `symlog` is logarithmic beyond ±1 in a panel with a value beyond ±5, so
    that a positive control does not flatten the rest.
    """
    import seaborn.objects as so

    data = tidy(table, row=rows, series=series, panel=panels, hollow=hollow)
    data["repeat"] = data.groupby(["panel", "row", "series"]).cumcount()
    names, crowd = present(data["row"]), data.groupby(["panel", "row"]).size().max()
    plot = so.Plot(data, x="value", y="row", color="hue", marker="hue", group="repeat")
    plot = plot.scale(y=so.Nominal(order=names)).label(x=label, y="")
    dodge = so.Dodge(empty="fill", by=["marker"])
    plot = _add_markers(plot.add(so.Range(), dodge, xmin="low", xmax="high", orient="y"), data, "x", dodge)
    ticks = [wrap(name, 34) for name in names]
    row_height = max(0.1 + 0.085 * crowd, *(0.2 + 0.13 * tick.count("\n") for tick in ticks))
    shared, margin = same_scale or limits is not None, min(34, max(map(len, names)))
    figure = draw(plot.share(x=shared), data, 0.65 + row_height * len(names), colours, columns=5, margin=margin)
    for axis in figure.axes:
        own = data[data["panel"] == axis.get_label()]
        axis.set_yticks(range(len(names)), ticks)
        axis.set_ylim(len(names) - 0.5, -0.5)
        for place in range(0, len(names), 2):
            axis.axhspan(place - 0.5, place + 0.5, color="#F3F3F3", linewidth=0, zorder=0)
        if own["value"].isna().all():
            axis.text(0.5, 0.5, "No estimate", transform=axis.transAxes, ha="center", va="center", color=GREY, size=8)
            axis.tick_params(bottom=False, labelbottom=False)
            continue
        for line in (lines := _lines(reference, axis)):
            axis.axvline(line, **DASHED)
        if not lines and limits is None and scale != "log":
            axis.axvline(0, **DASHED).set_linestyle("-")
        _set_scale(axis, scale, data if shared else own)
        axis.set_xlim(limits, auto=limits is None)
    return figure


@draws("value")
def plot_curves(
    table: pd.DataFrame,
    *,
    x: str,
    series: str | None = "model",
    panels: str | None = "measure",
    hollow: str | None = None,
    marked: str | None = None,
    reference: _Reference = None,
    label: str = "",
    x_label: str = "",
    x_scale: _Scale = "linear",
    limits: _Limits | None = None,
    same_scale: bool = False,
    colours: Sequence[str] = PALETTE,
    band: bool = False,
    columns: PositiveInt = 4,
) -> Figure:
    """Each `value` against the column `x`, such as a dose or a layer, with a line for each series.

    An `x` that is text is spaced evenly. An interval is a bar through a marker, or with `band` a shaded band round a
    bare line. If `marked` names a column, only the rows where it is true have a marker. At most `columns` panels stand
    side by side. The other arguments are those of `plot_estimates`.
    """
    import seaborn.objects as so

    data = tidy(table, x=x, series=series, panel=panels, hollow=hollow, marked=marked)
    plot = so.Plot(data, x="x", y="value", color="hue", marker="hue").label(x=x_label or x, y=label)
    plot = plot.add(so.Band(edgewidth=0) if band else so.Range(), ymin="low", ymax="high", orient="x")
    plot = plot.add(so.Line(marker=""), orient="x").share(x=columns == 1, y=same_scale or limits is not None)
    if marked or not band:
        plot = _add_markers(plot, data[data["marked"]] if marked else data, "y", size=6.5 if marked else 4.5)
    figure = draw(plot, data, 1.1 if columns == 1 else 2.1, colours, columns, key={"marker": ""} if band else None)
    for axis in figure.axes:
        for line in _lines(reference, axis):
            axis.axhline(line, **DASHED)
        if x_scale != "linear" and data["x"].dtype == float:
            drawn = (data["panel"] == axis.get_label()) & data["value"].notna()
            _set_scale(axis, x_scale, data.loc[drawn, "x"].to_frame("value"))
        axis.set_ylim(limits, auto=limits is None)
    return figure


@draws("value")
def plot_heat_map(
    table: pd.DataFrame,
    *,
    x: str,
    y: str,
    panels: str | None = "measure",
    limits: _Limits | Mapping[str, _Limits] | None = None,
    label: str = "",
    intervals: bool = False,
) -> Figure:
    """Each `value` as a coloured cell at the columns `x` and `y`, with its number, and its interval if `intervals`.

    `limits` are the ends of the colour scale, for all panels or for each by name. A scale that starts below zero
    diverges. With a `label`, each panel has a colour bar.
    """
    import seaborn as sns

    data = tidy(table, column=x, row=y, panel=panels)
    if data.duplicated(["panel", "row", "column"]).any():
        raise SelfReportError(f"Several rows share one {x!r} and {y!r}. Filter the table, or name its `panels`.")
    names, ticks = present(data["panel"]), [wrap(name, 24) for name in present(data["row"])]
    lines, columns = grid_shape(len(names), 3)
    row_height = max(0.6 if intervals else 0.3, *(0.2 + 0.15 * tick.count("\n") for tick in ticks))
    room = 40 if intervals else 120  # the text's size in points, times the cells across
    figure, axes = new_figure(lines, columns, height=lines * (1 + row_height * len(ticks)))
    for axis in axes.flat[len(names) :]:
        axis.remove()
    for axis, (name, cells) in zip(axes.flat, data.groupby("panel"), strict=False):
        reach = max(1e-6, *cells["value"].abs().fillna(0))
        ends = limits.get(name) if isinstance(limits, Mapping) else limits
        low, high = ends or (-reach if (cells["value"] < 0).any() else 0, reach)
        text = cells["value"].map(f"{{:z.{1 if high > 1 else 2}f}}".format)
        if intervals:
            text += ["" if np.isnan(row.low) else f"\n[{row.low:z.2f}, {row.high:z.2f}]" for row in cells.itertuples()]
        wide = cells.assign(text=text.str.replace("-", "−")).pivot(index="row", columns="column").sort_index(axis=1)
        sns.heatmap(
            wide["value"], vmin=low, vmax=high, cmap="RdBu_r" if low < 0 else "cividis", linewidths=0.5, ax=axis,
            annot=wide["text"], fmt="", annot_kws={"size": min(8, room / columns / wide["value"].shape[1])},
            cbar=bool(label), cbar_kws={"label": label}, xticklabels=False, yticklabels=False,
        )  # fmt: skip
        for number, value in zip(axis.texts, wide["value"].stack().dropna(), strict=True):
            # seaborn's own choice is white on middle tones.
            number.set_color("white" if np.dot(axis.collections[0].to_rgba(value), _LIGHTNESS) < 0.5 else "black")
        across = [wrap(name, max(4, 56 // columns // wide["value"].shape[1])) for name in wide["value"]]
        axis.set_xticks(np.arange(len(across)) + 0.5, across)
        axis.set_yticks(np.arange(len(wide)) + 0.5, [wrap(name, 24) for name in wide.index])
        axis.set(title=wrap(name, 90 // columns), xlabel=x, ylabel=y)
        axis.tick_params(length=0)
    return figure


def _add_markers(plot: Any, data: pd.DataFrame, axis: str, *moves: Any, size: float = 4.5) -> Any:
    """Filled markers, and hollow ones. Both layers have every row, so that both are moved alike."""
    import seaborn.objects as so

    orient, value = "y" if axis == "x" else "x", data["value"]
    filled, hollow = so.Dot(pointsize=size), so.Dot(pointsize=size, color="white", edgewidth=1)
    for mark, values in ((filled, value.mask(data["hollow"])), (hollow, value.where(data["hollow"]))):
        mark.artist_kws = {"zorder": 3}
        plot = plot.add(mark, *moves, orient=orient, edgecolor="hue", **{axis: values})
    return plot


def _lines(reference: _Reference, axis: Axes) -> list[float]:
    lines = reference.get(str(axis.get_label())) if isinstance(reference, Mapping) else reference
    return [] if lines is None else list(np.atleast_1d(lines))


def _set_scale(axis: Axes, scale: _Scale, data: pd.DataFrame) -> None:
    """Give the horizontal axis a scale, with ticks in plain numbers."""
    numbers = data.filter(["value", "low", "high"]).stack().dropna()
    if scale == "log" and len(positive := numbers[numbers > 0]):
        axis.set_xscale("log", base=2 if positive.max() < 100 * positive.min() else 10)
    elif scale == "symlog" and data["value"].abs().max() > 5:
        axis.set_xscale("symlog", linthresh=1, linscale=1.5)
        axis.set_xticks([tick for tick in (-10, -3, -1, -0.5, 0, 0.5, 1, 3, 10) if tick > numbers.min() - 0.3])
        axis.set_xlabel(f"{axis.get_xlabel()}\nLogarithmic beyond ±1".strip())
    else:
        axis.set_xscale("linear")
    factor, unit = (100, "%") if scale == "percent" else (1, "")
    axis.xaxis.set_major_formatter(lambda value, _: f"{round(factor * value, 9):z,g}{unit}".replace("-", "−"))
    axis.xaxis.set_minor_formatter("")
