"""pandas frames and series, whose index may make them an adjacency matrix or a weighted edge list."""

lazy import pandas as pd

from lacunet.io.graph.formats.edge_table import read_frame
from lacunet.io.graph.formats.matrices import read_named_matrix
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.frames import is_instance_of
from lacunet.io.tabular.table import normalize_name


def is_pandas_object(value: object) -> bool:
    """Return whether `value` is a pandas DataFrame or Series."""
    return is_instance_of(value, "pandas", "DataFrame") or is_instance_of(value, "pandas", "Series")


def read_pandas(data: pd.DataFrame | pd.Series, options: ReadOptions) -> GraphSource:
    """Read a frame whose index equals its columns as a matrix, and a series indexed by pairs as weights."""
    if isinstance(data, pd.DataFrame):
        if _is_adjacency_matrix(data, options):
            return read_named_matrix(data.fillna(0).to_numpy(), data.index.tolist())
    elif _is_weight_series(data, options):
        data = data.rename("weight")
    return read_frame(data, options)


def _is_adjacency_matrix(frame: pd.DataFrame, options: ReadOptions) -> bool:
    if not frame.index.equals(frame.columns):
        return False
    # A frame with the labels 0, 1 and 2 on both axes may also be three weighted edges.
    return options.format == "matrix" or len(frame) > 3 or frame.index.tolist() != list(range(len(frame)))


def _is_weight_series(series: pd.Series, options: ReadOptions) -> bool:
    """Return whether a series maps pairs to numbers for which neither its name nor `options` sets a role."""
    has_probability_name = normalize_name(str(series.name)) in ("probability", "probabilities")
    has_role = options.weight or options.probability or has_probability_name
    return series.index.nlevels == 2 and series.dtype.kind in "biuf" and not has_role
