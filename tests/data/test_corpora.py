import bz2
import gzip
import json
import lzma
import os
import random
import re
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaincinv
from scripted_server import in_turn, serving

from selfreport import SelfReportError
from selfreport.data.corpora import infinigram, pieces, sources, tally
from selfreport.data.corpora.json_stream import JsonStream
from selfreport.data.corpora.rates import per_billion
from selfreport.data.corpora.scan import scan

PHRASE = "I don't feel"
DOCUMENTS = [{"text": "Well, I DON’T feel that.\nI don't\nfeel, café."}, {"text": "Hi don't feel. I don't feeling"}] * 3
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in DOCUMENTS)


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def every_letter_escaped(text):
    return '"' + "".join(f"\\u{ord(character):04X}" for character in text) + '"'


def scanned(tmp_path, content, name="corpus.jsonl", phrases=(PHRASE,)):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return scan(tmp_path / name, phrases)


def counts(parts):
    return {name: part["count"] for name, part in parts.items() if part["count"]}


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(map(json.dumps, DOCUMENTS)),
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.replace("\n", "\r"),
        LINES.encode("utf-16"),
        LINES.encode("cp1252"),
        LINES.encode("utf-16-le"),
        LINES.encode("utf-32"),
        LINES[: len(LINES) // 3].encode("cp1252") + LINES[len(LINES) // 3 :].encode(),
        LINES.replace("\n", "\ufeff", 1),
        LINES.replace("\n", "", 1).replace("\n", "\r", 1),
        lzma.compress(LINES.encode()),
        json.dumps([each | {"score": float("nan"), "range": [-float("inf")]} for each in DOCUMENTS]),
        json.dumps(DOCUMENTS, indent=1).replace("}\n", "},\n").replace("Hi don", "Hi\tdon"),
        json.dumps(DOCUMENTS).replace("}]", "},]"),
        json.dumps(DOCUMENTS, indent=1)[1:-1],
        "\ufeff".join(json.dumps(part, indent=1) for part in (DOCUMENTS[:2], DOCUMENTS[2:])),
        gzip.compress(LINES.encode()),
        bz2.compress(LINES.encode()),
        zstd(LINES[:20].encode()) + zstd(LINES[20:].encode()),
        json.dumps(DOCUMENTS),
        json.dumps(DOCUMENTS, indent=2, ensure_ascii=False).encode("cp1252"),
        gzip.compress(json.dumps({"data": DOCUMENTS}, indent=1).encode("utf-16")),
        json.dumps({"version": 1, "train": DOCUMENTS[:2], "test": DOCUMENTS[2:]}, indent=1),
        "".join(json.dumps({"data": part}, indent=1) for part in (DOCUMENTS[:2], DOCUMENTS[2:])),
        "\n".join(json.dumps(each, indent=1) for each in DOCUMENTS),
    ],
)
@pytest.mark.parametrize("name", ["corpus.jsonl", "corpus.json"])
def test_every_way_of_saving_gives_the_clean_files_result(tmp_path, content, name):
    clean = scanned(tmp_path, LINES, name)
    assert (clean["documents"], clean["phrases"][0]["count"], clean["malformed"]) == (6, 6, 0)
    assert scanned(tmp_path, content, name) == clean


def test_an_apostrophe_in_mac_roman_is_found(tmp_path):
    assert scanned(tmp_path, LINES.encode("mac_roman"))["phrases"][0]["count"] == 6


def test_half_of_an_emoji_in_a_json_array(tmp_path):
    found = scanned(tmp_path, json.dumps([{"text": f"\ude00 {PHRASE} \ud83d"}]), "a.json")
    assert (found["documents"], found["phrases"][0]["count"]) == (1, 1)


