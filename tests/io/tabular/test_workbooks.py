"""Numbers and dates in workbooks."""

from datetime import date, datetime

import pytest
import xlsxwriter
from reading import get_edge_values

from lacunet import read_graph

EDGES = [("a", "b"), ("b", "c")]


def write_workbook(tmp_path, rows, **options):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "yyyy-mm-dd", **options}) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return tmp_path / "book.xlsx"


def test_numbers_keep_full_precision_and_text_stays_text(tmp_path):
    rows = [("007", 7, 2.5e-9), ("1.10", "1e-10", 1e-30), ("nan", 1234567890123456, 1.0000000001)]
    graph = read_graph(write_workbook(tmp_path, [("source", "target", "weight"), *rows]))
    assert set(graph.ids) == {"007", "7", "1.10", "1e-10", "nan", "1234567890123456"}
    assert sorted(get_edge_values(graph).values()) == pytest.approx([1e-30, 2.5e-9, 1], rel=1e-6, abs=0)
    values = [1.23456789012e-7, -1e-12, 1.0000000001]
    nodes = write_workbook(tmp_path, [("id", "p_value"), *zip("abc", values, strict=True)])
    assert read_graph(EDGES, nodes=nodes).attributes["p_value"].to_list() == values


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("joined", [datetime(2023, 7, 16), 45292, 36526], {}),
        ("joined", ["16/07/2023", 45292, "2000-01-01"], {}),
        ("Start date", [45123, 45292, 36526], {}),
        ("date_of_birth", [45123, 45292, 36526], {}),
        ("joined", [datetime(2023, 7, 16), 43830, 35064], {"date_1904": True}),
    ],
)
def test_serials_in_a_date_column_are_dates(tmp_path, header, cells, options):
    nodes = write_workbook(tmp_path, [("id", header), *zip("abc", cells, strict=True)], **options)
    expected = [date(2023, 7, 16), date(2024, 1, 1), date(2000, 1, 1)]
    assert read_graph(EDGES, nodes=nodes).attributes[header].to_list() == expected


@pytest.mark.parametrize(
    ("header", "cells"),
    [("salary", [45123, 45292, 36526]), ("sales to date", [45123, 45292, 36526]), ("date", [1999, 2005, 2024])],
)
def test_other_numbers_stay_numbers(tmp_path, header, cells):
    nodes = write_workbook(tmp_path, [("id", header), *zip("abc", cells, strict=True)])
    assert read_graph(EDGES, nodes=nodes).attributes[header].to_list() == cells
