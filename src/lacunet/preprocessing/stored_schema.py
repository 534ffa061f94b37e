"""The schema of a version 1 model, which stored only its encoder."""

import re

import polars as pl

from lacunet.core.schema import ColumnSchema, Schema
from lacunet.io.tabular.values import is_missing_marker
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.preprocessing.column_encoders import CategoryEncoder, QuantileEncoder

_MIN_TIMESTAMP = 1e7  # dates were stored as seconds since 1970, so larger knots may be dates or numbers
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def derive_schema(encoder: AttributeEncoder) -> Schema:
    """Return the schema that `encoder` implies. It has no date order or decimal separator; a batch supplies those."""
    schema = {}
    for column_encoder in encoder.column_encoders:
        if isinstance(column_encoder, QuantileEncoder):
            if all(abs(knot) < _MIN_TIMESTAMP for knot in column_encoder.knots):
                schema[column_encoder.column] = ColumnSchema("number")
        elif not isinstance(column_encoder, CategoryEncoder):
            schema[column_encoder.column] = ColumnSchema("string")
        elif set(column_encoder.values) <= {"true", "false"}:
            schema[column_encoder.column] = ColumnSchema("boolean")
        elif all(map(_INTEGER.fullmatch, column_encoder.values)):
            schema[column_encoder.column] = ColumnSchema("number")
        else:
            values = pl.Series(column_encoder.values, dtype=pl.String)
            literal_values = tuple(values.filter(is_missing_marker(values)).sort())
            schema[column_encoder.column] = ColumnSchema("string", literal_values=literal_values)
    return schema