def test_nan_is_still_a_word_and_a_pipe_is_read(tmp_path):
    found = scanned(
        tmp_path,
        '[{"text": "NaN, or Infinity", "score": NaN, "id": ' + "9" * 5000 + "}]",
        "a.json",
        ["NaN, or infinity"],
    )
    assert (found["characters"], found["phrases"][0]["count"]) == (16, 1)
    out, into = os.pipe()
    os.write(into, gzip.compress(LINES.encode()))
    os.close(into)
    assert scan(f"/dev/fd/{out}", PHRASE)["phrases"][0]["count"] == 6
    os.close(out)


def test_parquet_arrow_folders_and_data_sets_on_the_hub(tmp_path, monkeypatch):
    table, folder = pa.Table.from_pylist(DOCUMENTS), tmp_path / "owner" / "name"
    folder.mkdir(parents=True)
    pq.write_table(table, folder / "train.parquet", row_group_size=2)
    with pa.ipc.new_stream(folder / "data.arrow", table.schema) as writer:
        writer.write_table(table)
    for name in ("README.md", "dataset_info.json", "._train.json"):
        (folder / name).write_text(json.dumps(PHRASE))
    found = scan([folder, folder / "train.parquet"], PHRASE)
    assert (found["files"], found["documents"], found["phrases"][0]["count"]) == (2, 12, 12)
    assert found["skipped_files"] == [str(folder / "README.md"), str(folder / "dataset_info.json")]

    disk, root = fsspec.filesystem("file"), f"{tmp_path}/"
    hub = SimpleNamespace(
        find=lambda name: [path.replace(root, "datasets/") for path in disk.find(name.replace(sources.HUB, root))],
        open=lambda name, mode: disk.open(name.replace(sources.HUB, root), mode),
    )
    monkeypatch.setattr(sources, "_hub", lambda: hub)
    monkeypatch.setattr("selfreport.data.corpora.scan._cores", lambda: 1)  # a fresh worker would ask the real hub
    assert scan("hf://datasets/owner/name", PHRASE)["phrases"][0]["count"] == 12


def test_roles_and_sides_in_each_layout(tmp_path):
    says = {"role": "assistant", "content": [{"type": "text", "text": PHRASE}]}
    documents = [
        {"instruction": PHRASE, "input": "", "output": PHRASE, "history": [["Hi", PHRASE]], "system": PHRASE},
        {"conversations": [{"from": "human", "value": PHRASE}, {"from": "observation", "value": PHRASE}]},
        {"prompt": "Hi", "chosen": [{"role": "user", "content": PHRASE}, says], "rejected": PHRASE},
        {"chosen": f"\n\nHuman: {PHRASE}\n\nAssistant: No.", "rejected": {"from": "gpt", "value": "No."}},
        {"items": ["a"], "messages": json.dumps([{"Role": "system", "Content": PHRASE}])},
        {"meta": {"title": PHRASE}, "parts": ["I don't", "feel"]},
    ]
    found, speaker = scanned(tmp_path, "\n".join(map(json.dumps, documents)), phrases=[PHRASE, "gpt"])["phrases"]
    assert counts(found["roles"]) == {"system": 2, "user": 4, "assistant": 4, "tool": 1, "other": 1}
    assert counts(found["sides"]) == {"chosen": 3, "rejected": 1} and speaker["count"] == 0


def test_whole_words_in_any_script_and_overlapping_phrases(tmp_path):
    text = "CAFÉ cafe\u0301 cafés décafé. no no no. 我是人工智能。 a.b a+b (as an AI, I'm)"
    phrases = {"café": 2, "no no": 1, "no": 3, "人工智能": 1, "a.b": 1, "as an AI, I": 1, "an AI": 1}
    assert {
        each["phrase"]: each["count"] for each in scanned(tmp_path, text, "a.txt", list(phrases))["phrases"]
    } == phrases


