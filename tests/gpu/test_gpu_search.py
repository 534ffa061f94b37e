import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from fixtures import build_typed_graph, make_planted_partition
from polars.testing import assert_frame_equal

import lacunet
from lacunet.cli.main import lacunet as command
from lacunet.gpu.search import search_on_device


@pytest.mark.parametrize("k", [0, 1, 3, 40, 700])
def test_search_matches_stable_sort_with_ties(device, monkeypatch, k):
    monkeypatch.setattr("lacunet.gpu.search.SCORES_PER_CHUNK", 50_000)
    rng = np.random.default_rng(0)
    queries = rng.integers(-2, 3, (50, 5)).astype(np.float32)
    candidates = rng.integers(-2, 3, (700, 5)).astype(np.float32)
    scores = queries @ candidates.T
    exclude = np.r_[scores[:25].argmax(axis=1), np.full(25, -1)]
    scores[np.arange(25), exclude[:25]] = -np.inf
    expected_rows = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    expected_scores = np.take_along_axis(scores, expected_rows, axis=1)
    result = search_on_device(device, queries, candidates, k, exclude=exclude)
    np.testing.assert_array_equal(result.scores, expected_scores)
    np.testing.assert_array_equal(result.rows, np.where(np.isfinite(expected_scores), expected_rows, -1))


def test_command_lists_same_neighbors_as_on_cpu(device, tmp_path):
    graph = build_typed_graph(60, make_planted_partition(60, degree=10)[0], node_types=["user", "item"] * 30)
    lacunet.embed(graph, dim=16).save(tmp_path / "vectors.npz")
    arguments = ["neighbors", str(tmp_path / "vectors.npz"), "0", "1", "-k", "3", "--neighbor-type", "item", "--device"]
    expected, actual = (CliRunner().invoke(command, [*arguments, name]) for name in ("cpu", "cuda"))
    tables = (pl.read_csv(result.stdout_bytes, separator="\t") for result in (expected, actual))
    assert_frame_equal(*tables, abs_tol=1e-5)
