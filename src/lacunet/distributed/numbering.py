"""Numbering the nodes in the order of their ids by a distributed sample sort, so that no process holds all ids.

Sketches of the ids give the splitters between partitions. Each input chunk sends its ids to their partitions, which
sort them and respond with each id's index.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from lacunet.core.exceptions import InputError, TooLargeError
from lacunet.distributed.backend import find_partitions
from lacunet.distributed.dataset import ParquetDataset
from lacunet.distributed.scratch_files import load_frame, read_shuffle_files, save_frame, write_shuffle_file
from lacunet.distributed.workspace import ScratchFiles, Workspace

_SKETCH_SIZE = 16_384
_BYTES_PER_ENDPOINT = 120  # while edges are merged, when the first partition holds twice the mean number
_MAX_NODES = 2**31 - 1


class IdSketch(NamedTuple):
    """Two samples of a chunk's ids, as text.

    Attributes:
        distinct_ids: A bottom-k sketch: the ids with the lowest hashes, which sample the nodes uniformly.
        endpoint_ids: Ids drawn from the edges' endpoints, each of which represents `endpoint_weight` endpoints.
    """

    distinct_ids: pl.Series
    endpoint_ids: pl.Series
    endpoint_weight: float

    @classmethod
    def from_ids(cls, ids: pl.Series, endpoints: np.ndarray) -> Self:
        """Sample the distinct `ids`, and `endpoints`, which are indices into them."""
        sample = np.random.default_rng(0).choice(endpoints, min(len(endpoints), _SKETCH_SIZE // 4))
        weight = len(endpoints) / max(1, len(sample))
        return cls(_copy_strings(_select_bottom_k(ids)), _copy_strings(ids.gather(sample)), weight)


class TableIds(NamedTuple):
    """A table's id columns and, for each chunk, a file with the text column "id" and a sketch."""

    dataset: ParquetDataset
    columns: list[str]
    id_files: ScratchFiles
    sketches: list[IdSketch]


@dataclass(frozen=True)
class NodeNumbering:
    """The nodes in order. Indexing it by a row gives that node's id.

    Attributes:
        bounds: The first row of each partition, and then the number of nodes.
        id_files: Each partition's ids.
        response_files: Shuffle files from each partition to each input chunk, with the indices of its ids.
        node_counts: The number of nodes in each table.
        chunk_offsets: The number of chunks before each table's.
    """

    bounds: np.ndarray
    id_files: ScratchFiles
    response_files: ScratchFiles
    node_counts: list[int]
    chunk_offsets: list[int]

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def __getitem__(self, row: int) -> object:
        partition = int(find_partitions(self.bounds, np.asarray(row)))
        return self.load_ids(partition)[int(row - self.bounds[partition])]

    def load_ids(self, partition: int) -> pl.Series:
        """Return one partition's ids."""
        return load_frame(self.id_files[partition])["id"]

    def load_rows(self, table: int, chunk: int) -> np.ndarray:
        """Return the row of each id in the id file of a table's chunk."""
        responses = read_shuffle_files(self.response_files, self.chunk_offsets[table] + chunk)
        rows = np.empty(len(responses), np.int32)
        partition_starts = self.bounds[responses["partition"].to_numpy()]
        rows[responses["code"].to_numpy()] = partition_starts + responses["index"].to_numpy()
        return rows


def check_id_column(dataset: ParquetDataset, column: str) -> None:
    """Raise `InputError` unless the ids are text or integers."""
    dtype = dataset.sample[column].dtype
    if not (dtype in (pl.String, pl.Null) or dtype.is_integer()):
        raise InputError(f"{dataset.name} has ids of type {dtype} in {column!r}. Save them as text or as integers.")


