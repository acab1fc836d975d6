"""Running the Dockerfile and the Compose file where there is no Docker engine. It needs root.

The image is a minimal Debian with conda-forge's Python. A service gets that root, its own volumes,
user, processes and network address, from bubblewrap and `ip netns`. PostgreSQL and Redis are
conda-forge's, behind a stand-in for their images' entry script.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).parents[1]
_PATH = "/usr/local/bin:/usr/sbin:/usr/bin"
_NETWORK, _BRIDGE = "10.213.77", "passagework0"
_ENTRY_SCRIPT = """#!/bin/sh -e
[ "$1" = postgres ] || exec "$@"
data=/var/lib/postgresql/data own="setpriv --reuid 999 --regid 999 --clear-groups"
chown 999:999 $data
$own initdb -D $data -U "$POSTGRES_USER" -E UTF8 -A scram-sha-256 --pwfile "$POSTGRES_PASSWORD_FILE"
echo "CREATE DATABASE $POSTGRES_USER" | $own postgres --single -D $data postgres
echo "host all all all scram-sha-256" >>$data/pg_hba.conf
exec $own postgres -D $data -h '*'
"""


def run(*line: object, **options: Any) -> None:
    subprocess.run(list(map(str, line)), check=True, stdout=sys.stderr, **options)


def wait_for[T](what: str, find: Callable[[], T], seconds: int = 600) -> T:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if found := find():
                return found
        time.sleep(2)
    sys.exit(f"Gave up waiting for {what}.")


class Image:
    def __init__(self, root: Path) -> None:
        """A root that an earlier run left is built on, as Docker would use its cache."""
        self.root, self.environment = root, {"PATH": _PATH, "LANG": "C.UTF-8"}
        if not (root / "usr/local/bin/python").exists():
            run("debootstrap", "--variant=minbase", "--include=netbase,tzdata", "bookworm", root)
            shutil.rmtree(prefix := root / "usr/local")
            options = "-qy", "-c", "conda-forge", "--always-copy", "--relocate-prefix", "/usr/local"
            run("micromamba", "create", *options, "-p", prefix, "python=3.12", "pip")
        text = (REPOSITORY / "Dockerfile").read_text().replace("\\\n", " ")
        for verb, rest in re.findall(r"(?m)^(COPY|RUN|ENV) (.*)", text):
            if verb == "COPY":
                self._copy(*rest.split())
            elif verb == "RUN":
                self.run_online("sh", "-c", rest)
            else:
                self.environment |= dict(pair.split("=", 1) for pair in shlex.split(rest))

    def _copy(self, source: str, target: str) -> None:
        path = self.root / target.lstrip("/")
        shutil.rmtree(path, ignore_errors=True)
        (path if source == "." else path.parent).mkdir(parents=True, exist_ok=True)
        sent = re.findall(r"(?m)^!(.*)", (REPOSITORY / ".dockerignore").read_text())
        run("cp", "-a", *(sent if source == "." else [source]), path, cwd=REPOSITORY)

    def entering(self, *mounts: object) -> list[str]:
        own = "--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm"
        line = "bwrap", "--die-with-parent", "--unshare-pid", "--bind", self.root, "/", *own
        return list(map(str, (*line, "--chdir", "/", *mounts)))

    def run_online(self, *command: str, mounts: tuple[object, ...] = ()) -> None:
        """With this machine's network, certificates and package settings."""
        names = "/etc/resolv.conf", "/etc/hosts", "/etc/ssl", "/etc/pip.conf"
        shared = [part for name in names for part in ("--ro-bind-try", name, name)]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PASSAGE"))}
        run(*self.entering(*shared, *mounts), *command, env=inherited | self.environment)


