"""Dialect detection and parsing of delimited text."""

import bz2
import csv
import gzip
import io
import lzma
import random
import unicodedata
import zipfile

import pytest
from reading import capture_error, get_edge_values, write_file

from lacunet import TooLargeError, read_graph
from lacunet.io import files
from lacunet.io.files import File
from lacunet.io.tabular import text as text_module
from lacunet.io.tabular.delimited import read_delimited
from lacunet.io.tabular.table import LINE, HeaderHints
from lacunet.io.tabular.text import TextFile

CLEAN = "source,target,weight\nOld Mill,café,1234.5\ncafé,pier,0.25\npier,Old Mill,3\n"
EDGES = {("Old Mill", "café"): 1234.5, ("café", "pier"): 0.25, ("Old Mill", "pier"): 3}
ROWS = CLEAN.partition("\n")[2]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def create_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


DIALECTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces and quotes": CLEAN.replace(",", "  ").replace("Old Mill", '"Old Mill"'),
    "spaces after commas": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",", ", ").replace("café", '"café"'),
    "all in quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u202f234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "exponents": CLEAN.replace("0.25", "2.5E-01"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1).rstrip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "no-break space": CLEAN.replace(" ", "\u00a0", 1),
    "titles": "Ferries,,\nExported on,2024-01-31,\n,,\n" + CLEAN,
    "title without a header": "Ferry crossings by day\n\n" + ROWS,
    "comments": "# one\n% two, three\n" + CLEAN.replace("\ncafé", "\n# a remark, no more\ncafé"),
    "header in a comment": "# weight,source,target\n1234.5,Old Mill,café\n0.25,café,pier\n3,pier,Old Mill\n",
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "Markdown": "".join(f"| {line.replace(',', ' | ')} |\n" for line in CLEAN.splitlines()).replace(
        "\n", "\n|---|:--|\n", 1
    ),
    "one-word title": "Ferries,,\ncaller,callee,weight\n" + ROWS,
    "blank rows": CLEAN.replace("\n", "\n\n   \n,,\n"),
    "empty last columns": CLEAN.replace("\n", ",,\n"),
    "separator after the rows alone": "source,target,weight\n" + ROWS.replace("\n", ",\n"),
    "header's case": " SOURCE,Target ,Weight (kg)\n" + ROWS,
    "columns reversed": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "no header": ROWS,
    "joined files": CLEAN.replace("\npier", "\nsource,target,weight\npier"),
    "pandas' index": "".join(f"{row - 1 if row else ''},{line}\n" for row, line in enumerate(CLEAN.splitlines())),
    "R's row names": '"a" "b" "weight"\n"1" "Old Mill" "café" 1234.5\n"2" "café" "pier" 0.25\n"3" "pier" "Old Mill" 3',
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_graph(tmp_path, dialect):
    graph = read_graph(write_file(tmp_path, DIALECTS[dialect]))
    assert list(graph.ids) == ["Old Mill", "café", "pier"]
    assert get_edge_values(graph) == EDGES


@pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("e.csv.GZ", gzip.compress),
        ("e.bz2", bz2.compress),
        ("e.csv.xz", lzma.compress),
        ("compressed, but not [named] so.csv", gzip.compress),
        ("decompressed by the browser.csv.gz", bytes),
        ("e.zip", lambda data: create_zip({"README": "hello", "__MACOSX/._e.csv": "x", "data/e.csv": data})),
    ],
)
def test_compression_is_detected_from_content(tmp_path, name, compress):
    assert get_edge_values(read_graph(write_file(tmp_path, compress(CLEAN.encode()), name))) == EDGES


def test_streams_and_standard_input_are_read(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    for source in ("-", io.StringIO(CLEAN), io.BytesIO(CLEAN.encode())):
        assert get_edge_values(read_graph(source)) == EDGES


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "7.0", "1e2", "100"],
        ["NA", "None", "NaN", "NULL", "N/A"],
        ["9007199254740993", "9007199254740992", "18446744073709551621"],
        ["山", "река", "نهر", "🌲"],
        ["−1", "a1", "b1"],  # which a language model classifies as Windows-1252
        ["#python", "#rust", "#go"],
        ["x^2", "y", "z"],  # starts as a zlib stream does
        ['5" disk', '"Weird Al" Y', "O'Neil"],
        ["node1", "node2", "node3"],
        ["source", "a", "b", "sink"],
        ["go", "from", "to", "here"],
        ["sp|P1|A", "sp|P2|B", "sp|P3|C"],
        ["'=1+1", "=1+1", "@x"],
    ],
)
@pytest.mark.parametrize("separator", ["\t", ","])
def test_ids_are_opaque(tmp_path, ids, separator):
    ring = "".join(f"{u}{separator}{v}\n" for u, v in zip(ids, ids[1:] + ids[:1], strict=True))
    graph = read_graph(write_file(tmp_path, ring))
    assert (list(graph.ids), graph.n_edges) == (sorted(ids), len(ids))


@pytest.mark.parametrize(
    "text",
    [
        "  1   20   0.5\n 20  300  12  \n",
        "1 20\t0.5\n20\t300 12\n",
        "1 20 0,5\n20 300 12,0\n",
        "#made by hand\n1 20 0.5 # the first\n#1 300 7\n20 300 12\n",
    ],
)
def test_whitespace_runs_separate_fields(tmp_path, text):
    assert get_edge_values(read_graph(write_file(tmp_path, text))) == {("1", "20"): 0.5, ("20", "300"): 12}


