"""Against moto on loopback, behind a gate that grants one prefix as an IAM policy would."""

import json
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from botocore.session import Session
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server, make_ssl_devcert

from passagework.errors import InputError, UnreachableError
from passagework.mirror.store import Listing, Store
from passagework.recipe import Ingest, Source
from passagework.sources.listing import fetch, list_files

ROLE = "arn:aws:iam::123456789012:role/reader"


@contextmanager
def serving(monkeypatch, certificate=None):
    moto = DomainDispatcherApplication(create_backend_app)
    gate = SimpleNamespace(prefix=None, keys=[], assumed=[])

    def gated(environ, start):
        request = Request(environ, shallow=True)
        signed = request.headers.get("Authorization", "")
        if "/sts/" in signed:
            gate.assumed.append(signed.partition("Credential=")[2].partition("/")[0])
            return moto(environ, start)
        gate.keys.append(signed.partition("Credential=")[2].partition("/")[0])
        if gate.prefix is None:
            return moto(environ, start)
        key = request.path.removeprefix("/team").removeprefix("/") or request.args.get("prefix", "")
        reply = key.startswith(gate.prefix) and Response.from_app(moto, environ, buffered=True)
        if not reply or reply.status_code == 404:
            reply = Response("<Error><Code>AccessDenied</Code></Error>", 403)
        return reply(environ, start)

    server = make_server("127.0.0.1", 0, gated, threaded=True, ssl_context=certificate)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    endpoint = (
        f"https://localhost:{server.port}" if certificate else f"http://{server.host}:{server.port}"
    )
    where = {"endpoint_url": endpoint, "region_name": "us-east-1"}

    def connect(**extra):
        connection = {"login": "own", "password": "dummy", "extra": where | extra}
        monkeypatch.setenv("PASSAGEWORK_CONNECTIONS", json.dumps({"store": connection}))

    for name, value in {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "ambient",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_MAX_ATTEMPTS": "1",
        "NO_PROXY": "127.0.0.1,localhost",
    }.items():
        monkeypatch.setenv(name, value)
    client = Session().create_client("s3", verify=certificate and certificate[0], **where)
    client.create_bucket(Bucket="team")
    gate.client, gate.connect = client, connect
    gate.put = lambda key, body=None: client.put_object(
        Bucket="team", Key=key, Body=key if body is None else body
    )
    connect()
    yield gate
    server.shutdown()


@pytest.fixture
def bucket(monkeypatch):
    with serving(monkeypatch) as gate:
        yield gate


def test_files_folders_and_globs(read, bucket, tmp_path):
    for key in ("docs/a.txt", "docs/sub/b [1].md", "docs/.trash/c.txt", "docs-old/d.txt"):
        bucket.put(key)
    bucket.put("docs/sub/", "")

    result = read("s3://team/docs", "store")
    assert result.texts == {"a.txt": "docs/a.txt", "sub/b [1].md": "docs/sub/b [1].md"}
    assert list(result.reasons) == [".trash"]
    assert read("s3://team/docs/", "store").texts == result.texts
    assert "docs-old/d.txt" in read("s3://team", "store").texts
    assert list(read("s3://team/docs/**/*.md", "store").texts) == ["sub/b [1].md"]
    assert list(read("s3://team/docs/a.txt", "absent-so-ambient").texts) == ["a.txt"]
    for missing in ("s3://team/none", "s3://no-bucket", "s3://team/docs/*.pdf"):
        with pytest.raises(InputError, match=r"does not exist|matches no file"):
            read(missing, "store")

    source = Source(path="s3://team/docs/*.txt", connection="store")
    (before,) = list_files(source, Ingest(), tmp_path)
    etag = bucket.put("docs/a.txt", "edited")["ETag"]
    (after,) = list_files(source, Ingest(), tmp_path)
    assert before.stamp != after.stamp == "tag:" + etag.strip('"')
    assert after.modified >= before.modified
    assert after.is_settled(after.modified)
    bucket.client.delete_object(Bucket="team", Key="docs/a.txt")
    with pytest.raises(FileNotFoundError), fetch(after, source, tmp_path):
        pass


def test_every_key_is_read_or_is_a_named_reject(read, bucket):
    names = ["std::map.txt", "a//b.txt", "/c.txt", "d", "d/e.txt", "f%2Fg+h #?.txt", "i\\j é.txt"]
    for name in [*names, "full/", "k.txt?versionId=1", "l/../m.txt"]:
        bucket.put(f"odd/{name}")
    result = read("s3://team/odd", "store")
    assert result.texts == {name: f"odd/{name}" for name in names}
    assert set(result.reasons) == {"full/", "k.txt?versionId=1", "l/.."}
    assert list(read("s3://team/odd/std::map.txt", "store").texts) == ["std::map.txt"]


def test_a_listing_of_several_pages_is_whole(bucket, monkeypatch, tmp_path):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
    for number in range(5):
        bucket.put(f"paged/{number}.txt")
    source = Source(path="s3://team/paged", connection="store")
    assert len(list(list_files(source, Ingest(), tmp_path))) == 5


def test_rights_on_the_prefix_are_enough(read, bucket, tmp_path):
    bucket.put("ours/a.txt")
    bucket.prefix = "ours/"
    for path in ("ours", "ours/", "ours/*.txt", "ours/a.txt"):
        assert list(read(f"s3://team/{path}", "store").texts) == ["a.txt"]
    with pytest.raises(UnreachableError, match="cannot reach"):
        read("s3://team/theirs", "store")

    store, checksum = Store("s3://team/ours/served", "store"), "a" * 64
    assert store.listing() is None and not store.checksums()
    (tmp_path / "file").write_text("bytes")
    store.upload(tmp_path / "file", checksum)
    store.set_listing(listing := Listing(snapshot_id="1", origin=checksum, files={}))
    store.download(checksum, tmp_path / "copy")
    assert (store.listing(), store.checksums()) == (listing, {checksum})
    store.remove({checksum})
    assert (tmp_path / "copy").read_text() == "bytes" and not store.checksums()
    with pytest.raises(UnreachableError, match="Cannot use"):
        Store("s3://team/theirs", "store").listing()


def test_the_connections_role_is_assumed(read, bucket):
    bucket.put("role/a.txt")
    bucket.keys.clear()
    bucket.connect(role_arn=ROLE, assume_role_kwargs={"ExternalId": "ours"})
    assert list(read("s3://team/role", "store").texts) == ["a.txt"]
    assert bucket.assumed == ["own"] and {key[:4] for key in bucket.keys} == {"ASIA"}
    bucket.connect(role_arn=ROLE, assume_role_method="assume_role_with_saml")
    with pytest.raises(InputError, match="profile_name"):
        read("s3://team/role", "store")


def test_a_public_bucket_is_read_unsigned(read, bucket):
    bucket.client.put_object(Bucket="team", Key="open/a.txt", Body="Open.", ACL="public-read")
    bucket.keys.clear()
    bucket.connect(config_kwargs={"signature_version": "unsigned"})
    assert read("s3://team/open/a.txt", "store").texts == {"a.txt": "Open."}
    assert set(bucket.keys) == {""}


def test_the_connections_verify_is_obeyed(read, monkeypatch, tmp_path):
    certificate = make_ssl_devcert(str(tmp_path / "own"), "localhost")
    with serving(monkeypatch, certificate) as bucket:
        bucket.put("tls/a.txt")
        with pytest.raises(UnreachableError, match="SSL"):
            read("s3://team/tls", "store")
        for verify in (certificate[0], False):
            bucket.connect(verify=verify)
            assert list(read("s3://team/tls", "store").texts) == ["a.txt"]
