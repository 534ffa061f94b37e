"""Result tables: formula escaping, id columns and atomic replacement."""

import csv

import numpy as np
import polars as pl
import pytest
from reading import write_file

from lacunet import read_graph
from lacunet.core.lookup import build_id_column
from lacunet.io.graph.labels import read_labels
from lacunet.io.writers.atomic import write_atomically
from lacunet.io.writers.tables import write_table

FORMULAS = ["=1+1", "+x", "-x", "@x", "\t=1", " =1", "'=1+1", "''@x", "'-5"]
UNUSUAL_IDS = [*FORMULAS, "007", "7", "NA", "-5", "'a", 'a,"b"', "a\nb", "# a", " a ", "e\u0301", "id", "山"]


def test_csv_escapes_formulas_and_round_trips(tmp_path):
    table = pl.DataFrame({"source": UNUSUAL_IDS, "target": UNUSUAL_IDS[::-1], "=score": -0.5})
    notes = write_table(table, tmp_path / "links.csv")
    assert notes[0].startswith(f"{2 * len(FORMULAS) + 1} cells")
    with (tmp_path / "links.csv").open(encoding="utf-8", newline="") as saved:
        header, *rows = csv.reader(saved)
    assert header == ["source", "target", "'=score"]
    assert [row[0] for row in rows] == [f"'{node}" if node in FORMULAS else node for node in UNUSUAL_IDS]
    graph = read_graph(tmp_path / "links.csv")
    assert list(graph.ids) == sorted(UNUSUAL_IDS)
    write_table(pl.DataFrame({"id": ["=1+1"], "label": ["@home"]}), tmp_path / "labels.csv")
    assert read_labels(tmp_path / "labels.csv", graph)[int(graph.rows(["=1+1"])[0])].to_list() == ["@home"]


@pytest.mark.parametrize("header", ["source,target", '"source","target"', '"Smith, J",b', '"a",7'])
def test_unmarked_files_are_never_unescaped(tmp_path, header):
    assert "'=1+1" in read_graph(write_file(tmp_path, f"{header}\n'=1+1,b\n")).ids


def test_tsv_is_not_escaped(tmp_path):
    assert write_table(pl.DataFrame({"id": ["=1+1"], "tags": [["a", "b"]]}), tmp_path / "t.tsv") == []
    assert (tmp_path / "t.tsv").read_text() == "id\ttags\n=1+1\ta;b\n"


def test_id_column_dtype_follows_ids():
    columns = [
        build_id_column("id", ids) for ids in (["a", None], [1, np.int64(2)], [1, "a"], [2**70], [(1, 2)], [True])
    ]
    assert [column.dtype for column in columns] == [pl.String, pl.Int64, *[pl.Object] * 4]


def test_atomic_write_keeps_old_file_on_failure_and_preserves_symlink_and_mode(tmp_path):
    target = write_file(tmp_path, "old", "real.csv")
    link = tmp_path / "link.csv"
    target.chmod(0o600)
    link.symlink_to(target)

    def interrupt_write():
        with write_atomically(link) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupt_write()
    assert (target.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)
    write_table(pl.DataFrame({"new": [1]}), link)
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new\n1\n", 0o600)
