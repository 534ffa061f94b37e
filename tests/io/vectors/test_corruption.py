"""Corrupt vector files are rejected, and files that other tools saved again still open."""

from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
from reading import capture_error, write_file

from lacunet import Embedding, InputError, read_vectors
from lacunet.core.lookup import to_object_array
from lacunet.distributed.output import write_vector_partitions
from lacunet.io.vectors.header import build_vector_metadata

VECTORS = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)
IDS = [f"node-{index:04}" for index in range(12)]
COLUMNS = ["v0", "v1", "v2"]


def make_embedding(ids=IDS):
    vectors = VECTORS[[IDS.index(node) for node in ids]]
    return Embedding(to_object_array(ids), vectors, np.array(["both"] * len(ids)), None, "blend", ("age",))


def save_vectors(directory, suffix, ids=IDS):
    path = directory / f"vectors.{suffix}"
    make_embedding(ids).save(path)
    return path


def flip_bit(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1 << offset % 8]) + data[offset + 1 :]


def assert_rows_equal(path, row_indices):
    actual = read_vectors(path)
    assert actual.ids.tolist() == [IDS[index] for index in row_indices]
    np.testing.assert_array_equal(actual.vectors, VECTORS[list(row_indices)])


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_flipped_bit_is_rejected_before_parsing(tmp_path, suffix, monkeypatch):
    data = save_vectors(tmp_path, suffix).read_bytes()
    for parser in ("scan_parquet", "read_parquet_metadata", "read_ipc", "read_ipc_stream"):
        monkeypatch.setattr(pl, parser, lambda *_, **__: pytest.fail("Polars parsed a corrupt file"))
    for offset in (*range(8), *range(8, len(data), 7), *range(len(data) - 12, len(data))):
        assert "checksum" in capture_error(
            read_vectors, write_file(tmp_path, flip_bit(data, offset), f"corrupt.{suffix}")
        )


def test_flipped_bit_in_npz_is_never_misread(tmp_path):
    data = save_vectors(tmp_path, "npz").read_bytes()
    for offset in range(data.index(b"PK\1\2"), len(data)):  # the central directory, which has no CRC
        with suppress(InputError):
            actual = read_vectors(write_file(tmp_path, flip_bit(data, offset), "corrupt.npz"))
            assert (actual.columns, actual.evidence[0], actual.vectors.tolist()) == (("age",), "both", VECTORS.tolist())


def test_npz_with_corrupt_shape_is_rejected(tmp_path):
    np.savez(tmp_path / "wide.npz", ids=IDS, vectors=np.ones((12, 999)))
    data = (tmp_path / "wide.npz").read_bytes().replace(b"(12, 999)", b"(12, 199)")
    assert "can't be read" in capture_error(read_vectors, write_file(tmp_path, data, "wide.npz"))


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@pytest.mark.parametrize("row_count", [1, 3])
def test_table_truncated_inside_a_row_is_rejected(tmp_path, suffix, row_count):
    data = save_vectors(tmp_path, suffix, IDS[:row_count]).read_bytes()
    for size in range(data.index(b"\n"), len(data)):
        path = write_file(tmp_path, data[:size], f"truncated.{suffix}")
        complete_row_count = data[:size].count(b"\n") - 1
        if data[:size].endswith(b"\n") and complete_row_count:
            assert_rows_equal(path, range(complete_row_count))
        else:
            capture_error(read_vectors, path)


@pytest.mark.parametrize("row_count", [1, 3])
def test_word2vec_truncated_at_any_byte_is_rejected(tmp_path, row_count):
    data = save_vectors(tmp_path, "txt", IDS[:row_count]).read_bytes()
    for size in range(data.index(b"\n", 5), len(data) - 1):
        capture_error(read_vectors, write_file(tmp_path, data[:size], "truncated.txt"))
    assert_rows_equal(write_file(tmp_path, data[:-1], "unterminated.txt"), range(row_count))


