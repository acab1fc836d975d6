"""A private AIRFLOW_HOME: its settings, secrets and database."""

import base64
import fcntl
import json
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO, Self

from platformdirs import user_state_path

from passagework.errors import InputError, PassageworkError
from passagework.hashing import digest
from passagework.machine import cores
from passagework.progress import say
from passagework.scheduler import processes
from passagework.workspace.files import write_text

POOL = "passagework_models"
USER = "admin"


class Home:
    def __init__(self, folder: Path, logs: Path | None = None) -> None:
        self.folder = folder
        self._logs = logs or folder
        self.dags = folder / "dags"
        self.plugins = folder / "plugins"
        self._passwords = folder / "passwords.json"
        self._secrets = folder / "secrets.json"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @classmethod
    def of(cls, workspace: Path) -> Self:
        """It lies outside the workspace, which may be on NFS, where SQLite is not safe."""
        name = f"{workspace.name[:50]}-{digest(str(workspace))[:8]}"
        return cls(user_state_path("passagework") / "airflow" / name)

    @property
    def password(self) -> str:
        return str(json.loads(self._passwords.read_bytes())[USER])

    def log(self, name: str) -> Path:
        return self._logs / f"{name}.log"

    @contextmanager
    def locked(self) -> Iterator[None]:
        with (self.folder / "lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"An Airflow is already running in {self.folder}.") from None
            yield

    def prepare(self) -> None:
        """Generate the secrets once, and bring the database up to the installed Airflow."""
        if not self._passwords.exists():
            write_text(self._passwords, json.dumps({USER: secrets.token_hex(12)}))
        if not self._secrets.exists():
            keys = {
                "CORE__FERNET_KEY": base64.urlsafe_b64encode(os.urandom(32)).decode(),
                "API__SECRET_KEY": secrets.token_hex(32),
                "API_AUTH__JWT_SECRET": secrets.token_hex(64),
            }
            write_text(self._secrets, json.dumps(keys))
        stamp = self.folder / f"migrated-{version('apache-airflow')}"
        if stamp.exists() and (self.folder / "airflow.db").exists():
            return
        say("Setting up Airflow's database.")
        with self.log("migrate").open("wb") as log, processes.stopping() as started:
            started.append(self.start(["db", "migrate"], log, {}))
            if started[0].wait():
                raise PassageworkError(f"Airflow cannot set up its database. See {log.name}.")
        stamp.touch()

    def start(
        self, arguments: list[str], output: IO[bytes] | int, environment: dict[str, str]
    ) -> subprocess.Popen[bytes]:
        """Start an `airflow` command."""
        command = [sys.executable, "-P", "-m", "airflow", *arguments]
        return processes.start(command, self._environment() | environment, output)

    def _environment(self) -> dict[str, str]:
        settings = json.loads(self._secrets.read_bytes()) | {
            "CORE__DAGS_FOLDER": self.dags,
            "CORE__PLUGINS_FOLDER": self.plugins,
            "CORE__LOAD_EXAMPLES": False,
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": False,
            "CORE__PARALLELISM": min(max(cores(), 2), 8),
            "CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": self._passwords,
            "CORE__HOSTNAME_CALLABLE": "socket.gethostname",  # The default asks DNS.
            # On a busy machine, the usual five seconds' wait for SQLite's lock fails requests.
            "DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.folder / 'airflow.db'}?timeout=45",
            "DAG_PROCESSOR__PARSING_PROCESSES": 1,
            "API__INSTANCE_NAME": "Passagework",
            "API__ENABLE_SWAGGER_UI": False,  # That page loads its scripts from a CDN.
            "LOGGING__COLORED_CONSOLE_LOG": False,
        }
        # Settings meant for another Airflow, such as its database, must not reach this one.
        foreign = ("AIRFLOW__", "AIRFLOW_CONFIG", "PASSAGEWORK_WORKSPACES")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        return (
            inherited
            | {f"AIRFLOW__{key}": str(value) for key, value in settings.items()}
            | {"AIRFLOW_HOME": str(self.folder), "PASSAGEWORK_POOL": POOL}
            | {"no_proxy": f"{direct},127.0.0.1" if direct else "127.0.0.1"}
        )
