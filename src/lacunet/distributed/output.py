"""Writing a directory of Parquet files of vectors, atomically."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from lacunet.core.embedding import EVIDENCE, Embedding
from lacunet.core.exceptions import OutputError
from lacunet.distributed.numbering import NodeNumbering
from lacunet.distributed.scratch_files import open_atomic_stream
from lacunet.distributed.workspace import Workspace
from lacunet.io.checksums import add_checksum
from lacunet.io.vectors.frames import build_vector_frame
from lacunet.io.vectors.header import METADATA_KEY, build_vector_metadata
from lacunet.io.vectors.partitions import PARTITION_KEY
from lacunet.io.writers.atomic import PathLike, check_writable

_PARTITION_TEMPLATE = "part-{:05}.parquet"
_PARTITION_PATTERN = re.compile(r"part-[0-9]{5,}\.parquet")
_ROW_GROUP_SIZE = 32_768


def resolve_output_directory(path: PathLike, inputs: list[PathLike]) -> Path:
    """Return the absolute output path. Raise `OutputError` if it is not writable or would destroy other data."""
    target = Path(path).expanduser().resolve()
    if target.suffix.lower() != ".parquet":
        raise OutputError(
            f"Can't write {path}: a cluster writes a directory of Parquet files. End its name in .parquet."
        )
    for input_path in inputs:
        source = Path(input_path).expanduser().resolve()
        if source.is_relative_to(target) or target.is_relative_to(source):
            raise OutputError(f"Can't write {path}: it overlaps the input {input_path}. Choose another path.")
    if not target.is_dir():
        check_writable(path)
    elif foreign := next((file for file in sorted(target.iterdir()) if not _is_vector_partition(file)), None):
        raise OutputError(f"Can't replace the directory {path}: {foreign.name} is not Lacunet's. Choose another path.")
    elif not (os.access(target, os.W_OK) and os.access(target.parent, os.W_OK)):
        raise OutputError(f"Can't write {path}: it is read-only. Choose another path.")
    return target


def write_vector_partitions(
    workspace: Workspace, numbering: NodeNumbering, build_embedding: Callable[[int, np.ndarray], Embedding]
) -> tuple[Path, list[int]]:
    """Write each partition's vectors. Return their directory, and the node count for each value of `EVIDENCE`."""
    directory = workspace.scratch_directory / "vectors"
    directory.mkdir()
    partition_count = len(numbering.id_files)

    def write_partition(partition: int) -> list[int]:
        ids = numbering.load_ids(partition)
        embedding = build_embedding(partition, np.array(ids.to_list(), object))
        frame = build_vector_frame(embedding).with_columns(ids)
        metadata = {
            METADATA_KEY: build_vector_metadata(embedding),
            PARTITION_KEY: f"{partition + 1} of {partition_count}",
        }
        with open_atomic_stream(directory / _PARTITION_TEMPLATE.format(partition)) as stream:
            try:
                frame.write_parquet(stream, compression="snappy", row_group_size=_ROW_GROUP_SIZE, metadata=metadata)
            except pl.exceptions.ComputeError as error:  # how Polars reports a failed write
                raise OSError(str(error)) from error
            stream.flush()
            add_checksum(Path(stream.name))
            os.fsync(stream.fileno())
        return [int((embedding.evidence == value).sum()) for value in EVIDENCE]

    counts = workspace.run_tasks(write_partition, partition_count, "Writing the vectors")
    return directory, np.sum(counts, axis=0).tolist()


def replace_directory(source: Path, target: Path) -> None:
    """Rename `source` to `target`. A rename can't replace a nonempty directory, so an old one is moved aside first."""
    backup = source.with_name("backup")
    try:
        if target.exists():
            target.rename(backup)
        source.rename(target)
    finally:
        if backup.exists() and not target.exists():
            backup.rename(target)


def _is_vector_partition(file: Path) -> bool:
    try:
        return bool(_PARTITION_PATTERN.fullmatch(file.name)) and METADATA_KEY in pl.read_parquet_metadata(file)
    except OSError, pl.exceptions.PolarsError:
        return False
