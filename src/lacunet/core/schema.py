"""The schema of a node table: the type and the parse rules that were inferred for each column."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

ValueType = Literal["string", "number", "boolean", "date"]


@dataclass(frozen=True)
class ColumnSchema:
    """How to parse the text of one column.

    Attributes:
        value_type: The type of the parsed values. Categories, tags and free text are "string".
        decimal: The decimal mark, or None if the column had only integers.
        day_first: Whether 01/02/2024 is in February, or None if the column had no date in that format.
        literal_values: Spellings of a missing value, such as "NA", that are observed values in this column.
    """

    value_type: ValueType
    decimal: str | None = None
    day_first: bool | None = None
    literal_values: tuple[str, ...] = ()


Schema = Mapping[str, ColumnSchema]


def serialize_schema(schema: Schema) -> dict[str, Any]:
    """Return `schema` as JSON data. The keys are part of the model file format."""
    return {
        name: {
            "type": column.value_type,
            "decimal": column.decimal,
            "day_first": column.day_first,
            "literal_values": list(column.literal_values),
        }
        for name, column in schema.items()
    }


def deserialize_schema(state: Mapping[str, Any]) -> Schema:
    """Return the schema in the result of `serialize_schema`; raise ValueError for an invalid rule."""
    schema = {}
    for name, rules in state.items():
        allowed = {"type": get_args(ValueType), "decimal": (None, ".", ","), "day_first": (None, True, False)}
        for key, values in allowed.items():
            if rules[key] not in values:
                raise ValueError(f"the schema of column {name!r} has the invalid {key} {rules[key]!r}")
        literal_values = tuple(map(str, rules["literal_values"]))
        schema[name] = ColumnSchema(rules["type"], rules["decimal"], rules["day_first"], literal_values)
    return schema
