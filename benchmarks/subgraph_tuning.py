"""What Blend loses when a subgraph represents the graph in tuning, measured by lowering `tuning_nodes`."""

from pathlib import Path

import lacunet
from benchmarks.graphs import compute_centered_auc, read_dataset
from benchmarks.measure import print_table
from lacunet.model_selection.splitters import hold_out_edges


def run_suite(data_directory: Path, work_directory: Path) -> None:
    rows = []
    for name in ("gowalla", "pubmed", "wisconsin", "mit", "flickr"):
        train, positives, negatives = hold_out_edges(read_dataset(data_directory / name), 0.1, 0, max_edges=20_000)
        embeddings = (lacunet.Blend(tuning_nodes=len(train) // divisor).fit_transform(train) for divisor in (1, 3, 10))
        rows.append((name, *(compute_centered_auc(item.vectors, positives, negatives) for item in embeddings)))
    print_table("Link AUC by the fraction of the nodes that is tuned on", ("graph", "all", "1/3", "1/10"), rows)
