"""Dictionary encoding of node ids, across any number of files and frames."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import polars as pl

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.core.lookup import to_object_array
from lacunet.core.parallel import run_chunks

_INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")
_INITIAL_CAPACITY = 256
_SLOTS_PER_NODE = 4
_MAX_COMPARED_IDS = 100_000
_IDS_PER_CHUNK = 2**16


class NodeIndex:
    """Assigns an integer code to each distinct id. Ids are matched as text, so 7 in a frame is "7" in a file.

    This is an open-addressing hash table with vectorized linear probing, which looks up the ids of ten million edges
    several times as fast as Polars' join or categoricals. An id is identified by two 64-bit hashes, so the
    probability of a collision is negligible.
    """

    def __init__(self) -> None:
        self._size = 0
        self._text_chunks: list[pl.Series] = [pl.Series("id", [], pl.String)]
        self._slots = np.full(_INITIAL_CAPACITY * _SLOTS_PER_NODE, -1, np.int32)  # a code, or −1 if empty
        self._hashes = np.zeros((_INITIAL_CAPACITY, 2), np.uint64)  # by code
        self._objects: dict[str, Hashable] = {}  # the original of each id that was not text

    def __len__(self) -> int:
        return self._size

    @property
    def texts(self) -> pl.Series:
        """Each code's id as text."""
        self._text_chunks = [pl.concat(self._text_chunks, rechunk=True)]
        return self._text_chunks[0]

    def add(self, ids: pl.Series) -> np.ndarray:
        """Return the code of each id. New ids get the next codes, in order of first occurrence."""
        texts = self._convert_to_text(ids, self._objects)
        hashes = np.empty((len(texts), 2), np.uint64)
        codes = np.empty(len(texts), np.int32)

        def look_up_chunk(start: int, stop: int) -> None:
            hashes[start:stop] = _compute_hashes(texts[start:stop])
            codes[start:stop] = self._find_codes(hashes[start:stop])

        run_chunks(look_up_chunk, len(texts), _IDS_PER_CHUNK)
        if len(new_indices := np.flatnonzero(codes < 0)):
            texts = texts.gather(new_indices)
            hashes = hashes.take(new_indices, axis=0)
            is_first = texts.is_first_distinct()
            self._text_chunks.append((texts.filter(is_first) + "").rename("id"))  # a copy, so the batch can be freed
            self._insert_hashes(hashes[is_first.to_numpy()])
            codes[new_indices] = self._find_codes(hashes)
        return codes

    def count_indexed(self, ids: pl.Series) -> int:
        """Return how many of `ids` have a code."""
        texts = self._convert_to_text(ids.drop_nulls(), {})
        return int((self._find_codes(_compute_hashes(texts)) >= 0).sum())

    def sort_ids(self, fixed_count: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted ids, and each code's row. The first `fixed_count` codes keep their positions."""
        texts = self.texts
        if self._objects:
            ids = self._restore_objects(texts.to_list())
            order = np.array([*range(fixed_count), *_argsort_ids(ids, fixed_count)], np.int64)
            sorted_ids = to_object_array(ids)[order]
        else:
            # A sort and a lookup take a third of the time of arg_sort.
            sorted_texts = pl.concat([texts[:fixed_count], texts[fixed_count:].sort()])
            order = self._find_codes(_compute_hashes(sorted_texts))
            sorted_ids = sorted_texts.to_numpy()
        row_of_code = np.empty(len(order), np.int32)
        row_of_code[order] = np.arange(len(order))
        return sorted_ids, row_of_code

    def _restore_objects(self, texts: list[str]) -> list[Hashable]:
        text_only_ids = [text for text in texts if text not in self._objects]
        are_integers = all(type(node) is int for node in self._objects.values())
        if are_integers and all(map(_INTEGER.fullmatch, text_only_ids)):
            return list(map(int, texts))
        return [self._objects.get(text, text) for text in texts]

    def _convert_to_text(self, ids: pl.Series, objects: dict[str, Hashable]) -> pl.Series:
        """Return `ids` as text, and add the originals that were not text to `objects`."""
        if ids.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
            return ids.cast(pl.String)
        if ids.dtype.is_integer():
            texts = ids.cast(pl.String)
            new_ids = ids.filter(self._find_codes(_compute_hashes(texts)) < 0).unique() if objects else ids.unique()
            objects.update(zip(new_ids.cast(pl.String).to_list(), new_ids.to_list(), strict=True))
            return texts
        return pl.Series([_register_object(node, objects) for node in ids.to_list()], dtype=pl.String)

    def _find_codes(self, hashes: np.ndarray) -> np.ndarray:
        """Return the code of each pair of hashes, or −1."""
        slot_mask = len(self._slots) - 1
        positions = hashes[:, 0].view(np.int64) & slot_mask
        codes = self._slots.take(positions)
        active = np.flatnonzero(self._find_collisions(codes, hashes))
        positions = positions.take(active)
        while len(active):
            positions = (positions + 1) & slot_mask
            probed_codes = self._slots.take(positions)
            codes[active] = probed_codes
            is_collision = self._find_collisions(probed_codes, hashes.take(active, axis=0))
            active = active[is_collision]
            positions = positions[is_collision]
        return codes

    def _find_collisions(self, codes: np.ndarray, query_hashes: np.ndarray) -> np.ndarray:
        """Return a mask of the probed slots that another id occupies."""
        differs = self._hashes.take(codes, axis=0) != query_hashes
        return (differs.view(np.uint16)[:, 0] != 0) & (codes >= 0)  # the view is a faster any(axis=1)

    def _insert_hashes(self, hashes: np.ndarray) -> None:
        start = self._size
        self._size += len(hashes)
        codes = np.arange(start, self._size, dtype=np.int32)
        if self._size > len(self._hashes):  # grow, and rehash every code
            capacity = 1 << self._size.bit_length()
            self._slots = np.full(capacity * _SLOTS_PER_NODE, -1, np.int32)
            self._hashes = np.pad(self._hashes, ((0, capacity - len(self._hashes)), (0, 0)))
            codes = np.arange(self._size, dtype=np.int32)
        self._hashes[start : self._size] = hashes
        positions = self._hashes[codes, 0].view(np.int64)
        while len(codes):
            positions = positions & (len(self._slots) - 1)
            is_empty = self._slots[positions] < 0
            self._slots[positions[is_empty]] = codes[is_empty]
            is_pending = self._slots[positions] != codes
            codes = codes[is_pending]
            positions = positions[is_pending] + 1


def describe_similar_ids(index: NodeIndex) -> list[str]:
    """Return a diagnostic for distinct ids that may be variants of one id: 7.0 and 7, or Ann and ANN."""
    texts = index.texts.head(_MAX_COMPARED_IDS)
    keys = texts.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".0").str.strip_chars("#.")
    if len(duplicates := keys.filter(keys.is_duplicated())):
        first, second = texts.filter(keys == duplicates.min()).sort()[:2]
        template = "Ids are exact text, so {first!r} and {second!r} are two nodes. If they are one, correct the input."
        return [Diagnostic("similar_ids", template, first=first, second=second)]
    if len(texts) and texts.str.contains(r"^[0-9]+\.0+$").all():
        template = "Ids are exact text, so {example!r} keeps its decimal point, and other tables must have it too."
        return [Diagnostic("decimal_ids", template, example=texts.min())]
    return []


def _compute_hashes(texts: pl.Series) -> np.ndarray:
    return np.column_stack([texts.hash(seed).to_numpy() for seed in (1, 2)])


def _register_object(node: object, objects: dict[str, Hashable]) -> str:
    """Return a unique text key for an id of any type, and store the id in `objects` under that key."""
    if isinstance(node, np.generic):
        node = node.item()
    elif isinstance(node, list):
        node = tuple(node)
    if not isinstance(node, Hashable):
        raise InputError(f"{node!r} can't be a node's id. Ids are text, numbers, or other hashable values.")
    key = str(int(node) if isinstance(node, float) and node.is_integer() else node)
    while objects.setdefault(key, node) is not node and objects[key] != node:
        key += "\0"  # unequal objects with the same text, such as 1 and "1" in one NetworkX graph
    return key


def _argsort_ids(ids: list[Any], start: int) -> list[int]:
    try:
        return sorted(range(start, len(ids)), key=ids.__getitem__)
    except TypeError:  # ids of types that can't be compared
        return sorted(range(start, len(ids)), key=lambda index: (type(ids[index]).__name__, str(ids[index])))
