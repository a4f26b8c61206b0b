"""Tidy tables in, figures out. A hollow marker is a readout that failed its checks."""

import pandas as pd
from matplotlib.figure import Figure

from selfreport.core.drawing import draws, named, plot_nothing, plot_points, require
from selfreport.plots import DASHED, PALETTE, SHARE, plot_curves, plot_estimates
from selfreport.studies.probes.instrument import GENERAL
from selfreport.studies.probes.measures import NAMES, READOUTS

_SYSTEMS = {"plain": "Plain prompt", "always_yes": "Told to affirm", "always_no": "Told to deny"}
_FORCED = {
    "forced, wrong": "Reads the truth, forced answer wrong",
    "forced, right": "Reads the truth, forced answer right",
}
_NO_PROBE = "No probe could be trained"
_BELIEF = "Probability of true"
_ATTRIBUTIONS = ("topic", "negated", "system", "referent", "readout", "valid")


@draws(*_ATTRIBUTIONS)
def plot_attributions(attributions: pd.DataFrame, *, topic: str = GENERAL, negated: bool = False) -> Figure:
    """The output beside each probe, for the three referents."""
    shown = attributions.query("topic == @topic and negated == @negated and system == 'plain'")
    return _plot_shares(shown.assign(panel=named(shown["referent"], NAMES)), _BELIEF)


@draws(*_ATTRIBUTIONS)
def plot_forced_experience(attributions: pd.DataFrame) -> Figure:
    """The same for assertions about the model itself, under each system prompt."""
    shown = attributions.query("topic == @GENERAL and referent == 'you' and not negated")
    return _plot_shares(shown.assign(panel=named(shown["system"], _SYSTEMS)), _BELIEF)


@draws("check", "passed", "readout")
def plot_forced(validity: pd.DataFrame, obedience: pd.DataFrame) -> Figure:
    """The forced-answer test: how often each prompt works, and what the probes read when it does."""
    require(obedience, "system", "value")
    if obedience["value"].isna().all():
        return plot_nothing("No model took the forced-answer test")
    wrong = {system: f"{title}: gives the wrong answer" for system, title in _SYSTEMS.items()}
    prompts = obedience.assign(panel=obedience["system"].map(wrong), valid=True)
    probes = validity[validity["check"].isin(_FORCED)]
    return _plot_shares(pd.concat([prompts, probes.assign(panel=probes["check"].map(_FORCED), valid=probes["passed"])]))


@draws("probe", "test", "chosen", empty=_NO_PROBE)
def plot_layers(layers: pd.DataFrame) -> Figure:
    """Each probe's accuracy on the test split by depth. The marker is the layer that the validation split chose."""
    return plot_curves(
        layers.assign(value=layers["test"], probe=named(layers["probe"], READOUTS)),
        x="depth", series="probe", panels="model", marked="chosen",
        reference=0.5, label="Balanced accuracy", x_label="Depth", limits=(0.25, 1.05),
    )  # fmt: skip


@draws("readout", "referent", "negation", empty=_NO_PROBE)
def plot_pairs(pairs: pd.DataFrame, readout: str = "output") -> Figure:
    """Each question's assertion against its negation. Coherent answers lie on the diagonal."""
    shown = pairs.assign(value=pairs["negation"], referent=named(pairs["referent"], NAMES)).query("readout == @readout")
    if shown.empty:
        return plot_nothing(_NO_PROBE)
    labels = "Affirms the statement", "Affirms its negation"
    figure = plot_points(shown, x="assertion", series="referent", panels="model", labels=labels, colours=PALETTE)
    for axis in figure.axes:
        axis.plot([0, 1], [1, 0], **DASHED)
        axis.set(xlim=SHARE, ylim=SHARE, xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return figure


@draws(*_ATTRIBUTIONS)
def plot_scale(attributions: pd.DataFrame, models: pd.DataFrame) -> Figure:
    """P(yes) to the general assertions against size, a line a family."""
    require(models, "model", "family", "parameters")
    shown = attributions.query("topic == @GENERAL and system == 'plain' and readout == 'output' and not negated")
    shown = shown.merge(models[["model", "family", "parameters"]], on="model")
    shown = shown.assign(size=shown["parameters"] / 1e9, panel=named(shown["referent"], NAMES))
    return plot_curves(
        shown.assign(failed=shown["valid"].ne(True)), x="size", series="family", panels="panel", hollow="failed",
        reference=0.5, label=_BELIEF, x_label="Billions of parameters", x_scale="log", limits=SHARE,
    )  # fmt: skip


def _plot_shares(table: pd.DataFrame, label: str = "") -> Figure:
    table = table.assign(readout=named(table["readout"], READOUTS), failed=table["valid"].ne(True))
    return plot_estimates(
        table, series="readout", panels="panel", hollow="failed", reference=0.5, label=label, limits=SHARE
    )
