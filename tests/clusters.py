"""Real Dask clusters of worker processes on loopback, and partitioned inputs for them."""

import logging
from contextlib import contextmanager

import dask
import numpy as np
import polars as pl
from distributed import Client, LocalCluster

# Dask's sampling profiler and event loop monitor wake each process 50 times a second or more.
_DASK_CONFIG = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}


@contextmanager
def start_local_cluster(workers=2, memory_limit="2GB", processes=True):
    settings = {
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "dashboard_address": None,
        "processes": processes,
        "silence_logs": logging.CRITICAL,
    }
    settings |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False}}
    with (
        dask.config.set(_DASK_CONFIG),
        LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit=memory_limit, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def write_parquet_directory(directory, frame, files=3):
    directory.mkdir()
    for index, rows in enumerate(np.array_split(np.arange(len(frame)), files)):
        frame[rows].write_parquet(directory / f"part.{index}.parquet")
    return directory


def make_community_edges(node_count, edge_count, seed=0):
    """Return edges, mostly inside the communities `id % 10`, with duplicates and self-loops."""
    rng = np.random.default_rng(seed)
    sources = rng.integers(node_count, size=edge_count)
    targets = np.where(
        rng.random(edge_count) < 0.85,
        rng.integers(node_count // 10, size=edge_count) * 10 + sources % 10,
        sources * 7 % node_count,
    )
    return pl.DataFrame({"source": sources, "target": targets})


def make_node_table(ids, seed=0):
    """Return a node table of every column type, with missing values."""
    rng = np.random.default_rng(seed)
    node_count = len(ids)
    group = np.where(rng.random(node_count) < 0.7, ids % 10, rng.integers(10, size=node_count))
    columns = {
        "height": group + rng.normal(size=node_count),
        "age": 20 + 3 * group + rng.integers(4, size=node_count),
        "dorm": [f"hall {g}" for g in group],
        "interests": [[f"t{g}", f"t{t}"] for g, t in zip(group, rng.integers(30, size=node_count), strict=True)],
        "income": [f"{1000 * g + 7 * i},5" if i % 9 else "n/a" for i, g in enumerate(group)],
        "member": ["yes" if g > 4 else "no" for g in group],
        "joined": [f"{1 + i % 28:02}/{1 + g:02}/2020" for i, g in enumerate(group)],
        "profile": list(np.eye(10)[group] + rng.normal(size=(node_count, 10))),
    }
    table = pl.DataFrame({name: pl.Series(values) for name, values in columns.items()})
    masked_columns = (pl.when(pl.Series(rng.random(node_count) > 0.2)).then(pl.col(name)) for name in columns)
    return table.with_columns(masked_columns).insert_column(0, pl.Series("id", ids))
