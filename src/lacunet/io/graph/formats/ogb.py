"""The raw CSV files of an Open Graph Benchmark data set: headerless, with nodes numbered from 0."""

import io
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import block_diag, csr_array

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_list
from lacunet.io.files import Directory, read_file, translate_read_errors
from lacunet.io.graph.formats.class_arrays import convert_class_vector, convert_indicator_matrix
from lacunet.io.graph.formats.matrices import check_matrix_shape
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.table import Table

_BOOKKEEPING_FILES = ("num-edge-list", "nodetype-has-label", "edge_reltype")


def find_ogb_directory(directory: Directory) -> Path | None:
    """Return `directory` or its subdirectory "raw", whichever has OGB's files."""
    candidates = (directory.path, directory.path / "raw")
    return next((path for path in candidates if any(path.glob("num-node-*.csv*"))), None)


def read_ogb(name: str, root: Path, options: ReadOptions) -> GraphSource:
    """Read the edges, features, labels and `node_*` and `edge_*` columns. A typed node's id is TYPE:INDEX."""
    files = _CsvFiles(root)
    is_typed = files.find("num-node-dict") is not None
    counts = files.read("num-node-dict", has_header=True) if is_typed else files.read("num-node-list")
    if len(counts) != 1:
        raise InputError(f"{name} has {len(counts):,} graphs, but only a data set of one graph can be read.")
    with translate_read_errors(name, "an OGB data set"):
        node_counts = dict(zip(counts.columns if is_typed else [""], counts.row(0), strict=True))
        total = sum(node_counts.values())
        check_matrix_shape(name, total, total)
        triples = files.read("triplet-type-list").rows() if is_typed else [("", "", "")]
        edges = pl.concat((_read_edges(files, triple, node_counts) for triple in triples), how="diagonal_relaxed")
        parts = [_read_nodes(files, node_type, count) for node_type, count in node_counts.items()]
        nodes, matrices, labels = zip(*parts, strict=True)
        features = block_diag(matrices, format="csr")
        all_labels = pl.concat(labels)
    source = GraphSource(
        Table.from_frame(name, edges),
        nodes=Table.from_frame(name, pl.concat(nodes, how="diagonal_relaxed")),
        preserves_order=True,
        has_index_endpoints=True,
        features=features if features.shape[1] else None,
        labels=all_labels if all_labels.count() else None,
        edge_type_column="relation" if is_typed else None,
        time_column="year" if "year" in edges.columns else None,
        node_type_column="type" if is_typed else None,
    )
    if unused := files.list_unused():
        template = "{name}: unused files: {files}."
        source.edges.diagnostics.append(Diagnostic("unused_files", template, name=name, files=format_list(unused)))
    return source


class _CsvFiles:
    """The files below a directory, by their relative paths without extensions."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._paths = {path.relative_to(root).as_posix().rpartition(".csv")[0]: path for path in root.rglob("*.csv*")}
        self._unused = {stem for stem in self._paths if not stem.endswith(_BOOKKEEPING_FILES)}

    def find(self, stem: str) -> Path | None:
        return self._paths.get(stem)

    def read(self, stem: str, row_count: int | None = None, *, has_header: bool = False) -> pl.DataFrame:
        path = self.find(stem) or self._root / f"{stem}.csv.gz"
        self._unused.discard(stem)
        with translate_read_errors(path, "CSV"):
            frame = pl.read_csv(io.BytesIO(read_file(path).data), has_header=has_header, infer_schema_length=None)
        if row_count not in (None, len(frame)):
            raise InputError(f"{path} has {len(frame):,} rows instead of {row_count:,}. Check that it is complete.")
        return frame

    def read_columns(self, prefix: str, row_count: int) -> list[pl.Series]:
        """Return the files such as node_year as columns such as year."""
        stems = sorted(stem for stem in self._unused if stem.startswith(prefix))
        return [self.read(stem, row_count).to_series().rename(stem.removeprefix(prefix)) for stem in stems]

    def list_unused(self) -> list[str]:
        return sorted(self._unused)


def _read_edges(files: _CsvFiles, triple: tuple[str, ...], node_counts: dict[str, int]) -> pl.DataFrame:
    head, relation, tail = triple
    prefix = f"relations/{'___'.join(triple)}/" if relation else ""
    offsets = dict(zip(node_counts, np.cumsum([0, *node_counts.values()]).tolist(), strict=False))
    columns = []
    for name, node_type, indices in zip(("source", "target"), (head, tail), files.read(f"{prefix}edge"), strict=True):
        is_valid = indices.cast(pl.Int64).is_between(0, node_counts[node_type] - 1).fill_null(False)
        if not is_valid.all():
            row = is_valid.arg_min() or 0
            raise InputError(
                f"{files.find(f'{prefix}edge')}, line {row + 1}: the node {indices[row]} must be from 0 to "
                f"{node_counts[node_type] - 1:,}. Check that the files belong to one data set."
            )
        columns.append(indices.cast(pl.Int64).rename(name) + offsets[node_type])
    edges = pl.DataFrame([*columns, *files.read_columns(f"{prefix}edge_", len(columns[0]))])
    return edges.with_columns(relation=pl.lit(relation)) if relation else edges


def _read_nodes(files: _CsvFiles, node_type: str, count: int) -> tuple[pl.DataFrame, csr_array, pl.Series]:
    """Return the table, the features and the labels of one node type, which is "" in an untyped graph."""
    feature_prefix, label_prefix = (f"{part}/{node_type}/" if node_type else "" for part in ("node-feat", "node-label"))
    ids = pl.int_range(count, eager=True).cast(pl.String).rename("id")
    nodes = pl.DataFrame([ids, *files.read_columns(f"{feature_prefix}node_", count)])
    if node_type:
        nodes = nodes.with_columns(id=f"{node_type}:" + pl.col("id"), type=pl.lit(node_type))
    features = csr_array((count, 0), dtype=np.float32)
    if files.find(stem := f"{feature_prefix}node-feat"):
        features = csr_array(files.read(stem, count).cast(pl.Float32).to_numpy())
    labels = pl.Series("label", [None] * count, pl.List(pl.String))
    if files.find(stem := f"{label_prefix}node-label"):
        classes = files.read(stem, count).cast(pl.Float64).to_numpy()
        if classes.shape[1] == 1:
            labels = convert_class_vector("label", classes)
        else:
            labels = convert_indicator_matrix("label", classes, first_class=0)
    return nodes, features, labels
