"""Blend, the default embedding method."""
