"""Whether this machine can run a recipe with no internet. It downloads nothing."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from passagework.build.model_trials import trials
from passagework.build.setup import model_names, resolve_setup
from passagework.errors import InputError, first_line
from passagework.indexes import java
from passagework.models import hub, onnx_model, server
from passagework.models.runtime import Runtime, converted_copies
from passagework.recipe import Recipe
from passagework.workspace.files import user_cache
from passagework.workspace.manifest import Model
from passagework.workspace.root import Workspace

_PREPARE = "Run `passagework prepare` on a connected machine, and bring the two caches it names."
_SPARE_BYTES = 1 << 30
_START_JAVA = "from passagework.indexes.java import lucene; lucene('util.Version')"


class Finding(NamedTuple):
    name: str
    found: str
    fix: str = ""
    """Empty if all is well."""


def examine(recipes: list[Recipe], root: Path, *, in_workspace: bool) -> Iterator[Finding]:
    yield _java()
    yield (gpu := _gpu(recipes[0]))
    yield _folder("Cache", user_cache(), 0, "PASSAGEWORK_CACHE")
    if in_workspace:
        yield _workspace(Workspace(root))
    runtime, seen = Runtime(root, "cpu" if gpu.fix else recipes[0].device), set()
    for recipe in recipes:
        for finding in _models(recipe, runtime):
            if finding not in seen:
                yield finding
            seen.add(finding)


def _java() -> Finding:
    if (home := java.installed_home()) is None:
        return Finding("Java", "no JDK 21 or later", f"Set JAVA_HOME to one. Or: {_PREPARE}")
    # In a child, since a JVM that cannot start takes its process with it.
    started = subprocess.run(
        [sys.executable, "-P", "-c", _START_JAVA], capture_output=True, text=True
    )
    if started.returncode:
        said = (started.stdout + started.stderr).strip().rpartition("\n")[2]
        return Finding(
            "Java", f"{home} does not start: {said}", "Check JAVA_HOME and PASSAGEWORK_JAVA_HEAP."
        )
    return Finding("Java", str(home))


def _gpu(recipe: Recipe) -> Finding:
    if recipe.device == "cpu":
        return Finding("GPU", "not used: the recipe says `device: cpu`")
    if Runtime(Path()).has_cuda():
        import torch

        size = torch.cuda.get_device_properties(0).total_memory
        return Finding("GPU", f"{torch.cuda.get_device_name(0)}, {_gigabytes(size)}")
    if Path("/dev/nvidia0").exists():
        fix = "Install a CUDA build of torch that suits the driver, and check CUDA_VISIBLE_DEVICES."
        return Finding("GPU", "there is one, but torch cannot use it", fix)
    if recipe.device == "cuda":
        fix = "Give this worker a GPU (`docker run --gpus all`), or set `device: auto`."
        return Finding("GPU", "none, and the recipe says `device: cuda`", fix)
    return Finding("GPU", "none, so models run on the CPU")


def _workspace(workspace: Workspace) -> Finding:
    """A build can write a whole snapshot, and as much again in caches and scratch files."""
    move = workspace.pointer.current()
    files = workspace.snapshot(move.snapshot_id).manifest.files.values() if move else ()
    return _folder("Workspace", workspace.root, _SPARE_BYTES + 2 * sum(size for size, _ in files))


def _folder(name: str, folder: Path, needed: int, variable: str = "") -> Finding:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".", suffix=".tmp") as trial:
            Path(trial, "file").write_bytes(b"trial")
            if not variable:
                os.link(f"{trial}/file", f"{trial}/link")
    except OSError as error:
        elsewhere = f"set {variable} to a copy" if variable else "move it to a disk with hard links"
        fix = f"Let user {os.getuid()} write there, or {elsewhere}."
        return Finding(name, f"{folder}: {error.strerror}", fix)
    free = shutil.disk_usage(folder).free
    fix = f"Make {_gigabytes(needed)} free, or lower retention.snapshots." * (free < needed)
    return Finding(name, f"{folder}, {_gigabytes(free)} free", fix)


def _models(recipe: Recipe, runtime: Runtime) -> Iterator[Finding]:
    names = {name for _, name in model_names(recipe)}
    absent = [
        n for n in sorted(names - recipe.servers.keys()) if not hub.is_at_hand(n, runtime.root)
    ]
    for name in absent:
        yield Finding("Model", f"{name} is not on this machine", _PREPARE)
    if absent:
        return
    try:
        setup, _ = resolve_setup(recipe, runtime.root, save=False, ask_servers=False)
    except InputError as error:
        yield Finding("Model", str(error), "Correct the recipe.")
        return
    for model, trial in trials(recipe, setup, runtime).items():
        yield _model(model, trial)


def _model(model: Model, trial: Callable[[], object]) -> Finding:
    try:
        server.check(model) if model.endpoint else trial()
    except Exception as error:
        fix = "Start it, or correct `servers`." if model.endpoint else _PREPARE
        return Finding("Model", f"{model.name}: {first_line(error)}", fix)
    for folder in converted_copies(model):
        if (folder / onnx_model.EXPECTED).exists() and not onnx_model.agrees(folder):
            fix = f"Delete {folder}, and prepare on this kind of processor."
            return Finding("Model", f"{model.name} gives wrong outputs on this processor", fix)
    return Finding("Model", f"{model.name} {'answers' if model.endpoint else 'runs'}")


def _gigabytes(size: int) -> str:
    return f"{size / 1e9:,.1f} GB"
