"""`embed_on_cluster`: from Parquet edges and nodes to Parquet vectors, with the data on the workers throughout."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from lacunet.core.diagnostics import Diagnostic, Option, join_messages
from lacunet.core.embedding import EVIDENCE, Embedding, compute_evidence, format_embedding_summary
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.core.parallel import limit_threads
from lacunet.core.progress import suppress_progress, track_stage
from lacunet.core.validation import check_integer
from lacunet.distributed.client import ClusterLike
from lacunet.distributed.dataset import ParquetDataset, list_parquet_files
from lacunet.distributed.output import replace_directory, resolve_output_directory, write_vector_partitions
from lacunet.distributed.reader import ClusterGraph, parse_read_options, read_on_cluster
from lacunet.distributed.workspace import Workspace, open_workspace
from lacunet.embedding.base import EmbeddingMethod, finalize_vectors
from lacunet.embedding.blend.estimator import Blend
from lacunet.embedding.blend.fitting import compute_working_dimension, fit_blend
from lacunet.embedding.registry import make_method
from lacunet.io.graph.named_inputs import split_inputs
from lacunet.io.options import Column
from lacunet.io.writers.atomic import PathLike
from lacunet.io.writers.overwrites import check_no_overwrite


@dataclass(frozen=True)
class ClusterRun:
    """The result of `embed_on_cluster`.

    Attributes:
        path: The directory of vectors.
        evidence: The number of nodes whose evidence is "links", "attributes", "both" and "nothing".
        notes: The diagnostics of reading the graph and of fitting Blend.
        bytes_read: The size of the scratch files that tasks opened.
        bytes_written: The size of those that they wrote, including the vectors.
    """

    path: Path
    n_nodes: int
    n_edges: int
    partitions: int
    evidence: dict[str, int]
    notes: tuple[str, ...]
    bytes_read: int
    bytes_written: int

    def summary(self) -> str:
        """Describe the graph, the vectors and the workers' I/O."""
        io_summary = Diagnostic(
            "cluster_io",
            "In {partitions}, the workers read up to {read:,.2f} GB and wrote {written:,.2f} GB.",
            partitions=format_count(self.partitions, "partition"),
            read=self.bytes_read / 1e9,
            written=self.bytes_written / 1e9,
        )
        return join_messages([*self.notes, io_summary])


