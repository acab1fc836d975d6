"""What a year of nights needs."""

import subprocess
import sys

import pytest
from harness import ANIMALS, Project

from passagework.reports import packing
from passagework.serving.tools import Tools
from passagework.workspace import cache
from passagework.workspace.files import temporary_name
from passagework.workspace.root import Workspace

NIGHTS = 6


def night(project, number):
    project.write(ANIMALS | {f"day{n}": f"The news{n} of the day." for n in range(number)}).build()


@pytest.fixture(scope="module")
def aged(tmp_path_factory):
    """Its path has a question mark, and its files are merged sooner than usual."""
    project = Project(tmp_path_factory.mktemp("aged") / "why?x=1").write(ANIMALS)
    project.judge({"fox": ["fox"]}).init("retention.snapshots=1", "tune.enabled=false")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "_FILES", 2)
        patch.setattr(cache, "_SMALL_PARTS", 2)
        for number in range(NIGHTS):
            night(project, number)
            tools = Tools(project.root, log_queries=True)
            tools.search(f"owl night{number}")
            tools.close()
            del tools
    return project


def test_facts_logs_and_caches_are_merged_and_lose_nothing(aged):
    for folder in [*aged.root.glob("facts/*"), *aged.root.glob("cache/*/")]:
        assert len(list(folder.iterdir())) <= 4, folder
    aged.run("report")
    for table in (
        "snapshots",
        "verdicts",
        "query_log",
        "query_scores WHERE system = 'best' AND measure = 'AP'",
    ):
        assert aged.sql(f"SELECT count(*) FROM {table}") == [(NIGHTS,)], table
    assert aged.computed()["chunk"] == 1 and aged.found("news0") == ["day0"]


def test_a_kill_while_packing_shows_no_row_twice(aged, monkeypatch):
    aged.run("report")
    before = aged.sql("SELECT count(*) FROM query_log")
    monkeypatch.setattr(packing, "_FILES", 1)
    monkeypatch.setattr(packing, "finish", lambda workspace: None)
    packing.pack(Workspace(aged.root), aged.folder)
    assert list(aged.root.glob("facts/query_log/served-*")) and aged.run("report").status == 0
    assert aged.sql("SELECT count(*) FROM query_log") == before


def test_a_corrupt_facts_file_is_set_aside_and_reported(aged):
    served = aged.status()["snapshot_id"]
    for table in ("builds", "checks", "rejects"):
        (aged.root / "facts" / table / f"{served}.parquet").write_bytes(b"PAR1 and no more")
    assert "is damaged" in aged.write(ANIMALS | {f"day{n}": "Quiet." for n in range(9)}).build().err
    assert len(aged.sql("FROM damaged_facts")) == 3 and aged.status()["snapshot_id"] > served
    assert "Gaps in the history" in (aged.root / "report.html").read_text()


def test_only_a_dead_process_loses_its_temporary_files(aged):
    script = "import sys, pathlib; from passagework.workspace.files import temporary_name as name; "
    script += "name(pathlib.Path(sys.argv[1], 'x')).touch()"
    subprocess.run([sys.executable, "-c", script, aged.root], check=True)
    (own := temporary_name(aged.root / "x")).touch()
    aged.build()
    assert list(aged.root.glob(".*.tmp")) == [own]
