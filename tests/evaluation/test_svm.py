import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from mpp.evaluation.probes import SVM_COSTS
from mpp.evaluation.svm import fit_svms


@pytest.mark.parametrize(
    ("count", "width", "noise"),
    [(300, 8, 2), (300, 40, 1), (30, 100, 1), (60, 5, 0)],
    ids=["overlapping", "separable", "few", "repeated"],
)
def test_the_weights_are_those_of_liblinear_run_to_its_end(count, width, noise, monkeypatch):
    monkeypatch.setattr("mpp.evaluation.svm._CHUNK", 100)
    rng, labels = np.random.default_rng(0), np.arange(count) % 7 % 4
    vectors = rng.normal(size=(4, width))[labels] + noise * rng.normal(size=(count, width))
    vectors[:, 0], costs = 0, [0.001, 0.1, 1]
    fitted = fit_svms(vectors, labels == np.arange(4)[:, None], costs)
    for cost, weights in zip(costs, fitted, strict=True):
        svm = LinearSVC(C=cost, dual=False, tol=1e-12).fit(vectors, labels)
        np.testing.assert_allclose(weights, np.c_[svm.coef_, svm.intercept_], atol=1e-6)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(2, 40), st.integers(1, 20), st.sampled_from([1, 2, 50]), st.integers(0, 999))
def test_few_repeated_or_contradictory_samples_give_liblinears_weights(count, width, levels, seed):
    rng = np.random.default_rng(seed)
    vectors = rng.integers(levels, size=(count, width)) / levels
    members = rng.permutation(count) < rng.integers(1, count)
    fitted = fit_svms(vectors, members[None], SVM_COSTS)
    for cost, weights in zip(SVM_COSTS, fitted, strict=True):
        svm = LinearSVC(C=cost, dual=False, tol=1e-12).fit(vectors, members)
        np.testing.assert_allclose(weights, np.c_[svm.coef_, svm.intercept_], atol=1e-6)
