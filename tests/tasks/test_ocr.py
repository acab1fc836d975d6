"""Scanned pages on their way through builds, with the real engine."""

import pytest
from decoding import files_yielding
from harness import Project
from pdf_pages import Sheet, encoded
from PIL import Image

from passagework.ocr import recognizer

PLAIN = ("tune.enabled=false", "synthetic.passages=0")
WORDS = ("boathouse", "lighthouse", "windlass", "capstan")


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(recognizer, "_DETECTION_PIXELS", 200_000)


def picture(word):
    return Sheet().text(f"The {word} opens in May", size=30).image(50)


@pytest.fixture
def scans(tmp_path):
    """A typed page between two scanned ones, two images, and a text."""
    (drive := tmp_path / "drive").mkdir()
    lease = (
        Sheet("Lease")
        .scan(picture(WORDS[0]))
        .turn()
        .text("Typed terms.")
        .turn()
        .scan(picture(WORDS[1]))
    )
    (drive / "lease.pdf").write_bytes(lease.pdf())
    for word in WORDS[2:]:
        (drive / f"{word[0]}.png").write_bytes(encoded(picture(word)))
    (drive / "note.txt").write_text("Bring a rope.")
    return Project(tmp_path), drive


def test_each_page_is_recognised_once_and_a_purge_erases_its_text(scans):
    project, drive = scans
    project.init(*PLAIN, sources=[drive]).build()
    places = [[(hit.docid, hit.page) for hit in project.search(word)] for word in (*WORDS, "typed")]
    assert places == [
        [one]
        for one in zip(
            ["lease.pdf"] * 2 + ["w.png", "c.png", "lease.pdf"], (1, 3, 1, 1, 2), strict=True
        )
    ]
    assert project.computed()["ocr"] == 4 and project.latest("unread_pages") == []

    (drive / "c.png").rename(drive / "moved.png")
    project.build("--full")
    assert project.computed()["ocr"] == 0 and project.found("capstan") == ["moved.png"]

    images = "SELECT count(image) FROM read_parquet(?)", str(project.root / "cache/parse/*.parquet")
    assert project.sql(*images) == [(4,)]
    assert project.run("purge", "lease.pdf").status == 0
    assert files_yielding(project.root, WORDS[:2]) == set() and project.sql(*images) == [(2,)]
    project.build()
    assert project.computed()["ocr"] == 0 and project.found("windlass") == ["w.png"]


def test_pages_that_wait_are_named_and_later_builds_go_on(scans, monkeypatch):
    project, drive = scans
    assert "4 pages" in project.init(*PLAIN, sources=[drive]).build("--dry-run").out
    told = project.set("budget.minutes=0").build().err
    assert "4 scanned pages not read, as the budget ran out" in told
    waiting = [("c.png", 1), ("lease.pdf", 1), ("lease.pdf", 3), ("w.png", 1)]
    assert project.latest("unread_pages", "docid, page") == waiting
    assert project.found("typed") == ["lease.pdf"] and project.status()["rejected"] == 2
    assert "ocr: 0 of 4 pages" in project.run("status").out
    assert "waits for OCR" in project.run("inspect", "w.png").err
    assert "It waits for OCR." in (project.root / "report.html").read_text()

    monkeypatch.setattr("passagework.tasks.ocr.cores", lambda: 2)
    project.set("budget.minutes=1e-9")
    for left in (2, 0):
        project.build()
        assert (project.computed()["ocr"], len(project.latest("unread_pages"))) == (2, left)
    assert all(project.found(word) for word in WORDS)
    assert "Nothing changed" in project.build().out

    (drive / "w.png").write_bytes(encoded(picture("anchor")))
    project.set("budget.minutes=0").build()
    assert [(hit.docid, hit.stale) for hit in project.search("windlass")] == [("w.png", True)]


@pytest.mark.parametrize("typed", [True, False])
def test_a_first_build_does_not_wait_for_ocr_nor_blame_it_for_pictures(scans, typed):
    project, drive = scans
    for name in ("lease.pdf", "c.png", *["note.txt"] * (not typed)):
        (drive / name).unlink()
    for number in range(5):
        (drive / f"{number}.png").write_bytes(encoded(Image.radial_gradient("L")))
    project.init(*PLAIN, "publish.early=true", sources=[drive]).build()
    steps = project.sql("SELECT status, documents FROM snapshots")
    assert steps == [("published", count) for count in ((1, 2) if typed else (1,))]
    assert project.found("windlass") == ["w.png"] and project.status()["rejected"] == 5


def test_a_recipe_from_before_ocr_leaves_it_off_and_says_so(scans):
    project, drive = scans
    recipe = project.init(*PLAIN, sources=[drive]).root / "recipe.yaml"
    recipe.write_text(recipe.read_text().replace("ocr:\n  enabled: true\n", ""))
    assert "4 scanned pages not read, as ocr.enabled is false" in project.build().err
    assert "ocr" not in project.computed() and project.found("windlass") == []
    assert "Nothing changed" in project.build().out


def test_a_page_that_fails_is_named_and_the_rest_is_built(scans):
    project, drive = scans
    assert "as OCR failed" in project.init(*PLAIN, "language=ru", sources=[drive]).build().err
    assert project.latest("unread_pages", "DISTINCT state") == [("failed",)]
    assert "cannot read the script" in dict(project.latest("rejects", "source, reason"))["w.png"]
    assert project.found("typed") == ["lease.pdf"]
    assert "Nothing changed" in project.build().out


def test_with_ocr_off_a_scan_keeps_its_last_version_and_passes_the_gate(scans):
    project, drive = scans
    for name in ("lease.pdf", "c.png"):
        (drive / name).unlink()
    for number in range(5):
        (drive / f"{number}.png").write_bytes((drive / "w.png").read_bytes())
    project.init(*PLAIN, sources=[drive]).build()
    project.set("ocr.enabled=false").build()
    assert [hit.stale for hit in project.search("windlass")] == [True] * 6
