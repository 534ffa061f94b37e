"""A CRC-32 of an entire Parquet or Arrow file, stored in the file and verified before any parser reads it.

Both formats locate their data by the offsets in their footer, so readers skip a record that is inserted just before
the footer. Unlike a metadata key, the record is not copied when another tool saves the table again.
"""

import os
import zlib
from pathlib import Path

from lacunet.core.exceptions import InputError

# Neither is valid UTF-8, so no text value contains one. With two, corruption of one of them is detected too.
_START_MARKER = b"\xfflacunet-crc32:"
_END_MARKER = b":crc32-lacunet\xff\xfe\xff"  # pads the record to a multiple of 8 bytes, which is Arrow's alignment
_BLOCK_SIZE = 4_000_000


def add_checksum(path: Path) -> None:
    """Insert the checksum record into a complete Parquet or Arrow IPC file."""
    with path.open("rb+") as stream:
        magic = b"PAR1" if stream.read(4) == b"PAR1" else b"ARROW1"
        size_offset = stream.seek(-len(magic) - 4, os.SEEK_END)
        footer_offset = size_offset - int.from_bytes(stream.read(4), "little")
        stream.seek(0)
        checksum = 0
        while block := stream.read(_BLOCK_SIZE):
            checksum = zlib.crc32(block, checksum)
        stream.seek(footer_offset)
        footer = stream.read()
        stream.seek(footer_offset)
        stream.write(_format_record(checksum) + footer)


def has_checksum(data: bytes) -> bool:
    """Return whether a file's bytes contain a checksum record, intact or not."""
    return data.rfind(_START_MARKER) >= 0 or data.rfind(_END_MARKER) >= 0


def verify_checksum(data: bytes, name: str) -> None:
    """Raise InputError if a file's bytes contain a checksum record and don't match it."""
    if not has_checksum(data):
        return
    start = max(0, data.rfind(_START_MARKER))
    stop = start + len(_format_record(0))
    buffer = memoryview(data)
    if data[start:stop] != _format_record(zlib.crc32(buffer[stop:], zlib.crc32(buffer[:start]))):
        raise InputError(f"{name} is damaged: its CRC-32 checksum doesn't match. Copy or compute the file again.")


def _format_record(checksum: int) -> bytes:
    return b"%b%08x%b" % (_START_MARKER, checksum, _END_MARKER)
