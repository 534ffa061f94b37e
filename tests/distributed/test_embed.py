"""Blend on a real cluster of worker processes, against Blend in this process."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from clusters import make_community_edges, make_node_table, start_local_cluster, write_parquet_directory
from scipy.sparse import csr_array, random_array
from sklearn.preprocessing import normalize

import lacunet
from lacunet.cli.main import lacunet as command
from lacunet.distributed import attributes
from lacunet.distributed.backend import DaskBackend
from lacunet.distributed.scratch_files import open_atomic_stream
from lacunet.distributed.workspace import open_workspace
from lacunet.model_selection.metrics import compute_auc, compute_pair_cosines

SMALL_PARAMETERS = {"dim": 16, "tuning_nodes": 400}


@pytest.fixture(scope="module")
def client():
    with start_local_cluster() as opened:
        yield opened


def run_embedding(client, directory, edges, nodes=None, **options):
    nodes = None if nodes is None else write_parquet_directory(directory / "nodes", nodes)
    options = SMALL_PARAMETERS | {"partitions": 3} | options
    return lacunet.embed_on_cluster(
        write_parquet_directory(directory / "edges", edges, 3 if len(edges) < 10 else 7),
        directory / "out.parquet",
        client,
        nodes=nodes,
        **options,
    )


def assert_embeddings_match(path, expected):
    """Compare inner products, which are invariant under rotation."""
    actual = lacunet.read_vectors(path)
    assert actual.ids.tolist() == expected.ids.tolist()
    assert actual.evidence.tolist() == expected.evidence.tolist()
    assert (actual.method, actual.columns, actual.dim) == (expected.method, expected.columns, expected.dim)
    np.testing.assert_array_equal(actual.node_types, expected.node_types)
    assert (actual.vectors.any(axis=1) == (actual.evidence != "nothing")).all()
    np.testing.assert_allclose(actual.vectors @ actual.vectors.T, expected.vectors @ expected.vectors.T, atol=2e-3)


def convert_to_text(frame, *columns):
    return frame.with_columns(pl.format("é{}", name).alias(name) for name in columns)


def make_uncertain_attributed_case():
    edges = make_community_edges(1000, 5000)
    edges = edges.with_columns(probability=np.random.default_rng(0).integers(11, size=len(edges)) / 10)
    nodes = make_node_table(np.arange(100, 1050)).with_columns(group=pl.col("id") % 10)
    nodes = pl.concat([nodes, nodes[:7], pl.DataFrame({"id": [2000]})], how="diagonal")
    # The ids are neither first nor called "id", so they are found by their values.
    nodes = convert_to_text(nodes, "id").select("height", pl.col("id").alias("person"), pl.exclude("id", "height"))
    options = {"merge": "max", "min_probability": 0.15, "labels": "group", "categorical": "age"}
    return convert_to_text(edges, "source", "target"), nodes, options


def make_mixed_direction_case():
    edges = make_community_edges(1000, 5000).with_row_index("weight")
    edge_types = pl.when(pl.col("weight") < 4500).then(pl.lit("undirected")).otherwise(pl.lit("directed"))
    return edges.with_columns(pl.col("weight") % 4, type=edge_types), None, {}


def make_three_node_case():
    return pl.DataFrame({"a": ["007", "7", "NA"], "b": ["7", "007", "NA"]}), None, {"partitions": 8}


def make_typed_case():
    """Directed, uncertain edges of three types, a column that one node type has, and a copy of the labels."""
    edges = make_community_edges(600, 3000).with_row_index("row")
    edges = edges.select(
        "source", "target", kind=pl.format("r{}", pl.col("row") % 3), probability=(1 + pl.col("row") % 4) / 4
    )
    node = pl.col("id")
    nodes = pl.DataFrame({"id": np.arange(600)}).with_columns(
        role=pl.format("t{}", node % 7 % 3),
        color=pl.format("c{}", node % 11),
        mass=np.random.default_rng(0).random(600),  # breaks the ties among nearest neighbors
        height=pl.when(node % 7 == 0).then(node * 37 % 101 / 7),
        group=pl.when(node % 3 > 0).then(pl.format("g{}", node % 4)),
        copy=pl.when(node % 3 > 0).then(pl.format("x{}", node % 4)),
    )
    return edges, nodes, {"edge_type": "kind", "node_type": "role", "labels": "group", "directed": True, "merge": "max"}


def make_two_sided_case():
    edges = make_community_edges(300, 2000).select(user=pl.format("u{}", "source"), movie=pl.format("m{}", "target"))
    users = edges.select(id=pl.col("user").unique().sort()).with_columns(
        city=pl.format("c{}", pl.col("id").str.tail(1))
    )
    return edges, users.with_columns(age=np.random.default_rng(0).random(len(users))), {}


@pytest.mark.parametrize(
    "case",
    [
        make_uncertain_attributed_case,
        make_mixed_direction_case,
        make_three_node_case,
        make_typed_case,
        make_two_sided_case,
    ],
)
def test_cluster_matches_local_result(client, tmp_path, case):
    edges, nodes, options = case()
    run = run_embedding(client, tmp_path, edges, nodes, **options)
    graph = lacunet.read_graph(edges, nodes=nodes, **{k: v for k, v in options.items() if k != "partitions"})
    expected = lacunet.embed(graph, **SMALL_PARAMETERS)
    assert_embeddings_match(run.path, expected)
    assert run.partitions > 1
    count_lines = [
        line for line in graph.summary().splitlines() if line.startswith(("Merged", "Dropped", "Columns", "Excluded"))
    ]
    assert {graph.summary().splitlines()[0], *count_lines, expected.summary().splitlines()[0]} <= set(run.notes)
    assert pl.read_parquet(run.path)["id"].to_list() == expected.ids.tolist()
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "day"}, "time= can't be used on a cluster"),
        ({"bipartite": True}, "bipartite= can't be used on a cluster"),
        ({"node_type": "type"}, "node_type= names a column of the node table"),
        ({}, "the id 1 is both a user and a movie.*bipartite=False"),
    ],
)
def test_unsupported_typing_is_refused(client, tmp_path, options, message):
    with pytest.raises(lacunet.InputError, match=message):
        run_embedding(client, tmp_path, pl.DataFrame({"userId": [1, 2, 3], "movieId": [5, 6, 1]}), **options)


def test_backend_operations_match_scipy(client, tmp_path):
    rng = np.random.default_rng(0)
    bounds = np.array([0, 1, 30, 50])
    all_rows = np.arange(50)
    sparse = csr_array(random_array((50, 50), density=0.1, rng=rng, dtype=np.float32))
    dense = rng.integers(-99, 99, (50, 5)).astype(np.int16)
    with open_workspace(client, tmp_path, None, None) as workspace:
        backend = DaskBackend(workspace, bounds)
        left, right = (
            backend.create_matrix(lambda index, matrix=matrix: matrix[bounds[index] : bounds[index + 1]])
            for matrix in (sparse, dense)
        )
        product = sparse @ dense
        np.testing.assert_allclose(backend.gather_rows(backend.multiply_sparse(left, right), all_rows), product, 1e-4)
        propagated = backend.gather_rows(backend.propagate(left, right), all_rows)
        np.testing.assert_allclose(normalize(propagated), normalize(product), atol=1e-4)
        assert (backend.gather_rows(backend.transpose(left), all_rows) != sparse.T).nnz == 0
        total, count = backend.sum_nonzero_rows(right)
        assert (total.tolist(), count) == (dense.sum(axis=0).tolist(), 50)
        negated = backend.map_host_rows(np.negative, backend.create_row_indices(50))
        assert backend.gather_rows(negated, np.array([0, 31, 49])).tolist() == [0, -31, -49]
        assert backend.gather_rows(right, all_rows[:0]).shape == (0, 5)
        del negated
        assert len(list(workspace.scratch_directory.iterdir())) == 2  # unreferenced matrices are deleted


def test_star_with_small_probabilities_matches_local_result(client, tmp_path):
    edges = make_community_edges(1000, 5000)
    star = pl.DataFrame({"source": 0, "target": np.arange(1000, 1300)}).cast(edges.schema)
    edges = pl.concat([edges, star])
    edges = edges.with_columns(probability=np.random.default_rng(0).uniform(1e-4, 1e-3, len(edges)))
    nodes = pl.DataFrame({"id": np.arange(1300), "country": "Norway"})
    run = run_embedding(client, tmp_path, edges, nodes, merge="max", tuning_nodes=30_000)
    expected = lacunet.embed(lacunet.read_graph(edges, nodes=nodes, merge="max"), dim=16)
    assert_embeddings_match(run.path, expected)
    assert not lacunet.read_vectors(run.path).columns
    assert any("read as relative" in note for note in run.notes)


def test_sampled_encoder_matches_local_quality(client, tmp_path, monkeypatch):
    monkeypatch.setattr(attributes, "_MIN_SAMPLE_ROWS", 200)
    monkeypatch.setattr(attributes, "_MAX_SAMPLE_ROWS", 400)
    edges = make_community_edges(1000, 4000)
    nodes = make_node_table(np.arange(2000))
    run = run_embedding(client, tmp_path, edges, nodes)
    assert any("come from a sample" in note for note in run.notes)
    pairs = np.random.default_rng(0).integers(1000, 2000, (20_000, 2))
    is_same_community = pairs[:, 0] % 10 == pairs[:, 1] % 10
    expected = lacunet.embed(lacunet.read_graph(edges, nodes=nodes), **SMALL_PARAMETERS)
    cluster_cosines, local_cosines = (
        compute_pair_cosines(embedding.vectors, pairs) for embedding in (lacunet.read_vectors(run.path), expected)
    )
    assert compute_auc(cluster_cosines[is_same_community], cluster_cosines[~is_same_community]) > max(
        0.65, compute_auc(local_cosines[is_same_community], local_cosines[~is_same_community]) - 0.02
    )


def test_column_type_that_differs_from_sample_is_rejected(client, tmp_path, monkeypatch):
    monkeypatch.setattr(attributes, "_sample_nodes", lambda *_: (np.arange(50), csr_array((50, 50))))
    nodes = pl.DataFrame({"id": range(100), "zip": [*map(str, range(10_000, 10_099)), "02139"]})
    with pytest.raises(lacunet.InputError, match="'zip' reads as numbers in a sample, but elsewhere as text"):
        run_embedding(client, tmp_path, make_community_edges(100, 300), nodes)


CYCLE = {"source": list("abcdef"), "target": list("bcdefa")}


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        (CYCLE | {"weight": [1, 1, 1, -2, 1, 1]}, None, "row 2 of part.1.parquet: the weight -2 is negative"),
        (CYCLE | {"target": [*"bcdef", None]}, None, "row 2 of part.2.parquet: the row 'f' has no node"),
        (
            {"source": list("abcdeb"), "target": list("bcdefa"), "probability": [0.5] * 5 + [0.75]},
            None,
            r"'a' and 'b' is listed both ways.* 0.5 \(row 1 of part.0.parquet\) and 0.75 \(row 2 of part.2.parquet\)",
        ),
        (CYCLE | {"combined_score": [900, 800, 700, 600, 1, 1]}, None, "Only for some rows"),
        (CYCLE | {"weight": ["1,5"] * 6}, None, "has the weight as text"),
        (CYCLE | {"source": [1.0] * 6}, None, "ids of type Float64"),
        (CYCLE | {"source": range(6)}, None, "but other ids are of type Int64"),
        (CYCLE, {"id": list("xyz"), "age": [1, 2, 3]}, "shares no id with the graph"),
        (CYCLE, {"id": list("aba"), "age": [1, 2, 3]}, "row 1 of part.2.parquet: the id 'a' is in row 1 of part.0"),
    ],
)
def test_invalid_rows_are_located_and_old_output_is_kept(client, tmp_path, edges, nodes, message):
    (tmp_path / "out.parquet").write_text("older")
    with pytest.raises(lacunet.InputError, match=message):
        run_embedding(client, tmp_path, pl.DataFrame(edges), nodes and pl.DataFrame(nodes))
    assert (tmp_path / "out.parquet").read_text() == "older"
    assert not list(tmp_path.glob(".*"))


def test_inconsistent_files_are_rejected(client, tmp_path):
    edges = write_parquet_directory(tmp_path / "edges", pl.DataFrame(CYCLE))
    pl.DataFrame(CYCLE).with_columns(weight=1).write_parquet(edges / "more.parquet")
    with pytest.raises(lacunet.InputError, match=r"Only one of .* has weight"):
        lacunet.embed_on_cluster(edges, tmp_path / "out.parquet", client)
    (edges / "more.parquet").write_text("source,target")
    with pytest.raises(lacunet.InputError, match=r"more\.parquet can't be read as Parquet"):
        lacunet.embed_on_cluster(edges, tmp_path / "out.parquet", client)


def test_command_reads_spark_directory_and_replaces_own_output(client, tmp_path, monkeypatch):
    frame = make_community_edges(200, 800)
    (tmp_path / "edges").mkdir()
    write_parquet_directory(tmp_path / "edges" / "day=1", frame[:500].cast(pl.Int32))
    write_parquet_directory(tmp_path / "edges" / "day=2", frame[500:].select("target", "source"))
    frame.clear().write_parquet(tmp_path / "edges" / "empty.parquet")
    (tmp_path / "edges" / "_SUCCESS").touch()
    lacunet.embed_on_cluster(tmp_path / "edges" / "day=1", tmp_path / "out.parquet", client, dim=4, partitions=3)
    monkeypatch.chdir(tmp_path)
    arguments = ["embed", "edges", "-o", "out.parquet", "--dim", "8", "--seed", "5"]
    result = CliRunner().invoke(command, [*arguments, "--cluster", client.scheduler.address])
    assert result.exit_code == 0, result.stderr
    assert "Unused edge columns: day" in result.stderr
    assert_embeddings_match(tmp_path / "out.parquet", lacunet.embed(lacunet.read_graph(frame), dim=8, seed=5))


# The tests that kill a worker come last, because its replacement has to load the kernels again.
def test_result_survives_killed_worker(client, tmp_path):
    edges = make_community_edges(1000, 5000)
    pids = client.run(os.getpid)

    def count_executed_tasks():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = count_executed_tasks()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(run_embedding, client, tmp_path, edges)
        while count_executed_tasks() < before + 80 and not job.done():
            time.sleep(0.005)
        killed_worker = next((worker for worker, tasks in client.processing().items() if tasks), next(iter(pids)))
        os.kill(pids[killed_worker], signal.SIGKILL)
        assert not (tmp_path / "out.parquet").exists()
        run = job.result()
    client.wait_for_workers(2)
    assert pids[killed_worker] not in client.run(os.getpid).values()
    assert_embeddings_match(run.path, lacunet.embed(lacunet.read_graph(edges), **SMALL_PARAMETERS))


def test_task_killed_while_writing_is_retried(client, tmp_path):
    with open_workspace(client, tmp_path, 3, None) as workspace:
        files = workspace.allocate_files(3)
        crash_marker = tmp_path / "died"

        def write_file(index):
            with open_atomic_stream(files[index]) as stream:
                stream.write(b"first half, ")
                stream.flush()
                if index == 1 and not crash_marker.exists():
                    crash_marker.touch()
                    os.kill(os.getpid(), signal.SIGKILL)
                stream.write(b"second half")
            return index

        assert workspace.run_tasks(write_file, 3) == [0, 1, 2]
        assert crash_marker.exists()
        assert [path.read_text() for path in files.directory.iterdir()] == ["first half, second half"] * 3
    client.wait_for_workers(2)
