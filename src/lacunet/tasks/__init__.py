"""Downstream tasks: similarity search, link prediction, node classification, clustering and imputation."""
