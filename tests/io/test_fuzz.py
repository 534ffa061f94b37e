"""A mutated file gives a valid result or an InputError. LACUNET_FUZZ sets the number of mutations per file."""

import os
import random
from contextlib import suppress

import numpy as np
import pytest
from reading import write_file

from lacunet import InputError, read_graph, read_vectors
from lacunet.io.graph.labels import read_labels
from lacunet.io.graph.node_lists import read_pairs

MUTATION_COUNT = int(os.environ.get("LACUNET_FUZZ", "60"))
EDGES = [("1", "2"), ("2", "3")]
GRAPH = read_graph(EDGES)
TOKENS = [
    *",;|\t \n\r\"'#%-=:.{}<>\0é1a",
    "\n\n",
    '""',
    "NA",
    "nan",
    "1e999",
    "9" * 25,
    "source",
    "id",
    "1,5",
    "# ",
    "*",
]


def make_graph_reader(**options):
    def read_and_validate(path):
        graph = read_graph(**{key: path if value is ... else value for key, value in options.items()})
        matrix = graph.adjacency
        assert matrix.shape == (len(graph), len(graph)) == (len(set(graph.ids)),) * 2
        assert np.isfinite(matrix.data).all()
        assert (matrix.data > 0).all()
        assert not matrix.diagonal().any()
        assert graph.directed or (matrix != matrix.T).nnz == 0
        assert graph.summary()

    return read_and_validate


SAMPLES = {
    "e.csv": (
        'Title\nsource,target,weight,type\n1,"2, b",0.5,Directed\n2,3,"1,200.5",Undirected\n',
        make_graph_reader(edges=...),
    ),
    "e.txt": ("# Directed\n1 2 0.5\n 2  3 4\n", make_graph_reader(edges=...)),
    "e.tsv": (
        "#protein1\tprotein2\tdatabase\tcombined_score\n1\t2\t90\t150\n",
        make_graph_reader(edges=..., channels="database"),
    ),
    "e.dicts": ("1 2 {'weight': 2}\n2 3 {}\n", make_graph_reader(edges=...)),
    "e.adjlist": ("1 2 3\n2 1\n4\n", make_graph_reader(edges=...)),
    "out.e": ("% bip weighted\n1 1 2 15\n2 1 3 16\n", make_graph_reader(edges=...)),
    "e.mtx": ("%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1.5\n3 1 2\n", make_graph_reader(edges=...)),
    "square.csv": (",a,b\na,0,1\nb,1,0\n", make_graph_reader(edges=...)),
    "e.graphml": (
        '<graphml><key id="k" attr.name="weight"/><graph edgedefault="directed"><node id="a"><data key="k">x</data>'
        '</node><edge source="a" target="b"><data key="k">2</data></edge></graph></graphml>',
        make_graph_reader(edges=...),
    ),
    "n.csv": (
        'id,age,day,ok,tags\n1,31,2024-01-31,yes,a;b\n2,"1,5",3/4/99 1:05,no,b\n2,"1,5",3/4/99 1:05,no,b\n',
        make_graph_reader(edges=EDGES, nodes=...),
    ),
    "n.content": ("1\t0\t1\tx\n2\t1\t0\ty\n", make_graph_reader(edges=EDGES, nodes=...)),
    "names.tsv": ("id\tname\n1\tAnn\n2\tBo\n", make_graph_reader(edges=EDGES, names=...)),
    "labels.txt": ("1 a b\n2 c\n", lambda path: read_labels(path, GRAPH)),
    "labels.csv": ('"id",label\n1,\'=a\n2,b;c\n', lambda path: read_labels(path, GRAPH)),
    "pairs.csv": ("source,target\n1,2\n3,1\n", lambda path: read_pairs(path, GRAPH)),
    "v.txt": ("2 2\na 1 2\nb 3 4\n", read_vectors),
    "v.csv": ('id,evidence,made_from,v0,v1\na,both,"[""x""]",1,2\nb,links,,3,4\n', read_vectors),
}


def mutate_text(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        stop = start + rng.choice([0, 0, 1, 1, 3, 10, 1000 if rng.random() < 0.3 else 0])
        text = text[:start] + rng.choice([*TOKENS, "", "", text[start:stop] * 2]) + text[stop:]
    return text.encode(rng.choice(["utf-8"] * 6 + ["utf-16", "cp1252"]))


@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_file_is_read_or_rejected(tmp_path, name):
    text, read = SAMPLES[name]
    rng = random.Random(name)
    read(write_file(tmp_path, text, name))
    for _ in range(MUTATION_COUNT):
        content = mutate_text(text, rng)
        try:
            with suppress(InputError):
                read(write_file(tmp_path, content, name))
        except BaseException as error:
            error.add_note(f"The file contained {content!r}")
            raise
