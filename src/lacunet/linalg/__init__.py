"""The compute backend, sparse and dense products, randomized SVD, quantization and SIMD intrinsics."""
