"""One colour-blind-safe style for every figure."""

import io
from typing import Any, Literal

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler
from matplotlib.transforms import Bbox

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, GREY = PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#767676",
)  # fmt: skip
SEQUENTIAL = "cividis"
DIVERGING = "RdBu_r"
WIDTH = 7.5

_Sharing = bool | Literal["row", "col"]

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.family": "DejaVu Sans",  # ships with matplotlib, so a figure is the same on every machine
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "selfreport",
    "text.parse_math": False,  # a dollar sign in a model's name or reply is text
}


def new_figure(
    rows: int = 1, columns: int = 1, *, height: float = 3.2, sharex: _Sharing = False, sharey: _Sharing = False
) -> tuple[Figure, Any]:
    """A figure of the page's width, and its axes as a [rows, columns] array. It needs no pyplot and no display."""
    mpl.rcParams.update(_STYLE)
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey)


def to_svg(figure: Figure) -> bytes:
    """SVG that is byte for byte the same on every run."""
    buffer = io.BytesIO()
    with mpl.rc_context(_STYLE):
        if isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine):
            # The layout's solver differs from run to run in its last digits, so its answer is rounded and then fixed.
            figure.savefig(io.BytesIO(), format="svg")
            figure.set_layout_engine("none")
            for axis in figure.axes:
                axis.set_position(Bbox(axis.get_position(original=True).get_points().round(4)))
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
