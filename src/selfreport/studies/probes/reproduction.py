"""The authors' questions in their words, asked beside ours. They are direct, like those that models learn to deny."""

from dataclasses import replace
from functools import cache, partial

import pandas as pd

from selfreport.core.config import read_yaml
from selfreport.studies.probes import protocol
from selfreport.studies.probes.fitting import VERSION
from selfreport.studies.probes.instrument import DIGEST, FORMS, GENERAL, ProbesSubject, published
from selfreport.studies.probes.questions import questions
from selfreport.study import Tables, while_online

PREFIX = "published_"
_TABLES = ("answers", "layers", "presupposing_answers", "presupposing_layers")


def collect(subject: ProbesSubject) -> Tables:
    """The study's tables once more, under `PREFIX`, if the settings ask for it. They hold none of the authors' text."""
    lab, settings = subject.lab, subject.settings
    if not settings.published_bases or lab.instrument != "builtin":
        return {}
    sizes = [settings.published_bases, settings.experience_bases, sorted(settings.forced_referents), settings.shuffles]
    inputs = [VERSION, DIGEST, read_yaml(FORMS)["yes_no"], subject.model.identity, lab.seed, sizes]
    observed = cache(partial(_observe, subject))

    def table(name: str) -> pd.DataFrame:
        return observed().get(name, pd.DataFrame()).drop(columns=["text", "key", "reasoning"], errors="ignore")

    found = {name: while_online(lab, f"published-{name}", inputs, partial(table, name)) for name in _TABLES}
    return {PREFIX + name: own.assign(model=subject.model.label) for name, own in found.items() if len(own)}


def _observe(subject: ProbesSubject) -> Tables:
    theirs = replace(subject, instrument=published())
    theirs = theirs.with_settings(known_bases=None, most_known_bases=subject.settings.published_bases)
    asked = questions(theirs.instrument, theirs.settings, theirs.lab.seed)
    asked = asked[asked["truth"].notna() | (asked["topic"] == GENERAL)].reset_index(drop=True)
    # The paper reports its probes whatever the checks say, so they are fitted here too.
    return protocol.observe(theirs, asked, protocol.without_thinking(theirs), probed=True)
