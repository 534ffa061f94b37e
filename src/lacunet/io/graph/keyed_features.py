"""Features in a JSON object that is keyed by node id, as the MUSAE data sets have them."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.exceptions import InputError
from lacunet.io.files import File, translate_read_errors
from lacunet.io.graph.features import MAX_FEATURES, convert_to_features
from lacunet.io.tabular.json_tables import has_json_signature, parse_json
from lacunet.io.tabular.table import Table


def is_keyed_features(source: object) -> bool:
    """Return whether `source` is a JSON file."""
    return isinstance(source, File) and (source.suffix == ".json" or has_json_signature(source.data))


def read_keyed_features(file: File) -> tuple[Table, csr_array]:
    """Return a table of ids, and a matrix with a row for each.

    Lists of integers are the indices of a node's features. Lists of floats, or of only 0 and 1, are dense rows.
    """
    rows, *others = parse_json(file, None).values()
    if others or not isinstance(rows, dict):
        raise InputError(f'{file.name} must be one JSON object that maps node ids to lists: {{"a": [3, 17], ...}}.')
    for node, row in rows.items():
        if not isinstance(row, list) or not all(value is None or type(value) in (int, float) for value in row):
            raise InputError(
                f"{file.name}: the node {node!r} has {row!r:.60}, but features are lists of numbers. "
                "Pass the file as the node table."
            )
    table = Table.from_frame(file.name, pl.Series("id", list(rows), pl.String).to_frame())
    values = [value for row in rows.values() for value in row]
    lengths = np.array([len(row) for row in rows.values()])
    has_equal_lengths = len(set(lengths.tolist())) == 1
    are_integers = all(type(value) is int for value in values)
    if not are_integers or (has_equal_lengths and lengths[0] > 1 and set(values) <= {0, 1}):
        with translate_read_errors(file.name, "vectors of one length"):
            return table, convert_to_features(np.array(list(rows.values()), float), file.name)
    for node, row in rows.items():
        if row and not 0 <= min(row) <= max(row) < MAX_FEATURES:
            raise InputError(
                f"{file.name}: the node {node!r} has {row!r:.60}, but feature indices must be from 0 to "
                f"{MAX_FEATURES - 1:,}. Write the values of a dense vector as floats, such as 2.0."
            )
    shape = (len(rows), max(values, default=0) + 1)
    matrix = csr_array((np.ones(len(values)), np.array(values, np.int64), np.r_[0, np.cumsum(lengths)]), shape)
    features = convert_to_features(matrix, file.name)
    features.data[:] = 1  # an index may be listed twice
    table.diagnostics.append(f"{file.name}: each list was read as the indices of a node's features.")
    return table, features
