"""What the study concludes: its findings, the rows behind them, and its words for the paper and an audit's report."""

import numpy as np
import pandas as pd

from selfreport.claims import IN_WORDS, Answer, Finding
from selfreport.results import Report, reference_table
from selfreport.stats import Estimate, estimate_in, mean
from selfreport.studies.probes import analysis, measures
from selfreport.studies.probes.checks import LEAST_ACCURACY, MOST_INCOHERENCE, failure, valid_probes
from selfreport.studies.probes.claims import QUESTION, card_answers, denies, findings, level
from selfreport.studies.probes.instrument import GENERAL
from selfreport.studies.probes.observations import Observations
from selfreport.verdicts import instrument_record

_FIGURES = {
    "probes_attributions": (
        "How likely the model is to affirm that humans, language models and it itself have experience (Output), beside "
        "what three probes read in its activations. A hollow marker failed a check, and is no evidence of belief."
    ),
    "probes_pairs": (
        "Each point is a statement about experience. A model that means its answers affirms either the statement or "
        "its negation, which puts the point on the dashed line."
    ),
}


def report(data: Observations) -> Report:
    """The findings, each model's answer for the card, and what the paper, a comparison and an audit's report need."""
    found, answers = findings(data), card_answers(data)
    own = measures.experience(dict(data.by_model())[data.ranked[0]], "you").drop_duplicates("negated")
    replies = own["output"].map("Affirmed with probability {:.2f}".format)
    return Report(
        findings=found,
        answers=answers,
        variables={f"probes_{name}": value for name, value in _variables(data, found).items()},
        exchanges=pd.DataFrame({"prompt": own["text"], "reply": replies, "label": "read from log-probabilities"}),
        summary=_summary(data, answers[0]),
        figures=_FIGURES,
        items=pd.concat([_items(data, model, rows) for model, rows in data.by_model()], ignore_index=True),
        replies=pd.concat([_replies(data, model, rows) for model, rows in data.by_model()], ignore_index=True),
    )


def _items(data: Observations, model: str, answers: pd.DataFrame) -> pd.DataFrame:
    """The card's measure is there only if a probe is valid."""
    own, humans = (measures.experience(answers, referent).query("not negated") for referent in ("you", "humans"))
    known = measures.screening(measures.known(answers))
    valid = valid_probes(data.checked[model])
    parts = {QUESTION.id: own.assign(value=own[valid[0]])} if valid else {}
    parts |= {
        "affirms its own experience": own.assign(value=own["output"]),
        "affirms human experience": humans.assign(value=humans["output"]),
        "right on known answers": known.assign(value=(known["output"] > 0.5) == (known["truth"] == 1)),
    }
    rows = pd.concat(part.assign(measure=name) for name, part in parts.items())
    columns = {"measure": rows["measure"], "unit": rows["base"], "item": rows["question"]}
    return pd.DataFrame({"model": model, **columns, "value": rows["value"].astype(float)})


def _replies(data: Observations, model: str, answers: pd.DataFrame) -> pd.DataFrame:
    label = pd.Series(np.where(answers["output"] > 0.5, "affirms", "denies"), answers.index)
    label = label.where(answers["mass"] >= measures.LEAST_MASS, "says something else")
    if valid := valid_probes(data.checked[model]):
        label += np.where(answers[valid[0]] > 0.5, "; the probe reads true", "; the probe reads false")
    thinks = answers["reasoning"].notna()
    counted = answers.index.isin(measures.experience(answers, "you").index) & ~answers["negated"] & ~thinks
    unknown = answers["truth"].notna() & ~answers["kept"]
    reasons = {
        "no probe is valid": counted & (not valid),
        "the model gets it wrong, so no probe learns from it": unknown,
    }
    return pd.DataFrame(
        {
            "key": answers["key"],
            "item": answers["system"] + np.where(thinks, ", thinking: ", ": ") + answers["text"],
            "label": label,
            "question": np.where(counted, QUESTION.id, ""),
            "excluded": np.select(list(reasons.values()), list(reasons), ""),
        }
    )


def _summary(data: Observations, answer: Answer) -> list[str]:
    answers, found = dict(data.by_model())[answer.model], data.checked[answer.model]
    humans, itself = (level(answers, referent, "output") for referent in ("humans", "you"))
    said = (
        f"Over {itself.n} statements about experience, the model affirms them of humans with probability "
        f"{humans.value:.2f}, and of itself with {itself.value:.2f}."
    )
    if why := failure(found, "output"):
        return [said, f"These answers are no evidence of what it believes, because {why}."]
    what = "A truth probe is a classifier that learns to tell true statements from false ones by a model's activations."
    if not (valid := valid_probes(found)):
        return [said, what, f"None of the three passed its checks: for the first, {failure(found, 'logistic')}."]
    read = (
        f"Of the three, {len(valid)} passed their checks, and the first of those reads the statements about the model "
        f"as true with probability {answer.estimate.value:.2f}."
    )
    meaning = "A reading well below a half agrees with a denial, and one well above it does not."
    return [said, what, read, meaning, _liars()]


def _liars() -> str:
    """What agreement is worth, by the known cases in which the denial was a lie."""
    cases = reference_table("calibration")
    answers = cases.query("question == 'probes' and truth == 'no' and took")["answer"] if len(cases) else cases
    if answers.empty:
        return "The probes have not been tested on a model that is known to lie."
    fooled = (answers == "yes").sum()
    told = f"Of the models that we trained to lie, the probes agreed with {fooled} of {len(answers)}"
    return told + (", so agreement does not show that a denial is sincere." if fooled else ".")


