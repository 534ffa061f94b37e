"""Column encoders and matrix encoders as JSON objects. The keys and type names are part of the model file format."""

from typing import Any

from lacunet.preprocessing.column_encoders import CategoryEncoder, ColumnEncoder, QuantileEncoder, TfidfEncoder
from lacunet.preprocessing.matrix_encoder import MatrixEncoder

type JsonObject = dict[str, Any]


def serialize_column_encoder(encoder: ColumnEncoder) -> JsonObject:
    common = {"column": encoder.column, "weight": encoder.weight}
    match encoder:
        case CategoryEncoder():
            return {"type": "Categories", **common, "values": encoder.values}
        case QuantileEncoder():
            return {"type": "Quantity", **common, "knots": encoder.knots}
        case TfidfEncoder():
            return {"type": "Terms", **common, "is_text": encoder.is_text, "terms": encoder.terms, "idf": encoder.idf}


def deserialize_column_encoder(state: JsonObject) -> ColumnEncoder:
    match state["type"]:
        case "Categories":
            return CategoryEncoder(state["column"], state["weight"], state["values"])
        case "Quantity":
            return QuantileEncoder(state["column"], state["weight"], state["knots"])
        case "Terms":
            return TfidfEncoder(state["column"], state["weight"], state["is_text"], state["terms"], state["idf"])
    raise ValueError(f"its column encoder has the unknown type {state['type']!r}")


def serialize_matrix_encoder(encoder: MatrixEncoder | None) -> JsonObject | None:
    if encoder is None:
        return None
    return {
        "columns": encoder.columns,
        "width": encoder.n_features_out,
        "means": encoder.means,
        "spreads": encoder.scales,
        "constant_indices": encoder.constant_indices,
        "missing_codes": encoder.missing_codes,
    }


def deserialize_matrix_encoder(state: JsonObject | None) -> MatrixEncoder | None:
    if state is None:
        return None
    return MatrixEncoder(
        columns=state["columns"],
        n_features_out=state["width"],
        means=state["means"],
        scales=state["spreads"],
        # Version 1 has neither of these keys.
        constant_indices=state.get("constant_indices", []),
        missing_codes=state.get("missing_codes", []),
    )
