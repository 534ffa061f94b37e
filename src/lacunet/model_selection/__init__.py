"""Splitters, negative sampling, graph perturbation and metrics."""
