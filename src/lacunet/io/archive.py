"""Arrays and a JSON header in one .npz file. Nothing in it is pickled."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from lacunet.core.exceptions import InputError
from lacunet.core.memory import require_memory
from lacunet.io.files import resolve_input_path, translate_read_errors
from lacunet.io.writers.atomic import PathLike, write_atomically

type Header = dict[str, Any]  # a JSON object

HEADER_KEY = "lacunet"
_COUNT_PREFIX = b"lacunet array count: "  # in the ZIP comment, since no CRC covers the central directory


def write_archive(
    path: PathLike, file_type: str, version: int, header: Header, arrays: Mapping[str, np.ndarray]
) -> None:
    """Write arrays, with a JSON record of `file_type`, the format `version` and `header`."""
    record = np.array(json.dumps({"kind": file_type, "version": version, "header": header}).encode())
    with write_atomically(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, array in {**arrays, HEADER_KEY: record}.items():
            # A fixed date keeps equal results equal byte for byte.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
        archive.comment = b"%b%d" % (_COUNT_PREFIX, len(archive.infolist()))


def read_archive(path: PathLike, file_type: str, max_version: int) -> tuple[Header, dict[str, np.ndarray]]:
    """Return the header and the arrays, or raise InputError if the file is corrupt, newer or of another type."""
    arrays = read_arrays(path, f"a Lacunet {file_type} file")
    return pop_header(arrays, path, file_type, max_version), arrays


def read_file_type(path: PathLike, description: str) -> str:
    """Return the `file_type` of an archive without reading its other arrays. `description` is for error messages."""
    with translate_read_errors(path, description), zipfile.ZipFile(resolve_input_path(path)) as archive:
        if f"{HEADER_KEY}.npy" not in archive.namelist():
            raise InputError(f"{path} is not {description}.")
        with archive.open(f"{HEADER_KEY}.npy") as stream:
            return str(json.loads(np.lib.format.read_array(stream, allow_pickle=False).item())["kind"])


def read_arrays(path: PathLike, description: str) -> dict[str, np.ndarray]:
    """Return the arrays of any .npz file."""
    with translate_read_errors(path, description), zipfile.ZipFile(resolve_input_path(path)) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if archive.comment.startswith(_COUNT_PREFIX) and len(members) < int(archive.comment[len(_COUNT_PREFIX) :]):
            raise zipfile.BadZipFile("an array is missing")
        check_uncompressed_size(resolve_input_path(path), str(path))
        arrays = {}
        for member in members:
            with archive.open(member) as stream:
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(stream, allow_pickle=False)
                if stream.read(1):  # zipfile verifies a member's CRC only at its end
                    raise zipfile.BadZipFile(f"{member.filename} is longer than its shape declares")
        return arrays


def check_uncompressed_size(source: Path | IO[bytes], name: str) -> None:
    """Raise TooLargeError for an .npz file whose arrays would not fit in memory."""
    with zipfile.ZipFile(source) as archive:
        size = sum(member.file_size for member in archive.infolist())
    require_memory(size, f"Decompressing {name}", "Use a machine with more memory.")


def pop_header(arrays: dict[str, np.ndarray], path: PathLike, file_type: str, max_version: int) -> Header:
    """Remove the JSON record from `arrays`, and return its validated header."""
    if HEADER_KEY not in arrays:
        raise InputError(f"{path} is not a Lacunet {file_type} file.")
    with translate_read_errors(path, f"a Lacunet {file_type} file"):
        return validate_header(json.loads(arrays.pop(HEADER_KEY).item()), path, file_type, max_version)


def validate_header(record: Header, path: PathLike, file_type: str, max_version: int) -> Header:
    """Return the header in `record`, or raise InputError if its type differs or its version exceeds `max_version`."""
    if record["kind"] != file_type:
        raise InputError(f"{path} is a Lacunet {record['kind']} file, but a {file_type} file is needed here.")
    if record["version"] > max_version:
        versions = f"format version {record['version']}; this one reads up to {max_version}"
        raise InputError(f"{path} was written by a newer Lacunet ({versions}). Upgrade Lacunet.")
    return dict(record["header"])
