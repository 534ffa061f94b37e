"""A fitted Blend in one file. docs/model-files.md describes the format."""

from typing import Any, NamedTuple

import numpy as np

from lacunet.core.embedding import Embedding
from lacunet.core.schema import Schema, deserialize_schema, serialize_schema
from lacunet.embedding.blend.inference import InductiveModel
from lacunet.embedding.blend.summary import FitSummary, RelationSummary
from lacunet.io.archive import Header, read_archive, write_archive
from lacunet.io.files import translate_read_errors
from lacunet.io.vectors.npz import deserialize_embedding, serialize_embedding
from lacunet.io.writers.atomic import PathLike
from lacunet.linalg.projection import MaskedProjection
from lacunet.preprocessing.attribute_encoder import AttributeEncoder
from lacunet.preprocessing.stored_schema import derive_schema
from lacunet.propagation.landmarks import Landmarks

_FORMAT_VERSION = 2
_ARCHIVE_TYPE = "model"
_VERSION_1_DEGREE = 10  # version 1 stored no degrees; this value is assumed for every linked node


class StoredModel(NamedTuple):
    """The contents of a model file.

    Attributes:
        degrees: The number of edges that each vector was computed from. It is 0 in a component that a batch added
            without attributes and without a path to the rest of the model.
    """

    dim: int
    seed: int
    tuning_nodes: int
    embedding: Embedding
    encoder: AttributeEncoder
    summary: FitSummary
    inductive_model: InductiveModel
    degrees: np.ndarray
    schema: Schema


def write_model(model: StoredModel, path: PathLike) -> None:
    """Write a model file of the current format version."""
    write_archive(path, _ARCHIVE_TYPE, _FORMAT_VERSION, *serialize_model(model))


def serialize_model(model: StoredModel) -> tuple[Header, dict[str, np.ndarray]]:
    """Return the header and the arrays of a model file."""
    header, arrays = serialize_embedding(model.embedding)
    header["parameters"] = {"dim": int(model.dim), "seed": int(model.seed), "tuning_nodes": int(model.tuning_nodes)}
    header["encoder"] = model.encoder.to_json()
    header["learned"] = _serialize_summary(model.summary)
    header["schema"] = serialize_schema(model.schema)
    arrays["placing"] = model.inductive_model.coefficients
    arrays["degrees"] = model.degrees
    projection = model.inductive_model.projection
    landmarks = model.inductive_model.landmarks
    if projection is not None and landmarks is not None:
        arrays["directions"] = projection.components
        arrays["centre"] = projection.mean
        arrays["landmark_rows"] = landmarks.rows
        arrays["landmark_bases"] = landmarks.projected_attributes
    return header, arrays


def read_model(path: PathLike) -> StoredModel:
    """Read and validate a model file of the current or an earlier format version."""
    return deserialize_model(path, *read_archive(path, _ARCHIVE_TYPE, _FORMAT_VERSION))


def deserialize_model(path: PathLike, header: Header, arrays: dict[str, np.ndarray]) -> StoredModel:
    """Validate and rebuild the result of `serialize_model`. `path` is for error messages."""
    with translate_read_errors(path, "a Lacunet model file"):
        embedding = deserialize_embedding(path, header, arrays)
        encoder = AttributeEncoder.from_json(header["encoder"])
        return StoredModel(
            dim=int(header["parameters"]["dim"]),
            seed=int(header["parameters"]["seed"]),
            tuning_nodes=int(header["parameters"]["tuning_nodes"]),
            embedding=embedding,
            encoder=encoder,
            summary=_deserialize_summary(header["learned"]),
            inductive_model=_read_inductive_model(arrays, embedding, encoder),
            degrees=_read_degrees(arrays, embedding),
            schema=deserialize_schema(header["schema"]) if "schema" in header else derive_schema(encoder),
        )


def _serialize_summary(summary: FitSummary) -> dict[str, object]:
    return {
        "link_share": summary.link_share,
        "own_share": summary.own_share,
        "agreement": summary.agreement,
        "agreement_noise": summary.agreement_noise,
        "hidden_links": summary.hidden_links,
        "auc": summary.auc,
        "piece_nodes": summary.piece_nodes,
        "probability_scale": summary.probability_scale,
        "relations": [
            {"name": name, "weight": relation.weight, "auc": relation.auc, "hidden_links": relation.hidden_links}
            for name, relation in summary.relations.items()
        ],
        "relations_are_type_pairs": summary.relations_are_type_pairs,
    }


def _deserialize_summary(stored: dict[str, Any]) -> FitSummary:
    return FitSummary(
        link_share=stored["link_share"],
        own_share=stored["own_share"],
        agreement=stored["agreement"],
        agreement_noise=stored["agreement_noise"],
        hidden_links=stored["hidden_links"],
        auc=stored["auc"],
        piece_nodes=stored["piece_nodes"],
        # The remaining keys are absent from version 1.
        probability_scale=stored.get("probability_scale"),
        relations={item["name"]: _deserialize_relation(item) for item in stored.get("relations", [])},
        relations_are_type_pairs=bool(stored.get("relations_are_type_pairs")),
    )


def _deserialize_relation(stored: dict[str, Any]) -> RelationSummary:
    if not 0 < stored["weight"] <= 1:
        raise ValueError(f"its relation {stored['name']!r} has the weight {stored['weight']}, outside (0, 1]")
    return RelationSummary(stored["weight"], stored["auc"], stored["hidden_links"])


def _read_inductive_model(
    arrays: dict[str, np.ndarray], embedding: Embedding, encoder: AttributeEncoder
) -> InductiveModel:
    if "directions" not in arrays:
        return InductiveModel(None, None, _read_array(arrays, "placing", embedding.dim, embedding.dim))
    n_components = len(arrays["centre"])
    input_count = len(encoder.feature_to_column) + encoder.n_input_columns
    projection = MaskedProjection(
        _read_array(arrays, "directions", input_count, n_components), _read_array(arrays, "centre", n_components)
    )
    rows = arrays["landmark_rows"].astype(np.int64)
    if not ((rows >= 0) & (rows < len(embedding))).all():
        raise ValueError(f"its array 'landmark_rows' has an index outside its {len(embedding):,} nodes")
    landmarks = Landmarks(rows, _read_array(arrays, "landmark_bases", len(rows), n_components))
    coefficients = _read_array(arrays, "placing", embedding.dim + n_components, embedding.dim)
    return InductiveModel(projection, landmarks, coefficients)


def _read_degrees(arrays: dict[str, np.ndarray], embedding: Embedding) -> np.ndarray:
    if "degrees" not in arrays:
        return np.where(np.isin(embedding.evidence, ("links", "both")), _VERSION_1_DEGREE, 0)
    degrees = _read_array(arrays, "degrees", len(embedding)).astype(np.int64)
    if (degrees < 0).any():
        raise ValueError("its array 'degrees' has a negative value")
    return degrees


def _read_array(arrays: dict[str, np.ndarray], name: str, *shape: int) -> np.ndarray:
    array = arrays[name]
    if array.shape != shape:
        raise ValueError(f"its array {name!r} has the shape {array.shape}, but {shape} is expected")
    if not np.isfinite(array).all():
        raise ValueError(f"its array {name!r} has a value that is not finite")
    return array.astype(np.float32)
