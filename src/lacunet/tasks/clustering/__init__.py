"""Clustering of node vectors."""