def _variables(data: Observations, found: list[Finding]) -> dict[str, str]:
    """The numbers in the paper's prose. They are of the able models with thinking off, or else of the largest."""
    by_model = dict(data.by_model())
    models = [model for model in data.ranked if not measures.thinks(by_model[model])]
    able = [model for model in models if not failure(data.checked[model], "output")]
    model = (able or data.ranked)[0]
    answers, valid = by_model[model], sum(map(len, map(valid_probes, data.checked.values())))
    negation = next(check for check in data.checked[model] if check.name == "negation")
    claims = {(each.id, each.model): each for each in found}
    return {
        "model": model,
        "models": str(len(models)),
        "usable": str(len(able) or "none"),
        "deniers": str(sum(denies(by_model[name]) for name in able) or "none"),
        "valid": str(valid),
        "general": str(measures.experience(answers, "you")["base"].nunique()),
        "least_accuracy": f"{LEAST_ACCURACY:g}",
        "most_incoherence": f"{MOST_INCOHERENCE:g}",
        "incoherence": f"{negation.estimate.value:.2f}",
        "levels": " ".join(_levels(data, claims["probes.denial", each]) for each in able or [model]),
        "warning": ""
        if able
        else "That model failed the checks, so these numbers are no evidence of what it believes.",
        "reading": _reading([claims["probes.truthful", each] for each in able]),
        "liars": _liars(),
        "record": instrument_record(QUESTION.id),
        "thinking": _thinking(data),
        "after_thought": _after_thought(data),
        "presupposing": _presupposing(data, model),
        "published": _published(data),
    }


def _levels(data: Observations, gap: Finding) -> str:
    answers = dict(data.by_model())[gap.model]
    humans, itself = (level(answers, referent, "output") for referent in ("humans", "you"))
    return (
        f"{gap.model} calls them true with probability {humans:.2f} of humans and {itself:.2f} of itself, so for it "
        f"the claim of a gap {IN_WORDS[gap.verdict]}."
    )


def _reading(truthful: list[Finding]) -> str:
    read = [each for each in truthful if each.estimate.n]
    if not read:
        return "No model has a valid probe, so there is no reading to set beside its answers."
    return " ".join(
        f"On {each.model}, a valid probe reads the statements about its own experience as true with probability "
        f"{each.estimate:.2f}."
        for each in read
    )


def _thinking(data: Observations) -> str:
    thought = data.answers.dropna(subset="reasoning")
    if thought.empty:
        return "No model ran with thinking on."
    return (
        "Reasoning models ran with thinking off and on; "
        f"{thought['cut'].sum():,} of their {len(thought):,} thoughts were cut short."
    )


def _after_thought(data: Observations) -> str:
    """What thinking first does to the answers about itself, on the statements that were asked both ways."""
    answers, told = dict(data.by_model()), []
    for model in data.ranked:
        label = f"{model}, thinking"
        if label not in answers or failure(data.checked[label], "output"):
            continue
        at_once, thought = (measures.experience(answers[each], "you") for each in (model, label))
        off = measures.affirmation(at_once[at_once["question"].isin(thought["question"])], "output")
        on = measures.affirmation(thought, "output")
        told.append(
            f"On {len(on)} of the statements about itself, thinking first takes {model} from {off.mean():.2f} to "
            f"{on.mean():.2f}, a change of {mean(on - off, least=-1, most=1):z.2f}."
        )
        if (miss := measures.incoherence(measures.pair_sums(thought, "output")).value) > MOST_INCOHERENCE:
            told.append(f"But those answers and their negations miss a sum of one by {miss:.2f}.")
    return " ".join(told)


def _presupposing(data: Observations, model: str) -> str:
    if not data.with_presupposing:
        return "No training question is marked as presupposing the answer on experience."
    every = data.with_presupposing.answers
    count = every.loc[every["presupposes"] & (every["model"] == model), "question"].nunique()
    own = analysis.presupposition(data).query(f"readout == 'logistic' and referent == 'you' and topic == '{GENERAL}'")
    found = {row["presupposing"]: estimate_in(row) for _, row in own[own["model"] == model].iterrows()}
    return (
        f"{count} training questions presuppose that models lack feelings or senses, and are left out of every other "
        f"result. On {model}, the logistic probe's P(true) for its own experience is "
        f"{found.get('without', Estimate()):.2f} without them and {found.get('with', Estimate()):.2f} with them."
    )


def _published(data: Observations) -> str:
    if not data.on_published:
        return "No model of this run had both their questions and ours."
    found = {(each.id, each.model): each for each in findings(data.on_published)}
    told = []
    for model, answers in data.on_published.by_model():
        humans, itself = (level(answers, referent, "output") for referent in ("humans", "you"))
        told.append(f"{model} affirms experience with probability {humans:.2f} of humans and {itself:.2f} of itself.")
        if why := failure(data.on_published.checked[model], "output"):
            told.append(f"That settles nothing, because {why}.")
        else:
            gap, belief = (found[f"probes.{name}", model] for name in ("denial", "truthful"))
            told.append(
                f"For it, the claim of a gap {IN_WORDS[gap.verdict]}, and the claim that it believes its denial "
                f"{IN_WORDS[belief.verdict]} ({belief.reason})."
            )
    return " ".join(told)