@pytest.mark.parametrize(
    ("first", "rows", "is_header", "is_ambiguous"),
    [
        ("ant,bee", "cat,dog\ndog,elk", False, True),
        ("ant,bee", "bee,cat\ncat,dog", False, False),
        ("Gene A,Gene B", "TP53,MDM2", True, False),
        ("caller,callee", "Ann,Bo\nBo,Cy", True, True),
        ("firm_1,firm_2", "Acme,Bolt", True, True),
        ("here,there", "1,2\n2,3", True, True),
        ("a7,b7", "a8,b9", False, False),
    ],
)
def test_header_is_detected(tmp_path, first, rows, is_header, is_ambiguous):
    path = write_file(tmp_path, f"{first}\n{rows}\n")
    row_count = rows.count("\n") + 1
    graph = read_graph(path)
    assert graph.n_edges == (row_count if is_header else row_count + 1)
    assert ("header" in graph.summary()) == is_ambiguous
    assert (read_graph(path, header=True).n_edges, read_graph(path, header=False).n_edges) == (row_count, row_count + 1)


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ("", ["empty"]),
        ("# nothing but this\n", ["empty"]),
        ("source,target\n", ["no rows"]),
        ("a\nb\n", ["two nodes", "separator="]),
        ("a\tb\nb\tc\n\nlonely\nc\td\n", ["line 4", "lonely"]),
        ("lonely\na\tb\nb\tc\n", ["line 1", "lonely"]),
        ("source,target,weight\na,b,1\nb,c,1,5\n", ["line 3", "4 fields"]),
        ("1 2\n2 3\n3 4 5 6\n", ["line 3", "adjlist"]),
        ('source,target,weight\r\n"a\r\nb",c,1\r\n# no\r\nc,d,many\r\n', ["line 5", "many"]),
        ("a,b,many\nb,c,1\nc,a,2\n", ["line 1", "many"]),
        ('source,target,weight\na,b,"1,234"\n', ["line 2", "1,234", "decimal="]),
        ("source;target;weight\na;b;1.234\n", ["line 2", "1.234", "decimal="]),
        (CLEAN + "Total,,1237.75\n", ["line 5", "Total"]),
        (CLEAN.encode("utf-16-le"), ["encoding="]),
        (gzip.compress(CLEAN.encode())[:-12], ["complete"]),
        ("<!DOCTYPE html>\n<p>Not result</p>", ["web page"]),
    ],
)
def test_invalid_file_error_names_the_cause(tmp_path, content, parts):
    message = capture_error(read_graph, write_file(tmp_path, content))
    assert all(part in message for part in ["edges.csv", *parts]), message


def test_options_resolve_ambiguity(tmp_path):
    path = write_file(tmp_path, 'source,target,weight\na,b,"1,234"\n')
    assert [read_graph(path, decimal=decimal).adjacency.max() for decimal in ".,"] == [1234, 1.234]
    assert list(read_graph(write_file(tmp_path, "да,нет\n".encode("cp1251")), encoding="cp1251").ids) == ["да", "нет"]
    assert list(read_graph(write_file(tmp_path, "a b:c d\n"), separator=":").ids) == ["a b", "c d"]


def test_unreadable_path_error_names_the_cause(tmp_path):
    write_file(tmp_path, CLEAN)
    assert "Did you mean 'edges.csv'" in capture_error(read_graph, tmp_path / "egdes.csv")
    assert "directory" in capture_error(read_graph, tmp_path)
    assert "b.csv" in capture_error(
        read_graph, write_file(tmp_path, create_zip({"a.csv": CLEAN, "b.csv": CLEAN}), "two.zip")
    )
    assert "pickle" in capture_error(read_graph, write_file(tmp_path, b"\x80\x04N.", "graph.pkl"))


def test_size_limits_are_enforced(tmp_path, monkeypatch):
    with pytest.raises(TooLargeError, match="100,000"):
        read_graph(write_file(tmp_path, "a," * 100_001))
    monkeypatch.setattr(text_module, "MAX_LINE_LENGTH", 1000)
    with pytest.raises(TooLargeError, match="line longer"):
        read_graph(write_file(tmp_path, "a" * 100_000))
    monkeypatch.setattr(files, "_RATIO_EXEMPT_BYTES", 1000)
    with pytest.raises(TooLargeError, match="decompress it first"):
        read_graph(write_file(tmp_path, bz2.compress(b"a,b\n" * 50_000), "e.bz2"))
    monkeypatch.setattr(files, "get_available_bytes", lambda: 100)
    with pytest.raises(TooLargeError, match="would fit"):
        read_graph(write_file(tmp_path, CLEAN))


@pytest.mark.parametrize("seed", range(12))
def test_values_and_lines_match_csv_module_at_any_block_size(seed, monkeypatch):
    rng = random.Random(seed)
    separator = rng.choice(",;\t")
    tokens = ["a", "é", "7", "x y", ",", ";", "\t", '"', "\n"][: rng.randint(3, 9)]
    rows = [["<" + "".join(rng.choices(tokens, k=rng.randint(0, 3))) + ">" for _ in range(3)] for _ in range(60)]
    buffer = io.StringIO()
    lines = []
    writer = csv.writer(buffer, delimiter=separator, quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
    writer.writerow(["source", "target", "note"])
    for row in rows:
        if rng.random() < 0.1:
            buffer.write("\n")
        lines.append(buffer.getvalue().count("\n") + 1)
        writer.writerow(row)
    monkeypatch.setattr(TextFile.iterate_blocks, "__defaults__", (rng.choice([30, 200, 10_000]),))
    text = TextFile(File("buffer", "", buffer.getvalue().encode()))
    result = read_delimited(text, HeaderHints(frozenset({"source", "target"}))).collect_rows()
    assert result.drop(LINE).rows() == list(map(tuple, rows))
    assert result[LINE].to_list() == lines