@pytest.mark.parametrize(("header", "separator"), [("id,evidence,v0,v1,v2", ","), ("word,x,y,z", ","), ("12 3", " ")])
def test_text_truncated_inside_a_number_is_rejected(tmp_path, header, separator):
    evidence = ["both"] if "evidence" in header else []
    rows = [[node, *evidence, *(f"{value:.6f}" for value in vector)] for node, vector in zip(IDS, VECTORS, strict=True)]
    text = "\n".join([header, *map(separator.join, rows)])
    for cut_size in range(1, 8):
        assert "truncated" in capture_error(read_vectors, write_file(tmp_path, text[:-cut_size]))
    np.testing.assert_allclose(
        read_vectors(write_file(tmp_path, text + "\n" * len(evidence))).vectors, VECTORS, atol=1e-6
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_filtered_and_reordered_lines_open(tmp_path, suffix):
    header, *lines = save_vectors(tmp_path, suffix).read_text().splitlines(keepends=True)
    assert lines[0].endswith(f"{VECTORS[0, -1]!s}\n")
    assert lines[-1].endswith(f"{VECTORS[-1, -1]!s}\n")
    for row_indices in (range(4), range(0, 12, 5), range(6, 12), range(12)[::-1]):
        text = "".join([header, *(lines[index] for index in row_indices)])
        assert_rows_equal(write_file(tmp_path, text, f"filtered.{suffix}"), row_indices)
        assert_rows_equal(write_file(tmp_path, text.replace("\n", "\r\n"), f"filtered.{suffix}"), row_indices)


@pytest.mark.parametrize(
    ("suffix", "read_table", "write_table"),
    [
        ("parquet", pq.read_table, pq.write_table),
        ("parquet", pd.read_parquet, pd.DataFrame.to_parquet),
        ("parquet", pl.read_parquet, pl.DataFrame.write_parquet),
        ("arrow", feather.read_table, feather.write_feather),
        ("arrow", pd.read_feather, pd.DataFrame.to_feather),
        ("arrow", pl.read_ipc, pl.DataFrame.write_ipc),
        ("csv", pd.read_csv, pd.DataFrame.to_csv),
        ("csv", pl.read_csv, pl.DataFrame.write_csv),
    ],
)
def test_file_filtered_by_another_tool_opens(tmp_path, suffix, read_table, write_table):
    table = read_table(save_vectors(tmp_path, suffix))
    np.testing.assert_array_equal(np.array([table[name].to_numpy() for name in COLUMNS], np.float32).T, VECTORS)
    write_table(table[:5], tmp_path / f"filtered.{suffix}")
    assert_rows_equal(tmp_path / f"filtered.{suffix}", range(5))


def write_partitions(directory, partition_count):
    """Write a cluster's output, with the tasks run in this process."""
    ids = np.array_split(IDS, partition_count)
    numbering = SimpleNamespace(id_files=ids, load_ids=lambda index: pl.Series("id", ids[index]))
    workspace = SimpleNamespace(
        scratch_directory=directory, run_tasks=lambda task, count, title: list(map(task, range(count)))
    )
    directory.mkdir(exist_ok=True)
    return write_vector_partitions(workspace, numbering, lambda index, ids: make_embedding(ids.tolist()))[0]


@pytest.mark.parametrize("index", range(3))
def test_directory_without_a_partition_is_rejected(tmp_path, index):
    directory = write_partitions(tmp_path, 3)
    assert_rows_equal(directory, range(12))
    partition = (directory / f"part-{index:05}.parquet").rename(tmp_path / "partition.parquet")
    assert f"2 of 3 partitions. part-{index:05}.parquet is missing" in capture_error(read_vectors, directory)
    assert_rows_equal(partition, range(4 * index, 4 * index + 4))


def test_directory_that_mixes_runs_is_rejected(tmp_path):
    directory = write_partitions(tmp_path / "first", 2)
    (write_partitions(tmp_path / "second", 3) / "part-00000.parquet").replace(directory / "part-00000.parquet")
    assert "2 and 3 partitions" in capture_error(read_vectors, directory)


def test_directory_repartitioned_by_pyarrow_opens(tmp_path):
    table = pq.read_table(write_partitions(tmp_path, 3))
    pq.write_to_dataset(table[:7], tmp_path / "filtered", basename_template="part-{i}.parquet")
    assert_rows_equal(tmp_path / "filtered", range(7))


def test_version_1_directory_opens_unless_its_numbering_has_a_gap(tmp_path):
    for index in range(3):
        embedding = make_embedding(IDS[4 * index : 4 * index + 4])
        metadata = {"lacunet": build_vector_metadata(embedding)}
        embedding.to_polars().write_parquet(tmp_path / f"part-{index:05}.parquet", metadata=metadata)
    assert_rows_equal(tmp_path, range(12))
    (tmp_path / "part-00001.parquet").unlink()
    assert "part-00001.parquet is missing" in capture_error(read_vectors, tmp_path)
