"""Temporary directories that are named after their process, so that a later run can delete those of a killed one."""

import os
import re
import shutil
import socket
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_NAME = re.compile(r"\.lacunet-(?P<host_id>[0-9a-f]{8})-(?P<pid>[0-9]{1,9})-\w+(-deleting)?")
_REMOTE_EXPIRY_SECONDS = 7 * 24 * 3600


@contextmanager
def create_temporary_directory(parent: Path) -> Iterator[Path]:
    """Yield a hidden directory in `parent` and delete it afterwards. Those of dead processes are deleted first."""
    for path in parent.glob(".lacunet-*"):
        with suppress(OSError, psutil.Error):  # it belongs to another user, or another run is deleting it
            if _is_stale(path):
                _delete_directory(path)
    directory = Path(tempfile.mkdtemp(prefix=f".lacunet-{_get_host_id()}-{os.getpid()}-", dir=parent))
    try:
        yield directory
    finally:
        _delete_directory(directory)


def _get_host_id() -> str:
    """Identify the scope in which this process's ID is valid: the host and, on Linux, the PID namespace."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return f"{zlib.crc32(f'{socket.gethostname()} {namespace}'.encode()):08x}"


def _is_stale(path: Path) -> bool:
    match = _NAME.fullmatch(path.name)
    if not match or path.is_symlink() or not path.is_dir():
        return False
    if match["host_id"] != _get_host_id():  # its process can't be looked up from here
        return time.time() - path.stat().st_mtime > _REMOTE_EXPIRY_SECONDS
    pid = int(match["pid"])
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def _delete_directory(directory: Path) -> None:
    with suppress(OSError):  # renamed first, so that cluster tasks that are still running can't add files
        directory = directory.rename(f"{str(directory).removesuffix('-deleting')}-deleting")
    shutil.rmtree(directory, ignore_errors=True)
