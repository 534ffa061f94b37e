"""`RandomWalker` on a device. It samples from the same alias tables with the same random bits."""

from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from scipy.sparse import csr_array

from lacunet.gpu.launch import launch_kernel
from lacunet.gpu.random import draw_alias, hash_integers
from lacunet.gpu.transfer import download_tensor, upload_array
from lacunet.optim.skipgram import WALK_END
from lacunet.proximity.walks import RandomWalker

WALKS_PER_PROGRAM = 32


class DeviceWalker(RandomWalker):
    """A `RandomWalker` whose batches are tensors on `device`."""

    _visits_per_batch = 2**24

    def __init__(
        self, device: torch.device, transitions: csr_array, length: int, seed: int, p: float = 1.0, q: float = 1.0
    ) -> None:
        super().__init__(transitions, length, seed, p, q)
        self._device = device
        self._tables = [upload_array(array, device) for array in (self._indptr, self._alias_table)]
        self._fill_walks = _fill_first_order_walks
        if (self._biases != 1).any():
            self._tables += [
                upload_array(array, device) for array in (self._transitions.indices, self._transitions.data)
            ]
            self._tables.append(upload_array(self._biases, device, np.float64))
            self._fill_walks = _fill_second_order_walks

    def count_visits(self) -> np.ndarray:
        visit_counts = torch.zeros(self.n_nodes, dtype=torch.int64, device=self._device)
        for walks in self.generate_batches(1, "visits"):
            visit_counts += torch.bincount(walks[walks != WALK_END], minlength=self.n_nodes)
        return download_tensor(visit_counts.double())

    def _generate_walks(self, start_nodes: np.ndarray, seed: int) -> Any:
        walks = torch.empty((len(start_nodes), self.length), dtype=torch.int32, device=self._device)
        walks[:, 0] = upload_array(start_nodes, self._device)
        grid = (triton.cdiv(len(walks), WALKS_PER_PROGRAM),)
        launch_kernel(self._fill_walks, grid, *self._tables, walks, *walks.shape, seed, WALKS_PER_PROGRAM, warp_count=1)
        return walks


@triton.jit
def _load_row_bounds(indptr: tl.tensor, nodes: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Return each node's range of entries, which is empty for `WALK_END`."""
    return tl.load(indptr + nodes, nodes >= 0, 0), tl.load(indptr + nodes + 1, nodes >= 0, 0)


@triton.jit(do_not_specialize=["walk_count", "seed"])
def _fill_first_order_walks(
    indptr: tl.tensor,
    alias_table: tl.tensor,
    walks: tl.tensor,
    walk_count: int,
    length: int,
    seed: tl.int64,
    WALKS: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * WALKS + tl.arange(0, WALKS)
    nodes = tl.load(walks + rows * length, rows < walk_count, -1)
    counters = nodes.to(tl.int64) * length
    for hop in range(1, length):
        start, stop = _load_row_bounds(indptr, nodes)
        nodes = draw_alias(alias_table, start, stop, hash_integers(seed, counters + hop), start < stop)
        tl.store(walks + rows * length + hop, nodes, rows < walk_count)


@triton.jit
def _find_entries(
    indices: tl.tensor, start: tl.tensor, stop: tl.tensor, columns: tl.tensor, mask: tl.tensor
) -> tl.tensor:
    """Return the offset of each of `columns` in the sorted indices[start:stop], or −1. Search only within `mask`."""
    low = start
    high = tl.where(mask, stop, start)
    entries = tl.full(start.shape, -1, tl.int64)
    while tl.max(high - low) > 0:
        is_active = low < high
        middle = (low + high) >> 1
        values = tl.load(indices + middle, is_active, 0)
        entries = tl.where(is_active & (values == columns), middle, entries)
        low = tl.where(is_active & (values <= columns), middle + 1, low)
        high = tl.where(is_active & (values >= columns), middle, high)
    return entries


@triton.jit(do_not_specialize=["walk_count", "seed"])
def _fill_second_order_walks(
    indptr: tl.tensor,
    alias_table: tl.tensor,
    indices: tl.tensor,
    weights: tl.tensor,
    biases: tl.tensor,
    walks: tl.tensor,
    walk_count: int,
    length: int,
    seed: tl.int64,
    WALKS: tl.constexpr,
) -> None:
    return_bias = tl.load(biases)
    inward_bias = tl.load(biases + 1)
    outward_bias = tl.load(biases + 2)
    envelope = tl.maximum(inward_bias, outward_bias)
    return_excess = tl.zeros((WALKS,), tl.float64) + (return_bias - envelope)
    rows = tl.program_id(0) * WALKS + tl.arange(0, WALKS)
    nodes = tl.load(walks + rows * length, rows < walk_count, -1)
    previous = tl.full((WALKS,), -1, tl.int32)
    walk_seeds = hash_integers(seed, nodes)
    draw_counts = tl.zeros((WALKS,), tl.int64)
    for hop in range(1, length):
        start, stop = _load_row_bounds(indptr, nodes)
        previous_start, previous_stop = _load_row_bounds(indptr, previous)
        is_pending = start < stop
        # The return bias above the envelope is sampled separately, so a small p causes no more rejections.
        entries = _find_entries(indices, start, stop, previous, is_pending & (return_excess > 0))
        return_mass = return_excess * tl.load(weights + entries, entries >= 0, 0)
        is_unbiased = (previous < 0) | (stop - start == 1)
        next_nodes = tl.full((WALKS,), -1, tl.int32)
        while tl.max(is_pending.to(tl.int32)) > 0:
            draw_counts += tl.where(is_pending, 2, 0)
            proposals = draw_alias(alias_table, start, stop, hash_integers(walk_seeds, draw_counts), is_pending)
            uniform = (hash_integers(walk_seeds, draw_counts + 1) >> 11).to(tl.float64) * 2.0**-53
            thresholds = uniform * (envelope + return_mass)
            is_return = thresholds >= envelope
            needs_search = is_pending & (thresholds >= tl.minimum(inward_bias, outward_bias))
            is_inward = _find_entries(indices, previous_start, previous_stop, proposals, needs_search) >= 0
            bias = tl.where(proposals == previous, return_bias, tl.where(is_inward, inward_bias, outward_bias))
            next_nodes = tl.where(is_pending, tl.where(is_return, previous, proposals), next_nodes)
            is_pending &= ~(is_return | is_unbiased | (thresholds < bias))
        previous = nodes
        nodes = next_nodes
        tl.store(walks + rows * length + hop, nodes, rows < walk_count)
