"""Encoding detection."""

import random

import pytest
from reading import capture_error, write_file

from lacunet import read_graph
from lacunet.core.diagnostics import get_code
from lacunet.io.files import File
from lacunet.io.tabular.text import TextFile


def decode_bytes(data):
    return "".join(TextFile(File("edges.csv", ".csv", data)).iterate_blocks())


@pytest.mark.parametrize(
    "text",
    [
        "é\n",
        "−1,a\n",
        "# coding: cp1252\né,b\n",
        "<meta charset=windows-1252>,é\n",
        "+ADw-,~{ab~}\n",  # valid UTF-7 and HZ
        "GIF89a,é\n",  # a file signature
        "a,b\0\0\0\0\n",
        "a\x01b\n",
    ],
)
def test_short_utf8_is_decoded_as_utf8(text):
    assert decode_bytes(text.encode()) == text


def test_random_utf8_is_decoded_as_utf8():
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices("ab1,; \t\x7f\x1aéÃ©−€ß山я🌲", k=rng.randint(1, 8))) + "\n"
        assert decode_bytes(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_first_non_ascii_byte_at_the_end_of_a_large_file(encoding):
    text = "123456,654321\n" * 400_000 + "café,1\n"
    assert decode_bytes(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("last_row", "encoding", "is_reported"),
    [("b,café", "cp1252", True), ("b,café", "utf-8", False), ("b,c\x7f", "utf-8", False), ("b,c\x01", "utf-8", False)],
)
def test_only_windows_1252_is_reported(tmp_path, last_row, encoding, is_reported):
    graph = read_graph(write_file(tmp_path, ("source,target\n" + "a,b\n" * 50 + last_row).encode(encoding)))
    assert ("legacy_encoding" in map(get_code, graph.notes)) == is_reported


def test_undecodable_bytes_raise_an_error_that_names_the_option(tmp_path):
    assert "encoding=" in capture_error(read_graph, write_file(tmp_path, b"a,\x81\x8d\n"))
