"""STRING's scores: their scale, and combining selected evidence channels."""

import re
from collections.abc import Sequence

import polars as pl

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError, suggest_closest
from lacunet.io.tabular.table import LINE, Table, normalize_name, split_names

COMBINED_SCORE = "combinedscore"
_PRIOR = 0.041  # STRING's prior probability that two proteins interact

# Each channel's columns in the detailed and full downloads, in the website's export and in the API's table.
_CHANNEL_COLUMNS = {
    "neighborhood": ("neighborhood", "neighborhoodtransferred", "neighborhoodonchromosome", "nscore"),
    "fusion": ("fusion", "genefusion", "fscore"),
    "cooccurrence": ("cooccurence", "cooccurrence", "phylogeneticcooccurrence", "pscore"),
    "coexpression": ("coexpression", "coexpressiontransferred", "ascore"),
    "experimental": (
        "experimental",
        "experiments",
        "experimentstransferred",
        "experimentallydeterminedinteraction",
        "escore",
    ),
    "database": ("database", "databases", "databasetransferred", "databaseannotated", "dscore"),
    "textmining": ("textmining", "textminingtransferred", "automatedtextmining", "tscore"),
}
_HOMOLOGY_CHANNELS = ("cooccurrence", "textmining")  # multiplied by 1 − homology before version 12
_FIRST_UNCORRECTED_VERSION = 12


def find_score_column(table: Table) -> str | None:
    """Return the column of STRING's combined score, which its API names "score", or None."""
    is_api_table = table.find_first_column("stringida") is not None
    return table.find_first_column(COMBINED_SCORE) or (table.find_first_column("score") if is_api_table else None)


def read_preferred_names(table: Table) -> pl.DataFrame | None:
    """Return the `id` and `name` of each protein in the table of STRING's API, or None for any other table."""
    id_columns = [table.find_first_column(f"stringid{side}") for side in "ab"]
    name_columns = [table.find_first_column(f"preferredname{side}") for side in "ab"]
    if None in (*id_columns, *name_columns):
        return None
    rows = table.collect_rows()
    table.batches = [rows]
    sides = [
        rows.select(id=id_column, name=name_column).cast(pl.String)
        for id_column, name_column in zip(id_columns, name_columns, strict=True)
    ]
    return pl.concat(sides).drop_nulls().unique("id", keep="first", maintain_order=True)


def is_score_column(table: Table, column: str) -> bool:
    """Return whether a column is one of STRING's scores, which downloads give in thousandths."""
    names = {COMBINED_SCORE, *(name for names in _CHANNEL_COLUMNS.values() for name in names)}
    return table.find_first_column(COMBINED_SCORE) is not None and normalize_name(column) in names


def are_thousandths(scores: pl.Series) -> bool:
    """Return whether scores are integers, some above 1."""
    return bool((scores > 1).any() and (scores == scores.floor()).all())


def score_by_channels(table: Table, channels: str | Sequence[str]) -> str:
    """Make the table's combined score that of the selected channels alone, and return that column's name."""
    score_column = find_score_column(table)
    present = {
        name: [column for column in table.columns if normalize_name(column) in spellings]
        for name, spellings in _CHANNEL_COLUMNS.items()
    }
    present = {name: columns for name, columns in present.items() if columns}
    if score_column is None or not present:
        template = "{name} has no evidence channels ({option}). Use STRING's 'detailed' links file."
        raise InputError(Diagnostic("no_channels", template, name=table.name, option=Option("channels")))
    selected = []
    for requested in split_names(channels):
        name = next((name for name in present if normalize_name(requested) in _CHANNEL_COLUMNS[name]), None)
        if name is None:
            hint = suggest_closest(requested, present)
            raise InputError(f"{table.name} has no channel {requested!r}.{hint} It has {', '.join(present)}.")
        selected.append(name)
    channel_columns = {name: present[name] for name in selected}
    scale = 1000 if are_thousandths(table.sample[score_column].cast(pl.Float64, strict=False)) else 1
    homology = None
    if not channel_columns.keys().isdisjoint(_HOMOLOGY_CHANNELS):
        homology = _find_homology_column(table, present, score_column, scale)
    table.batches = (
        batch.with_columns(_combine_scores(table, batch, channel_columns, homology, scale).alias(score_column))
        for batch in table.batches
    )
    template = "Scored by the channels {channels} alone; an edge without such evidence is dropped."
    table.diagnostics.append(Diagnostic("scored_by_channels", template, channels=", ".join(selected)))
    return score_column


def _find_homology_column(table: Table, channels: dict[str, list[str]], score_column: str, scale: int) -> str | None:
    """Return the homology column if the table's version of STRING corrects by it.

    Without a version in the file name, the formula that better reproduces the sample's combined scores decides.
    """
    homology = table.find_first_column("homology")
    if version := re.search(r"links[.a-z]*\.v([0-9]+)", table.name):
        is_corrected = int(version[1]) < _FIRST_UNCORRECTED_VERSION
    elif homology is None:
        return None
    else:
        sample = table.sample.with_row_index(LINE, 2)
        expected = sample[score_column].cast(pl.Float64, strict=False) / scale
        corrected_error, plain_error = (
            (_combine_scores(table, sample, channels, column, scale) - expected).abs().sum()
            for column in (homology, None)
        )
        is_corrected = corrected_error < plain_error
    if not is_corrected:
        return None
    template = "Co-occurrence and text mining were corrected for homology, as in STRING before version 12."
    if homology is None:
        template = (
            "{name} lacks the homology column, so homologs score higher than in STRING. Use the 'full' links file."
        )
    table.diagnostics.append(Diagnostic("homology_correction", template, name=table.name))
    return homology


def _combine_scores(
    table: Table, batch: pl.DataFrame, channels: dict[str, list[str]], homology: str | None, scale: int
) -> pl.Series:
    """Return STRING's noisy-OR, 1 − (1 − p) ∏ (1 − (sᵢ − p) / (1 − p)) for the prior p, or 0 if no sᵢ exceeds p."""
    complement = pl.repeat(1.0, len(batch), eager=True)
    for name, columns in channels.items():
        channel_complement = pl.repeat(1.0, len(batch), eager=True)
        for column in columns:
            channel_complement *= 1 - (_parse_scores(table, batch, column, scale) - _PRIOR).clip(0) / (1 - _PRIOR)
        if homology and name in _HOMOLOGY_CHANNELS:
            channel_complement = 1 - (1 - channel_complement) * (1 - _parse_scores(table, batch, homology, scale))
        complement *= channel_complement
    return (1 - (1 - _PRIOR) * complement).round(12).set(complement >= 1, 0.0)


def _parse_scores(table: Table, batch: pl.DataFrame, column: str, scale: int) -> pl.Series:
    scores = batch[column].cast(pl.Float64, strict=False) / scale
    if (is_invalid := ~scores.is_between(0, 1).fill_null(False)).any():
        problem = f"{column} is {batch[column].filter(is_invalid)[0] or ''!r}, but must be from 0 to {scale}."
        raise table.create_error(batch[LINE].filter(is_invalid)[0], problem)
    return scores
