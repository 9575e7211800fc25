import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.cluster.vq import vq

from refal.strategies.represent import kmeans
from tests.reference import blobs, close, seeds


@given(seeds, st.integers(1, 12))
def test_the_result_is_a_fixed_point_of_lloyds_sweep(seed, clusters):
    X, _ = blobs(seed, 40)
    centres, members = kmeans(X, clusters, np.random.default_rng(seed))
    assert members.tolist() == vq(X, centres)[0].tolist()
    close(centres, [X[members == cluster].mean(axis=0) for cluster in range(len(centres))])


@given(seeds, st.integers(1, 30))
def test_sparse_points_with_ties_and_copies_give_the_dense_clusters(seed, clusters):
    X = 0.1 * np.random.default_rng(seed).integers(0, 3, (40, 3))
    centres, members = kmeans(X, clusters, np.random.default_rng(seed))
    same_centres, same_members = kmeans(sparse.csr_array(X), clusters, np.random.default_rng(seed))
    assert members.tolist() == same_members.tolist()
    close(centres, same_centres)
    assert set(members) == set(range(len(centres)))
    assert len(centres) <= min(clusters, len(np.unique(X, axis=0)))
