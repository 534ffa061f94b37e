"""The keys of a checkpoint: SHA-256 digests of all inputs of a run.

Every string here is part of file format version 1 and is hashed as it stands, so none may be edited.
"""

import hashlib
from dataclasses import fields

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.columns import ColumnType
from lacunet.embedding.base import EmbeddingMethod
from lacunet.evaluation.methods import Baseline, Estimator
from lacunet.evaluation.runs import Experiment, Run
from lacunet.model_selection.perturbation import Perturbation

# The last release that changed the scores of any run. Raising it invalidates all earlier checkpoints.
_SCORES_VERSION = "0.1.0"

_STORED_COLUMN_TYPES = {
    ColumnType.NUMBER: "<Kind.NUMBER: 'numbers'>",
    ColumnType.INTEGER: "<Kind.WHOLE_NUMBER: 'whole numbers (as codes and as quantities)'>",
    ColumnType.DATE: "<Kind.DATE: 'dates'>",
    ColumnType.BOOLEAN: "<Kind.BOOLEAN: 'yes or no'>",
    ColumnType.CATEGORY: "<Kind.CATEGORY: 'categories'>",
    ColumnType.TAGS: "<Kind.TAGS: 'lists of tags'>",
    ColumnType.TEXT: "<Kind.TEXT: 'free text'>",
    ColumnType.IDENTIFIER: "<Kind.IDENTIFIER: 'identifiers (unused)'>",
    ColumnType.EMPTY: "<Kind.EMPTY: 'empty (unused)'>",
}

_COMMON = "dim seed threads"
_WALKS = f"{_COMMON} walks length window negatives learning_rate"
_URGE = f"{_COMMON} proximity solver regularization restart walkers formula top epochs negatives learning_rate"
_SAGE = f"{_COMMON} aggregator features hidden epochs negatives learning_rate"
# By the name that `--method` takes: the stored class name, and the stored parameters in order.
_STORED_SIGNATURES = {
    "blend": ("Blend", f"{_COMMON} tuning_nodes"),
    "abrw": ("ABRW", f"{_WALKS} alpha k similarity search adaptive further"),
    "urge-ejs": ("URGE", _URGE),
    "urge-prwr": ("URGE", _URGE),
    "deepwalk": ("DeepWalk", _WALKS),
    "node2vec": ("Node2Vec", f"{_WALKS} p q"),
    "line": ("LINE", f"{_COMMON} order samples negatives learning_rate"),
    "attrpure": ("AttrPure", _COMMON),
    "tadw": ("TADW", f"{_COMMON} penalty features"),
    "aane": ("AANE", f"{_COMMON} pull rho iterations"),
    "sage-mean": ("SAGE", _SAGE),
    "sage-gcn": ("SAGE", _SAGE),
    "mcl": ("MCL", "inflation keep iterations"),
    "pkwikcluster": ("PKwikCluster", "threshold"),
    "ubayes+": ("UBayes", "validation"),
    "mostprobpath": ("MostProbPath", ""),
    "links": ("Links", ""),
    "popularity": ("Popularity", "smoothing"),
    "adamic-adar": ("AdamicAdar", ""),
    "resource-allocation": ("ResourceAllocation", ""),
    "predict": ("Predict", ""),
    "label-propagation": ("LabelPropagation", "damping"),
}


def compute_experiment_key(experiment: Experiment) -> str:
    """Return the digest of what all runs of `experiment` have in common."""
    graph = experiment.protocol.graph
    types = ", ".join(f"{name!r}: {_STORED_COLUMN_TYPES[value]}" for name, value in graph.column_types.items())
    header = (
        f"({_SCORES_VERSION!r}, {graph.ids.tolist()!r}, {graph.directed!r}, {{{types}}}, "
        f"{experiment.train_fractions!r}, {experiment.k!r})"
    )
    return _compute_digest(
        header,
        graph.adjacency,
        graph.probabilities,
        graph.features,
        experiment.classes,
        experiment.groups,
        experiment.protocol.held_out,
        None if graph.attributes is None else graph.attributes.hash_rows().to_numpy(),
        *(part for item in _collect_optional_inputs(experiment).items() if item[1] is not None for part in item),
    )


def _collect_optional_inputs(experiment: Experiment) -> dict[str, str | float | np.ndarray | None]:
    """Return the inputs that enter the key only where they are not None, so that the keys without them stay valid."""
    protocol = experiment.protocol
    graph = protocol.graph
    scopes = sorted((name, sorted(types)) for name, types in graph.column_scopes.items())
    train_rows, test_rows = experiment.node_split or (None, None)
    inputs: dict[str, str | float | np.ndarray | None] = {
        "node_types": None if graph.node_types is None else repr(graph.node_types.tolist()),
        "column_scopes": repr(scopes) if scopes else None,
        "node_groups": None if protocol.space.is_complete else protocol.space.groups.astype(np.int64),
        "cutoff": protocol.cutoff,
        "negatives": protocol.negatives,
        "query_type": protocol.query_type,
        "query_limit": protocol.query_limit,
        "train_rows": train_rows,
        "test_rows": test_rows,
    }
    if (records := graph.records) is not None:
        inputs |= {
            "record_pairs": records.pairs.astype(np.int64),
            "record_types": None if records.types is None else records.types.astype(np.int64),
            "type_names": repr(records.type_names),
            "record_times": records.times,
            "are_dates": records.are_dates,
            "record_weights": records.weights,
            "record_probabilities": records.probabilities,
        }
    return inputs


def compute_run_key(experiment_key: str, run: Run) -> str:
    """Return the key under which the result of `run` is stored."""
    estimator = run.method.estimator
    return _compute_digest(
        repr(experiment_key),
        estimator if isinstance(estimator, np.ndarray) else format_estimator(estimator),
        repr(run.method.probabilities),
        _format_perturbation(run.perturbation),
        run.seed,
        repr(run.tasks),
    )


def format_estimator(estimator: Estimator) -> str:
    """Return the stored form of a method or baseline. A class without a stored signature is identified by `repr`."""
    if not isinstance(estimator, EmbeddingMethod | Baseline) or not type(estimator).__module__.startswith("lacunet."):
        return repr(estimator)
    if estimator.name not in _STORED_SIGNATURES:
        return repr(estimator)
    class_name, signature = _STORED_SIGNATURES[estimator.name]
    names = signature.split()
    # A parameter that is newer than the format enters the key only if it is set, so earlier keys stay valid.
    names += [
        field.name
        for field in fields(estimator)
        if field.repr and field.name not in names and getattr(estimator, field.name) != field.default
    ]
    arguments = ", ".join(f"{name}={getattr(estimator, name)!r}" for name in names)
    return f"{class_name}({arguments})"


def _format_perturbation(perturbation: Perturbation) -> str:
    return (
        f"Damage(keep_links={perturbation.keep_links!r}, keep_attributes={perturbation.keep_attributes!r}, "
        f"keep_cells={perturbation.keep_cells!r}, obfuscation={perturbation.obfuscation!r})"
    )


def _compute_digest(*parts: str | float | np.ndarray | csr_array | None) -> str:
    digest = hashlib.sha256()
    for part in parts:
        for item in (part.shape, part.indptr, part.indices, part.data) if isinstance(part, csr_array) else (part,):
            digest.update(np.ascontiguousarray(item).data if isinstance(item, np.ndarray) else str(item).encode())
            digest.update(b"\0")
    return digest.hexdigest()[:32]
