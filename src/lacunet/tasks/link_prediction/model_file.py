"""A fitted link predictor in one file. docs/model-files.md describes the format."""

from typing import NamedTuple

import numpy as np

from lacunet.core.schema import deserialize_schema, serialize_schema
from lacunet.io.archive import Header, read_archive, write_archive
from lacunet.io.files import translate_read_errors
from lacunet.io.stored_arrays import get_finite_array
from lacunet.io.writers.atomic import PathLike
from lacunet.linalg.projection import MaskedProjection
from lacunet.optim.mlp import MLP
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.tasks.link_prediction.attributes import AttributeModel
from lacunet.tasks.link_prediction.features import FeatureOptions
from lacunet.tasks.link_prediction.model import LinkModel, ValidationScores
from lacunet.tasks.link_prediction.schema import GraphSchema
from lacunet.tasks.recommendation.recommender import Recommender

ARCHIVE_TYPE = "link predictor"
_FORMAT_VERSION = 1
_MODEL_KEYS = {False: "any_type", True: "by_type"}
_VALIDATION_KEYS = ("type", "hidden", "auc", "allocation_auc", "popularity_auc")
_MLP_KEYS = ("minima", "maxima", "means", "scales", "hidden_weights", "output_weights", "skip_weights")


class PredictorState(NamedTuple):
    """The contents of a model file. `models` is keyed by whether the model takes the edge type as an input."""

    seed: int
    use_times: bool
    schema: GraphSchema
    attributes: AttributeModel
    models: dict[bool, LinkModel]
    recommender: Recommender


def write_predictor(state: PredictorState, path: PathLike) -> None:
    """Write a model file of the current format version."""
    schema = state.schema
    attributes = state.attributes
    recommender_header, arrays = state.recommender.serialize()
    header: Header = {
        "parameters": {"seed": int(state.seed), "use_times": bool(state.use_times)},
        "graph": {
            "directed": bool(schema.directed),
            "probabilities": schema.uncertain,
            "two_sided": schema.two_sided,
            "times": bool(schema.options.uses_times),
            "node_types": schema.options.node_types,
            "edge_types": schema.options.edge_types,
        },
        "schema": serialize_schema(schema.columns),
        "encoder": attributes.encoder.to_json(),
        "dimension": attributes.dimension,
        "depth": attributes.depth,
        "models": {},
        "recommender": recommender_header,
    }
    arrays["homophily"] = attributes.homophily
    if attributes.projection is not None:
        arrays["projection.components"] = attributes.projection.components
        arrays["projection.mean"] = attributes.projection.mean
    for by_type, model in sorted(state.models.items()):
        key = _MODEL_KEYS[by_type]
        header["models"][key] = {
            "features": list(model.feature_counts.items()),
            "intercept": None if model.mlp is None else model.mlp.intercept,
            "validation": [dict(zip(_VALIDATION_KEYS, scores, strict=True)) for scores in model.validation_scores],
        }
        if model.mlp is not None:
            arrays |= {f"{key}.{name}": np.asarray(model.mlp[index]) for index, name in enumerate(_MLP_KEYS)}
    write_archive(path, ARCHIVE_TYPE, _FORMAT_VERSION, header, arrays)


def read_predictor(path: PathLike) -> PredictorState:
    """Read and validate a model file."""
    header, arrays = read_archive(path, ARCHIVE_TYPE, _FORMAT_VERSION)
    with translate_read_errors(path, f"a Lacunet {ARCHIVE_TYPE} file"):
        graph = header["graph"]
        options = FeatureOptions(tuple(graph["node_types"]), tuple(graph["edge_types"]), bool(graph["times"]))
        columns = deserialize_schema(header["schema"])
        schema = GraphSchema(graph["directed"], graph["probabilities"], graph["two_sided"], options, columns)
        model_types = [False, True] if len(options.edge_types) > 1 else [False]
        return PredictorState(
            int(header["parameters"]["seed"]),
            bool(header["parameters"]["use_times"]),
            schema,
            _read_attribute_model(header, arrays),
            {by_type: _read_link_model(header, arrays, _MODEL_KEYS[by_type]) for by_type in model_types},
            Recommender.deserialize(header["recommender"], arrays),
        )


def _read_attribute_model(header: Header, arrays: dict[str, np.ndarray]) -> AttributeModel:
    encoder = AttributeEncoder.from_json(header["encoder"])
    projection = None
    if "projection.mean" in arrays:
        component_count = len(arrays["projection.mean"])
        input_count = len(encoder.feature_to_column) + encoder.n_input_columns
        projection = MaskedProjection(
            get_finite_array(arrays, "projection.components", input_count, component_count),
            get_finite_array(arrays, "projection.mean", component_count),
        )
    for name in ("dimension", "depth"):
        if not isinstance(header[name], int) or header[name] < 1:
            raise ValueError(f"its {name} is {header[name]!r}")
    homophily = get_finite_array(arrays, "homophily", len(encoder.source_names))
    return AttributeModel(encoder, projection, homophily, header["dimension"], header["depth"])


def _read_link_model(header: Header, arrays: dict[str, np.ndarray], key: str) -> LinkModel:
    entry = header["models"][key]
    feature_counts = {name: int(count) for name, count in entry["features"]}
    scores = [ValidationScores(*(row[name] for name in _VALIDATION_KEYS)) for row in entry["validation"]]
    if entry["intercept"] is None:
        return LinkModel(None, feature_counts, scores)
    input_count = sum(feature_counts.values())
    hidden_count = len(arrays[f"{key}.output_weights"])
    shapes = [*[(input_count,)] * 4, (input_count + 1, hidden_count), (hidden_count,), (input_count + 1,)]
    weights = [get_finite_array(arrays, f"{key}.{name}", *shape) for name, shape in zip(_MLP_KEYS, shapes, strict=True)]
    return LinkModel(MLP._make([*weights, float(entry["intercept"])]), feature_counts, scores)
