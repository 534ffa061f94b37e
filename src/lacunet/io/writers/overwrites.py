"""The check that no output replaces an input or another output."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lacunet.core.exceptions import OutputError
from lacunet.io.writers.atomic import PathLike

PROJECTOR_SUFFIX = ".pbtxt"
PARTITION_GLOB = "part-*.parquet"

FileKey = tuple[int, int] | str


def check_no_overwrite(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Raise OutputError if writing `outputs` would replace one of `inputs`, or write one file twice.

    Files are compared by identity, so `~`, symbolic links and hard links make no difference. An output includes its
    side files, and a directory includes its partitions. The input "-" is the file that standard input reads.
    """
    input_names = {_get_input_key(file): name for name in inputs for file in (*_list_files(name), *_list_parts(name))}
    output_names: dict[FileKey | None, PathLike] = {}
    for output in outputs:
        for file in (*_list_files(output), *list_side_files(output)):
            key = _get_file_key(file)
            subject = "it" if file == output else f"its file {file}"
            if isinstance(key, tuple) and key in input_names:
                name = "standard input" if input_names[key] == "-" else input_names[key]
                raise OutputError(
                    f"Can't write {output}: {subject} is one of the inputs ({name}). Choose another path."
                )
            if key in output_names:
                problem = f"{subject} is the same file as another output ({output_names[key]})"
                raise OutputError(f"Can't write {output}: {problem}. Give each output its own file.")
            output_names[key] = file


def list_side_files(output: PathLike) -> list[Path]:
    """Return the files that are written beside `output`: the tensor and the metadata of a projector configuration."""
    path = Path(output)
    if path.suffix.lower() != PROJECTOR_SUFFIX:
        return []
    return [path.with_name(f"{path.stem}.{part}.tsv") for part in ("vectors", "metadata")]


def _list_files(path: PathLike) -> list[PathLike]:
    return [path, *Path(os.path.expanduser(path)).glob(PARTITION_GLOB)]  # noqa: PTH111  # Path's raises on "~text"


def _list_parts(path: PathLike) -> list[Path]:
    """Return the files of an input directory, in its Hive partitions too. A value such as "." or "/" is no input."""
    root = Path(os.path.expanduser(path))  # noqa: PTH111
    if not any(map(str.isalnum, os.fspath(path))):
        return []
    return [*root.glob("*.parquet"), *root.glob("*=*/**/*.parquet")]


def _get_input_key(path: PathLike) -> FileKey:
    if os.fspath(path) == "-" and sys.stdin is not None:
        with suppress(OSError, ValueError):  # standard input is closed, or has no file descriptor
            status = os.fstat(sys.stdin.fileno())
            return status.st_dev, status.st_ino
    return _get_file_key(path)


def _get_file_key(path: PathLike) -> FileKey:
    """Return the device and inode of an existing file, or else its canonical path."""
    resolved = os.path.realpath(os.path.expanduser(path))  # noqa: PTH111
    try:
        status = Path(resolved).stat()
    except OSError:
        return os.path.normcase(resolved)
    return status.st_dev, status.st_ino
