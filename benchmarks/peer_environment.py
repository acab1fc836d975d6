"""A virtual environment for `model_peers`, whose libraries need older releases than ours."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.common import WORK, data, read_jsonl
from passagework.workspace.files import install_once

_ROOT = Path(__file__).parent.parent
_PACKAGES = [
    "datasets",
    "fastembed==0.10.0",
    "onnxruntime==1.32.0",
    "openvino==2026.4.1",
    "sentence-transformers[onnx,openvino]==5.7.0",
    "torch==2.9.1",  # OpenVINO's export needs torch.jit.trace.
    "transformers==4.57.6",
]
# OpenVINO's int8 takes its scales from this many of SciFact's abstracts.
_CALIBRATION = 32


def _install(folder: Path) -> None:
    uv, place = shutil.which("uv") or _ROOT / ".tools/bin/uv", ["--quiet", "--python", folder]
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", *place, *_PACKAGES], check=True)
    subprocess.run([uv, "pip", "uninstall", *place, "openvino-telemetry"], check=True)


def call(function: str, **arguments: object) -> Any:
    python = install_once(WORK / "peers", _install) / "bin" / "python"
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "call.json").write_text(json.dumps(arguments, default=str))
        line = [python, "-m", "benchmarks.model_peers", function, file]
        offline = os.environ | {"HF_HUB_OFFLINE": "1"}
        done = subprocess.run(line, cwd=_ROOT, env=offline, capture_output=True, check=False)
        if done.returncode:
            sys.exit(done.stderr.decode())
        return json.loads(file.read_text())


def converted(name: str, checkpoint: Path, *, pairs: bool = False) -> Path:
    """A copy of the checkpoint, with a graph for each peer."""

    def convert(folder: Path) -> None:
        abstracts = read_jsonl(data("scifact") / "corpus.jsonl.gz")[:_CALIBRATION]
        texts = [(one["title"], one["text"]) if pairs else one["text"] for one in abstracts]
        call("convert", checkpoint=checkpoint, folder=folder, calibration=texts)

    return install_once(WORK / "peer-models" / Path(name).name, convert)
