"""What a kill leaves: `python -m benchmarks.kills [COUNT]`, or `--disk FOLDER` for a full disk.

A command is stopped at random moments, and its workspace copied before it goes on. Each copy is
what a kill at that moment would leave, so one run gives many. Moments that leave the very same
files are checked once. FOLDER must be on a file system of
its own, of about 50 MB, which is then filled.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import passagework
from benchmarks.common import WORK, Bench, data, read_jsonl, report, write_jsonl
from passagework.cli.main import main
from passagework.reports.database import connect
from passagework.workspace.files import fresh_folder

KILLS, DOCUMENTS, FULL_DISKS = 1000, 12, 30
_QUERIES = ("flow pressure", "boundary layer heat", "wing")
_SETTINGS = "retention.snapshots=1", "tune.enabled=false", "synthetic.passages=0"
_SCRIPT = "import sys; from passagework.cli.main import main; sys.exit(main(sys.argv[1:]))"
rng = random.Random(0)


def run(command: str, root: Path, *arguments: str) -> int:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        return main([command, str(root), *arguments])


def served(root: Path) -> Any:
    corpus = passagework.open(root)
    with connect(root / "reports.duckdb") as db:
        db.execute("FROM snapshots").fetchall()
    found = [[(hit.passage_id, hit.score) for hit in corpus.search(one)] for one in _QUERIES]
    return found, corpus.grep("the")["count"]


def history(root: Path) -> Any:
    """How many snapshots are on record, and how many checks each has."""
    with connect(root / "reports.duckdb") as db:
        checks = "SELECT count(suite) FROM snapshots LEFT JOIN checks USING (snapshot_id)"
        return db.execute(f"{checks} GROUP BY snapshot_id").fetchall()


def copy(source: Path, target: Path) -> Path:
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(source, target, ignore=shutil.ignore_patterns("readers"))


def scenes() -> Iterator[tuple[str, Path, list[str]]]:
    """Each is a workspace and the command to run on it."""
    documents = read_jsonl(data("cranfield") / "corpus.jsonl.gz")
    source = write_jsonl(WORK / "kills.jsonl", documents[:DOCUMENTS])
    root = Bench(
        "kills", "--source", source, "--preset", "lexical", settings=_SETTINGS, cache=None
    ).root
    run("build", root)
    yield "purges", root, ["purge", documents[1]["_id"]]
    for night in range(1, 20):
        write_jsonl(source, documents[night : night + DOCUMENTS])
        if night == 1:
            yield "builds", root, ["build"]
        before = copy(root, WORK / "kills-before")
        run("build", root)
        if any(root.glob("facts/builds/packed-*")):
            yield "builds that compact", before, ["build"]
            return


def contents(root: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() if path.is_file() else b"" for path in root.rglob("*")}


def moments(original: Path, command: list[str], count: int) -> Counter[Path]:
    """What the kills left, and how many of them left each."""
    copies: list[Path] = []
    fresh_folder(WORK / "kills-left")
    while len(copies) < count:
        root = copy(original, WORK / "kills-running")
        line = [sys.executable, "-c", _SCRIPT, command[0], str(root), *command[1:]]
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(line, stdout=quiet, stderr=quiet, start_new_session=True)
        taken: list[Path] = []
        last = None
        while True:
            time.sleep(rng.expovariate(50))
            os.killpg(process.pid, signal.SIGSTOP)
            if (
                os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code
                != os.CLD_STOPPED
            ):
                break
            if any(root.glob("staging/*")) or any(root.glob("purges/orders/*")):  # It has begun.
                target, now = WORK / "kills-left" / f"{len(copies)}-{len(taken)}", contents(root)
                taken.append(taken[-1] if now == last else copy(root, target))
                last = now
            os.killpg(process.pid, signal.SIGCONT)
        process.wait()
        copies += taken
    return Counter(rng.sample(copies, count))


def kills(total: int) -> None:
    for number, (name, original, command) in enumerate(scenes()):
        whole = copy(original, WORK / "kills-whole")
        old = served(whole)
        run(command[0], whole, *command[1:])
        new, expected, faults = served(whole), history(whole), Counter[str]()
        left = moments(original, command, total // 3 + (number < total % 3))
        for root in left:
            now = served(root)
            if command[0] == "purge":  # It hides at once, though scores change only later.
                is_whole = now == old or not any(
                    hit[0].startswith(f"{command[1]}#") for some in now[0] for hit in some
                )
            else:
                is_whole = now in (old, new)
            status = run(command[0], root, *command[1:])
            faults.update(["not whole"] * (not is_whole) + [f"status {status}"] * bool(status))
            faults.update(["other rankings"] * (served(root) != new))
            faults.update(["temporary files"] * any(root.rglob(".*.tmp*")))
            faults.update(["other history"] * (history(root) != expected))
            shutil.rmtree(root)
        what = f"Faults after {left.total()} kills of {name}, in {len(left)} states"
        report(what, str(dict(faults) or 0), "none", not faults)


def full_disk(folder: Path) -> None:
    for name, original, command in scenes():
        whole = copy(original, WORK / "kills-whole")
        old, faults, failed = served(whole), 0, 0
        run(command[0], whole, *command[1:])
        new = served(whole)
        for _ in range(FULL_DISKS // 3):
            root, ballast = copy(original, folder / "workspace"), folder / "ballast"
            room = int(2 ** rng.uniform(12, 22.5))
            ballast.write_bytes(bytes(shutil.disk_usage(folder).free - room))
            failed += bool(run(command[0], root, *command[1:]))
            faults += served(root) not in (old, new) and command[0] != "purge"
            ballast.unlink()
            faults += bool(run(command[0], root, *command[1:])) or served(root) != new
        report(
            f"Faults after {name} on a disk that filled {failed} times",
            str(faults),
            "none",
            not faults,
        )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--disk", folder]:
            full_disk(Path(folder))
        case given:
            kills(int(given[0]) if given else KILLS)
