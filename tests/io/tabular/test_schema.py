"""A batch is parsed by the schema that was inferred for the fitted table."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from reading import write_file

from lacunet import Blend, load_model, read_graph
from lacunet.core.schema import ColumnSchema, deserialize_schema, serialize_schema
from lacunet.io.tabular.schema import apply_schema
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.preprocessing.stored_schema import derive_schema

# The fitted column, the batch, and the batch's expected values.
TYPE_CASES = [
    (["yes", "no", "maybe"], ["no", "yes"], ["no", "yes"]),
    (["T", "F"], ["F", "F"], [False, False]),
    (["007", "12"], ["12", "7"], ["12", "7"]),
    (["1.0", "2.0", "X"], ["1.0", "2.0"], ["1.0", "2.0"]),
    (["US", "NA", "DE"], ["NA", "N/A"], ["NA", None]),
    (["Cat", "None", "", "Dog"], ["None", "Cat"], ["None", "Cat"]),
    (["1.5", "2.5"], ["$3", "unknown"], [3, None]),
    (["10", "20", "30"], ["010", "20"], [10, 20]),
]
FORMAT_CASES = [
    (["01/31/2024", "02/01/2024"], ["10/01/2024", ""], [date(2024, 10, 1), None]),
    (["31/01/2024", "02/01/2024"], ["10/01/2024", "2024-03-04"], [date(2024, 1, 10), date(2024, 3, 4)]),
    (["1,5", "2,25"], ["1,234", "2,000"], [1.234, 2]),
    (["1,5", "2,25"], ["1.234", "2"], [1234, 2]),
    (["2024-01-01", "2024-01-02"], ["45322", ""], [date(2024, 1, 31), None]),
    (["1,234.5", "2"], ["1,234", "2"], [1234, 2]),
]


def read_column(directory, values, **options):
    rows = "".join(f"p{index}\t{value}\n" for index, value in enumerate(values))
    return read_graph([("p0", "p1")], nodes=write_file(directory, f"id\tx\n{rows}"), **options)


@pytest.mark.parametrize(("fitted", "batch", "expected"), TYPE_CASES + FORMAT_CASES)
def test_batch_is_parsed_by_the_stored_schema(tmp_path, fitted, batch, expected):
    schema = deserialize_schema(json.loads(json.dumps(serialize_schema(read_column(tmp_path, fitted).schema))))
    assert apply_schema(read_column(tmp_path, batch), schema)[0].attributes["x"].to_list() == expected


@pytest.mark.parametrize(("fitted", "batch", "expected"), TYPE_CASES)
def test_types_are_derived_from_a_version_1_encoder(tmp_path, fitted, batch, expected):
    schema = derive_schema(AttributeEncoder.fit(read_column(tmp_path, fitted)))
    assert apply_schema(read_column(tmp_path, batch), schema)[0].attributes["x"].to_list() == expected


def test_stored_keys_are_fixed_and_validated():
    state = {"x": {"type": "date", "decimal": None, "day_first": False, "literal_values": []}}
    assert serialize_schema({"x": ColumnSchema("date", day_first=False)}) == state
    with pytest.raises(ValueError, match="invalid type 'time'"):
        deserialize_schema({"x": state["x"] | {"type": "time"}})


def test_explicit_option_overrides_the_schema(tmp_path):
    batch = read_column(tmp_path, ["10/01/2024"], day_first=True)
    assert apply_schema(batch, {"x": ColumnSchema("date", day_first=False)})[0].attributes["x"][0] == date(2024, 1, 10)


def test_invalid_values_are_reported(tmp_path):
    diagnostics = apply_schema(read_column(tmp_path, ["yes", "maybe"]), {"x": ColumnSchema("boolean")})[1]
    assert "1 value such as 'maybe'" in diagnostics[-1]


def test_replaced_attributes_are_not_restored_from_the_source(tmp_path):
    batch = replace(read_column(tmp_path, ["1", "2"]), attributes=pl.DataFrame({"x": ["5", None]}))
    assert apply_schema(batch, {"x": ColumnSchema("string")})[0].attributes["x"].to_list() == ["5", None]


def test_saved_model_embeds_a_batch_by_its_schema(tmp_path):
    values = ["yes", "no", "maybe", "never"] * 10
    edges = [(index, index + 4) for index in range(36)]
    model = Blend(dim=8).fit(read_graph(edges, nodes={"id": range(40), "smokes": values}))
    model.save(tmp_path / "model.npz")
    batch = read_graph([], nodes={"id": ["new"], "smokes": ["no"]})
    for fitted in (model, load_model(tmp_path / "model.npz")):
        nearest = np.argmax(model.embedding_.vectors @ fitted.transform(batch).vectors[0])
        assert values[model.embedding_.ids[nearest]] == "no"
