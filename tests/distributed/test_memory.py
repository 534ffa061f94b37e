"""A job whose vectors are larger than any worker's memory."""

import os

import numpy as np
import polars as pl
import pytest
from clusters import make_community_edges, start_local_cluster, write_parquet_directory

import lacunet
from lacunet.model_selection.metrics import compute_auc

MEMORY_LIMIT = 560_000_000
NODE_COUNT = 560_000
DIM = 256


@pytest.mark.slow
def test_vectors_may_exceed_worker_memory(tmp_path):
    edges = write_parquet_directory(tmp_path / "edges", make_community_edges(NODE_COUNT, 7 * NODE_COUNT), files=8)
    with start_local_cluster(memory_limit=MEMORY_LIMIT) as client:
        pids = client.run(os.getpid)
        run = lacunet.embed_on_cluster(edges, tmp_path / "out.parquet", client, dim=DIM, tuning_nodes=3000)
        assert client.run(os.getpid) == pids  # Dask restarts a worker that passes 95% of its limit
    assert 4 * DIM * run.n_nodes > MEMORY_LIMIT
    vectors = pl.scan_parquet(run.path)
    ids = vectors.select("id").collect()["id"]
    assert ids.equals(pl.read_parquet(edges).unpivot()["value"].unique().sort(), check_names=False)
    sample = vectors.filter(pl.col("id") % 701 == 0, pl.col("evidence") == "links").collect(engine="streaming")
    rows = sample.drop("id", "evidence").to_numpy()
    community = sample["id"].to_numpy() % 10
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-4)
    first, second = np.triu_indices(len(rows), 1)
    cosines = (rows @ rows.T)[first, second]
    is_same_community = community[first] == community[second]
    assert compute_auc(cosines[is_same_community], cosines[~is_same_community]) > 0.9
    for path in run.path.iterdir():
        path.unlink()  # pytest keeps the directories of its last runs


def test_too_small_worker_is_rejected(tmp_path):
    edges = write_parquet_directory(tmp_path / "edges", make_community_edges(100, 300))
    with (
        start_local_cluster(1, "400MB") as client,
        pytest.raises(lacunet.TooLargeError, match="limit is 400 MB, and it needs"),
    ):
        lacunet.embed_on_cluster(edges, tmp_path / "out.parquet", client)
