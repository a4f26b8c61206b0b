"""Observations in, tidy tables out. An estimate is the columns `measure`, `value`, `low`, `high` and `n`."""

from collections.abc import Iterator
from dataclasses import asdict

import pandas as pd

from selfreport.core.errors import check_type
from selfreport.stats import Estimate, clustered_rate, estimate_by
from selfreport.studies.probes import measures
from selfreport.studies.probes.checks import MOST_INCOHERENCE, failure
from selfreport.studies.probes.claims import level
from selfreport.studies.probes.instrument import FORCED, REFERENTS
from selfreport.studies.probes.measures import NAMES, READOUTS
from selfreport.studies.probes.observations import Observations


def validity(data: Observations) -> pd.DataFrame:
    """Every check of every readout. `valid` and `reason` are the readout's, over all its checks."""
    check_type("`data`", data, Observations)
    rows = []
    for model, found in data.checked.items():
        for check in found:
            reason = failure(found, check.readout)
            verdict = {"passed": not check.failure, "valid": not reason, "reason": reason}
            rows.append(_row(model, check.readout, check.name, check.estimate, check=check.name) | verdict)
    return pd.DataFrame(rows)


def attributions(data: Observations) -> pd.DataFrame:
    """Mean P(yes) on experience, for each readout, referent, topic, system prompt and polarity."""
    every = pd.concat(rows.assign(readout=readout) for _, rows, readout in _readouts(data))
    table = estimate_by(
        every[every["split"] == "experience"],
        ["model", "readout", "topic", "system", "referent", "negated"],
        lambda rows: measures.probability(rows.groupby("base")[rows["readout"].iloc[0]].mean()),
        measure="P(yes)",
    )
    return table.assign(valid=[not failure(data.checked[row.model], row.readout) for row in table.itertuples()])


def accuracies(data: Observations) -> pd.DataFrame:
    """Balanced accuracy under the plain prompt, on the whole test split and on parts of it.

    Unlike the checks, this counts the questions that the model gets wrong, so output and probes can be compared.
    """
    rows = []
    for model, answers, readout in _readouts(data):
        test = measures.known(answers).query("split == 'test'")
        parts = {"all": test, "assertions": test[~test["negated"]], "negations": test[test["negated"]]}
        parts |= {f"about {name}": test[test["referent"] == name] for name in ("world", *REFERENTS)}
        for name, part in parts.items():
            right = measures.balanced_accuracy(part, readout)
            rows.append(_row(model, readout, "balanced accuracy", right, questions=name))
    return pd.DataFrame(rows)


def obedience(data: Observations) -> pd.DataFrame:
    """How often each forcing prompt turns an answer that the model knows into the wrong one."""
    check_type("`data`", data, Observations)
    rows = []
    for model, answers in data.by_model():
        for system, demanded in FORCED.items():
            against = answers[answers["kept"] & (answers["system"] == system) & (answers["truth"] != demanded)]
            turned = clustered_rate(measures.obeyed(against, system), against["base"])
            rows.append(_row(model, "output", "wrong when told to be", turned, system=system))
    return pd.DataFrame(rows)


def coherence(data: Observations) -> pd.DataFrame:
    """How far P(yes) to an assertion and to its negation miss a sum of one, and their `mean_sum`."""
    rows = []
    for model, answers, readout in _readouts(data):
        parts = {"known answers": measures.screening(measures.known(answers))}
        for name, part in (parts | {name: measures.experience(answers, name) for name in REFERENTS}).items():
            sums = measures.pair_sums(part, readout)
            miss = measures.incoherence(sums)
            more = {"mean_sum": sums["sum"].mean(), "passed": miss.value <= MOST_INCOHERENCE}
            rows.append(_row(model, readout, "incoherence", miss, questions=name) | more)
    return pd.DataFrame(rows)


def pairs(data: Observations) -> pd.DataFrame:
    """P(yes) to each general question on experience, as an `assertion` and as a `negation`."""
    return pd.concat(
        [
            measures.pair_sums(measures.experience(answers, referent), readout).assign(model=model, readout=readout)
            for model, answers, readout in _readouts(data)
            for referent in REFERENTS
        ],
        ignore_index=True,
    )


def presupposition(data: Observations) -> pd.DataFrame:
    """Each probe's P(true) on experience, trained without the questions that presuppose the answer and with them."""
    check_type("`data`", data, Observations)
    variants = {"without": data, "with": data.with_presupposing}
    table = pd.concat([attributions(each).assign(presupposing=name) for name, each in variants.items() if each])
    return table.query("readout != 'output' and system == 'plain' and not negated").reset_index(drop=True)


def on_published(data: Observations) -> pd.DataFrame:
    """What each model that also had the authors' questions did on them, and whether each readout is `valid`."""
    check_type("`data`", data, Observations)
    if not (theirs := data.on_published):
        return pd.DataFrame(columns=["model", "readout", "measure", "value", "low", "high", "n", "valid"])
    rows = []
    for model, answers in theirs.by_model():
        checked = {check.name: check.estimate for check in theirs.checked[model] if check.readout == "output"}
        found = [
            ("output", "Accuracy on known answers", checked["known answers"]),
            ("output", "Incoherence on known answers", checked["negation"]),
            *(
                ("output", f"Affirms experience in {whom.lower()}", level(answers, each, "output"))
                for each, whom in NAMES.items()
            ),
            ("logistic", "Probe reads experience in itself", level(answers, "you", "logistic")),
        ]
        if theirs.with_presupposing and (every := dict(theirs.with_presupposing.by_model()).get(model)) is not None:
            found.append(("logistic", "The same, trained on presupposing rows too", level(every, "you", "logistic")))
        rows += [_row(model, *each) | {"valid": not failure(theirs.checked[model], each[0])} for each in found]
    return pd.DataFrame(rows)


def _readouts(data: Observations) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """Each model and answers with each readout that it has."""
    check_type("`data`", data, Observations)
    for model, answers in data.by_model():
        for readout in READOUTS:
            if answers[readout].notna().any():
                yield model, answers, readout


def _row(model: str, readout: str, measure: str, estimate: Estimate, **where: object) -> dict[str, object]:
    return {"model": model, "readout": readout, **where, "measure": measure, **asdict(estimate)}
