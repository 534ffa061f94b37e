"""Converting a graph to PyTorch Geometric's `Data` or `HeteroData`."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack
lazy import torch
lazy from torch_geometric.data import Data, HeteroData

from lacunet.core.edge_records import EdgeRecords
from lacunet.core.graph import Graph
from lacunet.core.memory import require_memory
from lacunet.preprocessing.attribute_encoder import AttributeEncoder

_UNLABELED = -1


def convert_to_pyg(graph: Graph) -> Any:
    """Return `HeteroData` if the nodes or the edges have types, and otherwise `Data`."""
    features = _build_features(graph)
    records = graph.get_records()
    if graph.node_types is None and records.types is None:
        data = Data()
        _set_node_values(data, graph, features, np.arange(len(graph)))
        _set_edge_values(data, records if graph.directed else _mirror_records(records), np.arange(len(graph)))
        return data

    data = HeteroData()
    node_type_names = graph.node_type_names or ("node",)
    codes = graph.node_type_codes
    index_in_type = np.empty(len(graph), np.int64)
    for code, node_type in enumerate(node_type_names):
        rows = np.flatnonzero(codes == code)
        index_in_type[rows] = np.arange(len(rows))
        type_features = features[:, np.unique(features[rows].indices)] if len(node_type_names) > 1 else features
        _set_node_values(data[node_type], graph, type_features, rows)
    relations = np.zeros(len(records), np.int32) if records.types is None else records.types
    triples = np.column_stack([codes[records.sources], relations, codes[records.targets]])
    if not graph.directed:
        records = _mirror_records(records)
        given_triples, counts = np.unique(triples, axis=0, return_counts=True)
        count_by_triple = dict(zip(map(tuple, given_triples.tolist()), counts.tolist(), strict=True))
        triples = np.concatenate([triples, triples[:, ::-1]])
    for head, relation, tail in np.unique(triples, axis=0).tolist():
        name = records.type_names[relation] if records.type_names else "to"
        if not graph.directed:
            # As after PyG's ToUndirected, the orientation that the input mostly has keeps the relation's name.
            forward_count = count_by_triple.get((head, relation, tail), 0)
            backward_count = count_by_triple.get((tail, relation, head), 0)
            if (forward_count, tail) < (backward_count, head):
                name = f"rev_{name}"
        selected = records.select((triples == (head, relation, tail)).all(axis=1))
        _set_edge_values(data[node_type_names[head], name, node_type_names[tail]], selected, index_in_type)
    return data


def _build_features(graph: Graph) -> csr_array:
    """Return the feature matrix as it is, followed by the encoded columns of the node table."""
    table_only = replace(graph, features=None)
    encoded = AttributeEncoder.fit(table_only).transform(table_only).matrix
    return encoded if graph.features is None else hstack([graph.features, encoded], format="csr")


def _mirror_records(records: EdgeRecords) -> EdgeRecords:
    """Return the records, followed by each in the opposite direction."""
    return replace(
        records.select(np.tile(np.arange(len(records)), 2)),
        sources=np.concatenate([records.sources, records.targets]),
        targets=np.concatenate([records.targets, records.sources]),
    )


def _set_node_values(storage: Any, graph: Graph, features: csr_array, rows: np.ndarray) -> None:
    storage.num_nodes = len(rows)
    storage.ids = graph.ids[rows].tolist()
    if features.shape[1]:
        require_memory(4 * len(rows) * features.shape[1], "Building the dense matrix x", "Keep fewer features.")
        storage.x = torch.from_numpy(features[rows].astype(np.float32).toarray())
    if graph.labels is None or not graph.labels[rows].count():
        return
    classes = graph.labels.explode().drop_nulls().unique().sort()
    numbers = classes.cast(pl.Float64, strict=False)
    storage.classes = (classes if numbers.has_nulls() else classes[numbers.arg_sort()]).to_list()
    codes = graph.labels[rows].cast(pl.List(pl.Enum(storage.classes))).to_physical().cast(pl.List(pl.Int64))
    if not (graph.labels.list.len() > 1).any():
        storage.y = torch.from_numpy(codes.list.first().fill_null(_UNLABELED).to_numpy(writable=True))
        return
    require_memory(4 * len(rows) * len(classes), "Building the indicator matrix y", "Keep fewer classes.")
    memberships = codes.to_frame("code").with_row_index().explode("code").drop_nulls()
    indicators = np.zeros((len(rows), len(classes)), np.float32)
    indicators[memberships["index"].to_numpy(), memberships["code"].to_numpy()] = 1
    indicators[codes.is_null().to_numpy()] = _UNLABELED
    storage.y = torch.from_numpy(indicators)


def _set_edge_values(storage: Any, records: EdgeRecords, node_indices: np.ndarray) -> None:
    storage.edge_index = torch.from_numpy(np.stack([node_indices[records.sources], node_indices[records.targets]]))
    if records.weights is not None:
        storage.edge_weight = torch.from_numpy(records.weights.astype(np.float32))
    if records.probabilities is not None:
        storage.edge_probability = torch.from_numpy(records.probabilities.astype(np.float32))
    if records.times is not None:
        storage.edge_time = torch.from_numpy(records.times.copy())  # float32 would round Unix times to minutes
