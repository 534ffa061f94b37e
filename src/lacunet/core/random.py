"""Random numbers that depend on the seed and the work item, never on the thread that draws them."""

import zlib

import numpy as np

from lacunet.core.jit import kernel

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def create_rng(seed: int, *purpose: str | int) -> np.random.Generator:
    """Return a NumPy generator for one purpose, such as `create_rng(seed, "holdout", fold)`."""
    keys = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in purpose]
    return np.random.default_rng([seed, *keys])


def derive_seed(seed: int, *purpose: str | int) -> int:
    """Return a seed for one purpose, to pass to `hash_integers` or `create_stream` inside a kernel."""
    return int(create_rng(seed, *purpose).integers(2**62))


@kernel
def hash_integers(seed: int, item: int) -> np.uint64:
    """Hash two integers to 64 random bits, by SplitMix64's finalizer (Steele, Lea and Flood, 2014)."""
    bits = np.uint64(seed) + (np.uint64(item) + np.uint64(1)) * _GOLDEN_GAMMA
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def create_stream(seed: int, item: int) -> np.ndarray:
    """Return the state of a work item's own random stream, for `draw_bits`, `draw_uniform` and `draw_integer`."""
    state = np.empty(1, np.uint64)
    state[0] = hash_integers(seed, item)
    return state


@kernel
def draw_bits(state: np.ndarray) -> np.uint64:
    """Draw 64 random bits."""
    state[0] += _GOLDEN_GAMMA
    return hash_integers(state[0], 0)


@kernel
def draw_uniform(state: np.ndarray) -> float:
    """Draw a float uniformly from [0, 1)."""
    return float(np.int64(draw_bits(state) >> np.uint64(11))) * 2.0**-53


@kernel
def draw_integer(state: np.ndarray, bound: int) -> np.int64:
    """Draw an integer from 0 to `bound` − 1."""
    return np.int64(draw_uniform(state) * bound)
