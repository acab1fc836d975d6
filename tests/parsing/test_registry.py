"""Suffixes that a recipe maps, and readers that other packages add."""

import gzip
import importlib

import pytest

from passagework.errors import InputError
from passagework.parsing import files, limits, registry

PLUGIN = """
import time

from passagework.parsing.plugin import FileError, Layout

def read(item):
    name, _, note = item.text().partition(":")
    if name == "greedy":
        held = b"x" * 400_000_000
        time.sleep(100)
    if name == "wrong":
        yield note
    if not note:
        raise FileError("bad card: it has no colon")
    layout = Layout()
    layout.add_heading(name, 1)
    layout.add(note)
    yield item.document(layout, title=name, metadata={"kind": "card"})
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a distribution out as pip does."""

    def install(version):
        site = tmp_path / f"site-{version}"
        info = site / f"cards-{version}.dist-info"
        info.mkdir(parents=True)
        (site / "cards.py").write_text(PLUGIN)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: cards\nVersion: {version}\n")
        points = "[passagework.formats]\ncard = cards:read\ngone = no_such_module:read\n"
        (info / "entry_points.txt").write_text(points)
        monkeypatch.syspath_prepend(site)
        registry.plugins.cache_clear()

    yield install
    registry.plugins.cache_clear()


def test_every_listed_reader_exists():
    for entry in registry.FORMATS:
        assert importlib.import_module(f"passagework.parsing.formats.{entry.module}").read
    suffixes = [suffix for entry in registry.FORMATS for suffix in entry.suffixes.split()]
    assert len(suffixes) == len(set(suffixes))


def test_a_recipe_maps_suffixes(read, save, drive):
    save("a.NOTE", "Plain")
    save("b.dat.gz", gzip.compress(b'{"id": "b", "text": "A record"}'))
    save("c.inc", "<?php\nfunction f() {}")
    save("d.raw.csv", "id,text\n1,x")
    save("Snakefile", "def rule(): pass")
    assert "set ingest.formats to {.note: text}" in read(drive).reasons["a.NOTE"]
    formats = {
        "*.note": "Text",
        "dat": "jsonl",
        ".inc": "php",
        "raw.csv": "text",
        "Snakefile": "py",
    }
    result = read(drive, formats=formats)
    assert set(result.texts) == {"a.NOTE", "b", "c.inc", "d.raw.csv", "Snakefile"}
    assert {block.name for one in result.documents for block in one.blocks} == {None, "f", "rule"}
    with pytest.raises(InputError, match=r"no reader 'prose' for \.note.*markdown"):
        read(drive, formats={"note": "prose"})


def test_a_package_adds_a_reader(read, save, drive, install, monkeypatch):
    install("1.0")
    monkeypatch.setattr(limits, "PARSE_MEMORY", 300_000_000)
    for name, content in {"0": "greedy", "a": "Pear:Ripe", "b": "Plum", "c": "wrong:x"}.items():
        save(f"{name}.card", content)
    save("d.other", "Fig:Dry")
    save("e.gone", "x")
    result = read(drive, formats={"other": "card"})
    assert result.texts == {"a.card": "Pear\n\nRipe", "d.other": "Fig\n\nDry"}
    assert result.documents[0].sections[0].heading == "Pear"
    assert result.reasons["0.card"].startswith("too large: the memory")
    assert result.reasons["b.card"] == "bad card: it has no colon"
    assert "must yield item.document()" in result.reasons["c.card"]
    assert "no_such_module:read did not load" in result.reasons["e.gone"]


def test_the_version_covers_installed_readers(install):
    versions = [files.version()]
    for number in ("1.0", "1.1"):
        install(number)
        versions.append(files.version())
    assert len({*versions, files.version()}) == 3
