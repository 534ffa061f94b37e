"""The blocks and rounds of `optim.skipgram` on a device.

A round gathers its blocks' rows in float16, computes their gradients by batched matrix products, and adds each row's
mean update. The vectors are fixed-point numbers: integer atomic additions give the same sum in any order.
"""

from collections.abc import Iterable

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from lacunet.core.progress import track_stage
from lacunet.core.random import derive_seed
from lacunet.gpu.launch import launch_kernel
from lacunet.gpu.random import draw_alias, generate_random_rows, hash_integers
from lacunet.gpu.transfer import download_tensor, upload_array
from lacunet.optim.skipgram import (
    INITIAL_SCALE,
    SHARED_NEGATIVES,
    WALK_END,
    build_noise_table,
    compute_rate_multipliers,
    compute_window_weights,
)

FIXED_POINT_SCALE = 2.0**22
ELEMENTS_PER_PROGRAM = 2048
_MAX_MAGNITUDE = 2**30  # half of the int32 range; only a diverging run exceeds it
_MAX_ELEMENTS_PER_ROUND = 2**26
_NODES_PER_BLOCK = 128  # as on the CPU: a larger round would average too many updates of each row


def train_on_device(
    device: torch.device,
    batches: Iterable[Tensor],
    n_walks: int,
    frequencies: np.ndarray,
    *,
    dim: int,
    window: int,
    negatives: int,
    learning_rate: float,
    seed: int,
) -> np.ndarray:
    """The equivalent of `train_skipgram` for `batches` on `device`. The result is NaN if training diverges."""
    node_count = len(frequencies)
    vectors = torch.zeros((2 * node_count, dim), dtype=torch.int32, device=device)  # centers, then contexts
    initial_scale = INITIAL_SCALE / dim * FIXED_POINT_SCALE / 128
    vectors[:node_count] = generate_random_rows(node_count, dim, derive_seed(seed, "skipgram"), device) * initial_scale
    if n_walks:
        trainer = RoundTrainer(vectors, frequencies, window, negatives)
        trained_count = 0
        with track_stage("Training on walks", n_walks) as advance:
            for walks in batches:
                rate_range = learning_rate * (1 - np.array([trained_count, trained_count + len(walks)]) / n_walks)
                trainer.train_batch(walks, derive_seed(seed, "negatives", trained_count), *rate_range.tolist())
                trained_count += len(walks)
                advance(len(walks))
        if max(abs(int(extreme)) for extreme in vectors.aminmax()) > _MAX_MAGNITUDE:
            return np.full((node_count, dim), np.nan, np.float32)
    return download_tensor(vectors[:node_count] / FIXED_POINT_SCALE)


