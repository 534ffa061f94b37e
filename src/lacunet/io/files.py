"""Reading a path or a stream to decompressed bytes, within the limits on size."""

import io
import os
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO

from polars.exceptions import PanicException
from xopen import xopen

from lacunet.core.exceptions import InputError, LacunetError, TooLargeError, suggest_closest
from lacunet.core.memory import get_available_bytes
from lacunet.core.progress import track_stage
from lacunet.io.writers.atomic import PathLike

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
MAX_FILE_BYTES = 16_000_000_000
MAX_COMPRESSION_RATIO = 500  # tables compress by a factor of 3 to 10, and matrices of zeros by about 100
_RATIO_EXEMPT_BYTES = 256_000_000
_MEMORY_PER_INPUT_BYTE = 3
_MIN_CHUNK_BYTES = 4_000_000
_MAX_SUGGESTION_CANDIDATES = 10_000


@dataclass(frozen=True)
class File:
    """A file in memory.

    Attributes:
        name: The name to use in messages.
        suffix: The extension that identifies the format, as `get_suffix` returns it.
        data: The decompressed bytes.
    """

    name: str
    suffix: str
    data: bytes


@dataclass(frozen=True)
class Directory:
    """A directory whose files form one input.

    Attributes:
        name: The name to use in messages.
    """

    name: str
    path: Path


@contextmanager
def translate_read_errors(name: object, format_description: str) -> Iterator[None]:
    """Convert any exception that a library raises for the corrupt file `name` to an `InputError`."""
    try:
        yield
    except LacunetError:
        raise
    except (Exception, PanicException) as error:
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
        remedy = "Check that it is complete and in that format, or download or save it again."
        raise InputError(f"{name} can't be read as {format_description} ({cause}). {remedy}") from error


def resolve_input_path(path: PathLike, *, allow_directory: bool = False) -> Path:
    """Return `path` with "~" expanded. Raise `InputError` unless it is a readable file, or an allowed directory."""
    resolved = Path(path).expanduser()
    if resolved.is_dir() and not allow_directory:
        raise InputError(f"{path} is a directory. Pass a file in it.")
    if not resolved.exists():
        suggestion = " Download it first." if "://" in str(path) else _suggest_sibling(resolved)
        raise InputError(f"There is no file {path}.{suggestion}")
    if not os.access(resolved, os.R_OK):
        raise InputError(f"{path} is not readable. Check its permissions.")
    return resolved


def get_suffix(path: PathLike) -> str:
    """Return the lowercase extension that identifies a file's format: ".tsv" for "a.TSV.gz"."""
    lowercase = PurePath(os.fspath(path).lower())
    if lowercase.suffix in COMPRESSION_SUFFIXES:
        lowercase = lowercase.with_suffix("")
    return lowercase.suffix


def read_file(path: PathLike) -> File:
    """Read and decompress the file at `path`; "-" is standard input."""
    if os.fspath(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("'-' means standard input, but nothing is piped in. Pass a file name.")
        return read_stream(sys.stdin.buffer, "standard input")
    resolved = resolve_input_path(path)
    with resolved.open("rb") as stream:
        return read_stream(stream, os.fspath(path), resolved.stat().st_size)


def read_stream(stream: IO[bytes], name: str, size_hint: int = 0) -> File:
    """Read and decompress an open file of about `size_hint` bytes."""
    with track_stage(f"Reading {name}"):
        raw = _read_bounded(stream, name, MAX_FILE_BYTES, size_hint)
        max_bytes = min(MAX_FILE_BYTES, max(_RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * len(raw)))
        with translate_read_errors(name, "a compressed file"):
            if get_suffix(name) == ".zip":
                with zipfile.ZipFile(io.BytesIO(raw)) as archive, archive.open(_select_member(archive, name)) as member:
                    return File(name, get_suffix(member.name), _read_bounded(member, name, max_bytes))
            # Given a stream without a name, xopen detects the compression from the content, not from the extension.
            with xopen(io.BytesIO(raw), "rb", threads=0) as decompressed:
                return File(name, get_suffix(name), _read_bounded(decompressed, name, max_bytes, len(raw)))


def _suggest_sibling(path: Path) -> str:
    if not path.parent.is_dir() or not os.access(path.parent, os.R_OK | os.X_OK):
        return ""
    sibling_names = [sibling.name for sibling in path.parent.iterdir()]
    return suggest_closest(path.name, sibling_names[:_MAX_SUGGESTION_CANDIDATES])


def _select_member(archive: zipfile.ZipFile, name: str) -> str:
    """Return the name of the only data file in `archive`."""
    paths = [PurePath(member.filename) for member in archive.infolist() if not member.is_dir()]
    members = [path.as_posix() for path in paths if not path.name.lower().startswith((".", "readme", "licen"))]
    if len(members) != 1:
        raise InputError(f"{name} contains {len(members)} files {members[:8]}. Extract it, and pass one of them.")
    return members[0]


def _read_bounded(stream: IO[bytes], name: str, max_bytes: int, size_hint: int = 0) -> bytes:
    """Read `stream` to its end. Raise `TooLargeError` beyond `max_bytes` or the available memory."""
    memory_limit = get_available_bytes() // _MEMORY_PER_INPUT_BYTE
    # BytesIO shares its initial bytes until it is written to, so data that arrives in one chunk is never copied.
    buffer = io.BytesIO(stream.read(max(_MIN_CHUNK_BYTES, min(size_hint, max_bytes + 1, memory_limit + 1))))
    buffer.seek(0, io.SEEK_END)
    while True:
        if buffer.tell() > max_bytes:
            remedy = "Split or filter it" if max_bytes == MAX_FILE_BYTES else "If it is valid, decompress it first"
            raise TooLargeError(f"{name} exceeds the limit of {max_bytes / 1e9:,.2f} GB when decompressed. {remedy}.")
        if buffer.tell() > memory_limit:
            raise TooLargeError(
                f"{name} is too large for the {memory_limit * _MEMORY_PER_INPUT_BYTE / 1e9:,.1f} GB of available "
                f"memory. Up to {memory_limit / 1e9:,.1f} GB of decompressed data would fit."
            )
        chunk = stream.read(_MIN_CHUNK_BYTES)
        if not chunk:
            return buffer.getvalue()
        buffer.write(chunk)
