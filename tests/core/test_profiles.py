"""Profiles, and the YAML that users write them in."""

import pytest

from selfreport import ModelSpec, SelfReportError
from selfreport.core.config import MAX_BYTES, Config, read_yaml
from selfreport.core.profiles import load_profile, pinned_revision


class Grid(Config):
    size: int
    depth: int


@pytest.fixture
def write(tmp_path):
    def write(content, name="mine.yaml"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def test_every_reference_model_is_pinned_and_replayed_models_are_run():
    for profile in map(load_profile, ["smoke", "laptop"]):
        assert all(len(pinned_revision(model.name)) == 40 for model in profile.models + profile.base_models)
        assert set(profile.replay) <= {model.name for model in profile.models}
    assert load_profile("smoke").fresh and not load_profile("laptop").fresh


def test_later_sources_of_settings_win(write):
    path = write("default: {size: 1, depth: 1}\nlaptop: {size: 2, by_model: {big: {size: 3, depth: 3}}}", "study.yaml")
    own = load_profile(write("extends: laptop\nstudies: {demo: {depth: 4}}"))
    assert load_profile("smoke").settings("demo", Grid, path) == Grid(size=1, depth=1)
    assert load_profile("laptop").settings("demo", Grid, path, ModelSpec("small")) == Grid(size=2, depth=1)
    assert own.settings("demo", Grid, path, ModelSpec("big")) == Grid(size=3, depth=4)


def test_models_are_names_or_mappings(write):
    profile = load_profile(write("models: [a/b, {name: c/d, dtype: bfloat16}]"))
    assert profile.models == (ModelSpec("a/b"), ModelSpec("c/d", dtype="bfloat16"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_yaml_as_editors_save_it(write, encoding):
    path = write("word: café’s\r\nanswer: no\r\nflag: TRUE\r\n".encode(encoding))
    assert read_yaml(path) == {"word": "café’s", "answer": "no", "flag": True}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("modles: [a]", "modles: unknown field; the fields are"),
        ("extends: huge", "extends must be one of"),
        ("fresh: true\nfresh: false", "line 2.*given twice"),
        ("models: [a\nfresh: true", "line 2: not valid YAML"),
        ("- a list", "must hold `name: value` pairs"),
        ("", "must hold"),
        ("fresh: !!python/name:os.getcwd", "not valid YAML"),
        (b"\x81\x00\x8d", "not a YAML text file"),
        pytest.param(b" " * (MAX_BYTES + 1), "larger than the limit", id="huge"),
    ],
)
def test_a_bad_profile_gets_one_line_that_names_it(write, content, message):
    with pytest.raises(SelfReportError, match=rf"mine\.yaml.*{message}") as caught:
        load_profile(write(content))
    assert "\n" not in str(caught.value)


def test_an_unknown_profile_lists_the_known_ones():
    with pytest.raises(SelfReportError, match="smoke, quick, laptop, full"):
        load_profile("smoek")
