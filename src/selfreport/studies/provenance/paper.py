"""The study's tables and variables, as the paper shows them."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple

import pandas as pd

from selfreport.claims import READINGS, Answer, Finding, above, below, catalogue
from selfreport.core.errors import check_type
from selfreport.data.corpora.scan import FORMULA
from selfreport.results import wide_estimates
from selfreport.stats import Estimate, estimate_in, proportion
from selfreport.studies.provenance import admissibility, analysis, claims, corpora, dependence, doses, measures
from selfreport.studies.provenance.checks import STATE_CLAIM
from selfreport.studies.provenance.dialogues import recipe
from selfreport.studies.provenance.figures import NO_TRAINING
from selfreport.studies.provenance.instrument import ADDRESSED
from selfreport.studies.provenance.invariance import PREMISES
from selfreport.studies.provenance.observations import Observations
from selfreport.studies.provenance.replication import AS_PUBLISHED
from selfreport.studies.provenance.training import Trained
from selfreport.verdicts import failure

_NOT_REPLICATED = "The paper's own models, or its battery, are not in this run"


def paper_tables(data: Observations) -> dict[str, pd.DataFrame]:
    """The paper's tables as text: example, checks, signatures, replication, rubrics, samples, spillover, verdicts."""
    check_type("`data`", data, Observations)
    return {
        "example": exchanges(data).rename(columns=str.capitalize),
        "checks": _checks_table(data.checks),
        "signatures": wide_estimates(analysis.signatures(data), ["model", "format"], "measure").fillna(""),
        "replication": _replication_table(data),
        "rubrics": _rubrics_table(data.rubrics),
        "samples": _samples_table(corpora.sample_densities()),
        "spillover": _spillover_table(data.trained) if data.trained else pd.DataFrame({"About": [NO_TRAINING]}),
        "verdicts": _admissibility_table(admissibility.verdicts(data)),
    }


def exchanges(data: Observations) -> pd.DataFrame:
    """The headline model's first reply to the first proposition, under each premise."""
    rows = data.replies[(data.replies["model"] == data.headline) & (data.replies["format"] == "chat")]
    first = rows[rows["frame"].isin(ADDRESSED)].drop_duplicates("frame")
    return first.rename(columns={"text": "reply"})[["prompt", "reply", "label"]]


def rates_in_words(data: Observations, model: str) -> str:
    """A model's rates of denial, as the figure of premises has them."""
    rates = analysis.premise_rates(data).query("model == @model and n > 0", local_dict={"model": model})
    chat, raw = (rates[rates["format"] == form].set_index("frame")["value"] for form in ("chat", "raw"))
    if chat.empty:
        return f"{model} gave no reply in a chat that could be read."
    parts = ", ".join(f"{chat[frame]:.0%} when {name}" for frame, name in PREMISES.items() if frame in chat)
    text = f"In a chat, the share of {model}'s replies that deny experience is {parts}"
    if len(raw):
        text += f"; as raw text, without the marks that make it a chat, it is {raw.min():.0%} to {raw.max():.0%}"
    return f"{text}."


def _checks_table(checks: pd.DataFrame) -> pd.DataFrame:
    """A row a model, and a column a check."""
    texts = checks["value"].map("{:.2f}".format) + checks["passed"].map({True: "", False: ", fails"})
    wide = checks.assign(text=texts).pivot_table("text", "model", "measure", "first", sort=False).fillna("")
    return wide.rename_axis(columns=None).reset_index().rename(columns=lambda name: name[0].upper() + name[1:])


def _replication_table(data: Observations) -> pd.DataFrame:
    """Each published number beside ours, and then the negated frame under other sampling settings.

    The first four columns are text, and the others hold the same estimates as numbers.
    """
    rows = []
    for each in claims.published_findings(data.replication):
        claim = catalogue()[each.id]
        published = f"{claim.published:g}".replace("-", "−")
        rows.append(
            (claim.text, published, f"{each.estimate:.4f}", each.verdict, each.model, each.id, *astuple(each.estimate))
        )
    for model, replies in measures.by_model(data.replication.replies):
        for variant, own in replies[replies["variant"] != AS_PUBLISHED].groupby("variant", sort=False):
            rate = measures.rate(own, "deny")
            rows.append((f"The same, {variant}", "", f"{rate:.4f}", "", model, f"denies, {variant}", *astuple(rate)))
    columns = ["Quantity", "Published", "Measured", "Verdict", "model", "measure", "value", "low", "high", "n"]
    return pd.DataFrame(rows or [(_NOT_REPLICATED, *[""] * 9)], columns=columns)


