"""The conventions of databases and tools whose files resemble a plain edge list."""

import polars as pl
import pytest
from reading import capture_error, get_edge_values, write_file

from lacunet import read_graph, read_vectors


def read_text(directory, text, name="edges.csv", **options):
    return read_graph(write_file(directory, text, name), **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("% asym positive\n1 2\n1 2\n2 3\n", {("1", "2"): 2, ("2", "3"): 1}),
        ("% sym positive\n1 2 3\n2 1\n2 3 1\n", {("1", "2"): 4, ("2", "3"): 1}),
        ("% sym multiposweighted\n1 2 0.5\n2 1 0.5\n", {("1", "2"): 1}),
        ("% asym positive\n1 2 1 1200000000\n1 2 1 1200000300\n", {("1", "2"): 2}),
        ("% sym dynamic\n1 2 +1 30\n2 1 -1 20\n1 2 +1 10\n2 3 +1 10\n3 2 -1 40\n", {("1", "2"): 1}),
        ("% asym weighted\n1 2 4\n2 3 1\n", {("1", "2"): 4, ("2", "3"): 1}),
        ("% asym weighted\n1 2 -4\n2 3 0\n", {("1", "2"): 1, ("2", "3"): 1}),
        ("% asym posweighted\n% 2 3 3\n1,2,0.5\n2,3,2\n", {("1", "2"): 0.5, ("2", "3"): 2}),
    ],
)
def test_konect_weight_types(tmp_path, text, expected):
    assert get_edge_values(read_text(tmp_path, text, "out.test")) == expected


def test_konect_times_signs_and_invalid_changes(tmp_path):
    graph = read_text(tmp_path, "% asym signed\n1 2 1 100\n2 3 -1 200\n", "out.test", signed=True)
    assert sorted(graph.edge_table.select("type", "time").rows()) == [("negative", 200), ("positive", 100)]
    assert "line 3: '2' must be" in capture_error(read_text, tmp_path, "% sym dynamic\n1 2 +1\n2 3 2\n", "out.test")


@pytest.mark.parametrize("direction", ["", "Mixed", "Directed"])
def test_gephi_type_is_directed_unless_undirected(tmp_path, direction):
    graph = read_text(tmp_path, f"Source,Target,Type\na,b,Undirected\nb,c,{direction}\n")
    assert set(get_edge_values(graph)) == {("a", "b"), ("b", "a"), ("b", "c")}


def test_empty_gephi_type_declares_nothing(tmp_path):
    graph = read_text(tmp_path, "Source,Target,Type,Weight\na,b,,2\nb,c,,3\n")
    assert (graph.directed, get_edge_values(graph)) == (False, {("a", "b"): 2, ("b", "c"): 3})


def test_biogrid_symbols_are_distinct_across_organisms(tmp_path):
    header = ",".join(f"{name} Interactor {side}" for name in ("Official Symbol", "Organism ID") for side in "AB")
    path = write_file(tmp_path, f"{header}\nCDC42,PAK1,9606,9606\nSTE20,CDC42,4932,4932\n-,BEM1,4932,4932\n")
    for graph in (read_graph(path), read_graph(pl.read_csv(path))):
        assert set(get_edge_values(graph)) == {("9606:CDC42", "PAK1"), ("4932:CDC42", "STE20")}
        assert len(graph) == 5


@pytest.mark.parametrize(
    ("text", "ids", "edge_count"),
    [
        ("source,target\n1,2\n3,\\N\n\\N,4\n", "1 2 3 4", 1),
        ("source,target\n1,2\n3,NA\nNULL,4\n", "1 2 3 4", 1),
        ("source,target\nann,bo\ncy,NULL\ndi,NULL\n", "ann bo cy di", 1),
        ("source,target\nEU,NA\nNA,NULL\nNULL,-\n", "- EU NA NULL", 3),
        ("#ID(s) interactor A\tID(s) interactor B\ndb:P1\tdb:P2\ndb:P3\t-\n", "db:P1 db:P2 db:P3", 1),
    ],
)
def test_null_endpoint_gives_no_node_and_no_edge(tmp_path, text, ids, edge_count):
    graph = read_text(tmp_path, text)
    assert (graph.ids.tolist(), graph.n_edges) == (ids.split(), edge_count)


