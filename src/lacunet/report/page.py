"""The report: one self-contained HTML file."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from lacunet import __version__
from lacunet.core.exceptions import InputError, OutputError
from lacunet.core.graph import Graph
from lacunet.core.parallel import limit_threads
from lacunet.core.progress import track_stage
from lacunet.embedding.base import EmbeddingMethod, check_is_graph
from lacunet.embedding.registry import make_method
from lacunet.evaluation.held_out import compare_predictions
from lacunet.io.writers.atomic import PathLike, check_writable, write_atomically
from lacunet.report import headline, sections, tables
from lacunet.report.colorings import build_colorings
from lacunet.report.data import ReportData, compute_report_data
from lacunet.report.map_data import build_map_data, sample_map_rows
from lacunet.report.markup import read_asset, render_template
from lacunet.report.notes import format_notes

# In dependency order.
_SCRIPTS = (
    *("dom", "data", "search", "state", "fragment", "theme", "viewport", "actions", "painter", "points"),
    *("labels", "overlay", "list", "panel", "downloads", "gestures", "controls", "main"),
)


def write_report(
    graph: Graph,
    path: PathLike,
    method: EmbeddingMethod | str | None = None,
    *,
    title: str = "Graph report",
    positives: object = None,
    annotations: object = None,
    **parameters: Any,
) -> ReportData:
    """Embed a graph, score the vectors on held-out data, and write an HTML page with an interactive map.

    Parameters
    ----------
    graph : Graph
        The graph. Its labels, if it has any, color the map and are predicted for the other nodes.
    path : path
        An .html file to write.
    method : method or str, optional
        An embedding method or its name. The default is Blend.
    title : str
        The page's heading.
    positives : list, mapping, table or path, optional
        Nodes to rank candidates for, as for `rank`.
    annotations : path, table or mapping, optional
        Terms to test the modules for, as for `modules`.
    **parameters
        Parameters of the method, such as `dim`, `seed` (default 0) and `threads`.

    Returns
    -------
    ReportData
        The results on the page: `embedding`, `link_test`, `label_test`, `clusters`, `proposals`, `predictions`,
        `candidates`, `modules`, `denoised`, `relations` and `notes`.

    References
    ----------
    Tang, Liu, Zhang and Mei, "Visualizing Large-scale and High-dimensional Data", WWW 2016 (the map's layout).

    Examples
    --------
    >>> import lacunet, networkx
    >>> graph = lacunet.Graph.from_networkx(networkx.karate_club_graph())
    >>> lacunet.write_report(graph, "report.html", dim=8).embedding.vectors.shape
    (34, 8)
    """
    check_is_graph(graph)
    check_report_output(path)
    estimator = make_method(method, **parameters)
    estimator.check_parameters()
    if not graph.n_edges and not graph.has_attributes:
        raise InputError("The graph has neither links nor attributes, so there is nothing to report.")
    with limit_threads(estimator.threads), track_stage("Making the report"):
        report = compute_report_data(graph, estimator, estimator.seed, positives, annotations)
        page = _render_page(graph, report, title, estimator.seed)
    with write_atomically(path) as temporary:
        temporary.write_text(page, "utf-8", "replace", newline="\n")
    return report


def check_report_output(path: PathLike) -> None:
    """Raise `OutputError` unless `path` is writable and has an HTML extension."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"Can't write {path}: a report is a web page, so its name must end in .html.")
    check_writable(path)


def _render_page(graph: Graph, report: ReportData, title: str, seed: int) -> str:
    content = tables.build_tables(graph, report)
    rows = sample_map_rows(report, content.list_rows(), seed)
    map_indices = np.full(len(graph), -1)
    map_indices[rows] = np.arange(len(rows))
    incomplete_nodes = sections.find_incomplete_nodes(graph)
    missing_values = sections.find_missing_values(graph)
    colorings = build_colorings(graph, report, rows, incomplete_nodes, missing_values)
    data = build_map_data(graph, report, rows, colorings, seed) | {
        "initialColoring": "label" if "label" in colorings else next(iter(content.clusters)),
        "findings": [finding.encode(map_indices) for finding in content.list_findings()],
    }
    script = "".join(read_asset(f"scripts/{name}.js") for name in _SCRIPTS)
    return render_template(
        "page.html",
        title=title,
        graph=graph,
        report=report,
        headline=headline,
        sections=sections,
        tables=tables,
        format_notes=format_notes,
        compare_predictions=compare_predictions,
        content=content,
        colorings=colorings,
        incomplete_nodes=incomplete_nodes,
        missing_values=missing_values,
        map_indices=map_indices,
        data=data,
        seed=seed,
        version=__version__,
        style=read_asset("parts.css") + read_asset("page.css") + read_asset("explorer.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
