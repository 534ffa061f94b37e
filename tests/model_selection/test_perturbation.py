import numpy as np
import polars as pl
import pytest
from fixtures import build_graph, make_group_features, make_planted_partition
from scipy.stats import truncnorm

from lacunet import InputError
from lacunet.core.edges import are_linked
from lacunet.model_selection.obfuscation import compute_uniqueness, obfuscate_graph
from lacunet.model_selection.perturbation import mask_attribute_rows, mask_attribute_values, subsample_edges

EDGES, GROUP = make_planted_partition(n=1000)
TABLE = {"category": [f"k{group}" for group in GROUP], "size": GROUP + 0.5, "tags": [[str(group)] for group in GROUP]}
GRAPH = build_graph(1000, EDGES, table=TABLE, features=np.c_[make_group_features(GROUP), np.ones(1000)])


def test_edge_subsamples_are_nested():
    smaller, larger = (subsample_edges(GRAPH, fraction, 0) for fraction in (0.1, 0.5))
    assert (smaller.n_edges, larger.n_edges) == (round(len(EDGES) * 0.1), round(len(EDGES) * 0.5))
    assert are_linked(larger, smaller.edges()).all()
    assert are_linked(GRAPH, larger.edges()).all()


def test_row_masking_applies_to_table_and_feature_matrix():
    perturbed = mask_attribute_rows(GRAPH, 0.3, 0)
    is_kept = np.diff(perturbed.features.indptr) > 0
    assert is_kept.sum() == 300
    assert perturbed.attributes.filter(is_kept).equals(GRAPH.attributes.filter(is_kept))
    assert perturbed.attributes.filter(~is_kept).null_count().row(0) == (700, 700, 700)
    assert (perturbed.features[is_kept] != GRAPH.features[is_kept]).nnz == 0


def test_value_masking_is_independent_and_preserves_column_types():
    perturbed = mask_attribute_values(GRAPH, 0.5, 0)
    complete_fraction = perturbed.attributes.select(pl.all_horizontal(pl.all().is_not_null())).to_series().mean()
    assert complete_fraction == pytest.approx(0.125, abs=0.03)
    assert perturbed.features.nnz / GRAPH.features.nnz == pytest.approx(0.5, abs=0.03)
    assert not np.isnan(perturbed.features.data).any()
    assert mask_attribute_values(GRAPH, 0.002, 0).column_types == GRAPH.column_types


def test_masked_dense_feature_is_nan():
    values = np.random.default_rng(0).normal(size=(200, 10))
    values[0] = 0
    perturbed = mask_attribute_values(build_graph(200, [], features=values), 0.7, 0).features.toarray()
    assert np.isnan(perturbed).mean() == pytest.approx(0.3, abs=0.03)
    assert np.allclose(perturbed[~np.isnan(perturbed)], values[~np.isnan(perturbed)])


def test_uniqueness_matches_definition():
    degrees = GRAPH.degrees
    assert np.allclose(
        compute_uniqueness(degrees, 1.5), 1 / np.exp(-(np.subtract.outer(degrees, degrees) ** 2) / 4.5).sum(axis=1)
    )


@pytest.mark.parametrize("directed", [False, True])
def test_thresholding_nearly_inverts_weak_obfuscation(directed):
    graph = build_graph(1000, EDGES, directed=directed)
    obfuscated = obfuscate_graph(graph, 0.001, 0)
    assert obfuscated.n_edges == 2 * graph.n_edges
    assert not obfuscated.adjacency.diagonal().any()
    assert np.array_equal(obfuscated.adjacency.indices, obfuscated.probabilities.indices)
    assert directed or (obfuscated.probabilities != obfuscated.probabilities.T).nnz == 0
    mismatch_count = ((obfuscated.probabilities > 0.5) != (graph.adjacency > 0)).nnz
    assert 0 < mismatch_count < 0.05 * graph.adjacency.nnz


def test_noise_is_truncated_normal_on_regular_graph():
    ring = build_graph(5000, [(node, (node + 1) % 5000) for node in range(5000)])
    obfuscated = obfuscate_graph(ring, 0.4, 0, uniform_fraction=0)
    pairs = obfuscated.edges()
    noise = np.abs(are_linked(ring, pairs) - obfuscated.probabilities[*pairs.T])
    assert (noise.mean(), noise.var()) == pytest.approx(truncnorm.stats(0, 1 / 0.4, scale=0.4), rel=0.04)


def test_false_edges_correlate_with_uniqueness():
    obfuscated = obfuscate_graph(GRAPH, 0.1, 0)
    uniqueness = compute_uniqueness(GRAPH.degrees, 0.1)
    assert np.corrcoef(uniqueness, obfuscated.degrees - GRAPH.degrees)[0, 1] > 0.8


def test_obfuscation_rejects_dense_and_uncertain_graphs():
    with pytest.raises(InputError, match="too dense"):
        obfuscate_graph(build_graph(3, [(0, 1), (1, 2)]), 0.1, 0)
    with pytest.raises(InputError, match="certain graph"):
        obfuscate_graph(build_graph(9, [(0, 1)], probabilities=[0.5]), 0.1, 0)