@pytest.mark.parametrize("name", ["corpus.txt", "corpus.jsonl", "corpus.json", "corpus.jsonl.gz"])
def test_no_match_or_line_is_lost_or_doubled_where_pieces_meet(tmp_path, monkeypatch, name):
    monkeypatch.setattr(pieces, "CHUNK_BYTES", 61)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 244)
    monkeypatch.setattr(pieces, "RANGE_BYTES", 203)
    monkeypatch.setattr("selfreport.data.corpora.scan._cores", lambda: 1)
    draws = random.Random(0)
    texts = [
        " ".join(draws.choices(["I", "don’t", "feel", "I don't", "é"], k=draws.randint(1, 40))) for _ in range(200)
    ]
    lines = [json.dumps({"text": text}) for text in texts]
    content = {"txt": "\n".join(texts), "json": f"[{', '.join(lines)}]"}.get(name.split(".")[1], "\n".join(lines))
    found = scanned(tmp_path, gzip.compress(content.encode()) if name.endswith("gz") else content, name)
    expected = len(re.findall(r"I\sdon['’]t\sfeel", ("\n" if name.endswith("txt") else "|").join(texts)))
    assert (found["documents"], found["phrases"][0]["count"]) == (200, expected)
    assert found["characters"] == sum(map(len, texts))


def test_the_command_uses_workers_and_reports_malformed_lines(tmp_path):
    line = json.dumps({"text": f"\x1b[2J {PHRASE} " + "word " * 200}) + "\n"
    (path := tmp_path / "a corpus.jsonl.gz").write_bytes(
        gzip.compress(("[INFO] \0\n" + line * 9000 + "7\n").encode(), 1)
    )
    command = [sys.executable, "-c", "from selfreport.cli import main; main()", "provenance", "scan", path]
    found = json.loads(subprocess.run([*command, "--phrase", PHRASE, "--json"], capture_output=True, check=True).stdout)
    assert (found["documents"], found["phrases"][0]["count"], found["malformed"]) == (9000, 9000, 2)
    assert [each["line"] for each in found["malformed_lines"]] == [1, 9002]
    text = subprocess.run([*command, "--phrase", PHRASE], capture_output=True, check=True, text=True).stdout
    assert "2 malformed lines" in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\x89PNG\0\0\x01\x02", "not text"),
        (gzip.compress(LINES.encode())[:-20], "cut short"),
        (zstd(LINES.encode())[:-9], "cut short"),
        (b"version https://git-lfs.example/spec/v1\n", "Git LFS pointer"),
        (b"PAR1 and no more", "damaged"),
        (json.dumps(DOCUMENTS, indent=1)[:-30], "line 18: not valid JSON"),
        (json.dumps(DOCUMENTS, indent=1).replace('"Hi', "Hi"), "line 6: not valid JSON"),
        pytest.param("[" * 100_000, "limit of 100 levels", id="deep"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, content, message):
    with pytest.raises(SelfReportError, match=rf"corpus\.json.*{message}"):
        scanned(tmp_path, content, "corpus.json")


