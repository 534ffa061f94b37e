"""Node ids in the index that pandas stores with Parquet files, read on a cluster."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from clusters import start_local_cluster

from lacunet.distributed.dataset import ParquetDataset, list_parquet_files
from lacunet.distributed.edges import EdgeTable
from lacunet.distributed.nodes import NodeTable
from lacunet.distributed.workspace import open_workspace
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.table import LINE

SIZES = (np.arange(6) + 0.5).tolist()


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with (
        start_local_cluster(1, processes=False) as client,
        open_workspace(client, tmp_path_factory.mktemp("work"), 3, 1) as opened,
    ):
        yield opened


def write_dataset(workspace, path, parts):
    if len(parts) == 1:
        parts[0].to_parquet(path)
    else:
        path.mkdir()
        for index, part in enumerate(parts):
            part.to_parquet(path / f"{index}.parquet")
    return ParquetDataset.open(path, list_parquet_files(path, "table"), workspace)


def read_columns(dataset):
    return pl.concat(map(dataset.read_chunk, range(len(dataset.chunk_starts)))).drop(LINE).to_dict(as_series=False)


def read_nodes(workspace, directory, ids, parts):
    """Return the ids and the other columns of the node table in `parts`."""
    edge_table = write_dataset(workspace, directory / "edges", [pd.DataFrame({"u": ids[:-1], "v": ids[1:]})])
    edges = EdgeTable.read(workspace, edge_table.restore_index("edge"), ReadOptions())
    table_ids = NodeTable.read(
        workspace, write_dataset(workspace, directory / "nodes", parts), edges, None, ReadOptions()
    ).ids
    columns = read_columns(table_ids.dataset)
    return columns.pop(table_ids.columns[0]), columns


@pytest.mark.parametrize("is_directory", [False, True])
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(100, 106, name="id"),
        pd.RangeIndex(110, 98, -2, name="gene"),
        pd.RangeIndex(6),
        pd.Index([5, 6, 7, 9, 200, 1]),
        pd.Index(list("abcdef"), name="gene"),
    ],
)
def test_index_holds_the_node_ids(workspace, tmp_path, index, is_directory):
    frame = pd.DataFrame({"size": SIZES}, index)
    parts = [frame.iloc[:0], frame.iloc[:3], frame.iloc[3:]] if is_directory else [frame]
    assert read_nodes(workspace, tmp_path, index.tolist(), parts) == (index.tolist(), {"size": SIZES})


def test_parts_may_mix_a_range_index_and_a_stored_index(workspace, tmp_path):
    parts = [pd.DataFrame({"size": SIZES[:3]}), pd.DataFrame({"size": SIZES[3:]}, [9, 4, 5])]
    ids = [0, 1, 2, 9, 4, 5]
    assert read_nodes(workspace, tmp_path, ids, parts) == (ids, {"size": SIZES})


@pytest.mark.parametrize("index", [pd.RangeIndex(3), pd.Index([0, 2, 1])])
def test_row_numbers_that_restart_in_each_part_are_dropped(workspace, tmp_path, index):
    parts = [pd.DataFrame({"size": sizes}, index) for sizes in (SIZES[:3], SIZES[3:])]
    dataset = write_dataset(workspace, tmp_path / "nodes", parts).restore_index("node", count_nodes=len)
    assert read_columns(dataset) == {"size": SIZES}


def test_range_index_may_hold_the_source_of_edges(workspace, tmp_path):
    frame = pd.DataFrame({"target": [7, 7, 9]}, pd.RangeIndex(4, 7, name="source"))
    dataset = write_dataset(workspace, tmp_path / "edges", [frame.iloc[:1], frame.iloc[1:]]).restore_index("edge")
    assert read_columns(dataset) == {"source": [4, 5, 6], "target": [7, 7, 9]}
