"""Sparse matrix factorization by stochastic gradient descent with negative sampling.

    min Σ (S[u,v] − U[u]·V[v])² + k E (U[u]·V[v′])² + λ (‖U‖² + ‖V‖²) / 2

The sum runs over the stored entries, and v′ is the column of another, random entry. A block is 16 entries with
in-batch negatives, so its scores and both gradients are three small matrix products.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from lacunet.core.jit import kernel
from lacunet.core.parallel import get_thread_count
from lacunet.core.progress import track_stage
from lacunet.core.random import create_rng, derive_seed, hash_integers
from lacunet.core.rows import compute_reciprocal, expand_row_indices
from lacunet.linalg.intrinsics import TILE_COLUMNS, TILE_ROWS, combine_tile, compute_dot_tile, prefetch_row
from lacunet.optim.scheduler import ALL_DONE, allocate_tiled, apply_updates, claim_task, finish_task, run_rounds

_BLOCK_SIZE = 16
_SLOTS_PER_BLOCK = 2 * _BLOCK_SIZE
_MAX_UPDATE_NORM = 0.15
_REFERENCE_ROW_NORM = 0.3
_MAX_RATE_MULTIPLIER = 6.0
_ELEMENTS_PER_CALL = 2**27


def factorize_sgd(
    matrix: csr_array, dim: int, seed: int, *, regularization: float, negatives: int, epochs: int, learning_rate: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return U and V for a square matrix with entries of about 1 or less, after sampling each about `epochs` times."""
    node_count = matrix.shape[0]
    vectors = allocate_tiled(2 * node_count, dim)  # U, then V
    # With U = V, training starts in the directions that a symmetric matrix amplifies.
    rng = create_rng(seed, "sgd")
    vectors[:node_count, :dim] = rng.standard_normal((node_count, dim), np.float32) * 0.1 / dim**0.5
    vectors[node_count:] = vectors[:node_count]
    entry_rows = np.column_stack([expand_row_indices(matrix), node_count + matrix.indices]).astype(np.int32)
    values = matrix.data.astype(np.float32)
    # A row's penalty is divided among its entries.
    entry_counts = np.bincount(entry_rows.ravel(), minlength=2 * node_count)
    weight_decay = (regularization / 2 * compute_reciprocal(entry_counts)).astype(np.float32)

    blocks_per_round = int(np.clip(node_count // 64, 1, 64))
    thread_count = min(get_thread_count(), -(-blocks_per_round // 4))
    rows = np.empty(blocks_per_round * _SLOTS_PER_BLOCK, np.int32)
    updates = allocate_tiled(len(rows), dim)
    rate_multipliers = _compute_rate_multipliers(entry_rows, matrix.data, node_count)
    update_counts = np.zeros((thread_count, 2 * node_count), np.int32)
    problem = entry_rows, values, weight_decay, negatives
    state = vectors, rows, updates, rate_multipliers, update_counts

    round_count = -(-epochs * matrix.nnz // (blocks_per_round * _BLOCK_SIZE))
    rounds_per_call = max(1, _ELEMENTS_PER_CALL // updates.size)
    with track_stage("Training", round_count) as advance:
        for first_round in range(0, round_count, rounds_per_call):
            round_indices = np.arange(first_round, min(first_round + rounds_per_call, round_count))
            learning_rates = learning_rate * (1 - round_indices / round_count)
            call_seed = derive_seed(seed, "sgd", first_round)
            run_rounds(partial(_train_rounds, thread_count, *problem, learning_rates, call_seed, *state), thread_count)
            advance(len(learning_rates))
    return vectors[:node_count, :dim].copy(), vectors[node_count:, :dim].copy()


def _compute_rate_multipliers(entry_rows: np.ndarray, values: np.ndarray, node_count: int) -> np.ndarray:
    """Return a higher learning rate for rows of small entries, as in a dense graph, whose gradients are small."""
    is_diagonal = entry_rows[:, 0] + node_count == entry_rows[:, 1]
    squares = np.where(is_diagonal, 0, np.square(values))
    norms = np.sqrt(sum(np.bincount(rows, squares, 2 * node_count) for rows in entry_rows.T))
    return np.clip(_REFERENCE_ROW_NORM * compute_reciprocal(norms), 1, _MAX_RATE_MULTIPLIER).astype(np.float32)


@kernel
def compute_block_updates(
    vectors: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    weight_decay: np.ndarray,
    negatives: int,
    learning_rate: float,
    errors: np.ndarray,
    updates: np.ndarray,
) -> None:
    """Set `updates` to −learning_rate / 2 times the objective's gradient for a block's `rows`: 16 of U, 16 of V."""
    left_rows = rows[:_BLOCK_SIZE]
    right_rows = rows[_BLOCK_SIZE:]
    for i in range(0, _BLOCK_SIZE, TILE_ROWS):
        for j in range(0, _BLOCK_SIZE, TILE_COLUMNS):
            compute_dot_tile(errors, i, j, vectors, left_rows, vectors, right_rows)
    for i in range(_BLOCK_SIZE):
        residual = targets[i] - errors[i, i]
        for j in range(_BLOCK_SIZE):
            errors[i, j] *= np.float32(-learning_rate * negatives / (_BLOCK_SIZE - 1))
        errors[i, i] = learning_rate * residual
    for i in range(0, _BLOCK_SIZE, TILE_ROWS):
        combine_tile(updates, 0, errors, i, vectors, right_rows)
        combine_tile(updates, _BLOCK_SIZE, errors.T, i, vectors, left_rows)
    for slot in range(_SLOTS_PER_BLOCK):
        row = rows[slot]
        shrinkage = np.float32(min(0.25, learning_rate * weight_decay[row]))
        for k in range(vectors.shape[1]):
            updates[slot, k] -= shrinkage * vectors[row, k]


@kernel
def _clip_updates(updates: np.ndarray, rows: np.ndarray, rate_multipliers: np.ndarray) -> None:
    """Clip each update by its norm. The gradient is cubic in the vectors' norms, so one overshoot could diverge."""
    for slot in range(len(rows)):
        squared_norm = np.float32(0)
        for k in range(updates.shape[1]):
            squared_norm += updates[slot, k] * updates[slot, k]
        norm_ratio = rate_multipliers[rows[slot]] * np.sqrt(squared_norm) / np.float32(_MAX_UPDATE_NORM)
        if norm_ratio > 1:
            for k in range(updates.shape[1]):
                updates[slot, k] /= norm_ratio


@kernel
def _train_rounds(
    shard_count: int,
    entry_rows: np.ndarray,
    values: np.ndarray,
    weight_decay: np.ndarray,
    negatives: int,
    learning_rates: np.ndarray,
    seed: int,
    vectors: np.ndarray,
    rows: np.ndarray,
    updates: np.ndarray,
    rate_multipliers: np.ndarray,
    update_counts: np.ndarray,
    counters: np.ndarray,
    thread: int,
) -> bool:
    """Run one round per learning rate, as a worker of `run_rounds`."""
    block_count = len(rows) // _SLOTS_PER_BLOCK
    errors = np.empty((_BLOCK_SIZE, _BLOCK_SIZE), np.float32)
    targets = np.empty(block_count * _BLOCK_SIZE, np.float32)
    multiplicities = np.ones(len(rows), np.int32)
    while True:
        task = claim_task(counters, thread, shard_count, 2 * len(learning_rates))
        if task < 0:
            return task == ALL_DONE
        phase, shard = divmod(task, shard_count)
        round_index = phase // 2
        start_block = block_count * shard // shard_count
        stop_block = block_count * (shard + 1) // shard_count
        if phase % 2:
            start_slot = start_block * _SLOTS_PER_BLOCK
            stop_slot = stop_block * _SLOTS_PER_BLOCK
            apply_updates(
                vectors, rows, multiplicities, updates, rate_multipliers, update_counts[thread], start_slot, stop_slot
            )
        else:
            for sample in range(start_block * _BLOCK_SIZE, stop_block * _BLOCK_SIZE):
                entry = hash_integers(seed, round_index * len(targets) + sample) % np.uint64(len(values))
                slot = sample + sample // _BLOCK_SIZE * _BLOCK_SIZE
                rows[slot] = entry_rows[entry, 0]
                rows[slot + _BLOCK_SIZE] = entry_rows[entry, 1]
                targets[sample] = values[entry]
            learning_rate = learning_rates[round_index]
            for block in range(start_block, stop_block):
                slot = block * _SLOTS_PER_BLOCK
                for next_row in rows[slot + _SLOTS_PER_BLOCK : min(block + 2, stop_block) * _SLOTS_PER_BLOCK]:
                    prefetch_row(vectors, next_row)
                block_rows = rows[slot : slot + _SLOTS_PER_BLOCK]
                block_targets = targets[block * _BLOCK_SIZE :]
                compute_block_updates(
                    vectors, block_rows, block_targets, weight_decay, negatives, learning_rate, errors, updates[slot:]
                )
                _clip_updates(updates[slot:], block_rows, rate_multipliers)
        finish_task(counters)
