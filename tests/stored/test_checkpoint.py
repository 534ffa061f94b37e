"""A checkpoint that release 0.1.0 wrote must resume. Never regenerate it."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import lacunet
from lacunet.core.columns import ColumnType
from lacunet.evaluation import schedule
from lacunet.evaluation.checkpoint_keys import format_estimator
from lacunet.evaluation.methods import parse_method

DIRECTORY = Path(__file__).parent / "version-1"
COMMON = "dim=128, seed=0, threads=None"
WALKS = f"{COMMON}, walks=10, length=80, window=10, negatives=5, learning_rate=0.018"
URGE = (
    "solver='svd', regularization=None, restart=0.15, walkers=None, formula='exact', top=100, epochs=30, "
    "negatives=5, learning_rate=0.5"
)
SAGE = "features=128, hidden=128, epochs=40, negatives=1, learning_rate=0.005"
RELEASED_FORMS = {
    "blend": f"Blend({COMMON}, tuning_nodes=30000)",
    "abrw": f"ABRW({WALKS}, alpha=0.8, k=30, similarity='cosine', search='auto', adaptive=None, further=())",
    "urge-ejs": f"URGE({COMMON}, proximity='ejs', {URGE})",
    "urge-prwr": f"URGE({COMMON}, proximity='prwr', {URGE})",
    "deepwalk": f"DeepWalk({WALKS})",
    "node2vec": f"Node2Vec({WALKS}, p=0.5, q=0.5)",
    "line": f"LINE({COMMON}, order='both', samples=200, negatives=5, learning_rate=0.2)",
    "attrpure": f"AttrPure({COMMON})",
    "tadw": f"TADW({COMMON}, penalty=0.2, features=200)",
    "aane": f"AANE({COMMON}, pull=0.05, rho=5.0, iterations=10)",
    "sage-mean": f"SAGE({COMMON}, aggregator='mean', {SAGE})",
    "sage-gcn": f"SAGE({COMMON}, aggregator='gcn', {SAGE})",
    "mcl": "MCL(inflation=2.0, keep=200, iterations=100)",
    "pkwikcluster": "PKwikCluster(threshold=0.5)",
    "ubayes+": "UBayes(validation=0.2)",
    "mostprobpath": "MostProbPath()",
}


def test_released_checkpoint_resumes_without_executing_any_run(tmp_path, monkeypatch):
    path = Path(shutil.copy(DIRECTORY / "journal.jsonl", tmp_path))
    content = path.read_bytes()
    monkeypatch.setattr(schedule, "execute_run", lambda _, run, threads: pytest.fail(f"{run} was executed again"))
    graph = lacunet.read_graph(DIRECTORY / "journal-edges.csv", nodes=DIRECTORY / "journal-nodes.csv", tags="hobbies")
    assert set(graph.column_types.values()) == set(ColumnType)
    table = lacunet.evaluate(
        graph,
        ["attrpure:dim=4", "tadw:dim=4,probabilities=0.5", "pkwikcluster"],
        labels="team",
        vectors={"fixed": np.eye(30, 3) + 1},
        keep_links=[1, 0.5],
        keep_cells=[1, 0.8],
        seeds=1,
        journal=path,
    )
    records = [json.loads(line) for line in content.splitlines()[1:]]
    expected = [(record["method"], name, value) for record in records for name, value, _ in record["scores"]]
    assert table.scores.select("method", "score", "value").rows() == expected
    assert "13 runs over 1 seed, 13 from the journal" in table.summary()
    assert path.read_bytes() == content


@pytest.mark.parametrize("name", RELEASED_FORMS)
def test_method_key_equals_released_key(name):
    assert format_estimator(parse_method(name).estimator) == RELEASED_FORMS[name]


def test_user_subclass_has_a_key_of_its_own():
    @dataclass(kw_only=True)
    class TADW(lacunet.TADW):
        pass

    assert format_estimator(TADW()) != RELEASED_FORMS["tadw"]
