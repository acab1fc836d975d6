"""`passagework start`: from a folder of documents to a server that an agent can use."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING

from passagework.cli import init
from passagework.errors import InputError, PassageworkError, first_line
from passagework.progress import say
from passagework.scheduler import processes
from passagework.workspace.root import RECIPE, Workspace, workspace_path

if TYPE_CHECKING:
    from passagework.serving.snapshots import Snapshots

_HOST = "127.0.0.1"
_RATE = 5000
_GRACE_SECONDS = 30


def start(arguments: Namespace) -> None:
    _require_free(arguments.port)
    workspace = _workspace(arguments)
    with _building(workspace) as build:
        # These take seconds to import, which the build spends on its first step.
        from passagework.indexes import java, matching
        from passagework.serving import server
        from passagework.serving.guard import TOKEN_VARIABLE
        from passagework.serving.service import Service
        from passagework.serving.tools import Tools

        with server.listen(_HOST, arguments.port, has_tokens=False) as listener:
            if java.installed_home():  # Or the build is installing it.
                matching.terms_analyzer(workspace.recipe().language)  # Before anyone waits for it.
            _wait_for_snapshot(workspace, build)
            with closing(Tools(workspace.root)) as tools, suppress(KeyboardInterrupt):
                token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
                guarded = bool(token) or workspace.tokens.are_required()
                _introduce(workspace, listener.getsockname()[1], guarded=guarded)
                threading.Thread(target=_watch, args=[build, tools.snapshots], daemon=True).start()
                service = Service(tools, _RATE)
                with redirect_stdout(sys.stderr):  # So that stdout has only the configuration.
                    server.run_on_socket(service, server.web_app(service, "http"), listener, token)


def _require_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on port {port}: {first_line(error)}\n"
            "Choose another with --port N; 0 takes a free one."
        ) from None


def _workspace(arguments: Namespace) -> Workspace:
    root, given = workspace_path(arguments.directory), [*arguments.source, *arguments.feed]
    if not (root / RECIPE).exists():
        if not given:
            raise InputError(
                f"{root} is not a workspace yet. Name a folder for it, and the documents: "
                "passagework start WORKSPACE --source PATH"
            )
        say(f"Wrote {init.create(arguments)}.")
        return Workspace(root)
    sources = [source.path for source in Workspace(root).recipe().sources]
    if given and {init.from_workspace(one, root) for one in given} != set(sources):
        raise InputError(
            f"{root} is already a workspace, of other documents ({', '.join(sources)}). "
            f"Name another folder for it, or edit `sources` in its {RECIPE}."
        )
    say(f"Using {root / RECIPE} as it is. Edit it to change the preset's keys or the queries.")
    return Workspace(root)


@contextmanager
def _building(workspace: Workspace) -> Iterator[subprocess.Popen[bytes]]:
    """In a process of its own, so that searches need not take turns with it."""
    command = [sys.executable, "-P", "-m", "passagework", "build", str(workspace.root)]
    with processes.stopping() as started:
        started.append(build := processes.start(command, dict(os.environ), sys.stderr.fileno()))
        try:
            yield build
        except KeyboardInterrupt:  # The build says so.
            raise SystemExit(128 + signal.SIGINT) from None
        finally:  # On this signal, unlike the one that follows, it commits what it has computed.
            build.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                build.wait(_GRACE_SECONDS)


def _wait_for_snapshot(workspace: Workspace, build: subprocess.Popen[bytes]) -> None:
    while (status := build.poll()) is None and workspace.pointer.current() is None:
        time.sleep(0.05)
    if workspace.pointer.current() is None:
        cause = f"was killed by signal {-status}" if status and status < 0 else "published nothing"
        error = PassageworkError(f"The build {cause}, so there is nothing to serve.")
        error.exit_status = max(1, status or 0)
        raise error


def _introduce(workspace: Workspace, port: int, *, guarded: bool) -> None:
    entry: dict[str, object] = {"type": "http", "url": f"http://{_HOST}:{port}/mcp"}
    if guarded:
        entry["headers"] = {"Authorization": "Bearer YOUR_TOKEN"}
    say("Give this configuration to your MCP client. Ctrl-C stops the server and the build.")
    print(json.dumps({"mcpServers": {workspace.root.name: entry}}), flush=True)


def _watch(build: subprocess.Popen[bytes], snapshots: "Snapshots") -> None:
    """Open each step as it is published, so that no search waits for its models to load."""
    while build.poll() is None:
        time.sleep(0.5)
        snapshots.current()
    if build.returncode != 128 + signal.SIGINT:
        how = "did not finish" if build.returncode else "is done"
        say(f"The build {how}. Serving {snapshots.current().id} until Ctrl-C.")
