"""Baselines that use no embedding."""
