import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import crosslu as cl
from crosslu.corpora import public
from crosslu.corpora.public import Origin, Unavailable, fetch_file, origins

CONTENT = b"to:O oslo:B-city <=> go\n"


@pytest.fixture
def server(monkeypatch):
    """A loopback publisher of one corpus. It sends ``body`` and notes each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(httpd.body)

        def log_message(self, *arguments):
            pass

    httpd = HTTPServer(("127.0.0.1", 0), Handler)
    httpd.requests, httpd.body = [], CONTENT
    files = {"train": ["data/a", hashlib.sha256(CONTENT).hexdigest()]}
    origin = Origin("Its makers", "CC0", "owner/repo", "abc", files, "ask its makers")
    monkeypatch.setattr(public, "origins", lambda: {"tiny": origin})
    monkeypatch.setenv("CROSSLU_MIRROR", f"http://127.0.0.1:{httpd.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("CROSSLU_DATA", raising=False)
    threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
    yield httpd
    httpd.shutdown()
    httpd.server_close()


def test_downloads_once_and_gives_credit(server, capsys):
    assert cl.fetch_corpus("tiny") == cl.fetch_corpus("tiny")
    assert cl.load_corpus(cl.fetch_corpus("tiny"), split="train")[1][0].intent == "go"
    assert server.requests == ["/owner/repo/abc/data/a"]
    assert "Its makers. Licence: CC0" in capsys.readouterr().err


@pytest.mark.parametrize("body", [CONTENT[:9], CONTENT.upper()], ids=["cut off", "changed"])
def test_a_bad_download_is_not_kept(server, body):
    server.body = body
    with pytest.raises(Unavailable, match="Could not fetch"):
        cl.fetch_corpus("tiny")
    server.body = CONTENT
    assert [path.read_bytes() for path in cl.fetch_corpus("tiny").iterdir()] == [CONTENT]


def test_a_local_folder_comes_first(server, tmp_path, monkeypatch):
    (tmp_path / "tiny").mkdir()
    monkeypatch.setenv("CROSSLU_DATA", str(tmp_path))
    assert cl.fetch_corpus("tiny") == tmp_path / "tiny"
    with pytest.raises(Unavailable, match="ask its makers.*CROSSLU_DATA"):
        fetch_file("tiny/extra")
    with pytest.raises(cl.InputError, match="one of 'tiny'"):
        cl.fetch_corpus("other")
    assert server.requests == []


def test_the_checksums_are_those_of_the_published_files(corpora):
    for name, origin in origins().items():
        for file, (_, checksum) in origin.files.items():
            assert hashlib.sha256((corpora / name / file).read_bytes()).hexdigest() == checksum
