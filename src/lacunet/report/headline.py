"""The two sentences at the top of a page, and the explanations of its scores."""

from typing import Literal

from lacunet.core.formatting import format_count
from lacunet.core.graph import Graph
from lacunet.evaluation.held_out import BaselineComparison
from lacunet.report.data import ReportData
from lacunet.report.markup import format_percent
from lacunet.report.sections import NodeGroup, compute_missing_fraction

type Verdict = Literal["better", "equal", "worse"]

_MIN_TIE_MARGIN = 0.01
VERDICT_PHRASES: dict[Verdict, str] = {"better": "beats", "equal": "ties with", "worse": "loses to"}
METRIC_EXPLANATIONS = {
    "AUC": "AUC is how often a true case outranks a false one: 0.5 is chance, and 1 is perfect.",
    "accuracy": "Accuracy is the fraction of held-out labels that were predicted correctly.",
    "micro-F1": "Micro-F1 balances the labels that were missed and those wrongly predicted: 1 is perfect.",
    "R²": "R² is the fraction of the variance that is explained: 0 is no better than the mean, and 1 is perfect.",
}


def judge_comparison(comparison: BaselineComparison) -> Verdict:
    """Compare the score with the best baseline's. A difference within the sampling error is a tie."""
    difference = comparison.score - comparison.best_baseline[1]
    if abs(difference) <= max(_MIN_TIE_MARGIN, comparison.margin):
        return "equal"
    return "better" if difference > 0 else "worse"


def describe_graph(graph: Graph, incomplete_nodes: list[NodeGroup]) -> str:
    """Return a sentence on what the page shows and what the data lacks."""
    gaps = []
    for name, mask, _, node_types in incomplete_nodes:
        if name in ("No links", "No features", "No label") and mask.any():
            noun = f"{node_types} node".lstrip()
            gaps.append(f"{format_count(int(mask.sum()), f'{noun} has', f'{noun}s have')} {name.lower()}")
    if not graph.has_attributes:
        gaps.append("the nodes have no attributes")
    if missing_fraction := compute_missing_fraction(graph):
        gaps.append(f"{format_percent(missing_fraction)} of the attribute values are missing")
    return (
        f"This page maps {format_count(len(graph), 'node')} by their "
        f"{'links and attributes' if graph.has_attributes else 'links'}, so that similar ones lie close; "
        f"{_join_clauses(gaps) or 'every node has links and attributes'}."
    )


def describe_quality(report: ReportData) -> str:
    """Return a sentence on whether the results beat the baselines."""
    tests = {"finding links": report.link_test, "predicting labels": report.label_test}
    tasks_by_verdict: dict[Verdict, list[str]] = {}
    for task, test in tests.items():
        if test is not None:
            tasks_by_verdict.setdefault(judge_comparison(test), []).append(f"at {task}")
    if not tasks_by_verdict:
        return "There is too little data for a held-out test, so the result is untested."
    first, *others = tasks_by_verdict.items()
    clauses = [f"{VERDICT_PHRASES[first[0]]} the best simple baseline {' and '.join(first[1])}"]
    clauses += [f"{VERDICT_PHRASES[verdict]} it {tasks[0]}" for verdict, tasks in others]
    return f"On held-out data, the result {', and '.join(clauses)}."


def _join_clauses(clauses: list[str]) -> str:
    return " and ".join(clauses) if len(clauses) < 3 else f"{', '.join(clauses[:-1])}, and {clauses[-1]}"
