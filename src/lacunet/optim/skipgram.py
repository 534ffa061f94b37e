"""Skip-gram with negative sampling (Mikolov, Sutskever, Chen, Corrado and Dean, NeurIPS 2013), in blocks.

    max Σ_(u,v) log σ(x_u·c_v) + k E log σ(−x_u·c_w)        (u, v) co-occur in a window; w ~ frequency^0.75

A block is 16 consecutive nodes of a walk, which share 32 negative samples. Its scores and both gradients are three
small matrix products. Pairs that span two blocks are dropped and the others are weighted up, so that a node has as
many contexts as under word2vec's dynamic window. Walks on a sparse graph often backtrack, so a node that occurs
several times in a block is computed once, with the weights of its occurrences summed.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from lacunet.core.jit import kernel
from lacunet.core.parallel import get_thread_count
from lacunet.core.progress import track_stage
from lacunet.core.random import create_rng, derive_seed, hash_integers
from lacunet.core.rows import compute_reciprocal
from lacunet.linalg.intrinsics import TILE_COLUMNS, TILE_ROWS, combine_tile, compute_dot_tile, prefetch_row
from lacunet.optim.alias import build_alias_table, draw_alias
from lacunet.optim.scheduler import (
    ALL_DONE,
    ThreadCountTuner,
    allocate_tiled,
    apply_updates,
    claim_task,
    finish_task,
    run_rounds,
)

WALK_END = -1
SHARED_NEGATIVES = 32
_NOISE_EXPONENT = 0.75
INITIAL_SCALE = 4.0  # divided by dim; with word2vec's 1, much of a single epoch is spent leaving the origin
_RATE_MULTIPLIER_RANGE = (0.25, 2.5)
_ROWS_PER_CHUNK = 2**16


def train_skipgram(
    batches: Iterable[np.ndarray],
    n_walks: int,
    frequencies: np.ndarray,
    *,
    dim: int,
    window: int,
    negatives: int,
    learning_rate: float,
    seed: int,
    tied: bool = False,
) -> np.ndarray:
    """Train for one epoch on the walks, and return the center vectors.

    Args:
        batches: Int32 arrays with one walk per row, padded with `WALK_END`. An edge is a walk of two nodes.
        n_walks: The number of walks in all batches, over which the learning rate decays to zero.
        frequencies: How often each node occurs, in any unit.
        dim: The dimension of the vectors.
        window: The maximum distance between a center and its context.
        negatives: The weight of the negative samples, as their number per positive pair.
        learning_rate: The initial learning rate.
        seed: The random seed.
        tied: Use one vector for a node as a center and as a context.
    """
    node_count = len(frequencies)
    context_offset = 0 if tied else node_count
    vectors = allocate_tiled(context_offset + node_count, dim)  # centers, then contexts
    rng = create_rng(seed, "skipgram")
    for start in range(0, node_count, _ROWS_PER_CHUNK):
        chunk = vectors[start : min(start + _ROWS_PER_CHUNK, node_count), :dim]
        chunk[:] = (2 * rng.random(chunk.shape, np.float32) - 1) * (INITIAL_SCALE / dim)
    if not n_walks:
        return vectors[:node_count, :dim]

    noise_table = build_noise_table(frequencies)
    window_weights = compute_window_weights(window)
    block_size = len(window_weights)
    rate_multipliers = np.resize(compute_rate_multipliers(frequencies), len(vectors))

    blocks_per_round = int(np.clip(np.count_nonzero(frequencies) // 128, 2, 128))
    slot_count = blocks_per_round * (2 * block_size + SHARED_NEGATIVES)
    rows = np.zeros(slot_count, np.int32)
    multiplicities = np.ones(slot_count, np.int32)
    updates = allocate_tiled(slot_count, dim)
    max_threads = min(get_thread_count(), blocks_per_round // 2)
    update_counts = np.zeros((max_threads, len(vectors)), np.int32)
    state = vectors, rows, multiplicities, updates, rate_multipliers, update_counts

    tuner = ThreadCountTuner(max_threads)
    trained_count = 0
    with track_stage("Training on walks", n_walks) as advance:
        for walks in batches:
            nodes, walk_ids = _concatenate_walks(walks, block_size)
            rate_range = learning_rate * (1 - np.array([trained_count, trained_count + len(walks)]) / n_walks)
            batch_seed = derive_seed(seed, "negatives", trained_count)
            problem = nodes, walk_ids, noise_table, batch_seed, context_offset, window_weights, negatives, rate_range
            with tuner.time_batch(len(nodes)) as thread_count:
                run_rounds(partial(_train_rounds, thread_count, *problem, *state), thread_count)
            trained_count += len(walks)
            advance(len(walks))
    return vectors[:node_count, :dim].copy()


def build_noise_table(frequencies: np.ndarray) -> np.ndarray:
    """Return the alias table of the negative samples."""
    return build_alias_table(frequencies**_NOISE_EXPONENT)


def compute_rate_multipliers(frequencies: np.ndarray) -> np.ndarray:
    """Return each node's factor on the learning rate.

    A rare node gets few updates, and a frequent one benefits from less gradient noise.
    """
    multipliers = np.sqrt(frequencies[frequencies > 0].mean() * compute_reciprocal(frequencies))
    return multipliers.clip(*_RATE_MULTIPLIER_RANGE).astype(np.float32)


def compute_window_weights(window: int) -> np.ndarray:
    """Return the weight of each pair of positions in a block."""
    block_size = 16 * -(-3 * window // 32)
    distances = np.abs(np.subtract.outer(np.arange(block_size), np.arange(block_size)))
    probabilities = np.where(distances > 0, np.maximum(0, 1 - (distances - 1) / window), 0)
    return (probabilities * (block_size * (window + 1) / probabilities.sum())).astype(np.float32)


def _concatenate_walks(walks: np.ndarray, block_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes, padded to a multiple of `block_size`, and their walk ids. Each padding node has its own id."""
    is_node = walks != WALK_END
    nodes = walks[is_node]
    padding = -len(nodes) % block_size
    lengths = np.r_[np.count_nonzero(is_node, axis=1), np.ones(padding, int)]
    walk_ids = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    return np.pad(nodes, (0, padding), "wrap"), walk_ids


