"""Launching a Triton kernel."""

import triton


def launch_kernel(kernel: triton.JITFunction, grid: tuple[int, ...], *arguments: object, warp_count: int = 4) -> None:
    """Run a program of `kernel` for each point of `grid`, which may be empty."""
    if all(grid):
        # The default of enable_fp_fusion depends on Triton's version, and Triton warns about that.
        kernel[grid](*arguments, num_warps=warp_count, enable_fp_fusion=True)
