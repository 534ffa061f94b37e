"""The result of every vector format's parser, and its validation."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lacunet.core.embedding import EVIDENCE, Embedding
from lacunet.core.exceptions import InputError
from lacunet.core.value_samples import ColumnSamples
from lacunet.io.archive import Header


@dataclass(frozen=True)
class RawVectors:
    """The fields of an `Embedding` as a file stores them, before validation."""

    ids: np.ndarray
    vectors: np.ndarray
    evidence: np.ndarray | None = None
    names: np.ndarray | None = None
    method: str = ""
    columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    column_samples: ColumnSamples | None = None
    node_types: np.ndarray | None = None
    aliases: np.ndarray | None = None

    def apply_header(self, header: Header) -> Self:
        """Return a copy with the fields that a stored header holds."""
        return replace(
            self,
            method=str(header.get("method", "")),
            columns=tuple(map(str, header.get("columns", ()))),
            notes=tuple(map(str, header.get("notes", ()))),
            column_samples=header.get("column_samples"),
        )

    def to_embedding(self, file_name: str) -> Embedding:
        """Return the embedding, or raise InputError unless each id has exactly one finite vector."""
        ids = self.ids
        arrays = (ids, self.vectors, self.evidence, self.names, self.node_types, self.aliases)
        row_counts = {np.shape(array)[:1] for array in arrays if array is not None}
        is_matrix = self.vectors.ndim == 2 and self.vectors.dtype.kind in "fiu" and self.vectors.size > 0
        if not is_matrix or len(row_counts) > 1:
            actual = f"{len(ids):,} ids and shape {self.vectors.shape}"
            raise InputError(f"{file_name} needs one row of numbers per id, but has {actual}.")
        with np.errstate(over="ignore"):
            vectors = np.ascontiguousarray(self.vectors, np.float32)
        is_finite = np.isfinite(vectors).all(axis=1)
        if not is_finite.all():
            node = ids[np.argmin(is_finite)]
            raise InputError(f"{file_name}: the vector of {node!r} is not finite. Remove or correct it.")
        if len(set(ids.tolist())) < len(ids):
            duplicate = Counter(ids.tolist()).most_common(1)[0][0]
            raise InputError(f"{file_name} has several vectors for {duplicate!r}. Keep one.")
        evidence = self.evidence
        if evidence is None or not np.isin(evidence, EVIDENCE).all():
            evidence = np.where(vectors.any(axis=1), "links", "nothing")
        evidence = evidence.astype(np.array(EVIDENCE).dtype)
        metadata = (self.names, self.method, self.columns, self.notes, self.column_samples, self.node_types)
        return Embedding(ids, vectors, evidence, *metadata, aliases=self.aliases)
