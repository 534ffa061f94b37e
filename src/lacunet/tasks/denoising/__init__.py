"""Posterior edge probabilities from the given ones and the rest of the graph."""