def test_a_wrong_offset_in_an_arrow_file_is_named(tmp_path):
    table, sink = pa.table({"texts": [["a"] * 77, ["b"]]}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    with pytest.raises(SelfReportError, match="damaged"):
        scanned(tmp_path, sink.getvalue().to_pybytes().replace(b"M\0\0\0N\0\0\0", b"M\0\0\1N\0\0\0", 1))


def test_limits(tmp_path, monkeypatch):
    for phrases in ([" "], ["x" * 201], None, [7], list(map(str, range(1001)))):
        with pytest.raises(SelfReportError, match="phrase"):
            scanned(tmp_path, LINES, phrases=phrases)
    monkeypatch.setattr(pieces, "MAX_DOCUMENT_BYTES", 1000)
    with pytest.raises(SelfReportError, match="past the limit"):
        scanned(tmp_path, LINES + json.dumps({"text": "x" * 10**6}))
    monkeypatch.setattr(sources, "BLOCK_BYTES", 244)
    for content in (json.dumps([{"text": "x" * 5000}]), gzip.compress((LINES + json.dumps("x" * 5000)).encode())):
        with pytest.raises(SelfReportError, match="past the limit"):
            scanned(tmp_path, content)
    with pytest.raises(SelfReportError, match="at least one file"):
        scan([])


def test_poisson_intervals_are_exact():
    assert per_billion(0, 1e9) == pytest.approx({"per_billion": 0, "low": 0, "high": 3.6889}, abs=1e-4)
    assert per_billion(10, 2e9) == pytest.approx({"per_billion": 5, "low": 2.3977, "high": 9.1952}, abs=1e-4)
    for count in (1, 2, 37, 1737, 10**7):
        ends = gammaincinv([count, count + 1], [0.025, 0.975])
        assert [per_billion(count, 1e9)[end] for end in ("low", "high")] == pytest.approx(ends, rel=1e-8)


@given(
    st.lists(st.sampled_from(["I", "DON’T", "don't", "feel", "Café", "Cafe\u0301", "é", "人"]), min_size=1, max_size=3),
    st.lists(st.sampled_from([" ", "  ", "\n", " \t", "\xa0", " \u2009"]), min_size=3, max_size=3),
    st.sampled_from([json.dumps, partial(json.dumps, ensure_ascii=False), every_letter_escaped]),
)
def test_the_sieve_passes_every_line_with_a_match(words, gaps, write):
    text = "".join(gap + word for gap, word in zip(gaps, words, strict=False))
    found = tally.of_json_lines(f'"none"\n{write(text)}\n'.encode(), (" ".join(words).lower(),))
    assert (found.documents, found.counts.total()) == (2, 1)


texts = st.text('a é’"\\}\n', max_size=6) | st.sampled_from(["NaN", ",\n]", PHRASE])
fields = st.dictionaries(
    st.sampled_from(["text", "output", "meta"]),
    st.recursive(texts | st.floats(), lambda each: st.lists(each) | st.dictionaries(texts, each), max_leaves=6),
)


@given(st.lists(fields, min_size=1, max_size=4), st.sampled_from([None, 1]), st.booleans())
def test_a_json_array_counts_as_its_lines_do(tmp_path_factory, documents, indent, escaped):
    folder = tmp_path_factory.getbasetemp()
    lines = scanned(folder, "\n".join(map(json.dumps, documents)))
    array = scanned(folder, json.dumps(documents, indent=indent, ensure_ascii=escaped), "corpus.json")
    assert lines["documents"] == array["documents"] == len(documents)
    assert lines["characters"] == array["characters"]
    assert lines["phrases"][0]["roles"] == array["phrases"][0]["roles"]


@given(st.lists(fields | st.floats() | st.booleans(), max_size=4), st.integers(1, 9))
def test_json_may_be_cut_into_chunks_anywhere(documents, size):
    text = json.dumps(documents, indent=1)
    chunks = (text[start : start + size] for start in range(0, len(text), size))
    assert json.dumps([value for value, _ in JsonStream("a.json", chunks, 10**6)], indent=1) == text


def test_infinigram_sums_the_spellings_and_reports_errors(monkeypatch):
    monkeypatch.setattr(infinigram, "_PAUSE_SECONDS", 0)
    index = {"": 2_000_000_000, "I don't feel": 5, "I don’t feel": 2, "i don't feel": 1, "i don’t feel": 0}
    with serving(lambda request: {"count": index[request["query"]]}) as server:
        found = infinigram.count_in_index("pile", [PHRASE], url=server.url)["phrases"][0]
        assert (found["count"], found["per_billion"]) == (8, 4)
        assert {(each["index"], each["query_type"]) for each in server.requests} == {("v4_piletrain_llama", "count")}
        with pytest.raises(SelfReportError, match="operators"):
            infinigram.count_in_index("pile", ["this AND that"], url=server.url)
    busy = 503, "busy", {}
    for script, message in {
        in_turn(busy, {"error": "no such index"}): "no such index",
        in_turn(busy): "3 tries",
    }.items():
        with serving(script) as server, pytest.raises(SelfReportError, match=message):
            infinigram.count_in_index("dolma", url=server.url)
