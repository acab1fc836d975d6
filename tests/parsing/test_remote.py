import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from passagework.errors import InputError, UnreachableError
from passagework.recipe import Ingest, Source
from passagework.sources.listing import fetch, list_files
from passagework.sources.remote import storage_options


@pytest.fixture
def bucket(monkeypatch):
    """A real S3 server on loopback, which the connection `store` points to."""
    from botocore.session import Session
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    extra = {"endpoint_url": endpoint, "region_name": "us-east-1"}
    connections = {"store": {"login": "dummy", "password": "dummy", "extra": extra}}
    for name, value in {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_ENDPOINT_URL": endpoint,
        "NO_PROXY": "127.0.0.1",
        "PASSAGEWORK_CONNECTIONS": json.dumps(connections),
    }.items():
        monkeypatch.setenv(name, value)
    client = Session().create_client("s3", **extra)
    client.create_bucket(Bucket="team")
    yield client
    server.stop()


def test_s3(read, bucket, tmp_path):
    for key in ("docs/a.txt", "docs/sub/b [1].md", "docs/.trash/c.txt", "docs-old/d.txt"):
        bucket.put_object(Bucket="team", Key=key, Body=key.encode())
    bucket.put_object(Bucket="team", Key="docs/sub/", Body=b"")

    result = read("s3://team/docs", "store")
    assert result.texts == {"a.txt": "docs/a.txt", "sub/b [1].md": "docs/sub/b [1].md"}
    assert list(result.reasons) == [".trash"]
    assert list(read("s3://team/docs/**/*.md", "store").texts) == ["sub/b [1].md"]
    assert list(read("s3://team/docs/a.txt", "absent-so-ambient").texts) == ["a.txt"]
    for missing in ("s3://team/none", "s3://no-bucket", "s3://team/docs/*.pdf"):
        with pytest.raises(InputError, match=r"does not exist|matches no file"):
            read(missing, "store")

    source = Source(path="s3://team/docs/*.txt", connection="store")
    (before,) = list_files(source, Ingest(), tmp_path)
    etag = bucket.put_object(Bucket="team", Key="docs/a.txt", Body=b"edited")["ETag"]
    (after,) = list_files(source, Ingest(), tmp_path)
    assert before.stamp != after.stamp == "tag:" + etag.strip('"')
    assert after.modified >= before.modified
    assert after.is_settled(after.modified)
    bucket.delete_object(Bucket="team", Key="docs/a.txt")
    with pytest.raises(FileNotFoundError), fetch(after, source, tmp_path):
        pass


def test_http(read, save, drive):
    save("my corpus.jsonl", '{"id": "1", "text": "served"}')
    handler = partial(SimpleHTTPRequestHandler, directory=drive)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        assert read(f"{base}/my%20corpus.jsonl?version=2").texts == {"1": "served"}
        with pytest.raises(InputError, match="does not exist"):
            read(f"{base}/other.jsonl")
        server.shutdown()
    with pytest.raises(UnreachableError, match="cannot reach"):
        read(f"{base}/my%20corpus.jsonl")


def test_connections_become_storage_options(monkeypatch):
    connection = {"login": "me", "password": "pw", "host": "files", "port": 22, "extra": {}}
    monkeypatch.setenv("PASSAGEWORK_CONNECTIONS", json.dumps({"c": connection}))
    sftp = storage_options(Source(path="sftp://files/docs", connection="c"))
    assert sftp == {"username": "me", "password": "pw", "host": "files", "port": 22}
    s3 = storage_options(Source(path="s3://docs", connection="c"))
    assert s3 == {"key": "me", "secret": "pw", "endpoint_url": "https://files:22"}


def test_an_unknown_protocol_is_named(read):
    with pytest.raises(InputError, match="nosuch://"):
        read("nosuch://docs")