def embed_on_cluster(
    edges: PathLike,
    output: PathLike,
    cluster: ClusterLike,
    *,
    nodes: PathLike | None = None,
    labels: Column | None = None,
    method: EmbeddingMethod | None = None,
    partitions: int | None = None,
    quiet: bool = False,
    **options: object,
) -> ClusterRun:
    """Embed a graph with Blend on a Dask cluster. The client and the workers must all see the same paths.

    Parameters
    ----------
    edges : str or Path
        A Parquet file, or a directory of them.
    output : str or Path
        The directory to write, atomically. Its name ends in .parquet.
    cluster : distributed.Client, cluster object or str
        The cluster, or its scheduler's address.
    nodes : str or Path, optional
        A node table, as a Parquet file or a directory of them.
    labels : str or int, optional
        A node column to exclude from the attributes, with any columns that copy it.
    method : Blend, optional
        The estimator whose parameters to use. It is not modified.
    partitions : int, optional
        The minimum number of partitions. The default is one for each thread of the workers.
    quiet : bool, default=False
        Show no progress.
    **options
        Blend's parameters, such as `dim` and `seed`, and the options of `read_graph` that apply to Parquet.
        `threads` is per task, and its default is 1.

    Returns
    -------
    ClusterRun
        The output's `path`, the graph's size, the diagnostics and the bytes moved.

    Examples
    --------
    >>> import lacunet
    >>> import polars as pl
    >>> from distributed import Client
    >>> pl.DataFrame({"source": ["a", "b"], "target": ["b", "c"]}).write_parquet("edges.parquet")
    >>> local = {"processes": False, "n_workers": 1, "threads_per_worker": 1, "protocol": "tcp://"}
    >>> with Client(**local, host="127.0.0.1", dashboard_address="127.0.0.1:0") as client:
    ...     run = lacunet.embed_on_cluster("edges.parquet", "vectors.parquet", client, dim=4)
    >>> lacunet.read_vectors(run.path).vectors.shape
    (3, 4)
    """
    blend = make_method(method)
    if not isinstance(blend, Blend):
        raise InputError(f"{blend.name} can't run on a cluster. Use blend, or run it on one machine.")
    blend.set_params(**{name: options.pop(name) for name in blend.get_constraints() if name in options})
    if blend.device != "cpu":
        template = "A cluster computes on its workers' CPUs. Omit {device}, or run on one machine."
        raise InputError(Diagnostic("device_on_cluster", template, device=Option("device", blend.device)))
    blend.check_parameters()
    if partitions is not None:
        check_integer("partitions", partitions)
    read_options = parse_read_options(options, nodes is not None, labels)
    paths = {"edges": edges}
    if nodes is not None:
        paths["nodes"] = nodes
    for role, path in paths.items():
        _check_single_input(role, path)
    files = {role: list_parquet_files(path, role) for role, path in paths.items()}
    target = resolve_output_directory(output, list(paths.values()))
    check_no_overwrite([output], chain.from_iterable(files.values()))
    with (
        suppress_progress(quiet),
        limit_threads(blend.threads),
        open_workspace(cluster, target.parent, partitions, blend.threads) as workspace,
        track_stage("Embedding on the cluster"),
    ):
        datasets = {role: ParquetDataset.open(path, files[role], workspace) for role, path in paths.items()}
        dimension = compute_working_dimension(blend.dim)
        graph = read_on_cluster(workspace, datasets, labels, read_options, dimension, blend.seed)
        directory, evidence, diagnostics = _write_embedding(workspace, graph, blend)
        replace_directory(directory, resolve_output_directory(output, []))  # the target may have changed meanwhile
    return ClusterRun(
        path=target,
        n_nodes=len(graph.numbering),
        n_edges=graph.n_edges,
        partitions=len(graph.numbering.id_files),
        evidence=evidence,
        notes=(*graph.diagnostics, *diagnostics),
        bytes_read=workspace.bytes_read,
        bytes_written=workspace.bytes_written,
    )


def _check_single_input(role: str, argument: object) -> None:
    inputs = split_inputs(argument)
    if len(inputs) > 1 or any(type_name for type_name, _ in inputs):
        template = (
            "A cluster reads the {role} from one path, without TYPE=. Put their types in a column, and pass {option}."
        )
        option = Option("edge_type" if role == "edges" else "node_type")
        raise InputError(Diagnostic("several_inputs_on_cluster", template, role=role, option=option))


def _write_embedding(workspace: Workspace, graph: ClusterGraph, blend: Blend) -> tuple[Path, dict[str, int], list[str]]:
    """Fit Blend. Return the scratch directory of vectors, the node count for each evidence, and the diagnostics."""
    fit = fit_blend(graph.matrices, graph.attributes.encoder, blend.dim, blend.tuning_nodes, blend.seed)
    # The task captures these, and not `fit` or `graph`, whose backend can't be pickled.
    vectors = fit.vectors
    degrees = fit.propagator.transitions.degrees
    has_attributes = graph.attributes.has_attributes
    columns = graph.attributes.encoder.columns
    node_types = graph.node_types
    diagnostics = fit.summary.describe()

    def build_embedding(partition: int, ids: np.ndarray) -> Embedding:
        evidence = compute_evidence(degrees.load_partition(partition) > 0, has_attributes.load_partition(partition))
        rows = finalize_vectors(vectors.load_partition(partition), evidence, ids, blend.dim, blend.seed, blend.name)
        types = None if node_types is None else node_types.load_names(partition)
        return Embedding(ids, rows, evidence, None, blend.name, columns, tuple(diagnostics), node_types=types)

    directory, counts = write_vector_partitions(workspace, graph.numbering, build_embedding)
    evidence_counts = dict(zip(EVIDENCE, counts, strict=True))
    return directory, evidence_counts, [format_embedding_summary(evidence_counts, blend.dim, blend.name), *diagnostics]