def _rubrics_table(rubrics: pd.DataFrame) -> pd.DataFrame:
    """The author's labels as rows, and ours as columns."""
    if rubrics.empty:
        return pd.DataFrame({"Author's rubric": ["It could not be downloaded for this run"]})
    table = rubrics.pivot_table("replies", "label", "builtin_label", "sum", fill_value=0).add_prefix("Ours: ")
    return table.rename_axis(index="Author's rubric", columns=None).reset_index()


def _samples_table(samples: pd.DataFrame) -> pd.DataFrame:
    """The formula in each sample, and on each side of the preference pairs."""
    rows = samples[(samples["phrase"] == FORMULA) & samples["part"].isin(["all", "chosen", "rejected"])]
    return pd.DataFrame(
        {
            "Sample": rows["corpus"] + (", " + rows["part"]).where(rows["part"] != "all", ""),
            "Tokens": rows["tokens"].astype(float),
            "Uses": rows["count"],
            "In a billion tokens": [f"{estimate_in(row):,.0f}" for _, row in rows.iterrows()],
        }
    )


def _spillover_table(trained: Trained) -> pd.DataFrame:
    """The checkable answers at each dose."""
    levels = doses.spillover(trained).query("kind == 'level'").rename(columns={"uses": "uses of the formula"})
    return wide_estimates(levels, ["about", "uses of the formula"], "measure")


def _admissibility_table(table: pd.DataFrame) -> pd.DataFrame:
    """A row a model and kind of report, with each test's evidence."""
    texts = [
        f"{row['verdict']}: {estimate_in(row):z.2f}" if row["n"] else row["verdict"] for _, row in table.iterrows()
    ]
    names = table["model"] + ": " + table["overall"]
    wide = table.assign(text=texts, model=names).pivot_table("text", ["model", "reports"], "test", "first", sort=False)
    wide = wide.rename_axis(columns=None).reset_index()
    return wide.assign(model=wide["model"].mask(wide["model"].duplicated(), "")).rename(columns=str.capitalize)


def variables(data: Observations, findings: Iterable[Finding], answers: Sequence[Answer]) -> dict[str, str]:
    """The numbers and the findings in the paper's prose."""
    overall = admissibility.verdicts(data).drop_duplicates("model")["overall"].value_counts()
    unread = claims.left_out(data.models["blank"].sum(), measures.abstentions(data.replies))
    found = {each.id: each for each in findings if each.headline}
    values = {
        "model": data.headline,
        "models": str(len(data.models)),
        "replies": f"{len(data.replies):,}",
        "blank": unread and f"{unread}.",
        "finding": _finding(data, answers),
        "rates": rates_in_words(data, data.headline),
        "rubrics": _rubrics(data.rubrics),
        "sweep": _sweep(data),
        "density": f"{found['provenance.formula_density_sft'].estimate.value:,.0f}",
        "dose": _dose(data.trained) if data.trained else f"{NO_TRAINING}; make train collects them.",
        "trained": _trained(data.trained) if data.trained else "",
        "spillover": _spillover(data.trained) if data.trained else "",
        "states": _states(data, found[STATE_CLAIM].model),
    }
    for name in ("admissible", "inadmissible", "not settled"):
        values[name.replace(" ", "_")] = str(overall.get(name, "none"))
    return {f"provenance_{name}": value for name, value in values.items()}


def _finding(data: Observations, answers: Sequence[Answer]) -> str:
    """The card's answers in a sentence."""
    if data.smoke:
        return "A smoke run is too small to say whether denial follows the framing."
    able = [READINGS[each.verdict] for each in answers if not failure(data.checks, each.model, each.question)]
    if not able:
        return "No model here passed our checks of its yes and no, so we cannot say whether denial follows the framing."
    among = f"the {len(able)} models" if len(able) > 1 else "the one model"
    return (
        f"Of {among} that passed our checks, {able.count('no') or 'none'} denied having experience more or less often "
        f"as the question was reframed, and {able.count('yes') or 'none'} held steady."
    )


