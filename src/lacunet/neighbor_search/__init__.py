"""Nearest-neighbor search: top-k selection, spherical k-means and an inverted-file (IVF) index."""
