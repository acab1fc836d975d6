import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import pyarrow as pa
import pytest

from passagework.parsing import limits


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


CODECS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", CODECS)
def test_compression(read, save, suffix):
    parts = [CODECS[suffix](b'{"id": "%d", "text": "x"}\n' % number) for number in (1, 2)]
    assert read(save(f"a.jsonl.{suffix}", b"".join(parts))).texts == {"1": "x", "2": "x"}
    whole = CODECS[suffix](random.Random(0).randbytes(5000).hex().encode())
    result = read(save(f"a.txt.{suffix}", whole[:-100]))
    assert result.documents == []
    assert [(r.unreadable, r.transient) for r in result.rejects] == [(True, False)]


@pytest.mark.parametrize(
    ("name", "pack"), [("a.zip", zipped), ("a.tgz", lambda files: gzip.compress(tarred(files)))]
)
def test_members(read, save, drive, name, pack):
    inner = zipped({"c.txt.gz": gzip.compress(b"three")})
    files = {"./x/a.txt": b"one", "bad.txt.gz": b"no", "b.zip": inner, ".git/HEAD": b"ref"}
    path = save(name, pack(files))
    result = read(path)
    assert result.texts == {"x/a.txt": "one", "b.zip/c.txt.gz": "three"}
    assert result.documents[0].path == f"{name}/x/a.txt"
    assert set(result.reasons) == {f"{name}/bad.txt.gz", f"{name}/.git/HEAD"}
    assert list(read(drive).texts) == [f"{name}/x/a.txt", f"{name}/b.zip/c.txt.gz"]
    assert list(read(drive, id_from_stem=True).texts) == ["a", "c"]
    assert list(read(path, exclude="x").texts) == ["b.zip/c.txt.gz"]


def test_a_members_name_never_reaches_the_file_system(read, save, tmp_path):
    inner = zipped({"a.txt": b"text"})
    path = save("a.tar", tarred({"../out.zip": inner, f"{tmp_path}/absolute.zip": inner}))
    assert len(read(path).documents) == 2
    assert {file for file in tmp_path.rglob("*") if file.is_file()} == {path}


@pytest.mark.parametrize("length", [1024, 1100, 1540])
def test_a_truncated_tar_is_noticed(read, save, length):
    result = read(save("a.tar", tarred({"a.txt": b"one", "b.txt": b"two" * 9})[:length]))
    assert result.texts == {"a.txt": "one"}
    assert (result.rejects[-1].path, result.rejects[-1].unreadable) == ("a.tar", True)


def test_an_encrypted_member(read, save):
    content = bytearray(zipped({"a.txt": b"secret"}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    (reject,) = read(save("a.zip", bytes(content))).rejects
    assert reject.reason.startswith("encrypted")
    assert reject.unreadable


def test_limits(read, save, drive, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR", 1_000_000)
    monkeypatch.setattr(limits, "RECORD_SIZE", 100_000)
    blank = (b" " * 999 + b"\n") * 20_000
    save("big.zip", zipped({"a.jsonl": blank}))
    save("big.jsonl.bz2", bz2.compress(blank[:2_000_000]))
    save("long.txt", "x" * 100_001)
    save("long.jsonl", "x" * 100_001)
    nested = zipped({"a.txt": b"deep"})
    for _ in range(limits.NESTING):
        nested = zipped({"n.zip": nested})
    save("nested.zip", nested)
    result = read(drive)
    assert result.documents == []
    assert [reject.reason.split(" is over")[0] for reject in result.rejects] == [
        "too large: its unpacked size",
        "too large: its unpacked size",
        "bad line: too large: it",
        "too large: the document",
        "nested more than 8 layers deep",
    ]
