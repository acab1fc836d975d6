"""The manual's three walks, run as they are written, and its links."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import yaml
from scheduler.running_airflow import RunningAirflow, free_port

REPOSITORY = Path(__file__).parents[1]
WALKS = "folder-to-agent.md", "nightly.md", "improving.md"
STEP = re.compile(r"^```(console|yaml)\n(.*?)^```|^<!-- (trigger) (\S+) -->", re.M | re.S)
PROGRESS = re.compile(r"(?m)^[^:\n]+: [\d,]+ .*(about [\d:]+ left| in \d+:[\d:]+).*$")


def timeless(text):
    """Without spacing, and without what depends on the machine's speed."""
    return " ".join(re.sub(r"\d+ \w+ ago", "a while ago", PROGRESS.sub("", text)).split())


def pattern(shown):
    """Figures and whatever stands for ... may differ."""
    parts = (re.escape(timeless(part)) for part in shown.split("..."))
    return ".*".join(re.sub(r"\d+", r"\\d+", part) for part in parts)


class Reader:
    """Someone at a terminal, who leaves a server running until the end of its page."""

    def __init__(self, folder):
        self.folder, self.ports = folder, {"8000": free_port(), "8080": free_port()}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        own = {"PATH": path, "XDG_STATE_HOME": str(folder), "no_proxy": "127.0.0.1"}
        self.environment = os.environ | own

    def type(self, command, shown, servers):
        command = re.sub("8000|8080", lambda port: str(self.ports[port[0]]), command)
        is_server, printed = "--port" in command, ""
        process = subprocess.Popen(
            f"exec {command}" if is_server else command,
            shell=True,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        servers.enter_context(process)
        servers.callback(process.send_signal, signal.SIGINT)
        for line in process.stdout:
            printed += line
            if is_server and re.match(pattern(shown.splitlines()[-1]), line):
                break
        assert is_server or process.wait() == 3 * ("Refused" in shown), printed
        assert re.fullmatch(pattern(shown), timeless(printed)), f"{command}\n{printed}"
        if password := re.search(r"^Password +(\S+)", printed, re.M):
            self.password = password[1]

    def edit_recipe(self, text):
        path = self.folder / "manual" / "recipe.yaml"
        path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | yaml.safe_load(text)))

    def trigger(self, dag):
        airflow = RunningAirflow([], {})
        airflow.log_in(f"http://127.0.0.1:{self.ports['8080']}", "admin", self.password)
        assert airflow.run(dag)["state"] == "success"


def test_the_walks_print_what_the_manual_shows(tmp_path):
    (tmp_path / "examples").symlink_to(REPOSITORY / "examples")
    reader = Reader(tmp_path)
    for walk in WALKS:
        with ExitStack() as servers:
            for kind, text, _, dag in STEP.findall((REPOSITORY / "docs" / walk).read_text()):
                if dag:
                    reader.trigger(dag)
                elif kind == "yaml":
                    reader.edit_recipe(text)
                else:
                    for step in re.split(r"(?m)^\$ ", text)[1:]:
                        reader.type(*step.split("\n", 1), servers)
    assert "not equal to themselves" in (tmp_path / "manual" / "recipe.yaml").read_text()


def test_a_slow_machine_prints_the_same_walk():
    shown = pattern("Read 75 records.\nSnapshot 1, built 30 seconds ago")
    progress = "ingest: 9 of 75 files, about 01:10 left (500 records)\ningest: 75 files in 01:20\n"
    assert re.fullmatch(
        shown, timeless(f"{progress}Read 75 records. Snapshot 1, built 2 hours ago")
    )
    assert not re.fullmatch(shown, timeless("Warning: 1 lost.\nRead 75 records. Snapshot 1"))


def test_every_link_leads_somewhere():
    for page in (REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.is_file(), (page.name, name)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            assert anchor in [one.lower().replace(" ", "-") for one in headings], (
                page.name,
                anchor,
            )