class RoundTrainer:
    """Updates fixed-point `vectors` in place.

    Attributes:
        rows: For each block of the last round, the rows of its centers, its contexts and its negative samples.
    """

    def __init__(self, vectors: Tensor, frequencies: np.ndarray, window: int, negatives: int) -> None:
        device = vectors.device
        self._vectors = vectors
        self._negative_weight = negatives / SHARED_NEGATIVES
        self._noise_table = upload_array(build_noise_table(frequencies), device)
        self._rate_multipliers = upload_array(compute_rate_multipliers(frequencies), device).repeat(2)
        self._window_weights = upload_array(compute_window_weights(window), device)
        self._update_counts = torch.zeros(len(vectors), dtype=torch.int32, device=device)
        self._block_size = len(self._window_weights)
        slot_count = 2 * self._block_size + SHARED_NEGATIVES
        max_blocks = _MAX_ELEMENTS_PER_ROUND // (slot_count * max(vectors.shape[1], slot_count))
        block_count = max(2, min(int(np.count_nonzero(frequencies)) // _NODES_PER_BLOCK, max_blocks))
        self.rows = torch.empty((block_count, slot_count), dtype=torch.int32, device=device)
        self._gathered = torch.empty((*self.rows.shape, vectors.shape[1]), dtype=torch.float16, device=device)
        self._updates = torch.empty_like(self._gathered)

    def train_batch(self, walks: Tensor, seed: int, first_rate: float, last_rate: float) -> None:
        """Train on `walks`, with a learning rate that decays linearly from `first_rate` to `last_rate`."""
        walk_ids, hops = torch.nonzero(walks != WALK_END, as_tuple=True)
        padding = torch.arange(-len(hops) % self._block_size, device=walks.device)
        nodes = walks[walk_ids, hops]
        nodes = torch.cat([nodes, nodes[padding % len(nodes)]])
        walk_ids = torch.cat([walk_ids, len(walks) + padding]).int()  # each padding node is its own walk
        total_block_count = len(nodes) // self._block_size
        round_count = triton.cdiv(total_block_count, len(self.rows))
        for round_index in range(round_count):
            # A round's blocks are strided, so that a walk's later blocks see the updates of its earlier ones.
            blocks = range(round_index, total_block_count, round_count)
            rate = first_rate + (last_rate - first_rate) * round_index / round_count
            self._train_round(nodes, walk_ids, blocks, seed, rate)

    def _train_round(self, nodes: Tensor, walk_ids: Tensor, blocks: range, seed: int, rate: float) -> None:
        size = self._block_size
        gathered = self._gathered[: len(blocks)]
        updates = self._updates[: len(blocks)]
        centers = gathered[:, :size]
        targets = gathered[:, size:]
        dim = gathered.shape[2]
        slot_count = len(blocks) * gathered.shape[1]
        slots_per_program, column_count = _choose_tile(dim)
        grid = (-(-slot_count // slots_per_program),)
        slot_arguments = self._vectors, self.rows, self._update_counts, slot_count, dim, slots_per_program, column_count
        block_arguments = blocks.start, blocks.step, size, SHARED_NEGATIVES
        sampling_arguments = self._noise_table, len(self._noise_table), seed, len(self._vectors) // 2
        self._update_counts.zero_()
        launch_kernel(_gather_slots, grid, gathered, nodes, *sampling_arguments, *block_arguments, *slot_arguments)

        scores = torch.bmm(centers, targets.mT)
        center_count = len(blocks) * size
        tile = _choose_tile(size + SHARED_NEGATIVES)
        launch_kernel(
            _convert_scores,
            (-(-center_count // tile[0]),),
            scores,
            center_count,
            walk_ids,
            self._window_weights,
            self._negative_weight,
            *block_arguments,
            *tile,
        )
        torch.bmm(scores, targets, out=updates[:, :size])
        torch.bmm(scores.mT, centers, out=updates[:, size:])
        launch_kernel(_apply_updates, grid, updates, self._rate_multipliers, rate, *slot_arguments)


def _choose_tile(column_count: int) -> tuple[int, int]:
    """Return the rows and the columns of a program's tile. Both are powers of 2."""
    padded_count = 1 << (column_count - 1).bit_length()
    return max(1, ELEMENTS_PER_PROGRAM // max(padded_count, 16)), padded_count


_SCALE = tl.constexpr(FIXED_POINT_SCALE)


@triton.jit(do_not_specialize=["noise_count", "seed", "node_count", "first_block", "block_stride", "slot_count"])
def _gather_slots(
    gathered: tl.tensor,
    nodes: tl.tensor,
    noise_table: tl.tensor,
    noise_count: int,
    seed: tl.int64,
    node_count: int,
    first_block: int,
    block_stride: int,
    BLOCK_SIZE: tl.constexpr,
    NEGATIVES: tl.constexpr,
    vectors: tl.tensor,
    slot_rows: tl.tensor,
    update_counts: tl.tensor,
    slot_count: int,
    DIM: tl.constexpr,
    SLOTS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Choose each slot's row, count it, and copy its vector."""
    slots = tl.program_id(0) * SLOTS + tl.arange(0, SLOTS)
    is_slot = slots < slot_count
    blocks = first_block + slots // (2 * BLOCK_SIZE + NEGATIVES) * block_stride
    offsets = slots % (2 * BLOCK_SIZE + NEGATIVES)
    is_negative = offsets >= 2 * BLOCK_SIZE
    bits = hash_integers(seed, blocks * NEGATIVES + offsets)
    samples = draw_alias(noise_table, 0, noise_count, bits, is_slot & is_negative)
    rows = tl.where(is_negative, samples, tl.load(nodes + blocks * BLOCK_SIZE + offsets % BLOCK_SIZE, is_slot, 0))
    rows += tl.where(offsets >= BLOCK_SIZE, node_count, 0)
    tl.store(slot_rows + slots, rows, is_slot)
    tl.atomic_add(update_counts + rows, 1, is_slot, sem="relaxed")
    columns = tl.arange(0, COLUMNS)[None, :]
    mask = is_slot[:, None] & (columns < DIM)
    elements = tl.load(vectors + rows[:, None].to(tl.int64) * DIM + columns, mask, 0)
    tl.store(gathered + slots[:, None] * DIM + columns, (elements.to(tl.float32) * (1 / _SCALE)).to(tl.float16), mask)


@triton.jit(do_not_specialize=["center_count", "first_block", "block_stride"])
def _convert_scores(
    scores: tl.tensor,
    center_count: int,
    walk_ids: tl.tensor,
    window_weights: tl.tensor,
    negative_weight: float,
    first_block: int,
    block_stride: int,
    BLOCK_SIZE: tl.constexpr,
    NEGATIVES: tl.constexpr,
    CENTERS: tl.constexpr,
    TARGETS: tl.constexpr,
) -> None:
    """Replace each score by the objective's derivative with respect to it."""
    centers = (tl.program_id(0) * CENTERS + tl.arange(0, CENTERS))[:, None]
    targets = tl.arange(0, TARGETS)[None, :]
    is_center = centers < center_count
    is_context = is_center & (targets < BLOCK_SIZE)
    block_ids = walk_ids + (first_block + centers // BLOCK_SIZE * block_stride) * BLOCK_SIZE
    offsets = centers % BLOCK_SIZE
    is_same_walk = tl.load(block_ids + offsets, is_center, 0) == tl.load(block_ids + targets, is_context, 0)
    positive_weights = tl.load(window_weights + offsets * BLOCK_SIZE + targets, is_context & is_same_walk, 0)
    total_weights = tl.where(is_context, positive_weights, tl.sum(positive_weights, 1)[:, None] * negative_weight)
    pointers = scores + centers * (BLOCK_SIZE + NEGATIVES) + targets
    mask = is_center & (targets < BLOCK_SIZE + NEGATIVES)
    probabilities = tl.sigmoid(tl.maximum(tl.load(pointers, mask, 0).to(tl.float32), -30.0))
    tl.store(pointers, (positive_weights - total_weights * probabilities).to(tl.float16), mask)


@triton.jit(do_not_specialize=["slot_count"])
def _apply_updates(
    updates: tl.tensor,
    rate_multipliers: tl.tensor,
    rate: float,
    vectors: tl.tensor,
    slot_rows: tl.tensor,
    update_counts: tl.tensor,
    slot_count: int,
    DIM: tl.constexpr,
    SLOTS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Add each slot's part of its row's mean update."""
    slots = tl.program_id(0) * SLOTS + tl.arange(0, SLOTS)
    is_slot = slots < slot_count
    rows = tl.load(slot_rows + slots, is_slot, 0)
    scales = rate * _SCALE * tl.load(rate_multipliers + rows) / tl.load(update_counts + rows, is_slot, 1)
    columns = tl.arange(0, COLUMNS)[None, :]
    mask = is_slot[:, None] & (columns < DIM)
    steps = tl.load(updates + slots[:, None] * DIM + columns, mask, 0).to(tl.float32) * scales[:, None]
    pointers = vectors + rows[:, None].to(tl.int64) * DIM + columns
    tl.atomic_add(pointers, tl.floor(steps + 0.5).to(tl.int32), mask, sem="relaxed")