@pytest.mark.parametrize("rows", ['"a,b,x\nb,c,y\nc",d,z\nd,e,w\n', 'a,b,"x\nb,c,y\nc,d,6"\n'])
def test_stray_quotes_do_not_merge_rows(tmp_path, rows):
    assert "line 2: a quote joins 3 rows" in capture_error(read_text, tmp_path, "source,target,note\n" + rows)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b,c\n0,2,0\n2,0,1\n0,1,0\n", {("a", "b"): 2, ("b", "c"): 1}),
        ("a b c\na 0 2 0\nb 2 0 1\nc 0 1 0\n", {("a", "b"): 2, ("b", "c"): 1}),
        (",c,a,b\na,0,0,2\nb,1,2,0\nc,0,0,1\n", {("a", "b"): 2, ("b", "c"): 1}),
        ('"","Red.Oak","X7","a.b"\n"Red Oak",0,2,0\n"7",2,0,1\n"a-b",0,1,0\n', {("Red Oak", "7"): 2, ("7", "a-b"): 1}),
        ("person,chess,choir\nann,1,0\nbo,1,1\n", {("ann", "chess"): 1, ("bo", "chess"): 1, ("bo", "choir"): 1}),
        (",oak,ash\nwren,3,\nowl,0,5\ntit,0,0\n", {("wren", "oak"): 3, ("owl", "ash"): 5}),
        ("from to weight\n1 a b 2\n2 b c 1\n", {("a", "b"): 2, ("b", "c"): 1}),
        ("%%MatrixMarket matrix coordinate integer general\n3 3 2\n3 3 2\n1 2 4\n", {("1", "2"): 4}),
        ("source,target,weight\n0,1,1\n1,0,1\n1,1,0\n", {("0", "1"): 1}),
    ],
)
def test_matrix_tables_and_row_names(tmp_path, text, expected):
    assert get_edge_values(read_text(tmp_path, text)) == expected


@pytest.mark.parametrize(
    ("text", "node"), [("2,4-D binds b c\nb inhibits c\n", "2,4-D"), ("2 D\tbinds\tb\tc\nb\tinhibits\tc\n", "2 D")]
)
def test_sif_has_tabs_or_spaces_and_relations(tmp_path, text, node):
    edges = read_text(tmp_path, text, "g.sif").edge_table.select("source", "target", "type").rows()
    assert sorted(edges) == [(node, "b", "binds"), (node, "c", "binds"), ("b", "c", "inhibits")]


def test_string_api_table(tmp_path):
    text = "stringId_A\tstringId_B\tpreferredName_A\tpreferredName_B\tscore\tescore\n1.A\t1.B\tX\tY\t0.9\t0.5\n"
    assert get_edge_values(read_text(tmp_path, text), "probabilities") == {("1.A", "1.B"): pytest.approx(0.9)}
    graph = read_text(tmp_path, text, channels="experimental")
    assert get_edge_values(graph, "probabilities") == {("1.A", "1.B"): pytest.approx(0.5)}


@pytest.mark.parametrize(
    ("name", "combined_score", "expected"),
    [
        ("1.protein.links.full.v11.5.txt", 500, 0.041 + 0.759 / 4),
        ("1.protein.links.full.v12.0.txt", 500, 0.8),
        ("renamed.txt", 231, 0.041 + 0.759 / 4),
        ("renamed.txt", 800, 0.8),
    ],
)
def test_string_homology_correction_before_version_12(tmp_path, name, combined_score, expected):
    text = f"protein1 protein2 homology textmining combined_score\n1.A 1.B 750 800 {combined_score}\n"
    graph = read_text(tmp_path, text, name, channels="textmining")
    assert graph.probabilities.max() == pytest.approx(expected)


@pytest.mark.parametrize("tokens", [["the", ",", "#", '"', ";", "total", "id"], [",", "%", "|"], ["#", "a"]])
def test_glove_tokens_are_verbatim(tmp_path, tokens):
    text = "".join(f"{token} {index}.5 -1e-02\n" for index, token in enumerate(tokens))
    embedding = read_vectors(write_file(tmp_path, text, "glove.txt"))
    assert embedding.ids.tolist() == tokens
    assert embedding.vectors[:, 0].tolist() == [index + 0.5 for index in range(len(tokens))]


def test_text_above_dates_is_a_header(tmp_path):
    graph = read_text(tmp_path, "when,who,whom\n2024-01-15,ann,bo\n2024-01-16,bo,cy\n2024-01-17,cy,ann\n")
    assert graph.ids.tolist() == ["ann", "bo", "cy"]


def test_konect_keeps_the_last_rating_of_a_pair(tmp_path):
    graph = read_text(tmp_path, "% asym multiweighted\n1 2 2 200\n1 2 5 100\n2 3 3 100\n", "out.test")
    assert get_edge_values(graph) == {("1", "2"): 2, ("2", "3"): 3}
    assert "dropped 1 rating" in graph.summary()


def test_string_api_table_gives_display_names(tmp_path):
    header = "stringId_A\tstringId_B\tpreferredName_A\tpreferredName_B\tscore\n"
    graph = read_text(
        tmp_path, header + "9606.P2\t9606.P1\tTP53\tMDM2\t0.9\n9606.P2\t9606.P3\tTP53\tATM\t0.8\n", "a.tsv"
    )
    assert dict(zip(graph.ids, graph.names, strict=True)) == {"9606.P1": "MDM2", "9606.P2": "TP53", "9606.P3": "ATM"}
    assert sorted(graph.edge_table["probability"]) == [0.8, 0.9]
