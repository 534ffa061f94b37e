"""Sweeps, and the baselines that are not embeddings."""
