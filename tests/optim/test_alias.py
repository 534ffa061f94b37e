import numpy as np
import pytest
from scipy.sparse import csr_array

from lacunet.optim.alias import build_alias_tables


@pytest.mark.parametrize("seed", range(20))
def test_alias_table_encodes_row_distributions(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 4, (6, 30)) * (10.0 ** rng.integers(-6, 3, (6, 30)) if seed % 2 else 1.0)
    indptr, table = build_alias_tables(csr_array(weights))
    for row, expected in enumerate(weights):
        outcomes, aliases, thresholds = table[indptr[row] : indptr[row + 1]].T
        mass = np.bincount(outcomes, thresholds / 2**31, 30) + np.bincount(aliases, 1 - thresholds / 2**31, 30)
        np.testing.assert_allclose(mass / len(outcomes), expected / expected.sum(), atol=1e-7)
