"""The output of NetworkX's `write_edgelist`, with rows such as: a b {'weight': 2}."""

import re
from dataclasses import replace

import polars as pl

from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.delimited import read_lines
from lacunet.io.tabular.table import LINE, Table
from lacunet.io.tabular.text import TextFile

_ROW_PATTERN = r"^(?P<source>\S+)[ \t]+(?P<target>\S+)[ \t]+(?P<data>\{.*\})$"
_VALUE_PATTERN = r"(?:np\.\w+\()?([^,})]*)"  # 2.5 or np.float64(2.5)


def has_dict_rows(head: str) -> bool:
    """Return whether a file's first line is two nodes and a dict."""
    return re.match(_ROW_PATTERN, head.partition("\n")[0]) is not None


def read_networkx_edgelist(text: TextFile, options: ReadOptions) -> GraphSource:
    """Read the edges, with a column for each dict key. A missing weight is 1."""
    rows = pl.concat(
        lines["text"].str.extract_groups(_ROW_PATTERN).struct.unnest().insert_column(0, lines[LINE])
        for lines in read_lines(text)
    )
    prefixes = rows["data"].str.extract_all(r"'\w+': ").explode().drop_nulls().unique(maintain_order=True)
    columns = {prefix.strip("': "): rows["data"].str.extract(prefix + _VALUE_PATTERN) for prefix in prefixes}
    if "weight" in columns:
        columns["weight"] = columns["weight"].fill_null("1")
    columns = {name: column for name, column in columns.items() if name not in ("source", "target")}
    return GraphSource(replace(Table.from_frame(text.name, rows.drop("data").with_columns(**columns)), separator=" "))
