"""Blend on a Dask cluster. Partitions are files in a shared directory, which tasks read and write."""
