"""The data of the interactive map, as compact JSON for assets/scripts/data.js."""

from base64 import b64encode
from typing import TypedDict

import numpy as np

from lacunet.core.edges import are_linked
from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.core.rows import normalize_rows
from lacunet.neighbor_search.dense import search_neighbors
from lacunet.report.colorings import is_input_key
from lacunet.report.colors import MISSING_COLOR, OTHER_COLOR, Coloring
from lacunet.report.data import ReportData
from lacunet.report.projection import optimize_layout, project_pca

MAX_NODES = 100_000
_N_LAYOUT_NEIGHBORS = 15
_N_LISTED_NEIGHBORS = 8
_UNLISTED_KEYS = ("degree", "missing")  # a node's details and the CSV export have the exact values instead


class EncodedArray(TypedDict):
    """The little-endian bytes of a JavaScript typed array of unsigned integers."""

    itemSize: int
    base64: str


def sample_map_rows(report: ReportData, required_rows: np.ndarray, seed: int) -> np.ndarray:
    """Sample the map's nodes, including `required_rows`. Those with a nonzero vector come first.

    Their order is otherwise random, so that no color is always drawn on top.
    """
    has_vector = np.asarray(report.embedding.vectors.any(axis=1))
    rows = create_rng(seed, "map").permutation(len(has_vector))
    rows = rows[np.sort(np.argsort(~np.isin(rows, required_rows), kind="stable")[:MAX_NODES])]
    return rows[np.argsort(~has_vector[rows], kind="stable")]


def build_map_data(
    graph: Graph, report: ReportData, rows: np.ndarray, colorings: dict[str, Coloring], seed: int
) -> dict[str, object]:
    """Lay out `rows`, and collect their ids, colorings and nearest neighbors."""
    vectors = normalize_rows(report.embedding.vectors[rows])
    vectors = vectors[vectors.any(axis=1)]
    k = min(_N_LAYOUT_NEIGHBORS, len(vectors) - 1)
    neighbors = search_neighbors(vectors, vectors, k, exclude=np.arange(len(vectors)), seed=seed)
    pca_positions = project_pca(vectors)[0]
    listed = neighbors.rows[:, :_N_LISTED_NEIGHBORS]
    pairs = np.column_stack([np.repeat(rows[: len(vectors)], listed.shape[1]), rows[listed.ravel()]])
    return {
        "ids": [str(node) for node in graph.ids[rows]],
        "names": None if graph.names is None else graph.names[rows].tolist(),
        "nodeCount": len(graph),
        "layouts": {
            "Neighborhoods": _encode_positions(optimize_layout(pca_positions, neighbors, seed)),
            "PCA": _encode_positions(pca_positions),
        },
        "degrees": _encode_array(graph.degrees[rows]),
        "k": listed.shape[1],
        "neighbors": _encode_array(listed + 1),
        "similarities": _encode_array((neighbors.scores[:, :_N_LISTED_NEIGHBORS].clip(-1, 1) * 100 + 100).round()),
        "linkBits": _encode_array(np.packbits(are_linked(graph, pairs))),
        "colorings": [_encode_coloring(key, coloring) for key, coloring in colorings.items()],
        "otherColor": OTHER_COLOR,
        "missingColor": MISSING_COLOR,
    }


def _encode_coloring(key: str, coloring: Coloring) -> dict[str, object]:
    members = None
    if coloring.members is not None:
        members = {"indptr": _encode_array(coloring.members.indptr), "indices": _encode_array(coloring.members.indices)}
    return {
        "key": key,
        "name": coloring.name,
        "values": coloring.values,
        "colors": coloring.colors,
        "codes": _encode_array(coloring.codes + 1),
        "members": members,
        "confidences": None if coloring.confidences is None else _encode_array((100 * coloring.confidences).round()),
        "legendSize": coloring.legend_size,
        "missingLabel": coloring.missing_label,
        "description": coloring.description,
        "isInput": is_input_key(key),
        "isListed": key not in _UNLISTED_KEYS,
        "isRanked": coloring.is_ranked,
        "hasNamedGroups": coloring.has_named_groups,
    }


def _encode_positions(positions: np.ndarray) -> EncodedArray:
    """Quantize `positions` to 16 bits, preserving the aspect ratio."""
    positions = positions - positions.min(axis=0)
    return _encode_array((positions.astype(float) * (65535 / (positions.max() or 1))).round())


def _encode_array(values: np.ndarray) -> EncodedArray:
    """Encode non-negative integers in the smallest type that holds them."""
    item_size = np.min_scalar_type(int(values.max(initial=0))).itemsize
    return {"itemSize": item_size, "base64": b64encode(values.astype(f"<u{item_size}").tobytes()).decode()}
