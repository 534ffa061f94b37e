"""Dictionary encoding of a column of node types or edge types."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

UNKNOWN_TYPE = "unknown"


class TypeCodes(NamedTuple):
    """An int32 index into the sorted `names` for each row, or −1 for a missing type."""

    codes: np.ndarray
    names: tuple[str, ...]

    @classmethod
    def from_column(cls, column: pl.Series) -> Self:
        """Encode a column of any dtype by the text of its values."""
        if column.dtype == pl.Object or column.dtype.is_nested():
            column = pl.Series([None if value is None else str(value) for value in column.to_list()], dtype=pl.String)
        elif column.dtype.is_float():
            column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        text = column.cast(pl.String)
        names = tuple(sorted(name for name in text.unique() if name))
        codes = text.cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int32).fill_null(-1)
        return cls(codes.to_numpy(), names)

    @classmethod
    def from_name(cls, name: str, row_count: int) -> Self:
        """Give every row the type `name`."""
        return cls(np.zeros(row_count, np.int32), (name,))

    def recode(self, names: tuple[str, ...]) -> np.ndarray:
        """Return the codes as indices into `names`, which must have every type in use."""
        index_by_name = {name: index for index, name in enumerate(names)}
        return np.array([*(index_by_name.get(name, -1) for name in self.names), -1], np.int32)[self.codes]

    def fill_missing(self) -> Self:
        """Give the rows without a type `UNKNOWN_TYPE`."""
        if not (self.codes < 0).any():
            return self
        names = tuple(sorted({*self.names, UNKNOWN_TYPE}))
        return type(self)(np.where(self.codes < 0, np.int32(names.index(UNKNOWN_TYPE)), self.recode(names)), names)

    def drop_unused(self) -> Self:
        """Remove the names that no row has. No type may be missing."""
        counts = np.bincount(self.codes, minlength=len(self.names))
        names = tuple(name for name, count in zip(self.names, counts, strict=True) if count)
        return self if names == self.names else type(self)(self.recode(names), names)
