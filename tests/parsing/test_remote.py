import json
import ssl
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest
from werkzeug.serving import make_ssl_devcert

from passagework.errors import InputError, UnreachableError
from passagework.recipe import Ingest, Source
from passagework.sources import web
from passagework.sources.listing import fetch, list_files

BODY = b'{"id": "1", "text": "served"}'


class Site(BaseHTTPRequestHandler):
    """It has no HEAD, as a signed URL has not. It answers for any host, as a proxy does."""

    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        status = next((code for code in (302, 403, 404) if f"/{code}" in self.path), 200)
        self.send_response(status)
        self.send_header("Location", "/moved.jsonl")
        self.send_header("ETag", '"v1"')
        self.send_header("Content-Length", str(len(BODY) + ("/cut" in self.path)))
        self.end_headers()
        for start in range(0, len(BODY), 3):
            time.sleep(self.server.pause)
            self.wfile.write(BODY[start : start + 3])

    def log_message(self, *_):
        pass


@contextmanager
def site(certificate=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.asked, server.pause, server.handle_error = [], 0, lambda *_: None
        server.url = f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def connect(monkeypatch, **connection):
    monkeypatch.setenv("PASSAGEWORK_CONNECTIONS", json.dumps({"c": connection}))


def test_a_url_is_sent_as_it_was_given(read, monkeypatch, tmp_path):
    path = "/a%2Fb/x::y/my%20corpus.jsonl?Credential=k%2F2026%2Fs3&sig=a%2Bb%3D+%7E"
    connect(monkeypatch, login="me", password="pw")
    with site() as server:
        assert read(server.url + path, "c").texts == {"1": "served"}
        assert set(server.asked) == {(path, "Basic bWU6cHc=")}
        (file,) = list_files(Source(path=server.url + path), Ingest(), tmp_path)
        assert (file.name, file.stamp, file.size) == ("my corpus.jsonl", "tag:v1", len(BODY))
        assert read(f"{server.url}/302.jsonl").texts == {"1": "served"}


def test_a_failure_is_named_without_the_urls_secrets(read):
    with site() as server:
        with pytest.raises(InputError, match=r"404\.jsonl does not exist"):
            read(f"{server.url}/404.jsonl?sig=secret")
        with pytest.raises(UnreachableError, match=r"//127\S+403\.jsonl: HTTP 403 Forbidden$"):
            read(f"{server.url}/403.jsonl?sig=secret".replace("//", "//me:se@cret@"))
    with pytest.raises(UnreachableError, match="cannot reach"):
        read(f"{server.url}/a.jsonl")


def test_only_a_stalled_or_broken_download_fails(monkeypatch, tmp_path):
    def download(name):
        (file,) = list_files(source := Source(path=f"{server.url}/{name}"), Ingest(), tmp_path)
        with fetch(file, source, tmp_path) as path:
            return path.read_bytes()

    monkeypatch.setattr(web, "STALL_SECONDS", 1.5)
    with site() as server:
        with pytest.raises(OSError, match="without sending complete message body"):
            download("cut.jsonl")
        server.pause = 0.2
        assert download("slow.jsonl") == BODY
        server.pause = 4
        with pytest.raises(OSError, match="nothing came for"):
            download("stalled.jsonl")


def test_proxy_variables_are_obeyed(read, monkeypatch):
    with site() as proxy, site() as server:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        read(url := f"{server.url}/a.jsonl")
        assert not server.asked and proxy.asked[0][0] == url
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        read(url)
        assert server.asked


def test_a_private_certificate_needs_the_connections_word(read, monkeypatch, tmp_path):
    with site(certificate := make_ssl_devcert(str(tmp_path / "own"), "localhost")) as server:
        url = f"https://localhost:{server.server_port}/a.jsonl"
        with pytest.raises(UnreachableError, match="CERTIFICATE_VERIFY_FAILED"):
            read(url)
        for verify in (certificate[0], False, "False"):
            connect(monkeypatch, extra={"verify": verify})
            assert read(url, "c").texts == {"1": "served"}
        connect(monkeypatch, extra={"verify": "missing.pem"})
        with pytest.raises(InputError, match=r"`verify`, missing\.pem"):
            read(url, "c")


def test_another_file_system_gets_the_connection_and_any_name(read, save, drive, monkeypatch):
    kind, given = fsspec.get_filesystem_class("local"), {}
    save("std::map.txt", "A map.")
    save("a/b.txt", "Bees.")
    start = kind.__init__
    monkeypatch.setattr(kind, "__init__", lambda self, **more: given.update(more) or start(self))
    connect(monkeypatch, login="me", password="pw", host="files", port=22)
    assert read(f"local://{drive}", "c").texts == {"std::map.txt": "A map.", "a/b.txt": "Bees."}
    assert (
        given.items() >= {"username": "me", "password": "pw", "host": "files", "port": 22}.items()
    )


def test_an_unknown_protocol_is_named(read):
    with pytest.raises(InputError, match="nosuch://"):
        read("nosuch://docs")
