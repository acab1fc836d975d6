import os

import pytest

from passagework import machine
from passagework.errors import InputError

GB = 1 << 30
V1 = "4:memory:/pod/own\n1:cpu,cpuacct:/pod/own\n"


@pytest.fixture(autouse=True)
def large_host(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": GB, "SC_PHYS_PAGES": 256}.get)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    for name in ("cores", "memory"):
        monkeypatch.setattr(machine, name, getattr(machine, name).__wrapped__)


@pytest.mark.parametrize(
    ("files", "cores", "gigabytes"),
    [
        ({}, 64, 256),
        ({"membership": "0::/\n", "cpu.max": "max 100000\n", "memory.max": "max\n"}, 64, 256),
        ({"membership": "0::/\n", "cpu.max": "150000 100000\n", "memory.max": f"{4 * GB}"}, 2, 4),
        ({"membership": "0::/a/b", "a/cpu.max": "3 1", "a/b/cpu.max": "8 1"}, 3, 256),
        ({"membership": V1, "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "9"}, 64, 256),
        ({"membership": V1, "cpu/cpu.cfs_quota_us": "18", "cpu/cpu.cfs_period_us": "9"}, 2, 256),
        ({"membership": V1, "memory/pod/memory.limit_in_bytes": f"{GB}"}, 64, 1),
    ],
)
def test_a_containers_limits_count(tmp_path, files, cores, gigabytes):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (machine.cores(), machine.memory()) == (cores, gigabytes * GB)
    machine.limit_libraries()
    assert os.environ.get("OMP_NUM_THREADS", "64") == str(cores)


@pytest.mark.parametrize(
    ("given", "size"), [("8GB", 8e9), ("8g", 8e9), ("8Gi", 8 * GB), (" 1.5 GiB", 1.5 * GB)]
)
def test_the_user_has_the_last_word(given, size):
    os.environ |= {machine.CORES: "3", machine.MEMORY: given}
    assert (machine.cores(), machine.memory()) == (3, size)


@pytest.mark.parametrize("given", ["0", "lots", "-2"])
def test_a_bad_setting_is_named(given):
    for name, read in ((machine.CORES, machine.cores), (machine.MEMORY, machine.memory)):
        os.environ[name] = given
        with pytest.raises(InputError, match=name):
            read()
