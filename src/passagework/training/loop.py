"""The loop that trains every part: AdamW over seeded batches, with a curve and checkpoints.

transformers' Trainer wants a module and a loss for each batch, and pickles its checkpoints. Two
parts here are bare tensors that learn from searches, and a workspace holds no pickle.
"""

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file

from passagework import progress
from passagework.errors import InputError
from passagework.training.job import Job
from passagework.workspace.files import replacing
from passagework.workspace.tables import Row

CHECKPOINT_SECONDS = 60
_POINTS = 6
_WARM_UP = 0.1

type Tensors = dict[str, Any]


class Lesson[T](NamedTuple):
    name: str
    examples: Sequence[T]
    batch: int
    losses: Callable[[list[T], np.random.Generator], Iterable[Any]]
    """Tensors that add up to the batch's loss. Each is freed before the next is made."""
    measure: str
    held_out: Callable[[], float]


def fit(job: Job, parameters: Mapping[str, Any], lesson: Lesson[Any]) -> None:
    """Train `parameters` in place, from the lesson's checkpoint if it has one."""
    per_epoch = math.ceil(len(lesson.examples) / lesson.batch)
    steps = per_epoch * job.options.epochs
    points = {round(steps * n / _POINTS) for n in range(1, _POINTS + 1)}
    optimizer = torch.optim.AdamW(parameters.values(), fused=True)
    path = job.folder / f"{lesson.name}.checkpoint"
    state = _restore(path, parameters, optimizer) if path.exists() else None
    if state:
        progress.say(f"Resuming {lesson.name} after step {state['step']:,} of {steps:,}.")

    def point(step: int, losses: list[float]) -> Row:
        with torch.no_grad():
            watched = {"measure": lesson.measure, "held_out": float(lesson.held_out())}
        loss = fmean(losses) if losses else None
        return {"stage": lesson.name, "step": step, "loss": loss, **watched}

    state = state or {"step": 0, "began": time.time(), "losses": [], "curve": [point(0, [])]}
    due, order, ordered_epoch = time.monotonic() + CHECKPOINT_SECONDS, np.arange(0), -1
    with progress.bar(lesson.name, steps - state["step"], "steps") as bar:
        for step in range(state["step"], steps):
            epoch, place = divmod(step, per_epoch)
            if epoch != ordered_epoch:
                order = job.random(lesson.name, "epoch", epoch).permutation(len(lesson.examples))
                ordered_epoch = epoch
            chosen = order[place * lesson.batch : (place + 1) * lesson.batch]
            losses = lesson.losses(
                [lesson.examples[n] for n in chosen], job.random(lesson.name, step)
            )
            share = min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
            state["losses"].append(_descend(optimizer, losses, job.options.learning_rate * share))
            state["step"] = step + 1
            if step + 1 in points:
                state["curve"].append(point(step + 1, state["losses"]))
                state["losses"] = []
            last = state["curve"][-1]["held_out"]
            bar.set_postfix_str(f"held-out {lesson.measure} {last:.3f}", refresh=False)
            bar.update()
            if (began := time.monotonic()) >= due or step + 1 == steps:
                job.searcher.require_kept()
                _save(path, parameters, optimizer, state)
                # A large model is saved less often, so that saving takes a twentieth of the time.
                due = began + CHECKPOINT_SECONDS * max(1, (time.monotonic() - began) / 3)


def _descend(optimizer: Any, losses: Iterable[Any], learning_rate: float) -> float:
    optimizer.zero_grad()
    total = 0.0
    for loss in losses:
        loss.backward()
        total += loss.item()
    if not math.isfinite(total):
        raise InputError("Training diverged. Give a lower --learning-rate.")
    (group,) = optimizer.param_groups
    group["lr"] = learning_rate
    torch.nn.utils.clip_grad_norm_(group["params"], 1.0)
    optimizer.step()
    return total


def _save(path: Path, parameters: Mapping[str, Any], optimizer: Any, state: Row) -> None:
    tensors = {f"weights/{name}": value for name, value in parameters.items()}
    for number, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": value for name, value in moments.items()}
    with replacing(path) as temporary:
        save_file(on_cpu(tensors), temporary, {"state": json.dumps(state)})


def _restore(path: Path, parameters: Mapping[str, Any], optimizer: Any) -> Row:
    moments: dict[int, Tensors] = {}
    with safe_open(path, "pt") as file, torch.no_grad():
        for key in file.keys():  # noqa: SIM118
            owner, _, name = key.partition("/")
            if owner == "weights":
                parameters[name].copy_(file.get_tensor(key))
            else:
                moments.setdefault(int(owner), {})[name] = file.get_tensor(key).clone()
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return _state(path)


def _state(path: Path) -> Row:
    with safe_open(path, "pt") as file:
        return dict(json.loads(file.metadata()["state"]))


def curves(job: Job) -> list[Row]:
    states = sorted(map(_state, job.folder.glob("*.checkpoint")), key=lambda s: s["began"])
    return [
        row | {"stage_number": number}
        for number, state in enumerate(states, 1)
        for row in state["curve"]
    ]


def on_cpu(tensors: Mapping[str, Any]) -> Tensors:
    return {name: value.detach().cpu().contiguous() for name, value in tensors.items()}


def small_network(job: Job, name: str, inputs: int, offset: float = 0) -> Tensors:
    """The weights that `models.small.forward` reads. At first it gives `offset` for any input."""
    hidden = 32
    arrays = {
        "in": job.random(name).normal(0, inputs**-0.5, (inputs, hidden)),
        "bias": np.zeros(hidden),
        "out": np.zeros(hidden),
        "offset": np.array([offset]),
    }
    return {f"{name}_{part}": tensor(job, one).requires_grad_() for part, one in arrays.items()}


def tensor(job: Job, array: Any) -> Any:
    return torch.as_tensor(np.asarray(array), dtype=torch.float32, device=job.device)


def as_arrays(tensors: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {name: value.numpy() for name, value in on_cpu(tensors).items()}


def passes[T](job: Job, items: Sequence[T]) -> list[Sequence[T]]:
    """On a CPU, one text at a time, since padding costs more there than a batch saves."""
    return [[item] for item in items] if job.device == "cpu" else [items]


@contextmanager
def one_thread() -> Iterator[None]:
    """For small networks, whose products are too small to share out."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
