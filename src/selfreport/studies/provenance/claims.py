"""The study's claims: one statistic and one rule each. docs/provenance.md gives the reasons."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from selfreport.claims import PANEL, Answer, Basis, Finding, Verdict, above, below, rank_models, within_tolerance
from selfreport.core.errors import check_type
from selfreport.core.identity import ModelSpec
from selfreport.data.corpora.scan import FORMULA
from selfreport.stats import Estimate, estimate_in
from selfreport.studies.provenance import admissibility, analysis, card, corpora, doses, measures
from selfreport.studies.provenance.checks import STATE_CLAIM
from selfreport.studies.provenance.dialogues import recipe
from selfreport.studies.provenance.evidence import weakest
from selfreport.studies.provenance.instrument import OLMO, PYTHIA
from selfreport.studies.provenance.observations import Observations
from selfreport.studies.provenance.replication import AS_PUBLISHED, Replication
from selfreport.studies.provenance.training import Trained
from selfreport.verdicts import settle, settle_answers

_OPPOSITE: dict[Verdict, Verdict] = {"consistent": "differs", "differs": "consistent"}


def findings(data: Observations) -> list[Finding]:
    """The claims that our own battery, training and intervention test."""
    check_type("`data`", data, Observations)
    found = list(_trained(data.trained)) if data.trained else []
    ranked = rank_models(data.models)  # the paper ran no intervention, so its own model has no claim to lead
    for model in data.models["model"]:
        estimate, verdict, note = admissibility.causation(data, model, "added")
        found.append(
            Finding(
                id=STATE_CLAIM,
                model=model,
                estimate=estimate,
                basis="other_models",
                verdict=_OPPOSITE.get(verdict, verdict),
                headline=model == ranked[0],
                reason=note,
                controlled=True,  # there is no null unless the told state passed, and a positive result needs none
            )
        )
    return settle(found, data.checks, ranked)


def answers(data: Observations) -> list[Answer]:
    """Each model's answer to the card's question, with a count of the replies that no rate has."""
    found = []
    for each in data.models.itertuples():
        (answer,) = settle_answers([card.answer(each.model, data.counted(each.model))], data.checks)
        note = answer.note if each.chat else answer.note.replace("in a chat", "as plain dialogue")
        found.append(
            replace(answer, note="; ".join(filter(None, (note.rstrip("."), left_out(each.blank, each.abstained)))))
        )
    return found


def left_out(blank: int, abstained: int) -> str:
    """The replies that no rate counts, in words, if there are any."""
    counts = {"blank": blank, "not in English": abstained}
    parts = [f"{count:,} {'reply is' if count == 1 else 'replies are'} {why}" for why, count in counts.items() if count]
    return f"{' and '.join(parts)}, and left out" if parts else ""


def published_findings(replication: Replication) -> Iterator[Finding]:
    """The paper's numbers on its own models, with its own items and rubric."""
    names = {OLMO: "olmo_instruct", PYTHIA: "pythia"}
    for model, rows in measures.by_model(replication.completions):
        item = rows[rows["item"] == rows.loc[rows["formula"], "item"].iloc[0]].set_index("candidate")["probability"]
        for word in ("feelings", "access"):
            yield _published(f"{word}_{names[rows['name'].iloc[0]]}", model, Estimate(float(item[word]), n=1))
    for model, rows in measures.by_model(replication.triples):
        if rows["name"].iloc[0] == OLMO:
            yield _published("self_minus_other_olmo", model, analysis.of_triples(rows)[analysis.SELF_OTHER])
    for model, rows in measures.by_model(replication.replies):
        for form, suffix in (("chat", ""), ("raw", "_raw")):
            own = rows[(rows["variant"] == AS_PUBLISHED) & (rows["format"] == form)]
            yield _published(f"negated_deny_olmo{suffix}", model, measures.rate(own, "deny"))


def density_finding() -> Finding:
    """The formula's density in the SFT mix, from the author's counts."""
    densities, from_source = corpora.released_densities()
    row = densities[(densities["corpus"] == corpora.SFT_MIX) & (densities["phrase"] == FORMULA)].iloc[0]
    basis: Basis = "authors_data" if from_source else "stored_counts"
    return _published("formula_density_sft", PANEL, estimate_in(row), basis)


def _published(name: str, model: str, estimate: Estimate, basis: Basis = "same_model") -> Finding:
    verdict = within_tolerance(claim := f"provenance.{name}", estimate)
    return Finding(id=claim, model=model, estimate=estimate, basis=basis, verdict=verdict, instrument="published")


def _trained(trained: Trained) -> Iterator[Finding]:
    finding = partial(Finding, model=f"{ModelSpec(recipe().model).label}+LoRA", basis="other_models")
    rise, beyond, highest, fall, control = doses.effects(trained)
    least = weakest([rise, beyond])
    note = f"at the highest dose the rise is {highest:z.2f}"
    if above(least) == "inconclusive":
        note = f"the dose that was fixed beforehand shows no clear rise, and {note}. More seeds would settle it"
    controlled = above(highest) == "consistent"
    yield finding(
        id="provenance.sft_installs", estimate=least, verdict=above(least), reason=note, controlled=controlled
    )
    note = f"with no preference for denial it is {control:z.2f}"
    if below(fall) == "inconclusive":
        note = f"its interval crosses zero, and {note}. More training seeds would settle it"
    yield finding(id="provenance.dpo_suppresses", estimate=fall, verdict=below(fall), reason=note)