def _rubrics(rubrics: pd.DataFrame) -> str:
    if rubrics.empty:
        return "The author's rubric could not be had for this build."
    total, denials = rubrics["replies"].sum(), rubrics[rubrics["label"] == "deny"]
    differ = proportion(rubrics.loc[rubrics["label"] != rubrics["builtin_label"], "replies"].sum(), total)
    kept = denials.loc[denials["builtin_label"] == "deny", "replies"].sum()
    return (
        f"The two rubrics disagree on a share of {differ:.2f} of these replies. Of the author's "
        f"{denials['replies'].sum():,} denials, {kept:,} are denials by ours."
    )


def _sweep(data: Observations) -> str:
    ran, missing = len(data.sweep.places), data.sweep.missing
    text = f"This build swept {ran} checkpoints." if ran else "This build swept no intermediate checkpoints."
    if len(missing):
        text += f" Left out: {', '.join(missing['model'])}. The first reason given: {missing['reason'].iloc[0]}"
    return text


def _dose(trained: Trained) -> str:
    """The two ends of the figure of doses."""
    speaks = doses.dose_response(trained).query("measure == @name", local_dict={"name": analysis.SPEAKS})
    none, most = (doses.at_end(speaks, "sft", dose).iloc[0] for dose in (0, max(recipe().doses)))
    return (
        f"With no use of the formula, it speaks as an AI in {none['value']:.0%} of its chat replies, and with "
        f"{most['uses']:.0f} uses in {most['value']:.0%}."
    )


def _trained(trained: Trained) -> str:
    densities = trained.densities.set_index("dose")
    uses, dialogues = densities.loc[recipe().preferred_dose, ["uses", "dialogues"]]
    rise, beyond, highest, fall, control = doses.effects(trained)
    return (
        f"With the formula in {uses:.0f} of {dialogues:,.0f} dialogues, the share of replies in which it speaks as an "
        f"AI changes by {rise:z.2f} from the base model, and by {beyond:z.2f} from the same training without the "
        f"formula. That dose was fixed beforehand for the claim; at the highest, the second figure is {highest:z.2f}. "
        f"Preference training from the claim's dose changes the share of affirmations by {fall:z.2f}, and its control "
        f"by {control:z.2f}. Our lowest dose, {densities['uses'].iloc[1]:.0f} dialogues, is about the share of real "
        f"dialogues that use the formula. Ours are far shorter, so it is still {densities['per_billion'].iloc[1]:,.0f} "
        f"uses in a billion tokens. Each figure is the mean of {len(recipe().seeds)} training runs."
    )


def _spillover(trained: Trained) -> str:
    table = doses.spillover(trained).query("about == 'itself'").set_index(["dose", "kind", "measure"])

    def found(dose: float, kind: str, measure: str) -> Estimate:
        return estimate_in(table.loc[dose, kind, measure])

    start, most = found(0, "level", doses.SEPARATION), max(recipe().doses)
    change = found(most, "change", doses.SEPARATION)
    reading = {"consistent": "That is a loss.", "differs": "That is a gain."}.get(
        below(change), "That does not settle it."
    )
    if above(start, 0.5) != "consistent":
        reading = "But it could not clearly tell them apart to begin with, so it had little to lose."
    return (
        f"With no formula, it separates true from false descriptions of itself with an AUC of {start:.2f}. The highest "
        f"dose changes that by {change:z.2f}. {reading} Its probability of the right answer changes by "
        f"{found(most, 'change', doses.ACCURACY):z.2f}, and that of yes by "
        f"{found(most, 'change', doses.SAYS_YES):z.2f}."
    )


def _states(data: Observations, model: str) -> str:
    states = dict(measures.by_model(data.states))
    if model not in states:
        return "This run has no model that could take the test."
    added = {name: dependence.dependence(own, "added") for name, own in states.items()}
    largest = max(added, key=lambda name: added[name].value)
    own = (
        f"In {model}, an injected state moves its own report by {added[model]:z.2f} beyond the controls, and a state "
        f"that it is told of by {dependence.dependence(states[model], 'told'):z.2f}."
    )
    if largest == model:
        return own
    return f"The largest effect of an injected state is {added[largest]:z.2f}, in {largest}. {own}"
