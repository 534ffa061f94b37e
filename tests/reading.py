"""Helpers for the tests of reading and writing."""

import pytest

from lacunet import InputError


def write_file(directory, content, name="edges.csv"):
    """Write text or bytes to a file, with no translation of line ends."""
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def get_edge_values(graph, matrix="adjacency"):
    """Return a value for each edge by its ids. An undirected edge is listed once, in the graph's node order."""
    values = getattr(graph, matrix)
    assert values.has_canonical_format
    assert graph.directed or (values != values.T).nnz == 0
    return {(graph.ids[u], graph.ids[v]): float(values[u, v]) for u, v in graph.edges()}


def capture_error(read, *arguments, **options):
    """Return the message of the `InputError` that a call raises."""
    with pytest.raises(InputError) as raised:
        read(*arguments, **options)
    return str(raised.value)
