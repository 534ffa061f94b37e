"""Vectors in NumPy's .npz format, as Lacunet and PecanPy write it."""

import json
from collections.abc import Iterable

import numpy as np
import polars as pl

from lacunet.core.embedding import Embedding
from lacunet.core.exceptions import InputError
from lacunet.core.lookup import build_id_column, to_object_array
from lacunet.io.archive import HEADER_KEY, Header, pop_header, read_arrays, write_archive
from lacunet.io.files import translate_read_errors
from lacunet.io.vectors.header import FILE_TYPE, FORMAT_VERSION, build_header
from lacunet.io.vectors.raw import RawVectors
from lacunet.io.writers.atomic import PathLike


def write_npz(embedding: Embedding, path: PathLike) -> list[str]:
    """Write an archive. It is lossless, so the list of diagnostics is empty."""
    write_archive(path, FILE_TYPE, FORMAT_VERSION, *serialize_embedding(embedding))
    return []


def read_npz(path: PathLike) -> RawVectors:
    """Read an archive, with or without Lacunet's header."""
    arrays = read_arrays(path, "a file of vectors")
    header = pop_header(arrays, path, FILE_TYPE, FORMAT_VERSION) if HEADER_KEY in arrays else {}
    return _parse_arrays(path, header, arrays)


def serialize_embedding(embedding: Embedding) -> tuple[Header, dict[str, np.ndarray]]:
    """Return the header and the arrays that store `embedding` in an archive."""
    arrays = {"ids": _to_unicode_array(embedding.ids), "vectors": embedding.vectors, "evidence": embedding.evidence}
    if embedding.names is not None:
        arrays["names"] = _to_unicode_array(name or "" for name in embedding.names)
    if embedding.node_types is not None:
        arrays["node_types"] = _to_unicode_array(embedding.node_types)
    if embedding.aliases is not None:  # JSON, because a Unicode array pads each value to the longest
        arrays["aliases"] = np.frombuffer(json.dumps(embedding.aliases.tolist()).encode(), np.uint8)
    has_integer_ids = build_id_column("id", embedding.ids).dtype == pl.Int64
    return build_header(embedding) | {"whole_number_ids": has_integer_ids}, arrays


def deserialize_embedding(path: PathLike, header: Header, arrays: dict[str, np.ndarray]) -> Embedding:
    """Return the validated embedding in an archive's header and arrays."""
    return _parse_arrays(path, header, arrays).to_embedding(str(path))


def _to_unicode_array(values: Iterable[object]) -> np.ndarray:
    return np.array(list(map(str, values)), np.str_)


def _parse_arrays(path: PathLike, header: Header, arrays: dict[str, np.ndarray]) -> RawVectors:
    ids = arrays.get("ids", arrays.get("IDs"))  # PecanPy's names are IDs and data
    vectors = arrays.get("vectors", arrays.get("data"))
    if ids is None or vectors is None or ids.ndim != 1:
        raise InputError(f"{path} holds the arrays {list(arrays)}, but vectors need 'ids' and 'vectors'.")
    with translate_read_errors(path, "a file of vectors"):
        if header.get("whole_number_ids"):
            ids = ids.astype(np.int64)
        elif ids.dtype.kind == "S":
            ids = ids.astype(str)
        names = to_object_array(name or None for name in arrays["names"].tolist()) if "names" in arrays else None
        node_types = arrays["node_types"].astype(str).astype(object) if "node_types" in arrays else None
        aliases = None
        if "aliases" in arrays:
            aliases = to_object_array(tuple(map(str, row)) for row in json.loads(arrays["aliases"].tobytes()))
        raw = RawVectors(
            to_object_array(ids), vectors, arrays.get("evidence"), names, node_types=node_types, aliases=aliases
        )
        return raw.apply_header(header)