class Compose:
    def __init__(self, image: Image, folder: Path, variables: dict[str, str]) -> None:
        """`folder` stands for the one that holds the Compose file, and gets the logs."""
        self._image, self.folder = image, folder
        line = ["docker-compose", "-f", REPOSITORY / "docker-compose.yaml", "--project-directory"]
        printed = subprocess.check_output(
            [*line, folder, "config", "--format", "json"], env=os.environ | variables, text=True
        )
        self.services: dict[str, Any] = {}
        for name, service in json.loads(printed.replace("$$", "$"))["services"].items():
            count = service.get("deploy", {}).get("replicas", 1)
            self.services |= {f"{name}-{n}" if n else name: service for n in range(count)}
        self.addresses = {name: f"{_NETWORK}.{n}" for n, name in enumerate(self.services, 2)}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        hosts = [f"{address} {name}\n" for name, address in self.addresses.items()]
        (folder / "hosts").write_text("".join(["127.0.0.1 localhost\n", *hosts]))
        (folder / "passwd").write_text("root:x:0:0::/:\npostgres:x:999:999::/:\n")
        (script := folder / "docker-entrypoint.sh").write_text(_ENTRY_SCRIPT)
        script.chmod(0o755)

    def volume(self, name: str, target: str = "") -> Path:
        """A new one takes the owner and mode of the image's folder, as in Docker."""
        if not (path := self.folder / "volumes" / name).exists():
            path.mkdir(parents=True)
            if (original := self._image.root / (target or name).lstrip("/")).exists():
                shutil.copymode(original, path)
        return path

    def line(self, name: str, command: list[str]) -> list[str]:
        service, environment = self.services[name], dict(self._image.environment)
        (temporary := self.volume(f"tmp-{name}")).chmod(0o1777)
        mounts = ["--unshare-uts", "--hostname", name, "--bind", temporary, "/tmp"]
        mounts += ["--ro-bind", self.folder / "hosts", "/etc/hosts"]
        for one in service["volumes"]:
            source, target = one["source"], one["target"]
            source = source if one["type"] == "bind" else self.volume(source, target)
            mounts += ["--ro-bind" if one.get("read_only") else "--bind", source, target]
        if "image" in service:
            programs = REPOSITORY.resolve() / ".tools" / "programs"
            for point in (programs, "/var/lib/postgresql"):  # Or only root could reach them.
                Path(f"{self._image.root}{point}").mkdir(parents=True, exist_ok=True)
            mounts += ["--ro-bind", programs, programs, "--ro-bind", self.folder, "/entry"]
            mounts += ["--ro-bind", self.folder / "passwd", "/etc/passwd"]
            environment = {"PATH": f"/entry:{programs}/bin:{_PATH}"}
        user, _, group = service.get("user", "0:0").partition(":")
        as_user = ["setpriv", "--reuid", user, "--regid", group, "--clear-groups", "env", "-i"]
        as_user += [f"{k}={v}" for k, v in (environment | service.get("environment", {})).items()]
        inside = [*self._image.entering(*mounts), *as_user, *command]
        return ["ip", "netns", "exec", f"passagework-{name}", *inside]

    def is_healthy(self, name: str) -> bool:
        if self.processes[name].poll() is not None:
            sys.exit(f"{name} has ended. See {self.folder / name}.log.")
        kind, *test = self.services[name]["healthcheck"]["test"]
        line = self.line(name, ["sh", "-c", *test] if kind == "CMD-SHELL" else test)
        return not subprocess.run(line, capture_output=True).returncode

    @contextmanager
    def up(self) -> Iterator[None]:
        """Yields once every service passes its own health check."""
        with ExitStack() as stack:
            self._connect(stack)
            for name in self.services:
                self._start(name, stack)
            for name in self.services:
                self._await(name)
            yield

    def _connect(self, stack: ExitStack) -> None:
        def ip(line: str) -> None:
            run("ip", *line.split())

        ip(f"link add {_BRIDGE} up type bridge")
        stack.callback(ip, f"link delete {_BRIDGE}")
        ip(f"address add {_NETWORK}.1/24 dev {_BRIDGE}")
        for number, (name, address) in enumerate(self.addresses.items()):
            ip(f"netns add {(space := f'passagework-{name}')}")
            stack.callback(ip, f"netns delete {space}")
            ip(f"link add pw{number} up master {_BRIDGE} type veth peer eth0 netns {space}")
            stack.callback(ip, f"link delete pw{number}")  # Open sockets keep a namespace alive.
            for line in (
                f"address add {address}/24 dev eth0",
                "link set eth0 up",
                "link set lo up",
            ):
                ip(f"-netns {space} {line}")

    def _start(self, name: str, stack: ExitStack) -> None:
        service = self.services[name]
        for earlier in service.get("depends_on", ()) if name not in self.processes else ():
            self._start(earlier, stack)
            self._await(earlier)
        if name not in self.processes:
            line = self.line(name, (service["entrypoint"] or []) + (service["command"] or []))
            log = stack.enter_context((self.folder / f"{name}.log").open("wb"))
            self.processes[name] = process = subprocess.Popen(line, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)

    def _await(self, name: str) -> None:
        if "healthcheck" in self.services[name]:
            wait_for(f"{name} to be healthy", lambda: self.is_healthy(name))
        elif self.processes[name].wait():
            sys.exit(f"{name} failed. See {self.folder / name}.log.")
