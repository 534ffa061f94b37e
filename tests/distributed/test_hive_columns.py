"""Hive partition columns, read on a cluster."""

import pandas as pd
import polars as pl
from clusters import start_local_cluster

from lacunet.distributed.dataset import ParquetDataset, list_parquet_files
from lacunet.distributed.workspace import open_workspace


def test_partition_column_is_restored(tmp_path):
    frame = pd.DataFrame({"source": [1, 1, 2, 30], "target": [2, 3, 3, 1], "year": [2020, 2021, 2022, 2023]})
    path = tmp_path / "edges"
    frame.to_parquet(path, partition_cols=["source"])
    with start_local_cluster(1, processes=False) as client, open_workspace(client, tmp_path, 3, 1) as workspace:
        dataset = ParquetDataset.open(path, list_parquet_files(path, "edges"), workspace).restore_index("edge")
    rows = pl.concat(map(dataset.read_chunk, range(len(dataset.chunk_starts))))
    assert sorted(rows.select("source", "target", "year").rows()) == list(frame.itertuples(index=False, name=None))
