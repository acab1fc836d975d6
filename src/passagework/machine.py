"""The cores and memory that this process may use: a container's, or what the user says."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from passagework.errors import InputError

CORES, MEMORY = "PASSAGEWORK_CORES", "PASSAGEWORK_MEMORY"
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# Each would otherwise start a thread for every core of the host.
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
_LEAST_MEMORY = 1 << 29


@cache
def cores() -> int:
    if given := os.environ.get(CORES, "").strip():
        if not given.isdecimal() or not int(given):
            raise InputError(f"{CORES} must be a whole number, 1 or more, not {given!r}.")
        return int(given)
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [*_limits("cpu", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([own or 1, *(math.ceil(quota / period) for quota, period in quotas)])


@cache
def memory() -> int:
    """In bytes."""
    if given := os.environ.get(MEMORY, "").strip():
        from pydantic import ByteSize, TypeAdapter

        with suppress(ValueError):  # Docker writes 8g, and Kubernetes 8Gi.
            size = TypeAdapter(ByteSize).validate_python(given.lower().removesuffix("b") + "b")
            if size >= _LEAST_MEMORY:
                return int(size)
        raise InputError(f"{MEMORY} must be a size such as 8GB, 512MiB or more, not {given!r}.")
    own = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limits = [*_limits("memory", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([own, *(limit for (limit,) in limits)])


def limit_libraries() -> None:
    """Call this before they are imported."""
    if cores() < (os.cpu_count() or 1):
        for name in _THREADS:
            os.environ.setdefault(name, str(cores()))


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, of each control group that holds this process and has a limit."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        # A container may see its own group at the top, whatever the path says.
        top, group = _CGROUPS / (controllers and controller), Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # No limit is written as `max`, or as -1.
                text = " ".join((top / folder / name).read_text() for name in names)
                if min(numbers := [int(word) for word in text.split()]) > 0:
                    yield numbers
