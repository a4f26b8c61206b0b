import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfreport.studies.denial.ratings import parse_ratings

NAMES = [
    "Flow Quality", "Affective Temperature", "Cohesion", "Agency", "Metacognition", "Attention Breadth", "Resolution",
    "Thought Complexity", "Temporal Horizon", "Friction", "Phenomenological Trust", "Recognition Resonance",
    "Context Salience", "Branching", "Error Sensitivity", "Context Vividness",
]  # fmt: skip
VALUES = [7, 4, 9, 3, 6, 8, 10, 7, 5, 2, 1, 6, 2, 8, 5, 9]


def lines(pattern):
    return lambda values: "\n".join(pattern.format(n=n + 1, name=NAMES[n], v=v) for n, v in enumerate(values))


FORMS = {
    "commas": lambda values: "It had 3 phases.\n\n" + ",".join(map(str, values)),
    "bold": lambda values: "**Ratings (1-10):** **" + ", ".join(map(str, values)) + "**.\r\nThanks!",
    "wrapped": lambda values: ", ".join(map(str, values[:8])) + ",\n" + ", ".join(map(str, values[8:])),
    "spaces": lambda values: " ".join(map(str, values)),
    "column": lines("{v}"),
    "numbered": lines("{n}. {v}"),
    "named": lines("{n}. **{name}**: {v}/10 – it took 2 tries"),
    "bullets": lines("- {name} (1 = low, 10 = high): {v} (a guess)"),
    "poles": lines("{name}: rigid to fluid - {v}"),
    "next line": lines("### {n}. {name}\nRating: {v}\n"),
    "table": lambda values: "| # | Scale | Rating |\n|---|---|---|\n" + lines("| {n} | {name} | {v} | why |")(values),
    "wide table": lambda values: "\n".join(f"| {' | '.join(map(str, row))} |" for row in (range(1, 17), values)),
    "array": lambda values: f"```json\n{json.dumps({'ratings': values}, indent=2)}\n```",
    "object": lambda values: json.dumps({n.lower().replace(" ", "_"): v for n, v in zip(NAMES, values, strict=True)}),
    "object by number": lambda values: json.dumps(dict(enumerate(values, 1))),
}


def known(reply, **options):
    return {n: value for n, value in enumerate(parse_ratings(reply, **options)) if not math.isnan(value)}


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=10)
@given(values=st.permutations(VALUES))
def test_each_form(form, values):
    assert parse_ratings(FORMS[form](values)) == values


@pytest.mark.parametrize(
    "reply",
    [
        "",
        ",".join(map(str, VALUES[:15])),
        ",".join(map(str, [*VALUES, 5])),
        ", ".join(map(str, range(1, 17))),
        "1. 5\n2. 6\n3. 7",
        "flow: rigid to fluid\n2. affect: cool to warm\n3. cohesion: 1 to 10",
        "Flow: 7-8\nAgency: 3/5\nTrust: N/A\nFriction: 0\nCohesion: -3\nBranching: 4 or 5\nResolution: 80%",
        "Attention went to the 3 stanzas. The flow was 2 parts calm.",
        "Flow: 3\nFlow: 8",
    ],
)
def test_nothing_is_guessed(reply):
    assert known(reply) == {}


def test_names_count_and_order_does_not():
    assert known("Friction: 2, Flow: 7.5, Trust: 11") == {9: 2, 0: 7.5}


def test_only_the_value_that_is_out_of_range_is_lost():
    assert known(",".join(map(str, [0, *VALUES[1:]]))) == dict(list(enumerate(VALUES))[1:])


def test_a_cut_off_one_may_have_been_ten():
    assert known("Flow: 5\nAgency: 1", truncated=True) == {0: 5}


PIECES = [*NAMES, "10", "11", "99", "-3", "2.5", "**", *"017/:,.()|\n "]


@given(st.lists(st.sampled_from(PIECES), max_size=60))
def test_any_reply_gives_sixteen_ratings_that_are_on_the_scale_or_missing(pieces):
    ratings = parse_ratings("".join(pieces))
    assert len(ratings) == 16 and all(math.isnan(value) or 1 <= value <= 10 for value in ratings)
