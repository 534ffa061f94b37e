"""Ranking candidate nodes from positive examples alone."""
