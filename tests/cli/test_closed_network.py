"""`prepare` and `doctor`, with the real models of the cpu preset."""

import os
import shutil
import subprocess
import sys

import pytest
from harness import ANIMALS, cli
from model_server import model_server

from passagework.workspace.files import user_cache

ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Its own list of prepared models. Java and the converted copies are slow to make again."""
    for name in ("models", "java-21"):
        if name == "models" or (user_cache() / name).exists():
            (user_cache() / name).mkdir(parents=True, exist_ok=True)
            (tmp_path / "cache").mkdir(exist_ok=True)
            (tmp_path / "cache" / name).symlink_to(user_cache() / name)
    monkeypatch.setenv("PASSAGEWORK_CACHE", str(tmp_path / "cache"))


def run(*arguments, prefix=(), **variables):
    command = [*prefix, sys.executable, "-m", "passagework", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_after_prepare_a_cpu_build_needs_only_loopback(project, cache):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs `unshare`, `ip` and the right to make a network namespace")
    links = subprocess.run(
        [*ISOLATED, "ip", "-o", "link", "show", "up"], capture_output=True, text=True
    )
    assert [line.split()[1] for line in links.stdout.splitlines()] == ["lo:"]
    assert (prepared := run("prepare")).returncode == 0, prepared.stderr
    assert prepared.stdout.count("Model") == 3

    project.write(ANIMALS).judge({"what do whales eat": ["whale"]})
    for arguments in (
        ("init", project.root, "--source", project.corpus, *project._judged),
        ("doctor", project.root),
        ("build", project.root),
    ):
        done = run(*arguments, prefix=ISOLATED)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Converting" not in done.stderr and "Retrying" not in done.stderr
    assert project.computed()["expand"] == 5 and project.score("hybrid+rerank") == 1


def test_the_doctor_says_how_to_fix_a_bare_worker_and_installs_nothing(tmp_path):
    bare = {"PASSAGEWORK_CACHE": str(tmp_path), "JAVA_HOME": "", "PATH": ""}
    done = run("doctor", "--set", "device=cuda", CUDA_VISIBLE_DEVICES="", **bare)
    assert done.returncode == 1 and "5 of 6 checks failed" in done.stderr
    assert done.stdout.count("Fix: ") == 5 and not any(tmp_path.iterdir())
    for words in ("Set JAVA_HOME", "flan-t5-small is not on this machine", "passagework prepare"):
        assert words in done.stdout


def test_the_doctor_sees_a_full_disk_and_a_model_server_that_is_down(project, monkeypatch):
    project.write(ANIMALS).init().set("embed.enabled=true", "embed.model=embedder")
    with model_server() as server:
        project.set(server.setting)
    usage = shutil.disk_usage(project.root)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    outcome = cli("doctor", project.root)
    assert outcome.status == 1 and "Make 1.1 GB free" in outcome.out and "Start it" in outcome.out
