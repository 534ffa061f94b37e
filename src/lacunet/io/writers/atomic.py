"""Atomic file replacement, and the validation of an output path."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lacunet.core.exceptions import LacunetError, OutputError
from lacunet.io.writers.temporary import create_temporary_directory

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Raise OutputError unless a file can be created or replaced at `path`."""
    target = _resolve_symlinks(path)
    if not target.parent.is_dir():
        raise OutputError(
            f"Can't write {path}: there is no directory {target.parent}. Create it, or choose another path."
        )
    with _translate_write_errors(path):
        if target.exists() and not target.is_file():
            file_type = "a directory" if target.is_dir() else "not a regular file"
            raise OutputError(f"Can't write {path}: it is {file_type}. Give a file's name.")
        if target.exists() and not os.access(target, os.W_OK):
            raise OutputError(f"Can't write {path}: it is read-only. Choose another path.")
        tempfile.TemporaryFile(dir=target.parent).close()


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same file name, which replaces `path` unless the block raises."""
    check_writable(path)
    target = _resolve_symlinks(path)
    with _translate_write_errors(path), create_temporary_directory(target.parent) as directory:
        temporary = directory / Path(path).name
        yield temporary
        with temporary.open("rb+") as stream:
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)


def _resolve_symlinks(path: PathLike) -> Path:
    """Return the canonical path, so that a symbolic link's target is replaced and not the link."""
    return Path(os.path.realpath(Path(path).expanduser()))


@contextmanager
def _translate_write_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, LacunetError):
            raise
        cause = error.strerror or str(error)
        raise OutputError(f"Can't write {path}: {cause}. Nothing was changed; choose another path.") from error
