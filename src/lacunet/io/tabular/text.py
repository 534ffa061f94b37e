"""Decoding a file's bytes to blocks of text."""

import io
from collections.abc import Iterator
from typing import IO

lazy import chardet

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError, TooLargeError
from lacunet.core.parallel import run_interruptibly
from lacunet.io.files import File

MAX_LINE_LENGTH = 16_000_000
_BLOCK_LENGTH = 4_000_000
_MAX_QUOTED_LENGTH = 1_000_000
_ASCII_SAMPLE_BYTES = 200_000
# Node ids are too unlike prose to distinguish one legacy code page from another.
_DETECTABLE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")


class TextFile:
    """A file that is decoded on demand, in blocks of complete lines that end in a line feed.

    Attributes:
        name: The file's name, for messages.
        suffix: The extension that identifies the format.
        size: The size in bytes.
        encoding: The codec's name. None, which Python reads as UTF-8, if the detector classified the data as binary.
        has_legacy_characters: Whether there are non-ASCII bytes that were detected as Windows-1252.
    """

    def __init__(self, file: File, encoding: str | None = None) -> None:
        self._data = file.data
        self.name = file.name
        self.suffix = file.suffix
        self.size = len(file.data)
        self.encoding = encoding or run_interruptibly(self._detect_encoding)
        self.has_legacy_characters = not encoding and self.encoding == "cp1252" and not file.data.isascii()

    def _detect_encoding(self) -> str | None:
        # A non-ASCII byte may be on the last line. Without one, the start is enough to recognize UTF-16.
        max_bytes = _ASCII_SAMPLE_BYTES if self._data.isascii() else self.size + 1
        result = chardet.detect(
            self._data, max_bytes=max_bytes, include_encodings=_DETECTABLE_ENCODINGS, compat_names=False
        )
        return result["encoding"]

    def iterate_blocks(self, length: int = _BLOCK_LENGTH) -> Iterator[str]:
        """Yield the text from its start, about `length` characters at a time. No block ends inside a quoted field."""
        try:
            stream = io.TextIOWrapper(io.BytesIO(self._data), self.encoding)
            block = stream.read(length).removeprefix("\ufeff")
            while block:
                yield block + self._read_record_tail(block, stream)
                block = stream.read(length)
        except (UnicodeError, LookupError) as error:
            template = "{name} can't be decoded as text ({cause}). Specify its encoding ({option})."
            message = Diagnostic(
                "decoding_failed", template, name=self.name, cause=str(error), option=Option("encoding")
            )
            raise InputError(message) from error

    def _read_record_tail(self, block: str, stream: IO[str]) -> str:
        """Read from `stream` to the end of the record in which `block` ends."""
        tail = io.StringIO()
        quote_count = block.count('"') if '"' in block else 0
        last_line = block
        while line := stream.readline(MAX_LINE_LENGTH):
            if len(line) == MAX_LINE_LENGTH:
                raise TooLargeError(f"{self.name} has a line longer than the limit of {MAX_LINE_LENGTH:,} characters.")
            tail.write(line)
            last_line = line
            quote_count += line.count('"')
            if quote_count % 2 == 0 or tail.tell() > _MAX_QUOTED_LENGTH:
                break
        return tail.getvalue() + ("" if last_line.endswith("\n") else "\n")