@kernel
def _approximate_sigmoid(logit: np.float32) -> np.float32:
    """Return the logistic function within 1e-4, by a Padé approximant of tanh, which vectorizes where exp does not."""
    x = min(max(logit * np.float32(0.5), np.float32(-4.97)), np.float32(4.97))
    x2 = x * x
    numerator = np.float32(135135) + x2 * (np.float32(17325) + x2 * (np.float32(378) + x2))
    denominator = np.float32(135135) + x2 * (np.float32(62370) + x2 * (np.float32(3150) + x2 * np.float32(28)))
    return np.float32(0.5) + np.float32(0.5) * x * numerator / denominator


@kernel
def deduplicate_block(
    nodes: np.ndarray, context_offset: int, rows: np.ndarray, multiplicities: np.ndarray, inverse: np.ndarray
) -> int:
    """Write a block's unique nodes, as centers and then as contexts, to the end of `rows`. Return the first slot.

    inverse[i] is set to the index of nodes[i] among the unique nodes. Padding slots get a multiplicity of 0.
    """
    unique_count = 0
    for i in range(len(nodes)):
        first_occurrence = np.int32(i)
        for j in range(len(nodes)):
            first_occurrence = min(first_occurrence, np.int32(j if nodes[j] == nodes[i] else i))
        # Branchless, since a branch on first_occurrence == i is mostly mispredicted.
        inverse[i] = unique_count
        inverse[i] = inverse[first_occurrence]
        unique_count += int(first_occurrence == i)
    padded_count = -(-unique_count // TILE_ROWS) * TILE_ROWS
    start = len(rows) - 2 * padded_count
    for slot in range(len(rows)):
        rows[slot] = nodes[0]
        multiplicities[slot] = 0
    for i in range(len(nodes)):
        slot = start + inverse[i]
        rows[slot] = nodes[i]
        rows[slot + padded_count] = context_offset + nodes[i]
        multiplicities[slot] += 1
        multiplicities[slot + padded_count] += 1
    return start


@kernel
def compute_block_updates(
    vectors: np.ndarray,
    rows: np.ndarray,
    inverse: np.ndarray,
    walk_ids: np.ndarray,
    window_weights: np.ndarray,
    negatives: int,
    learning_rate: float,
    scratch: np.ndarray,
    updates: np.ndarray,
    next_rows: np.ndarray,
) -> None:
    """Set `updates` to `learning_rate` times the objective's gradient for `rows`: centers, contexts, then negatives.

    `next_rows` are prefetched meanwhile.
    """
    center_count = (len(rows) - SHARED_NEGATIVES) // 2
    centers = rows[:center_count]
    targets = rows[center_count:]
    pair_count = center_count * len(targets)
    scores = scratch[0, :pair_count]
    positive_weights = scratch[1, :pair_count]
    total_weights = scratch[2, :pair_count]
    score_matrix = scores.reshape(center_count, len(targets))
    prefetched_count = 0
    for i in range(0, center_count, TILE_ROWS):
        for j in range(0, len(targets), TILE_COLUMNS):
            compute_dot_tile(score_matrix, i, j, vectors, centers, vectors, targets)
            for _ in range(min(2, len(next_rows) - prefetched_count)):
                prefetch_row(vectors, next_rows[prefetched_count])
                prefetched_count += 1
    # Unsigned indices skip Numba's wraparound check.
    positive_weights[:] = 0
    for j in range(len(window_weights)):
        for i in range(len(window_weights)):
            pair = np.uint64(inverse[i] * len(targets) + inverse[j])
            weight = window_weights[j, i]
            positive_weights[pair] += weight if walk_ids[i] == walk_ids[j] else np.float32(0)
    for row_start in range(0, pair_count, len(targets)):
        context_weight = np.float32(0)
        for j in range(center_count):
            total_weights[np.uint64(row_start + j)] = positive_weights[np.uint64(row_start + j)]
            context_weight += positive_weights[np.uint64(row_start + j)]
        negative_weight = context_weight * np.float32(negatives / SHARED_NEGATIVES)
        for j in range(SHARED_NEGATIVES):
            total_weights[np.uint64(row_start + center_count + j)] = negative_weight
    for k in range(pair_count):  # each score becomes the update's coefficient for its pair
        gradient = positive_weights[k] - total_weights[k] * _approximate_sigmoid(scores[k])
        scores[k] = np.float32(learning_rate) * gradient
    for i in range(0, center_count, TILE_ROWS):
        combine_tile(updates, 0, score_matrix, i, vectors, targets)
    for j in range(0, len(targets), TILE_ROWS):
        combine_tile(updates, center_count, score_matrix.T, j, vectors, centers)


@kernel
def _train_rounds(
    shard_count: int,
    nodes: np.ndarray,
    walk_ids: np.ndarray,
    noise_table: np.ndarray,
    seed: int,
    context_offset: int,
    window_weights: np.ndarray,
    negatives: int,
    rate_range: np.ndarray,
    vectors: np.ndarray,
    rows: np.ndarray,
    multiplicities: np.ndarray,
    updates: np.ndarray,
    rate_multipliers: np.ndarray,
    update_counts: np.ndarray,
    counters: np.ndarray,
    thread: int,
) -> bool:
    """Train on one batch, as a worker of `run_rounds`. The learning rate decays linearly over `rate_range`."""
    block_size = len(window_weights)
    slots_per_block = 2 * block_size + SHARED_NEGATIVES
    total_block_count = len(nodes) // block_size
    blocks_per_round = len(rows) // slots_per_block
    round_count = (total_block_count + blocks_per_round - 1) // blocks_per_round
    scratch = np.zeros((3, block_size * (block_size + SHARED_NEGATIVES)), np.float32)
    inverses = np.empty((blocks_per_round, block_size), np.int32)
    first_slots = np.empty(blocks_per_round, np.int64)
    while True:
        task = claim_task(counters, thread, shard_count, 2 * round_count)
        if task < 0:
            return task == ALL_DONE
        phase, shard = divmod(task, shard_count)
        round_index = phase // 2
        # A round's blocks are strided, so that a walk's later blocks see the updates of its earlier ones.
        block_count = (total_block_count - round_index + round_count - 1) // round_count
        start_block = block_count * shard // shard_count
        stop_block = block_count * (shard + 1) // shard_count
        if phase % 2:
            apply_updates(
                vectors,
                rows[: block_count * slots_per_block],
                multiplicities,
                updates,
                rate_multipliers,
                update_counts[thread],
                start_block * slots_per_block,
                stop_block * slots_per_block,
            )
        else:
            for block in range(start_block, stop_block):
                start = (round_index + block * round_count) * block_size
                slot = block * slots_per_block
                block_nodes = nodes[start : start + block_size]
                positives = slice(slot, slot + 2 * block_size)
                first_slots[block] = slot + deduplicate_block(
                    block_nodes, context_offset, rows[positives], multiplicities[positives], inverses[block]
                )
                for i in range(SHARED_NEGATIVES):
                    negative = draw_alias(noise_table, 0, len(noise_table), hash_integers(seed, start + i))
                    rows[slot + 2 * block_size + i] = context_offset + negative
            learning_rate = rate_range[0] + (rate_range[1] - rate_range[0]) * round_index / round_count
            for block in range(start_block, stop_block):
                if block + 1 < stop_block:
                    next_rows = rows[first_slots[block + 1] : (block + 2) * slots_per_block]
                else:
                    next_rows = rows[:0]
                compute_block_updates(
                    vectors,
                    rows[first_slots[block] : (block + 1) * slots_per_block],
                    inverses[block],
                    walk_ids[(round_index + block * round_count) * block_size :],
                    window_weights,
                    negatives,
                    learning_rate,
                    scratch,
                    updates[first_slots[block] :],
                    next_rows,
                )
        finish_task(counters)
