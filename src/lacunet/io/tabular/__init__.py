"""From bytes to a typed table, in one pass. `reader.open_table` is the entry point.

1. `text` decodes the bytes that `lacunet.io.files` has read and decompressed.
2. `dialect` infers the separator, the comments and, with `header`, the column names from the first `records`.
3. `delimited` parses the rows to a `table.Table` of strings. `frames`, `pandas_index` and `workbooks` produce the same
   type from data frames, Parquet, Arrow and spreadsheets.
4. `column_types` infers each column's type with `values` and `dates`, or `schema` applies the types of a fitted model.
"""
