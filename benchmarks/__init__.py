"""Comparisons of Lacunet with other tools and with published results. Run `python -m benchmarks --help`."""
