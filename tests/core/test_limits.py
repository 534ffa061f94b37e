"""Memory and CPU limits, on fake cgroup trees."""

import os
from types import SimpleNamespace

import psutil
import pytest

from lacunet import TooLargeError
from lacunet.core import cgroups
from lacunet.core.memory import get_available_bytes, require_memory
from lacunet.core.parallel import count_usable_cores

GB = 10**9


@pytest.fixture
def write_cgroups(tmp_path, monkeypatch):
    """Simulate a process of 1 GB on a machine with 64 cores and 500 GB."""
    monkeypatch.setattr(cgroups, "_MEMBERSHIP_FILE", tmp_path / "cgroup")
    monkeypatch.setattr(cgroups, "_MOUNT_DIRECTORY", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=500 * GB))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=GB, data=2 * GB, vms=3 * GB))
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (psutil.RLIM_INFINITY,) * 2, raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        cgroups._find_directories.cache_clear()
        cgroups.get_cpu_quota.cache_clear()

    yield write
    write({})


TREES = {
    "no cgroups": ({}, 500, 64),
    "v2 container": ({"cgroup": "0::/", "memory.max": 4 * GB, "cpu.max": "150000 100000"}, 3, 2),
    "v2 unlimited": ({"cgroup": "0::/a", "a/memory.max": "max", "a/cpu.max": "max 100000"}, 500, 64),
    "v2 SLURM job with sibling tasks and page cache": (
        {
            "cgroup": "0::/slurm/job_7/step_0/task_0",
            "slurm/memory.max": 100 * GB,
            "slurm/job_7/memory.max": 16 * GB,
            "slurm/job_7/memory.stat": f"anon {5 * GB}\nfile {10 * GB}\nshmem {GB}",
            "slurm/job_7/cpu.max": "400000 100000",
            "slurm/job_7/step_0/task_0/memory.max": "max",
            "slurm/job_7/step_0/task_0/cpu.max": "max 100000",
            "slurm/job_8/memory.max": 2 * GB,
        },
        10,
        4,
    ),
    "v1 container, mounted as the root": (
        {
            "cgroup": "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/",
            "memory/memory.limit_in_bytes": 8 * GB,
            "cpu/cpu.cfs_quota_us": 50000,
            "cpu/cpu.cfs_period_us": 100000,
        },
        7,
        1,
    ),
    "v1 SLURM job": (
        {
            "cgroup": "5:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/",
            "memory/slurm/job_7/memory.limit_in_bytes": 8 * GB,
            "memory/slurm/job_7/memory.stat": f"rss 0\nshmem {GB}\ntotal_rss {2 * GB}\ntotal_shmem {GB}",
            "memory/slurm/job_7/step_0/memory.limit_in_bytes": 9223372036854771712,
            "cpu/cpu.cfs_quota_us": -1,
            "cpu/cpu.cfs_period_us": 100000,
        },
        5,
        64,
    ),
    "limit exceeded, quota above the affinity": (
        {"cgroup": "0::/", "memory.max": GB // 2, "cpu.max": "12800000 100000"},
        0,
        64,
    ),
}


@pytest.mark.parametrize("name", TREES)
def test_cgroup_limits(write_cgroups, name):
    files, expected_gigabytes, expected_cores = TREES[name]
    write_cgroups(files)
    assert (get_available_bytes(), count_usable_cores()) == (expected_gigabytes * GB, expected_cores)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="psutil has no resource limits on this platform")
@pytest.mark.parametrize(("name", "expected_gigabytes"), [("RLIMIT_AS", 5), ("RLIMIT_DATA", 6), ("RLIMIT_RSS", 7)])
def test_soft_resource_limits(write_cgroups, monkeypatch, name, expected_gigabytes):
    write_cgroups({})
    limits, unlimited = {getattr(psutil, name): 8 * GB}, psutil.RLIM_INFINITY
    monkeypatch.setattr(psutil.Process, "rlimit", lambda _, resource: (limits.get(resource, unlimited), unlimited))
    with pytest.raises(TooLargeError, match=f"{expected_gigabytes}.0 GB is free"):
        require_memory(7.5 * GB, "The job", "Use less.")
