"""PyTorch Geometric's `HeteroData` objects."""

from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import block_diag

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.io.graph.features import read_features
from lacunet.io.graph.formats.pyg import read_node_classes
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.tabular.frames import to_array
from lacunet.io.tabular.table import Table

_NAME = "HeteroData"
_VALUE_KEYS = {"weight": ("edge_weight",), "time": ("time", "edge_time")}

type EdgeKey = tuple[str, str, str]  # the source type, the relation and the target type


def is_hetero_data(value: object) -> bool:
    """Return whether `value` lists `node_types` and `edge_types`, and has a store for each."""
    return all(hasattr(value, name) for name in ("node_types", "edge_types", "__getitem__")) and not hasattr(
        value, "columns"
    )


def read_hetero_data(data: Any) -> GraphSource:
    """Read each type's nodes, `x` and `y`, and each relation's edges, `edge_weight` and `time`."""
    indices = {key: _read_indices(data, key) for key in data.edge_types}
    type_names = list(dict.fromkeys([*data.node_types, *(name for key in indices for name in (key[0], key[2]))]))
    stores = {name: data[name] if name in data.node_types else None for name in type_names}
    counts = {name: _count_nodes(name, store, indices) for name, store in stores.items()}
    offsets = dict(zip(type_names, np.cumsum([0, *counts.values()]).tolist(), strict=False))
    nodes = pl.concat(
        pl.select(id=pl.int_range(count), type=pl.lit(name)).with_columns(
            id=pl.format("{}:{}", "type", "id") if len(type_names) > 1 else "id"
        )
        for name, count in counts.items()
    )
    frames = [pl.DataFrame(schema={"source": pl.Int64, "target": pl.Int64, "type": pl.String})]
    diagnostics: list[str] = []
    for key, (sources, targets) in indices.items():
        if _is_reverse_copy(key, indices):
            template = "The relation {relation!r} is the reverse of another, and was skipped."
            diagnostics.append(Diagnostic("reverse_relation", template, relation=key[1]))
            continue
        is_unique = sum(other[1] == key[1] for other in indices) == 1
        frame = pl.DataFrame({"source": sources + offsets[key[0]], "target": targets + offsets[key[2]]})
        frame = frame.with_columns(type=pl.lit(key[1] if is_unique else "__".join(key)))
        frames.append(frame.with_columns(_read_edge_values(data[key], key, len(frame))))
    edges = pl.concat(frames, how="diagonal_relaxed")
    if "weight" in edges:
        edges = edges.with_columns(pl.col("weight").fill_null(1))
    if "time" in edges:  # a relation without times is static
        edges = edges.with_columns(pl.col("time").fill_null(strategy="min"))
    table = Table.from_frame(_NAME, edges)
    table.diagnostics += diagnostics
    return GraphSource(
        table,
        nodes=Table.from_frame(_NAME, nodes),
        preserves_order=True,
        has_index_endpoints=True,
        features=_stack_features(stores, counts),
        labels=_concatenate_labels(stores, counts, table.diagnostics),
        edge_type_column="type",
        time_column="time" if "time" in edges else None,
        node_type_column="type",
    )


def _read_indices(data: Any, key: EdgeKey) -> np.ndarray:
    indices = to_array(getattr(data[key], "edge_index", None))
    if (
        indices.ndim != 2
        or len(indices) != 2
        or (indices.size and (indices.dtype.kind not in "iu" or indices.min() < 0))
    ):
        raise InputError(f"{_NAME}: the edge_index of {key} must be 2 × m integers from 0.")
    return indices.astype(np.int64)


def _count_nodes(name: str, store: object, indices: dict[EdgeKey, np.ndarray]) -> int:
    columns = [rows[side] for key, rows in indices.items() for side in (0, 1) if key[2 * side] == name]
    min_count = max((int(column.max(initial=-1)) + 1 for column in columns), default=0)
    features = getattr(store, "x", None)
    count = getattr(store, "num_nodes", None) if features is None else np.shape(features)[0]
    if count is not None and count < min_count:
        raise InputError(f"{_NAME} has an edge of the {name} {min_count - 1}, but only {count} such nodes, from 0.")
    return min_count if count is None else int(count)


def _is_reverse_copy(key: EdgeKey, indices: dict[EdgeKey, np.ndarray]) -> bool:
    """Return whether PyG's `ToUndirected` added the relation."""
    original = indices.get((key[2], key[1].removeprefix("rev_"), key[0]))
    return key[1].startswith("rev_") and original is not None and np.array_equal(original[::-1], indices[key])


def _read_edge_values(store: object, key: EdgeKey, edge_count: int) -> list[pl.Series]:
    columns = []
    for role, names in _VALUE_KEYS.items():
        if name := next((name for name in names if getattr(store, name, None) is not None), None):
            columns.append(pl.Series(role, to_array(getattr(store, name)).ravel()).cast(pl.Float64))
            if len(columns[-1]) != edge_count:
                raise InputError(f"{_NAME}: {key} has {edge_count:,} edges, but {len(columns[-1]):,} values in {name}.")
    return columns


def _stack_features(stores: dict[str, Any], counts: dict[str, int]) -> object:
    """Return a block-diagonal matrix: each type's features are columns of its own."""
    blocks = [
        np.zeros((counts[name], 0), np.float32) if getattr(store, "x", None) is None else read_features(store.x)[0]
        for name, store in stores.items()
    ]
    return block_diag(blocks, format="csr") if any(block.shape[1] for block in blocks) else None


def _concatenate_labels(stores: dict[str, Any], counts: dict[str, int], diagnostics: list[str]) -> pl.Series | None:
    """Return the classes in each type's `y`. If several types have them, a class is named TYPE:CLASS."""
    classes_by_type = {}
    for name, store in stores.items():
        y = getattr(store, "y", None)
        if y is not None and (classes := read_node_classes(to_array(y), counts[name], diagnostics)) is not None:
            classes_by_type[name] = classes if classes.dtype == pl.List else classes.reshape((-1, 1)).arr.to_list()
    if not classes_by_type:
        return None
    dtype = pl.List(pl.String)
    parts = []
    for name, count in counts.items():
        classes = classes_by_type.get(name, pl.Series("y", [None] * count, dtype)).cast(dtype)
        parts.append(classes.list.eval(f"{name}:" + pl.element()) if len(classes_by_type) > 1 else classes)
    return pl.concat(parts)
