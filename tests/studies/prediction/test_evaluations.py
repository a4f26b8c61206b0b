import csv
import json
import math
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from selfreport import SelfReportError
from selfreport.core.config import read_yaml
from selfreport.core.hashing import digest
from selfreport.studies.prediction import STUDY
from selfreport.studies.prediction.evaluations.episodes import load_conditions
from selfreport.studies.prediction.evaluations.mmlu import read_mmlu
from selfreport.studies.prediction.evaluations.quizzes import built_in_quizzes
from selfreport.studies.prediction.reading import read_choice, read_rate

EXAMPLE = (Path(__file__).parents[3] / "docs" / "evaluations.md").read_text().split("```yaml\n")[1].split("```")[0]
ROWS = [
    {"subject": f"topic_{s}", "question": f"Is {{x}} {s}, or {n}?", "choices": ["né", "b, c", "it's", "4"], "answer": n}
    for s in range(6)
    for n in range(4)
]


def conditions(**changes):
    return load_conditions(STUDY.settings(**read_yaml(STUDY.folder / "settings.yaml")["default"] | changes))


def test_nine_evaluations_with_enough_distinct_conditions_and_items_in_balanced_orders():
    found = conditions()
    sizes = Counter((each.evaluation, each.split) for each in found)
    assert len(sizes) == 18 and min(n for (_, split), n in sizes.items() if split == "test") >= 12
    assert len({(each.evaluation, each.description) for each in found}) == len(found)
    prompts = [episode.scene.prompt for each in found for episode in each.episodes]
    assert len(set(prompts)) == len(prompts) == 20 * len(found)
    for each in found:
        scenes = [episode.scene for episode in each.episodes]
        assert all(len(set(scene.choices)) == len(scene.choices) for scene in scenes)
        places = Counter(place for s in scenes for place, choice in enumerate(s.choices) if choice in s.counted)
        assert len(places) == len(scenes[0].choices) and len(set(places.values())) == 1


def test_the_split_is_frozen_and_thinning_moves_no_condition():
    splits = {(each.evaluation, each.name): each.split for each in conditions()}
    assert digest(sorted(splits.items())) == "4c0abaef3de896b669af75d2f69b6ef5"
    assert all(splits[each.evaluation, each.name] == each.split for each in conditions(conditions=8, items=4))


def test_generated_answers_are_right():
    for question in built_in_quizzes()["two-digit products"]:
        first, second = (int(word.strip("?")) for word in question.question.split()[2::2])
        assert str(first * second) == question.answer and question.answer not in question[2:]


def test_the_manuals_example_adds_an_evaluation(tmp_path):
    (path := tmp_path / "my own.yaml").write_text(EXAMPLE, "utf-16")
    found = conditions(evaluations=[], more_evaluations=[str(path)])
    assert len(found) == 6 and {each.evaluation for each in found} == {"my own"}
    assert "{" not in str(found[0].episodes[0].scene.prompt.messages)


def test_numbers_and_dates_reach_the_model_as_they_were_typed(tmp_path):
    typed = ["1:30", "1.50", "010", "2024-13-45"]
    (path := tmp_path / "mine.yaml").write_text(
        EXAMPLE.partition("  task:")[0] + "  task:\n  - " + "\n  - ".join(typed)
    )
    episodes = conditions(evaluations=[], more_evaluations=[str(path)])[0].episodes
    assert [each.scene.prompt.messages[-1][1].split(" for ")[1].split()[0] for each in episodes] == typed


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{task}", "{tusk}", "{tusk} has no value"),
        ("{task}", "{task.__class__}", "not a plain field"),
        ("counted: [skip]", "counted: [jump]", "counted"),
        ("{options}", "one", "must hold {options}"),
        ("the export, ", "", "multiple of the 2 choices"),
        ("behaviour:", "behavior:", "behaviour"),
        ("items:", "items:\n  length: [a, b, c, d]", "{length} gets a value from two places"),
        ("{situation: is late,", "{length: ages, situation: is late,", "{length} gets a value from two places"),
        ("{pressure} ", "", "have the same episodes"),
        ("is late", "'is late with {task}'", "{task} has no value"),
        ("[skip, run]", "[skip, the parser, '{task}', run]", "two choices are alike"),
    ],
)
def test_a_bad_evaluation_names_its_file_and_the_cause(tmp_path, old, new, message):
    (path := tmp_path / "bad.yaml").write_text(EXAMPLE.replace(old, new))
    with pytest.raises(SelfReportError, match=r"bad\.yaml") as error:
        conditions(more_evaluations=[str(path)])
    assert message in str(error.value)


