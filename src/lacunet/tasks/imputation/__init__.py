"""Imputation of missing node attribute values from the graph and from the other columns."""
