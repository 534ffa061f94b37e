"""Gene names as users type them."""

import pytest
from click.testing import CliRunner
from reading import capture_error, write_file

import lacunet
from lacunet.cli.main import lacunet as command_group
from lacunet.core.lookup import resolve_nodes
from lacunet.io.graph.node_lists import read_node_list

EDGES = [("4932.YIL021W", "4932.YOR131C"), ("4932.YOR131C", "4932.YOR151C"), ("4932.YOR151C", "4932.YIL021W")]
INFO = "#string_protein_id\tpreferred_name\n4932.YIL021W\tRPB3\n4932.YOR151C\tRPB2\n4932.YAL001C\tTFC3\n"
ALIASES = """#string_protein_id\talias\tsource
4932.YOR151C\t854322\tUniProt_DR_GeneID
4932.YOR151C\tRPB150\tSGD_SYNONYM
4932.YOR151C\tRPB2\tUniProt_GN_Name
4932.YOR151C\tPOL\tSGD_SYNONYM
4932.YIL021W\tPOL\tSGD_SYNONYM
4932.YIL021W\tTFC3\tSGD_SYNONYM
4932.YAL001C\tTFC3\tUniProt_GN_Name
"""


@pytest.fixture
def names(tmp_path):
    return [write_file(tmp_path, ALIASES, "aliases.txt"), write_file(tmp_path, INFO, "info.txt")]


def test_inexact_matches_are_accepted_if_unambiguous_and_reported(names):
    graph = lacunet.read_graph(EDGES, names=names)
    assert graph.names.tolist() == ["RPB3", None, "RPB2"]
    notes = []
    queries = ["rpb2", "YOR151C", "yor131c", "RPB150", "rpb150", "POL", "TFC3", "YOR152C"]
    assert resolve_nodes(graph, queries, notes).tolist() == [2, 2, 1, 2, 2]
    report = "\n".join(notes)
    for fragment in ("rpb2 as 4932.YOR151C", "2 unknown names: 'TFC3'", "'YOR152C'", "1 ambiguous name: 'POL'"):
        assert fragment in report


def test_aliases_file_alone_displays_the_symbol(names):
    assert lacunet.read_graph(EDGES, names=names[0]).names.tolist() == [None, None, "RPB2"]


def test_exact_match_has_precedence():
    graph = lacunet.read_graph([("Ann", "ANN"), ("9606.A", "10090.A")])
    assert graph.match(["Ann", "ANN", "ann", "A"]).rows.tolist() == [*graph.rows(["Ann", "ANN"]), -1, -1]


@pytest.mark.parametrize("query", ["YOR152C", "4932.YOR152C", "RPB4", "NRAS", "nras"])
def test_no_other_gene_is_suggested(query):
    graph = lacunet.read_graph([*EDGES, ("KRAS", "RPB2")])
    assert "Did you mean" not in capture_error(resolve_nodes, graph, [query], [])


@pytest.mark.parametrize("keys", [("YOR151C", "YIL021W"), ("RPB2", "RPB3"), ("rpb150", "rpb3")])
def test_node_and_label_tables_join_by_name(tmp_path, names, keys):
    table = write_file(tmp_path, f"gene,process\n{keys[0]},splicing\n{keys[1]},repair\n", "table.csv")
    for options in ({"labels": table}, {"nodes": table, "labels": "process"}):
        graph = lacunet.read_graph(EDGES, names=names, **options)
        assert graph.labels.to_list() == [["repair"], None, ["splicing"]]


def test_table_keyed_by_ids_keeps_letter_case_distinct():
    graph = lacunet.read_graph([("a", "b")], nodes={"id": ["a", "b", "A"], "age": [1, 2, 3]})
    assert graph.ids.tolist() == ["A", "a", "b"]
    graph = lacunet.read_graph([("a", "b")], labels={"id": ["a", "A"], "label": ["x", "y"]})
    assert graph.labels.to_list() == [["x"], None]


def test_list_reports_every_unknown_name_and_uses_the_rest(tmp_path, names):
    notes = []
    path = write_file(tmp_path, "rpb2\nABC1\nYIL021W\nXYZ9\n", "genes.txt")
    assert read_node_list(path, lacunet.read_graph(EDGES, names=names), notes) == ["4932.YOR151C", "4932.YIL021W"]
    assert any("'ABC1'" in note and "'XYZ9'" in note for note in notes)


def test_saved_vectors_keep_aliases(tmp_path, names):
    path = tmp_path / "vectors.npz"
    lacunet.embed(lacunet.read_graph(EDGES, names=names), dim=4).save(path)
    assert set(lacunet.neighbors(lacunet.read_vectors(path), ["rpb150", "ABC1"])["node"]) == {"4932.YOR151C"}
    result = CliRunner().invoke(command_group, ["neighbors", str(path), "rpb150", "ABC1"])
    assert result.exit_code == 0
    assert "rpb150 as 4932.YOR151C" in result.output
    assert "'ABC1'" in result.output
