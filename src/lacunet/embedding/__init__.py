"""Embedding methods, one module each."""
