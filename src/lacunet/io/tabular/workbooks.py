"""Reading a workbook's sheet as a table, with numbers in full precision and date serials as dates."""

import io
import re
import zipfile
from dataclasses import replace
from datetime import datetime
from importlib.util import find_spec
from typing import Literal

import polars as pl
lazy import fastexcel

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError, TooLargeError
from lacunet.io.files import File, translate_read_errors
from lacunet.io.tabular.dates import has_date_majority
from lacunet.io.tabular.delimited import read_delimited
from lacunet.io.tabular.table import HeaderHints, Table
from lacunet.io.tabular.text import TextFile

_MAX_WORKBOOK_BYTES = 2_000_000_000
_ZIP_SIGNATURE = b"PK"
_DATE_HEADER = re.compile(r"(?i)(?!.*to[ _]date)([\w ]+[ _])?date([ _]of[ _]\w+|[ _]\w+ed)?|birth(date|day)|dob")
_SERIAL_RANGE = (3_654, 73_050)  # 1910 to 2099; smaller numbers are more probably years or codes
_MAX_HEADER_ROWS = 20
_SECONDS_PER_DAY = 86_400


def read_workbook(file: File, role: str, hints: HeaderHints) -> Table:
    """Read the sheet whose name contains `role`, or else the first that has a table, as if it were saved as text."""
    if find_spec("fastexcel") is None:
        raise InputError(f"Reading {file.name} needs the 'excel' extra (fastexcel). Or save it as CSV.")
    with translate_read_errors(file.name, "a workbook"):
        _check_decompressed_size(file)
        workbook = fastexcel.read_excel(file.data)
        candidates = [name for name in workbook.sheet_names if role in name.lower()][:1] or workbook.sheet_names
        frame = pl.DataFrame()
        for sheet in candidates:
            frame = _load_sheet(workbook, sheet, "string")
            if min(frame.shape) > 1:
                break
        if frame.width:
            frame = _restore_values(frame, _load_sheet(workbook, sheet, "float"), _read_epoch(file.data))
    text = frame.write_csv(separator="\t", include_header=False) if frame.width else ""
    table = read_delimited(TextFile(File(file.name, "", text.encode()), "utf-8"), replace(hints, separator="\t"))
    if (sheet_count := len(workbook.sheet_names)) > 1:
        template = "{name}: read the sheet {sheet!r} of {sheet_count} as the {role} table."
        table.diagnostics.append(
            Diagnostic("selected_sheet", template, name=file.name, sheet=sheet, sheet_count=sheet_count, role=role)
        )
    return table


def _check_decompressed_size(file: File) -> None:
    if not file.data.startswith(_ZIP_SIGNATURE):
        return
    if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(file.data)).infolist()) > _MAX_WORKBOOK_BYTES:
        raise TooLargeError(f"{file.name} exceeds the limit of 2 GB for a decompressed workbook. Save it as CSV.")


def _read_epoch(data: bytes) -> datetime:
    """Return the date of serial 0 in the workbook whose bytes are `data`. Excel for Mac used to count from 1904."""
    if data.startswith(_ZIP_SIGNATURE):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if "xl/workbook.xml" in archive.namelist() and re.search(rb'date1904="[1t]', archive.read("xl/workbook.xml")):
            return datetime(1904, 1, 1)
    return datetime(1899, 12, 30)


def _load_sheet(workbook: fastexcel.ExcelReader, sheet: str, dtype: Literal["string", "float"]) -> pl.DataFrame:
    """Return every row of `sheet`, with each value cast to `dtype`."""
    return pl.DataFrame(workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype))


def _restore_values(text_frame: pl.DataFrame, number_frame: pl.DataFrame, epoch: datetime) -> pl.DataFrame:
    """Combine a sheet's values as text, which fastexcel rounds to nine decimals, with the same values as floats."""
    columns = []
    for text, numbers in zip(text_frame, number_frame.fill_nan(None), strict=True):
        # A string such as "007" parses to the same float on both paths, so only rounded numbers differ.
        is_rounded = text.cast(pl.Float64, strict=False) != numbers
        columns.append(_convert_serials(_replace_values(text, is_rounded, numbers), numbers, epoch))
    return pl.DataFrame(columns)


def _convert_serials(text: pl.Series, numbers: pl.Series, epoch: datetime) -> pl.Series:
    """Convert the numbers in a date column, which are dates that lost their number format."""
    is_serial = numbers.is_between(*_SERIAL_RANGE)
    if not is_serial.any() or not is_serial.all():
        return text
    non_numeric = text.filter(numbers.is_null()).drop_nulls()
    first_row = int(is_serial.arg_max() or 0)
    headers = text.head(min(first_row, _MAX_HEADER_ROWS)).drop_nulls()
    has_dates = has_date_majority(non_numeric.filter(non_numeric.str.contains(r"\d")))
    if not has_dates and not any(_DATE_HEADER.fullmatch(header.strip()) for header in headers):
        return text
    offsets = ((numbers * _SECONDS_PER_DAY).round() * 1000).cast(pl.Int64).cast(pl.Duration("ms"))
    return _replace_values(text, is_serial, (offsets + epoch).dt.to_string("%Y-%m-%d %H:%M:%S"))


def _replace_values(text: pl.Series, mask: pl.Series, replacements: pl.Series) -> pl.Series:
    if not mask.any():
        return text
    return replacements.cast(pl.String).zip_with(mask.fill_null(False), text).rename(text.name)
