import json

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

from selfreport.core.errors import SelfReportError
from selfreport.data import formats
from selfreport.data.export import SUFFIXES, write_table
from selfreport.data.tables import read_table

CLEAN = "model,is_denial\ncafé,true\nb,false\nc,\n"
EXPECTED = (["café", "b", "c"], [True, False, pd.NA])
ROWS = [{"model": "café", "is_denial": True}, {"model": "b", "is_denial": False}, {"model": "c", "is_denial": None}]


def read(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    table = read_table(path, ["model", "is_denial"])
    return table.names("model").tolist(), table.flags("is_denial").tolist()


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "title": "Results, second model\n\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n,\n\n"),
    "header case and spaces": CLEAN.replace("model,is_denial", " Model , IS DENIAL"),
    "repeated header": CLEAN.replace("b,", "model,is_denial\nb,"),
    "yes and no": CLEAN.replace("true", " Yes").replace("false", "NO"),
    "floats": CLEAN.replace("true", "1.0").replace("false", "0.0"),
    "json": json.dumps(ROWS),
    "json under a key": json.dumps({"version": 1, "rows": ROWS}),
    "json by column": pd.DataFrame(ROWS).to_json(),
    "json lines": "\n\n".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("kind", SAVED)
def test_files_as_people_save_them(tmp_path, kind):
    assert read(tmp_path, SAVED[kind]) == EXPECTED


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_is_read_back(tmp_path, suffix):
    write_table(tmp_path / f"t{suffix}", pd.DataFrame(ROWS))
    assert read(tmp_path, None, f"t{suffix}") == EXPECTED


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in (["Results"], [], ["Model", "Is denial"], ["café", "TRUE"], ["b", 0], ["c"]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path, None, "t.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\n" + CLEAN.replace("false", "maybe"), "row 5, column is_denial: 'maybe'"),
        (CLEAN.replace("false", "2"), "row 3, column is_denial"),
        (CLEAN.replace("b,", ","), "row 3, column model: the cell is empty"),
        (CLEAN.replace("b,false", "b,false,extra"), "row 3 has 3 cells"),
        (CLEAN.replace("b,false", "b"), "row 3 has 1 cells"),
        (CLEAN.replace("b,", '"b,'), "row 3: a quotation mark"),
        (CLEAN.replace("is_denial", "label"), "no column is_denial.*'label'"),
        ("model,is_denial,Model\na,1,b\n", "2 columns named model"),
        ("model,is_denial\n", "no rows"),
        ("", "is empty"),
        ('[{"model": "a",\n', "line 2: not valid JSON"),
        ('[{"model": "a", "is_denial": [1]}]', "row 1, column is_denial"),
        (b"PAR1 cut short", "damaged"),
        (b"PK\x03\x04 cut short", "damaged"),
        (CLEAN + "d\0,true", "NUL"),
        (b"%PDF-1.7", "a PDF"),
        (None, "Cannot read"),
    ],
)
def test_anything_else_names_its_cause(tmp_path, content, message):
    with pytest.raises(SelfReportError, match=message) as error:
        read(tmp_path, content)
    assert "table.csv" in str(error.value)


def test_json_in_a_code_fence_is_refused_as_json(tmp_path):
    with pytest.raises(SelfReportError, match="line 1: not valid JSON"):
        read(tmp_path, f"```json\n{json.dumps(ROWS)}\n```", "t.json")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "table.csv").open("wb") as file:
        file.truncate(formats.MAX_BYTES + 1)
    with pytest.raises(SelfReportError, match="limit of 500 MB"):
        read(tmp_path, None)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('ab ,;|\t\n"é{', max_size=12), min_size=1, max_size=4), st.sampled_from([".csv", ".tsv"]))
def test_any_text_survives_a_delimited_file(tmp_path, texts, suffix):
    texts = [f"x{text}x" for text in texts]
    write_table(tmp_path / f"t{suffix}", pd.DataFrame({"model": "m", "reply": texts}))
    assert read_table(tmp_path / f"t{suffix}", ["reply"]).text("reply").tolist() == texts


def test_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "-1.5"]})
    write_table(tmp_path / "t.csv", frame)
    assert (tmp_path / "t.csv").read_text().split() == ["'=name", "'=1+1", "'@x", "-1.5"]
    write_table(tmp_path / "t.xlsx", frame)
    cells = load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells[:2]] == [("=name", "s"), ("=1+1", "s")]


def test_a_refused_export_leaves_the_old_file(tmp_path):
    (tmp_path / "t.xlsx").write_text("old")
    with pytest.raises(SelfReportError, match="row 2, column reply"):
        write_table(tmp_path / "t.xlsx", pd.DataFrame({"reply": ["x" * 40_000]}))
    assert (tmp_path / "t.xlsx").read_text() == "old"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([CLEAN.encode(), json.dumps(ROWS).encode()]), st.integers(0, 60), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_named_and_never_crashes(tmp_path, clean, place, damage):
    try:
        names, flags = read(tmp_path, clean[:place] + damage + clean[place + 1 :])
    except SelfReportError as error:
        assert "table.csv" in str(error) and "\n" not in str(error)
    else:
        assert len(names) == len(flags) > 0
