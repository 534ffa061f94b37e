"""Overlapping modules and their enrichment in annotation terms."""
