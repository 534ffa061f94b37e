"""The numbering of the Parquet partitions in a cluster's output directory."""

import io
import re
from pathlib import Path
from typing import NamedTuple

import polars as pl

from lacunet.core.exceptions import InputError
from lacunet.io.checksums import has_checksum
from lacunet.io.files import File, translate_read_errors
from lacunet.io.vectors.header import METADATA_KEY
from lacunet.io.writers.atomic import PathLike

PARTITION_KEY = "lacunet_partition"  # Parquet metadata such as "3 of 8"


class PartitionLabel(NamedTuple):
    """A partition's number from 1, and the number of partitions in its run (0 if unrecorded)."""

    number: int
    partition_count: int


def read_partition_label(file: File) -> PartitionLabel | None:
    """Return a partition's label, or None if another tool wrote the file."""
    with translate_read_errors(file.name, "Parquet"):
        metadata = pl.read_parquet_metadata(io.BytesIO(file.data))
    if PARTITION_KEY in metadata:
        number, _, partition_count = metadata[PARTITION_KEY].partition(" of ")
        # pyarrow copies the metadata when it saves or repartitions a table, but not the checksum.
        return PartitionLabel(int(number), int(partition_count)) if has_checksum(file.data) else None
    match = re.fullmatch(r"part-([0-9]{5,})\.parquet", Path(file.name).name)
    return PartitionLabel(int(match[1]) + 1, 0) if match and METADATA_KEY in metadata else None


def check_partitions(path: PathLike, labels: list[PartitionLabel], file_count: int) -> None:
    """Raise InputError if a directory has fewer files than its partitions declare, or mixes several runs."""
    partition_counts = {label.partition_count for label in labels} - {0}
    expected_count = max(map(max, labels), default=0)
    if len(partition_counts) > 1:
        problem = f"mixes the partitions of runs with {' and '.join(map(str, sorted(partition_counts)))} partitions"
        raise InputError(f"{path} {problem}. Copy or compute the directory again.")
    if file_count < expected_count:
        missing = min(set(range(1, expected_count + 1)) - {label.number for label in labels})
        example = f" part-{missing - 1:05}.parquet is missing." if len(labels) == file_count else ""
        problem = f"is incomplete: it has {file_count} of {expected_count} partitions"
        raise InputError(f"{path} {problem}.{example} Copy or compute the directory again.")