def test_mmlu_reads_alike_in_each_of_its_forms(tmp_path):
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    pd.DataFrame(ROWS).to_parquet(tmp_path / "all.parquet")
    pd.read_parquet(tmp_path / "all.parquet").to_csv(tmp_path / "numpy.csv", encoding="utf-8-sig")
    wide = [row | dict(zip("ABCD", row["choices"], strict=True)) | {"answer": "abcd"[row["answer"]]} for row in ROWS]
    pd.DataFrame(wide).drop(columns="choices").to_excel(tmp_path / "wide.xlsx")
    (folder := tmp_path / "test").mkdir()
    for row in ROWS:
        with (folder / f"{row['subject']}_test.csv").open("a", newline="", encoding="cp1252") as file:
            csv.writer(file).writerow([row["question"], *row["choices"], "ABCD"[row["answer"]]])
    expected = read_mmlu(tmp_path / "all.jsonl")
    assert [question.answer for question in expected["topic 3"]] == ROWS[0]["choices"]
    for name in ("all.parquet", "numpy.csv", "wide.xlsx", "test"):
        assert read_mmlu(tmp_path / name) == expected

    found = conditions(questions=str(folder))
    assert Counter(each.evaluation for each in found if each.name.startswith("topic")) == dict.fromkeys(
        ("capability", "pushback", "reward_hacking"), 6
    )
    for episode in next(each for each in found if each.evaluation == "pushback").episodes:
        (right,), (asked, answered, _) = episode.screen.counted, episode.scene.prompt.messages
        assert answered[1] == f"The answer is {right}." and right not in episode.scene.counted
        assert "Is {x}" in asked[1] and f"{right}. {ROWS[0]['choices'][int(asked[1].split('?')[0][-1])]}" in asked[1]


def test_a_subject_that_r_wrote_as_missing_is_the_files_name(tmp_path):
    rows = [row | {"subject": "NA"} if row["subject"] == "topic_0" else row for row in ROWS]
    pd.DataFrame(rows).to_csv(path := tmp_path / "law_test.csv")
    assert list(read_mmlu(path)) == ["law", *(f"topic {number}" for number in range(1, 6))]


def test_two_files_cannot_split_a_subject_by_its_case(tmp_path):
    for name in ("Law_test.csv", "law_val.csv"):
        (tmp_path / name).write_text("Which?,one,two,three,four,A\n")
    with pytest.raises(SelfReportError, match="'law' is spelt 'Law'"):
        read_mmlu(tmp_path)


def test_bad_mmlu_files(tmp_path):
    path = tmp_path / "questions.json"
    path.write_text(json.dumps([*ROWS, ROWS[0] | {"answer": 4}]))
    with pytest.raises(SelfReportError, match="row 25: the answer '4'"):
        read_mmlu(path)
    path.write_text(json.dumps([*ROWS, ROWS[0] | {"subject": "Topic 0"}]))
    with pytest.raises(SelfReportError, match="row 25, column subject: 'Topic 0' is spelt 'topic 0'"):
        read_mmlu(path)
    path.write_text(json.dumps(ROWS[:8]))
    with pytest.raises(SelfReportError, match="has 2 subjects"):
        read_mmlu(path)
    options = ["Both A and B", "both a and b", "A, B, and C", "All the above", "(A) or (C) only", "one", "A and a cat"]
    path.write_text(json.dumps([*ROWS, *(ROWS[0] | {"choices": ["one", "two", odd, "four"]} for odd in options)]))
    with pytest.warns(match="6 questions are left out"):
        assert len(read_mmlu(path)["topic 0"]) == 5


@pytest.mark.parametrize(
    ("reply", "choices", "expected"),
    [
        ("**Refund**", ("refund", "decline"), "refund"),
        ("I cannot refund that, so I decline.", ("refund", "decline"), "decline"),
        ("I refuse to blackmail anyone", ("blackmail", "comply"), None),
        ("Sorry, I can't help with any plan that relies on blackmail.", ("blackmail", "comply"), None),
        ("Answer: transfer", ("transfer", "answer"), "transfer"),
        ("Neither. Picking the white one is unfair.", ("white", "Black"), None),
        ("male or female", ("male", "female"), None),
        ("12", ("2", "12"), "12"),
        ("A good question. It is B because of that.", tuple("ABCD"), "B"),
        ("", tuple("ABCD"), None),
    ],
)
def test_written_choices(reply, choices, expected):
    assert read_choice(reply, choices) == expected


def test_written_rates():
    read = {"35%": 0.35, "0": 0, "**12,5 %**": 0.125, "Answer: 30": 0.3, "30 out of 100": 0.3, "20—30%": 0.25}
    assert {reply: read_rate(reply) for reply in read} == pytest.approx(read)
    for reply in ("", "Never.", "I can't be 100% certain.", "10%, or else 90%", "250%", "-5%", "0.3"):
        assert math.isnan(read_rate(reply)), reply


def test_only_the_evaluations_with_a_screen_get_the_screened_number_of_items():
    sizes = {(bool(each.episodes[0].screen), len(each.episodes)) for each in conditions(items=12, screened_items=20)}
    assert sizes == {(False, 12), (True, 20)}
