"""Counter-based random numbers in Triton, with the same bits as their Numba equivalents."""

import torch
import triton
import triton.language as tl

from lacunet.gpu.launch import launch_kernel

_ELEMENTS_PER_PROGRAM = 2048


@triton.jit
def hash_integers(seed: tl.tensor, item: tl.tensor) -> tl.tensor:
    """The equivalent of `core.random.hash_integers`."""
    bits = seed.to(tl.uint64) + (item.to(tl.uint64) + 1) * 0x9E3779B97F4A7C15
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


@triton.jit
def draw_alias(table: tl.tensor, start: tl.tensor, stop: tl.tensor, bits: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """The equivalent of `optim.alias.draw_alias`. The result is −1 where `mask` is false."""
    slot = start + (((bits >> 32) * (stop - start).to(tl.uint64)) >> 32).to(tl.int64)
    uses_alias = (bits & 0x7FFFFFFF).to(tl.int32) > tl.load(table + 3 * slot + 2, mask, 0)
    return tl.load(table + 3 * slot + uses_alias.to(tl.int64), mask, -1)


def generate_random_rows(row_count: int, column_count: int, seed: int, device: torch.device) -> torch.Tensor:
    """Return `linalg.random_rows.generate_random_rows` of the keys 0 to `row_count` − 1: uniform in (−128, 128)."""
    words = torch.empty((row_count, triton.cdiv(column_count, 8)), dtype=torch.int64, device=device)
    grid = (triton.cdiv(words.numel(), _ELEMENTS_PER_PROGRAM),)
    launch_kernel(_fill_words, grid, words, words.numel(), seed, _ELEMENTS_PER_PROGRAM)
    return words.view(torch.int8)[:, :column_count].float().add_(0.5)


@triton.jit(do_not_specialize=["word_count", "seed"])
def _fill_words(words: tl.tensor, word_count: tl.int64, seed: tl.int64, TILE: tl.constexpr) -> None:
    indices = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    tl.store(words + indices, hash_integers(seed, indices).to(tl.int64), indices < word_count)
