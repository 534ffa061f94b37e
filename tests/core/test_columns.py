"""Column type inference."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from lacunet.core.columns import ColumnType, infer_column_types

ROW_COUNT = 200
RNG = np.random.default_rng(0)
WORDS = [f"{first}{second}" for first in ("ba", "do", "ki", "lu", "me", "no") for second in "rstlnmkpd"]


def draw_values(values):
    return RNG.choice(values, ROW_COUNT).tolist()


def make_phrases(min_words, max_words, separator=" "):
    return [separator.join(RNG.choice(WORDS, RNG.integers(min_words, max_words + 1))) for _ in range(ROW_COUNT)]


CASES = [
    ("x", RNG.normal(size=ROW_COUNT), ColumnType.NUMBER),
    ("dorm", draw_values([3.0, 17.0, 229.0, np.nan]), ColumnType.INTEGER),
    ("age", range(ROW_COUNT), ColumnType.INTEGER),
    ("followers", RNG.choice(10**6, ROW_COUNT, replace=False), ColumnType.INTEGER),
    ("created", 1_500_000_000 + RNG.choice(10**8, ROW_COUNT, replace=False), ColumnType.INTEGER),
    ("column 1", RNG.permutation(ROW_COUNT), ColumnType.IDENTIFIER),
    ("customerID", RNG.choice(10**5, ROW_COUNT, replace=False), ColumnType.IDENTIFIER),
    ("account", 5 * 10**9 + RNG.choice(10**9, ROW_COUNT, replace=False), ColumnType.IDENTIFIER),
    ("school_id", draw_values([1, 2, 3, 4]), ColumnType.CATEGORY),
    ("code", draw_values([0, 1]), ColumnType.INTEGER),  # a word of a bag of words
    ("x", draw_values([True, False]), ColumnType.BOOLEAN),
    ("x", [date(2020, 1, 1)], ColumnType.DATE),
    ("x", [None, np.nan], ColumnType.EMPTY),
    ("city", draw_values(["New York", "Rio de Janeiro", "Oslo"]), ColumnType.CATEGORY),
    ("city", draw_values(["Austin, TX", "Dallas, TX", "Waco, TX", "Austin, MN"]), ColumnType.CATEGORY),
    ("city", ["Oslo", "Rome", "Bern"], ColumnType.CATEGORY),
    ("name", ["Ann", "Bo", "Cy"], ColumnType.IDENTIFIER),
    ("name", make_phrases(2, 3), ColumnType.IDENTIFIER),
    ("name", make_phrases(2, 2, ", "), ColumnType.IDENTIFIER),
    ("contact", [f"user{number}@example.org" for number in range(ROW_COUNT)], ColumnType.IDENTIFIER),
    ("x", make_phrases(1, 3, ", "), ColumnType.TAGS),
    ("x", ["red;blue", "green|teal", "grey"], ColumnType.TAGS),
    ("x", [str(phrase.split()) for phrase in make_phrases(1, 3)], ColumnType.TAGS),
    ("x", [["a"], ["a", "b"]], ColumnType.TAGS),
    ("x", make_phrases(3, 12), ColumnType.TEXT),
    (
        "x",
        [f"{start}, {end}" for start, end in zip(make_phrases(4, 6), make_phrases(3, 8), strict=True)],
        ColumnType.TEXT,
    ),
    ("x", draw_values(make_phrases(8, 12)[:20]), ColumnType.TEXT),
    ("title", make_phrases(1, 3), ColumnType.TEXT),
    ("title", draw_values(["Dr", "Vice President", "Senior Engineer"]), ColumnType.CATEGORY),
]


@pytest.mark.parametrize(
    ("name", "values", "expected"), CASES, ids=[f"{name}-{expected.name}" for name, _, expected in CASES]
)
def test_column_type_is_inferred(name, values, expected):
    assert infer_column_types(pl.DataFrame({name: values}), {}) == {name: expected}


def test_declared_type_overrides_inference():
    assert infer_column_types(pl.DataFrame({"x": [0.5]}), {"x": ColumnType.CATEGORY}) == {"x": ColumnType.CATEGORY}
