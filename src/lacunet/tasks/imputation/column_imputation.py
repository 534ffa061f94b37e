"""Imputation of one column: selecting the categorical or the numeric model by its type."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from lacunet.core.columns import ColumnType
from lacunet.core.random import create_rng
from lacunet.core.rows import expand_row_indices
from lacunet.preprocessing.column_encoders import TfidfEncoder, to_float_array
from lacunet.preprocessing.integer_columns import estimate_numeric_weight
from lacunet.tasks.imputation.categorical import CategoricalImputer
from lacunet.tasks.imputation.numeric import NumericImputer
from lacunet.tasks.imputation.output_table import ImputedValues
from lacunet.tasks.node_prediction.aggregation import build_indicator_matrix
from lacunet.tasks.node_prediction.local_features import LocalFeatures

_MIN_OBSERVED_COUNT = 2
_MIN_RELATIVE_MATCH_RATE = 0.75
_SECONDS_PER_DAY = 86_400


class ColumnImputation(NamedTuple):
    """The imputed values of one column, with the cross-validated score of the model and of a constant baseline."""

    imputed: ImputedValues
    metric: str
    score: float
    baseline: str
    baseline_score: float


def impute_column(
    column: pl.Series,
    missing_rows: np.ndarray,
    column_type: ColumnType,
    features: LocalFeatures,
    edges: np.ndarray,
    seed: int,
) -> ColumnImputation | None:
    """Impute the `missing_rows` of `column`. Return None if it has fewer than two observed values."""
    if column_type is ColumnType.TAGS:
        return _impute_tags(column, missing_rows, features, seed)
    is_numeric = column_type in (ColumnType.NUMBER, ColumnType.INTEGER, ColumnType.DATE)
    numbers = to_float_array(column) if is_numeric else np.where(column.is_null(), np.nan, 0)
    observed_rows = _shuffle_observed_rows(~np.isnan(numbers), seed)
    if len(observed_rows) < _MIN_OBSERVED_COUNT:
        return None
    numeric_weight = estimate_numeric_weight(numbers, edges) if column_type is ColumnType.INTEGER else float(is_numeric)
    is_date = column.dtype in (pl.Date, pl.Datetime)
    if is_date:
        numbers = numbers / _SECONDS_PER_DAY
    numeric_model = NumericImputer(features, numbers, observed_rows) if numeric_weight else None
    if numeric_model is None or numeric_weight < 1:
        values, indicators = build_indicator_matrix(column)
        model = CategoricalImputer(features, indicators, observed_rows, seed)
        # If the integers are category codes, regression matches them exactly far less often than classification.
        if numeric_model is None or numeric_model.exact_match_rate < _MIN_RELATIVE_MATCH_RATE * model.score:
            y_pred, confidence = model.predict(missing_rows)
            if column.dtype == pl.List:
                imputed = ImputedValues(missing_rows, values.gather(y_pred.indices).cast(column.dtype), confidence)
            else:
                rows_by_value = indicators.tocsc()
                donors = rows_by_value.indices[rows_by_value.indptr[y_pred.indices]]
                imputed = ImputedValues(missing_rows, donors, confidence)
            return ColumnImputation(imputed, "accuracy", model.score, "mode", model.baseline_score)
    imputed = ImputedValues(missing_rows, *numeric_model.predict(missing_rows))
    metric = "mean error in days" if is_date else "mean error"
    return ColumnImputation(imputed, metric, numeric_model.score, "mean", numeric_model.baseline_score)


def _shuffle_observed_rows(is_observed: np.ndarray, seed: int) -> np.ndarray:
    return create_rng(seed, "cells").permutation(np.flatnonzero(is_observed))


def _impute_tags(
    column: pl.Series, missing_rows: np.ndarray, features: LocalFeatures, seed: int
) -> ColumnImputation | None:
    encoder = TfidfEncoder.fit(column, is_text=False)
    indicators = csr_array(encoder.transform(column) > 0, dtype=np.float32)
    observed_rows = _shuffle_observed_rows(np.diff(indicators.indptr) > 0, seed)
    if len(observed_rows) < _MIN_OBSERVED_COUNT:
        return None
    model = CategoricalImputer(features, indicators, observed_rows, seed)
    y_pred, confidence = model.predict(missing_rows)
    entries = pl.DataFrame({"row": expand_row_indices(y_pred), "tag": pl.Series(encoder.terms).gather(y_pred.indices)})
    tag_lists = entries.group_by("row", maintain_order=True).agg("tag")["tag"]
    imputed = ImputedValues(missing_rows, tag_lists, confidence)
    return ColumnImputation(imputed, "tag F1", model.score, "commonest tags", model.baseline_score)
