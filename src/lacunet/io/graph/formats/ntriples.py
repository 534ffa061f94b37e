"""RDF's N-Triples and N-Quads."""

import re
from dataclasses import replace

import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count
from lacunet.io.graph.formats.source import GraphSource
from lacunet.io.options import ReadOptions
from lacunet.io.tabular.delimited import read_lines
from lacunet.io.tabular.table import LINE, Table
from lacunet.io.tabular.text import TextFile

_RESOURCE = r"<[^>\s]*>|_:[^\s<]+"
_LITERAL = r'"(?:[^"\\]|\\.)*"(?:@[\w-]+|\^\^<[^>]*>)?'
_STATEMENT = (
    rf"^(?P<subject>{_RESOURCE})\s*(?P<predicate><[^>\s]*>)\s*(?:(?P<object>{_RESOURCE})|{_LITERAL})"
    rf"\s*(?:{_RESOURCE})?\s*\.\s*(?:#.*)?$"
)


def has_ntriples_rows(head: str) -> bool:
    """Return whether the first line that is not a comment is an RDF statement."""
    first_line = next((line for line in head.splitlines() if line.strip() and not line.startswith("#")), "")
    return re.match(_STATEMENT, first_line) is not None


def read_ntriples(text: TextFile, options: ReadOptions) -> GraphSource:
    """Read the statements whose object is a resource. Ids are IRIs without their angle brackets."""
    batches = []
    for lines in read_lines(text):
        statements = lines.filter(~pl.col("text").str.starts_with("#"))
        rows = statements["text"].str.extract_groups(_STATEMENT).struct.unnest()
        if len(invalid := statements.filter(rows["subject"].is_null())):
            location = f"{text.name}, line {invalid[0, LINE]}"
            raise InputError(f"{location}: {invalid[0, 'text']!r:.80} is not an N-Triples statement. Correct it.")
        batches.append(rows.select(pl.all().str.strip_chars("<>"), statements[LINE]))
    if not batches:
        raise InputError(f"{text.name} is empty. Check that it is complete.")
    triples = pl.concat(batches)
    table = replace(Table.from_frame(text.name, triples.drop_nulls("object")), separator=" ")
    if literal_count := triples["object"].null_count():
        template = "{name}: skipped {count} whose object is a literal."
        count = format_count(literal_count, "statement")
        table.diagnostics.append(Diagnostic("skipped_literals", template, name=text.name, count=count))
    return GraphSource(table, edge_type_column="predicate")
