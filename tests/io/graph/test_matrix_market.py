from reading import get_edge_values, write_file

from lacunet import read_graph

TEXT = "%%MatrixMarket matrix coordinate integer general\n2 4 2\n1 2 5\n2 4 2\n"


def test_empty_columns_of_a_rectangular_matrix_are_nodes_only_if_a_table_lists_them(tmp_path):
    path = write_file(tmp_path, TEXT, "ratings.mtx")
    graph = read_graph(path)
    assert graph.ids.tolist() == ["row:1", "row:2", "column:2", "column:4"]
    assert get_edge_values(graph) == {("row:1", "column:2"): 5, ("row:2", "column:4"): 2}
    assert "left out 2 rows or columns" in graph.summary()
    assert set(read_graph(path, nodes={"id": ["column:1", "column:2"]}).ids) == {*graph.ids, "column:1"}
