"""What a build makes of a folder's structure, and what it says of the words that it lost."""

import io
import json
import os

import openpyxl
import pytest
from harness import Project, prose
from openpyxl.comments import Comment
from pdf_pages import Sheet

PLAIN = ("tune.enabled=false", "synthetic.passages=0")
CODE = "import math\n\n\ndef moor(rope):\n    return math.ceil(rope)\n"
PAGE = """<title>Gates</title><h1>Gates</h1><p>Open them slowly.</p><h2 id="rights">Rights</h2>
<table><tr><th>Role<th>Inner<th>Sluice<tr><td>Trainee<td><td>X</table>"""


def folder(path, files):
    for name, content in files.items():
        (file := path / "drive" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(file, (0, 1_700_000_000))
    return path / "drive"


@pytest.fixture(scope="module")
def handbook(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("handbook"))
    files = {
        "locks/gates.html": PAGE,
        "tools/a rope.py": CODE,
        "tides.pdf": Sheet().text("Low water.").turn().text("Spring tides.").pdf(),
        "bell.txt": "Ring it \x1b[2J twice.",
        "old.xyz": b"\0\1",
        ".hidden": "text",
    } | {f"clips/{n}.mp4": b"\0\1" for n in range(60)}
    settings = "ingest.url_prefix=https://example.org/", "chunk.split_at_headings=true"
    project.told = (
        project.init(*PLAIN, *settings, sources=[folder(project.folder, files)]).build().err
    )
    return project


def test_a_hit_links_to_its_place_and_says_which_file_it_is_from(handbook):
    hits = [handbook.search(word)[0] for word in ("trainee", "spring", "moor")]
    assert [(hit.link.removeprefix("https://example.org/"), hit.line) for hit in hits] == [
        ("locks/gates.html#rights", None),
        ("tides.pdf#page=2", None),
        ("tools/a%20rope.py#L4", 4),
    ]
    assert hits[2].metadata == {
        "file.folder": "tools",
        "file.type": "py",
        "file.size": len(CODE),
        "file.modified": "2023-11-14T22:13:20+00:00",
    }
    assert handbook.found("rope gates tides", filters={"file.type": "pdf"}) == ["tides.pdf"]


def test_the_summary_counts_the_rejects_of_each_reason(handbook):
    groups = [
        line.split(",")[0].split(None, 1)
        for line in handbook.told.splitlines()
        if "such as" in line
    ]
    assert groups == [
        ["60", "unsupported format: .mp4"],
        ["1", "hidden"],
        ["1", "unsupported format: .xyz"],
    ]


def test_inspect_shows_blocks_and_passages_or_why_there_are_none(handbook):
    shown = handbook.run("inspect", "locks/gates.html").out
    assert "== passage locks/gates.html#1" in shown and "words lost" in shown
    assert "-- table, header rows 1\n   Role | Inner | Sluice\n   Trainee |  | X" in shown
    found = json.loads(handbook.run("inspect", "locks/gates.html", "--json").out)
    assert [block["kind"] for block in found["blocks"]] == [
        "heading",
        "paragraph",
        "heading",
        "table",
    ]
    assert "\x1b" not in handbook.run("inspect", "bell.txt").out
    for docid, message in (("old.xyz", "was rejected: unsupported"), ("tide.pdf", "'tides.pdf'")):
        outcome = handbook.run("inspect", docid)
        assert outcome.status == 2 and message in outcome.err


def test_lost_words_are_reported_worst_first_and_a_large_loss_is_refused(project):
    def book(kept, lost):
        """A cell's comment is not read."""
        workbook = openpyxl.Workbook()
        workbook.active["A1"] = "word " * kept
        workbook.active["A1"].comment = Comment("mislaid " * lost, "")
        workbook.save(out := io.BytesIO())
        return out.getvalue()

    files = {
        "whole.html": f"<p>{prose(1, 900)}",
        "bad.xlsx": book(39, 60),
        "fair.xlsx": book(95, 4),
    }
    told = project.init(*PLAIN, sources=[folder(project.folder, files)]).build().err
    assert "1 document lost over a tenth" in told and "'bad.xlsx'" in told
    rows = project.sql("SELECT docid, lost_words FROM fidelity")
    assert rows == [("bad.xlsx", 60), ("fair.xlsx", 4), ("whole.html", 0)]
    assert "mislaid mislaid" in (project.root / "report.html").read_text()

    folder(project.folder, {"bad.xlsx": book(39, 1500)})
    assert "fidelity: At most a quarter" in project.build(expect=3).err


def test_files_that_used_to_be_rejected_do_not_trip_the_gate(project):
    notes = {f"{n}.txt": f"{prose(n)} topic{n}" for n in range(30)}
    rivals = {f"{n}-{copy}.xyz": f"topic{n} topic{n}" for n in range(30) for copy in range(2)}
    drive = folder(project.folder, notes | rivals)
    project.judge({f"topic{n}": [f"{n}.txt"] for n in range(30)})
    project.init(*PLAIN, sources=[drive]).build()
    project.set("ingest.formats={.xyz: text}").build()
    assert project.found("topic7") == ["7-0.xyz", "7-1.xyz", "7.txt"]

    folder(
        project.folder, {f"{n}-{copy}.txt": f"topic{n} " * 3 for n in range(30) for copy in "abcd"}
    )
    assert "nDCG@10 on 'test' fell" in project.build(expect=3).err