def number_nodes(workspace: Workspace, tables: list[TableIds], bytes_per_node: float) -> NodeNumbering:
    """Number the union of the tables' ids."""
    dtype = _choose_id_dtype(tables)
    splitters = _choose_splitters(workspace, tables, dtype, bytes_per_node)
    chunks = [(table.dataset.name, path) for table in tables for path in table.id_files]
    chunk_to_table = np.repeat(np.arange(len(tables)), [len(table.id_files) for table in tables])
    partition_count = len(splitters) + 1
    request_files = workspace.allocate_files(len(chunks))
    id_files = workspace.allocate_files(partition_count)
    response_files = workspace.allocate_files(partition_count)

    def send_requests(chunk: int) -> None:
        name, path = chunks[chunk]
        requests = _cast_ids(name, load_frame(path)["id"], dtype).to_frame().with_row_index("code")
        receivers = splitters.search_sorted(requests["id"], "right").to_numpy()
        requests = requests.with_columns(chunk=pl.lit(chunk, pl.Int32))
        write_shuffle_file(request_files[chunk], requests, receivers, partition_count)

    def send_responses(partition: int) -> list[int]:
        requests = read_shuffle_files(request_files, partition)
        ids = requests["id"].unique().sort()
        save_frame(id_files[partition], ids.to_frame())
        indices = ids.search_sorted(requests["id"]).to_numpy()
        senders = requests["chunk"].to_numpy()
        responses = requests.select("code", partition=pl.lit(partition, pl.Int32), index=indices)
        write_shuffle_file(response_files[partition], responses, senders, len(chunks))
        sender_tables = chunk_to_table[senders]
        return [len(ids), *(len(np.unique(indices[sender_tables == table])) for table in np.unique(chunk_to_table))]

    workspace.run_tasks(send_requests, len(chunks), "Sorting the ids")
    sizes, *counts = np.array(workspace.run_tasks(send_responses, partition_count, "Numbering the nodes")).T
    if sizes.sum() > _MAX_NODES:
        raise TooLargeError(f"There are {sizes.sum():,} nodes, and the limit is {_MAX_NODES:,}. Filter the edges.")
    chunk_offsets = np.searchsorted(chunk_to_table, range(len(tables))).tolist()
    node_counts = np.sum(counts, axis=1).tolist()
    return NodeNumbering(np.r_[0, np.cumsum(sizes)], id_files, response_files, node_counts, chunk_offsets)


def _choose_id_dtype(tables: list[TableIds]) -> pl.DataType:
    """As in the local reader, the ids are integers if any table stores them as integers."""
    dtypes = [table.dataset.sample[column].dtype for table in tables for column in table.columns]
    if pl.UInt64 in dtypes:
        return pl.UInt64()
    return pl.Int64() if any(dtype.is_integer() for dtype in dtypes) else pl.String()


def _choose_splitters(
    workspace: Workspace, tables: list[TableIds], dtype: pl.DataType, bytes_per_node: float
) -> pl.Series:
    """Return the first id of each partition but the first, such that all partitions take about the same memory."""
    sketches = [(table.dataset.name, sketch) for table in tables for sketch in table.sketches]
    union = pl.concat(_cast_ids(name, sketch.distinct_ids, dtype) for name, sketch in sketches)
    nodes = _select_bottom_k(union.unique().cast(pl.String))
    node_count: float = len(nodes)
    if len(nodes) >= _SKETCH_SIZE:
        node_count = _SKETCH_SIZE * 2**64 / int(nodes.hash().to_numpy().max())
    samples = [(nodes.cast(dtype), bytes_per_node * node_count / len(nodes))]
    for name, sketch in sketches:
        samples.append((_cast_ids(name, sketch.endpoint_ids, dtype), _BYTES_PER_ENDPOINT * sketch.endpoint_weight))
    costs = pl.concat(ids.to_frame("id").with_columns(cost=float(cost)) for ids, cost in samples).sort("id")
    cumulative = costs["cost"].cum_sum().to_numpy()
    required_count = int(np.ceil(cumulative[-1] / workspace.task_bytes))
    partition_count = min(len(nodes), max(workspace.min_partitions, required_count))
    quantiles = np.searchsorted(cumulative, cumulative[-1] * np.arange(1, partition_count) / partition_count)
    splitters = costs["id"].gather(quantiles).unique().sort()
    return splitters.filter(splitters > costs["id"][0])


def _cast_ids(name: str, texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    ids = texts.cast(dtype, strict=False)
    is_changed = ids.cast(pl.String).ne_missing(texts)
    if is_changed.any():
        problem = f"{name} has the id {texts.filter(is_changed)[0]!r}, but other ids are of type {dtype}"
        raise InputError(f"{problem}. Save all ids as text, or all as integers of one type.")
    return ids


def _select_bottom_k(ids: pl.Series) -> pl.Series:
    return ids.to_frame("id").bottom_k(_SKETCH_SIZE, by=pl.col("id").hash())["id"]


def _copy_strings(texts: pl.Series) -> pl.Series:
    """A selection shares the chunk's string buffers, which would be sent to the client with it."""
    return pl.Series("id", texts.to_list(), pl.String)
