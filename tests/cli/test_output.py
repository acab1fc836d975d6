"""What a real process writes, to a log and to a terminal."""

import os
import pty
import re
import subprocess
import sys
import termios
import time
from contextlib import suppress

import tiny_models
from harness import ANIMALS

OURS = r"(Read|Converting|Validation:|best is|Warning:|\w+: [\d,]+ (of [\d,]+ )?\w+(,| in)) .*"
BARS = """
import time
from passagework import progress
progress._LINE_SECONDS = 0
with progress.bar("quick", 2, "files") as bar:
    bar.reset()
    bar.update(2)
with progress.stage("slow", 2, "files"):
    for shard in range(2):
        with progress.bar("shard", 1, "files") as bar:
            time.sleep(1.1)
            bar.update()
"""


def test_a_build_that_converts_a_model_logs_only_its_own_lines(project, tmp_path):
    # New weights, so that no converted copy is at hand.
    model = tiny_models.cross_encoder(tmp_path / "model", (), seed=time.time_ns())
    project.write(ANIMALS).judge({"fox": ["fox"]})
    project.init("rerank.enabled=true", f"rerank.model={model}")
    command = [sys.executable, "-m", "passagework", "build", project.root]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and re.fullmatch(r"Published .*\n", done.stdout), done.stderr
    assert "Converting" in done.stderr
    assert [line for line in done.stderr.splitlines() if not re.fullmatch(OURS, line)] == []
    assert (project.snapshot() / "data_docs" / "index.html").is_file()


def test_a_log_gets_plain_lines_and_the_last_one_once():
    log = subprocess.run([sys.executable, "-c", BARS], capture_output=True, check=True).stderr
    lines = re.sub(r"\d\d:\d\d", "TIME", log.decode())
    assert lines == "slow: 1 of 2 files, about TIME left\nslow: 2 files in TIME\n"


def test_a_terminal_is_left_with_one_bar_for_a_stage():
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    subprocess.run([sys.executable, "-c", BARS], stderr=terminal, check=True)
    os.close(terminal)
    written = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:
        while some := file.read(4096):
            written += some
    assert b"quick" not in written
    (line,) = written.decode().split("\r\n")[:-1]
    assert line.rpartition("\r")[2].startswith("slow: 100%")
