"""A fitted node predictor in one file. docs/model-files.md describes the format."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lacunet.embedding.blend.estimator import Blend, deserialize_blend, serialize_blend
from lacunet.io.archive import Header, read_archive, write_archive
from lacunet.io.files import translate_read_errors
from lacunet.io.stored_arrays import get_finite_array
from lacunet.io.writers.atomic import PathLike
from lacunet.linalg.projection import MaskedProjection
from lacunet.tasks.node_prediction.base_models import (
    BaseModel,
    BoostedModel,
    CandidateModel,
    LinearModel,
    PropagationModel,
)
from lacunet.tasks.node_prediction.boosting import parse_booster
from lacunet.tasks.node_prediction.ensemble import Ensemble
from lacunet.tasks.node_prediction.input_schema import InputSchema
from lacunet.tasks.node_prediction.losses import TargetType
from lacunet.tasks.node_prediction.scores import SCORE_SCHEMA
from lacunet.tasks.node_prediction.table_features import TableEncoder
from lacunet.tasks.node_prediction.targets import TargetEncoder

ARCHIVE_TYPE = "node predictor"
_FORMAT_VERSION = 1
_BLEND_PREFIX = "blend."

type Arrays = dict[str, np.ndarray]


class StoredPredictor(NamedTuple):
    """The contents of a model file.

    Attributes:
        class_dtype: "string", "integer" or "boolean": how the classes were given.
        vector_mean: The mean of the vectors of the predicted nodes.
        labeled_rows, labeled_values: The training labels, by row of `blend.embedding_`.
        intervals: For numbers, the table of `fit_intervals`.
        threshold: For several labels a node, the default threshold.
    """

    blend: Blend
    schema: InputSchema
    target: TargetEncoder
    class_dtype: str
    vector_mean: np.ndarray
    table_encoder: TableEncoder | None
    ensemble: Ensemble
    labeled_rows: np.ndarray
    labeled_values: np.ndarray
    intervals: np.ndarray | None
    threshold: float | None
    scores: pl.DataFrame
    importances: dict[str, float]


def write_predictor(stored: StoredPredictor, path: PathLike) -> None:
    """Write a model file of the current format version."""
    blend_header, blend_arrays = serialize_blend(stored.blend)
    arrays = {_BLEND_PREFIX + name: array for name, array in blend_arrays.items()}
    ensemble = stored.ensemble
    arrays |= {
        "vector_mean": stored.vector_mean,
        "labeled_rows": stored.labeled_rows,
        "labeled_values": stored.labeled_values,
        "offset": ensemble.offset,
        "intercept": ensemble.intercept,
    }
    if stored.intervals is not None:
        arrays["intervals"] = stored.intervals
    if (encoder := stored.table_encoder) is not None:
        arrays["table.moments"] = encoder.moments
        arrays["table.feature_weights"] = encoder.feature_weights
        arrays["table.components"] = encoder.projection.components
        arrays["table.mean"] = encoder.projection.mean
    schema = stored.schema
    target = stored.target
    header = {
        "schema": {
            "columns": schema.columns,
            "feature_count": schema.feature_count,
            "directed": schema.directed,
            "weighted": schema.weighted,
            "uncertain": schema.uncertain,
            "node_types": schema.node_types,
            "edge_types": schema.edge_types,
            "predicted_types": schema.predicted_types,
        },
        "target": {
            "type": target.target_type.value,
            "name": target.name,
            "classes": target.classes,
            "class_dtype": stored.class_dtype,
            "mean": target.mean,
            "scale": target.scale,
            "threshold": stored.threshold,
        },
        "models": [
            {"name": name, "weight": ensemble.weights[name]} | _serialize_model(name, model, arrays)
            for name, model in ensemble.models.items()
        ],
        "scores": stored.scores.fill_nan(None).to_dicts(),
        "importances": stored.importances,
        "blend": blend_header,
    }
    write_archive(path, ARCHIVE_TYPE, _FORMAT_VERSION, header, arrays)


def read_predictor(path: PathLike) -> StoredPredictor:
    """Read and validate a model file."""
    header, arrays = read_archive(path, ARCHIVE_TYPE, _FORMAT_VERSION)
    with translate_read_errors(path, "a Lacunet node predictor file"):
        blend_arrays = {
            name.removeprefix(_BLEND_PREFIX): array for name, array in arrays.items() if name.startswith(_BLEND_PREFIX)
        }
        blend = deserialize_blend(path, header["blend"], blend_arrays)
        state = header["target"]
        target = TargetEncoder(
            TargetType(state["type"]),
            state["name"],
            tuple(state["classes"]),
            float(state["mean"]),
            float(state["scale"]),
        )
        offset = get_finite_array(arrays, "offset", target.output_count)
        ensemble = Ensemble(
            {model["name"]: _deserialize_model(model, arrays, offset) for model in header["models"]},
            {model["name"]: float(model["weight"]) for model in header["models"]},
            offset,
            get_finite_array(arrays, "intercept", target.output_count),
        )
        rows = get_finite_array(arrays, "labeled_rows", None)
        if not ((rows >= 0) & (rows < len(blend.embedding_))).all():
            raise ValueError("its array 'labeled_rows' has an index outside its nodes")
        return StoredPredictor(
            blend=blend,
            schema=_deserialize_schema(header["schema"]),
            target=target,
            class_dtype=state["class_dtype"],
            vector_mean=get_finite_array(arrays, "vector_mean", blend.dim),
            table_encoder=_deserialize_table_encoder(arrays, blend) if blend.encoder_.source_names else None,
            ensemble=ensemble,
            labeled_rows=rows,
            labeled_values=get_finite_array(arrays, "labeled_values", len(rows), target.output_count),
            intervals=get_finite_array(arrays, "intervals", 3, None)
            if target.target_type is TargetType.NUMBERS
            else None,
            threshold=state["threshold"],
            scores=pl.DataFrame(header["scores"], SCORE_SCHEMA),
            importances=dict(header["importances"]),
        )


def _serialize_model(name: str, model: BaseModel, arrays: Arrays) -> Header:
    """Return the JSON record of `model`, and add its arrays to `arrays`."""
    if isinstance(model, LinearModel):
        arrays[f"model.{name}"] = model.weights
        return {"type": "linear"}
    if isinstance(model, CandidateModel):
        arrays[f"model.{name}"] = model.weights
        return {"type": "candidates"}
    if isinstance(model, PropagationModel):
        return {"type": "propagation"}
    arrays[f"model.{name}"] = np.frombuffer("\0".join(model.boosters).encode(), np.uint8)
    return {
        "type": "boosted",
        "outputs": model.outputs.tolist(),
        "uses_graph": model.uses_graph,
        "uses_constraints": model.uses_constraints,
    }


def _deserialize_model(state: Header, arrays: Arrays, offset: np.ndarray) -> BaseModel:
    key = f"model.{state['name']}"
    match state["type"]:
        case "linear":
            return LinearModel(state["name"], get_finite_array(arrays, key, None, len(offset)))
        case "candidates":
            return CandidateModel(get_finite_array(arrays, key, None))
        case "propagation":
            return PropagationModel()
        case "boosted":
            boosters = arrays[key].tobytes().decode().split("\0")
            for text in boosters:
                parse_booster(text)
            outputs = np.arange(len(offset))[state["outputs"]]
            return BoostedModel(boosters, outputs, offset, state["uses_graph"], state["uses_constraints"])
    raise ValueError(f"it has a base model of the unknown type {state['type']!r}")


def _deserialize_schema(state: Header) -> InputSchema:
    return InputSchema(
        columns=dict(state["columns"]),
        feature_count=int(state["feature_count"]),
        directed=state["directed"],
        weighted=state["weighted"],
        uncertain=state["uncertain"],
        node_types=tuple(state["node_types"]),
        edge_types=tuple(state["edge_types"]),
        predicted_types=tuple(state["predicted_types"]),
    )


def _deserialize_table_encoder(arrays: Arrays, blend: Blend) -> TableEncoder:
    mean = get_finite_array(arrays, "table.mean", None)
    return TableEncoder(
        blend.encoder_,
        get_finite_array(arrays, "table.moments", 2, None),
        get_finite_array(arrays, "table.feature_weights", len(blend.encoder_.feature_to_column)),
        MaskedProjection(get_finite_array(arrays, "table.components", None, len(mean)), mean),
    )
