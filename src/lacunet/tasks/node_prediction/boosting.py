"""Gradient-boosted trees by LightGBM (Ke et al., 2017), kept in its text format.

A booster always runs on one thread, so the thread count never changes it. Boosters run side by side on the pool.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, csr_matrix, issparse
from scipy.special import log_expit
lazy import lightgbm

from lacunet.core.parallel import get_thread_count, run_chunks
from lacunet.tasks.node_prediction.design import Design, concatenate_designs
from lacunet.tasks.node_prediction.losses import TargetType

_MIN_POSITIVE_COUNT = 10
_ROWS_PER_CHUNK = 4096
_ROWS_PER_LEAF = 100
_COMMON_PARAMETERS = {
    "min_data_in_leaf": 10,
    "lambda_l2": 10,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}

type Parameters = dict[str, object]


def select_boosted_outputs(targets: np.ndarray, target_type: TargetType) -> np.ndarray:
    """Return the indices of the outputs that get a booster: one of two classes, and none with too few positives."""
    if target_type is TargetType.NUMBERS:
        return np.arange(targets.shape[1])
    if target_type is TargetType.CLASSES and targets.shape[1] == 2:
        return np.array([1])
    return np.flatnonzero(targets.sum(axis=0) >= _MIN_POSITIVE_COUNT)


def choose_graph_parameters(output_count: int) -> Parameters:
    """Return the parameters for graph features. They are many and correlated, which favors randomized splits."""
    round_count = int(np.clip(600 / output_count, 40, 300))
    return {
        "num_iterations": round_count,
        "learning_rate": min(0.15, 12 / round_count),
        "num_leaves": 31,
        "feature_fraction": 0.3,
        "extra_trees": True,
        "max_bin": 63,
    }


def choose_table_parameters(table: Design, label_count: int) -> Parameters:
    """Return the parameters for the node table alone. A sparse table gets fewer and smaller trees, for speed."""
    if issparse(table.matrix):
        return {"num_iterations": 60, "learning_rate": 0.15, "num_leaves": 15, "feature_fraction": 0.7, "max_bin": 63}
    leaf_count = int(np.clip(label_count / _ROWS_PER_LEAF, 8, 31))
    return {"num_iterations": 100, "learning_rate": 0.12, "num_leaves": leaf_count, "lambda_l2": 2}


def fit_boosters(
    design: Design, targets: np.ndarray, target_type: TargetType, parameters: Parameters, seed: int
) -> list[str]:
    """Return one booster for each column of `targets`. A class is fitted against all others."""
    objective = "l2" if target_type is TargetType.NUMBERS else "binary"
    parameters = _COMMON_PARAMETERS | parameters | {"objective": objective, "seed": seed % 2**31}
    matrix = _convert_matrix(design.matrix)

    def fit_outputs(start: int, stop: int) -> list[str]:
        dataset = lightgbm.Dataset(
            matrix, np.zeros(len(targets)), params=parameters, categorical_feature=list(design.categorical)
        )
        dataset.construct()  # binning is shared by the outputs
        return [
            lightgbm.train(parameters, dataset.set_label(column.copy())).model_to_string()
            for column in targets.T[start:stop]
        ]

    output_count = targets.shape[1]
    chunks = run_chunks(fit_outputs, output_count, -(-output_count // get_thread_count()))
    return [text for chunk in chunks for text in chunk]


def compute_margins(texts: Sequence[str], designs: Sequence[Design], rows: np.ndarray) -> np.ndarray:
    """Return the raw score of each booster for the `rows` of the concatenated `designs`."""
    boosters = list(map(parse_booster, texts))

    def score_chunk(start: int, stop: int) -> np.ndarray:
        matrix = _convert_matrix(concatenate_designs(designs, rows[start:stop]).matrix)
        return np.column_stack([booster.predict(matrix, raw_score=True, num_threads=1) for booster in boosters])

    return np.vstack(run_chunks(score_chunk, len(rows), _ROWS_PER_CHUNK, "Scoring trees"), dtype=np.float32)


def expand_margins(margins: np.ndarray, outputs: np.ndarray, offset: np.ndarray, target_type: TargetType) -> np.ndarray:
    """Return the scores of all outputs from the `margins` of `outputs`. The others get the constant `offset`."""
    if target_type is TargetType.CLASSES and len(offset) == 2:
        return log_expit(np.hstack([-margins, margins]))
    scores = np.tile(offset, (len(margins), 1))
    scores[:, outputs] = log_expit(margins) if target_type is TargetType.CLASSES else margins
    return scores


def compute_gains(texts: Sequence[str]) -> np.ndarray:
    """Return each column's reduction of the loss, summed over the boosters."""
    return np.sum([parse_booster(text).feature_importance("gain") for text in texts], axis=0)


def parse_booster(text: str) -> lightgbm.Booster:
    """Return the booster of a text model."""
    return lightgbm.Booster(model_str=text)


def _convert_matrix(matrix: np.ndarray | csr_array) -> np.ndarray | csr_matrix:
    return csr_matrix(matrix) if issparse(matrix) else matrix  # LightGBM warns about sparse arrays
