"""The notebook displays of a graph and an embedding. Both are fast at any size, and contain no script."""

import numpy as np

from lacunet.core.embedding import Embedding
from lacunet.core.graph import Graph
from lacunet.core.random import create_rng
from lacunet.core.rows import normalize_rows
from lacunet.report import sections
from lacunet.report.colors import EVIDENCE_STYLES
from lacunet.report.markup import read_asset, render_template
from lacunet.report.projection import project_pca

_MAX_POINTS = 600
_PLOT_SIZE = 190  # in units of the SVG's view box


def render_graph_html(graph: Graph) -> str:
    """Render a graph's size, its missing data, and its reader's diagnostics."""
    return render_template("graph.html", graph=graph, sections=sections, style=read_asset("parts.css"))


def render_embedding_html(embedding: Embedding) -> str:
    """Render the counts of an embedding's `evidence`, beside a PCA map of a sample of its vectors."""
    rows = create_rng(0, "dots").choice(len(embedding), min(len(embedding), _MAX_POINTS), replace=False)
    rows = rows[embedding.vectors[rows].any(axis=1)]
    points = []
    if len(rows) > 1:
        positions = project_pca(normalize_rows(embedding.vectors[rows]))[0]
        center = (positions.min(axis=0) + positions.max(axis=0)) / 2
        positions = (positions - center) * (_PLOT_SIZE / (np.ptp(positions, axis=0).max() or 1))
        colors = [EVIDENCE_STYLES[key][1] for key in embedding.evidence[rows]]
        points = list(zip(positions[:, 0], -positions[:, 1], colors, strict=True))
    return render_template(
        "embedding.html", embedding=embedding, points=points, sections=sections, style=read_asset("parts.css")
    )
