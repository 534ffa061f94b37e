"""Reporting how far the ids of several edge inputs overlap."""

import numpy as np
import polars as pl
lazy from scipy.sparse.csgraph import connected_components

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.exceptions import InputError
from lacunet.core.formatting import format_count

# Each removes an affix by which two databases spell one id differently: "9606.ENSP01", "HGNC:5", "ENSG01.7", "g_5".
_AFFIXES = (r"^.*[:/|#]", r"^[^.]*\.", r"\.[0-9]+$", r"^[^_-]*[_-]", r"^[A-Za-z]+")


def describe_overlap(names: list[str], masks: list[np.ndarray], ids: pl.Series) -> list[str]:
    """Return a diagnostic for each input, whose mask selects its `ids`.

    Raise InputError if the inputs fall into groups that share no id, but would without a prefix or in one case.
    """
    membership = np.array(masks)
    is_linked = np.array([membership[:, mask].any(axis=1) for mask in masks])
    groups = connected_components(is_linked, directed=False)[1]
    for first, second in np.argwhere(np.triu(groups[:, None] != groups)):
        if spellings := _find_spellings(ids.filter(masks[first]), ids.filter(masks[second])):
            raise InputError(
                f"{names[first]} and {names[second]} share no id, but seem to spell the same nodes differently: "
                f"{spellings[0]!r} and {spellings[1]!r}. Give both the same spelling."
            )
    is_shared = membership.sum(axis=0) > 1
    return [
        Diagnostic(
            "edge_input_overlap",
            "{name}: {nodes}, of which {shared_count:,} ({fraction:.0%}) are in another edge input.",
            name=name,
            nodes=format_count(int(mask.sum()), "node"),
            shared_count=int(is_shared[mask].sum()),
            fraction=is_shared[mask].sum() / max(mask.sum(), 1),
        )
        for name, mask in zip(names, masks, strict=True)
    ]


def _find_spellings(first: pl.Series, second: pl.Series) -> tuple[str, str] | None:
    """Return two spellings of one id, if a fifth of the smaller set matches the other without an affix."""
    for affix in (r"^$", *_AFFIXES):
        first_keys, second_keys = (
            pl.DataFrame({"id": ids, "key": ids.str.replace(affix, "").str.to_lowercase()})
            .filter(pl.col("key") != "")
            .sort("id")
            .unique("key", keep="first")
            for ids in (first, second)
        )
        matches = first_keys.join(second_keys, on="key").sort("id")
        if affix == _AFFIXES[-1]:  # "u1" and "i1" are two nodes, while "g1" and "1" may be one
            matches = matches.filter((pl.col("id") == pl.col("key")) | (pl.col("id_right") == pl.col("key")))
        if len(matches) and 5 * len(matches) >= min(len(first), len(second)):
            return matches["id"][0], matches["id_right"][0]
    return None
