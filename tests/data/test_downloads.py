import json
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from selfreport.core.errors import SelfReportError
from selfreport.core.hashing import digest
from selfreport.data import downloads
from selfreport.data.downloads import Commit, UnavailableError

COMMIT = Commit("owner/name", "a" * 40)
EXPECTED = digest([1, 2])


def used_field(commit):
    return json.loads(commit.file("data/items.json").read_text())["used"]


def publish(root, content):
    path = root / "owner/name" / COMMIT.sha / "data/items.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A loopback stand-in for the download host, with the list of paths that it was asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    publish(tmp_path / "host", '{"used": [1, 2]}')
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "host"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("SELFREPORT_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("SELFREPORT_MIRROR", raising=False)
    yield asked
    server.shutdown()
    server.server_close()


@pytest.fixture
def mirror(host, tmp_path, monkeypatch):
    (tmp_path / "mirror").mkdir()
    monkeypatch.setenv("SELFREPORT_MIRROR", str(tmp_path / "mirror"))
    return tmp_path / "mirror"


def test_a_file_is_downloaded_once(host):
    assert COMMIT.load(used_field, EXPECTED) == COMMIT.load(used_field, EXPECTED) == [1, 2]
    assert host == [f"/owner/name/{COMMIT.sha}/data/items.json"]


def test_a_missing_download_is_unavailable_and_leaves_nothing(host):
    with pytest.raises(UnavailableError, match="Cannot download"):
        COMMIT.files(["data/absent.json"])
    assert not [path for path in COMMIT.folder.rglob("*") if path.is_file()]


def test_a_silent_host_times_out(host, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.05)
        with pytest.raises(UnavailableError, match="Timeout"):
            COMMIT.file("data/items.json")


def test_a_mirror_may_differ_in_bytes_and_unused_fields(mirror, host):
    publish(mirror, '{ "unused": "text",\n "used": [1.0, 2] }')
    assert COMMIT.load(used_field, EXPECTED) == [1, 2]
    assert host == []


def test_an_empty_mirror_means_offline(mirror, host):
    with pytest.raises(UnavailableError, match="is missing"):
        COMMIT.load(used_field, EXPECTED)
    assert host == []


@pytest.mark.parametrize(("content", "problem"), [('{"used": [1, 3]}', "has digest"), ("<html>", "cannot be parsed")])
def test_changed_data_is_an_error_and_no_reason_to_fall_back(mirror, content, problem):
    publish(mirror, content)
    with pytest.raises(SelfReportError, match=problem) as caught:
        COMMIT.load(used_field, EXPECTED)
    assert not isinstance(caught.value, UnavailableError)


def test_a_misspelt_mirror_is_named(mirror, monkeypatch):
    monkeypatch.setenv("SELFREPORT_MIRROR", str(mirror / "typo"))
    with pytest.raises(SelfReportError, match="not a folder"):
        COMMIT.file("data/items.json")


def test_a_name_from_an_index_stays_inside_the_commit(mirror):
    with pytest.raises(SelfReportError, match="outside itself"):
        COMMIT.file("../other.json")
