"""Looking into frozen features: simple classifiers, and a map."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from mpp.datasets.splits import split_rows
from mpp.errors import UserError

SVM_COSTS = (0.001, 0.01, 0.1, 1.0)
NEIGHBOUR_COUNTS = (1, 5, 10, 20)


class Features(NamedTuple):
    vectors: np.ndarray  # (N, C)
    labels: np.ndarray  # (N,)


def probe_features(train: Features, test: Features) -> dict[str, float]:
    """The test accuracy, in percent, of a linear SVM and of kNN on standardised features.

    `C` and `k` are chosen on the validation cut of `train`. Each is then fitted on all of it.
    """
    # scikit-learn takes a second to import, which most runs need not pay.
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    fit, val = (
        Features(*(field[split_rows(split, train.labels)] for field in train))
        for split in ("fit", "val")
    )
    if len(np.unique(train.labels)) < 2 or not len(val.labels):
        raise UserError("A probe needs two classes, and two training shapes of at least one.")

    def accuracy(classifier: Any, seen: Features, unseen: Features) -> float:
        return float(100 * make_pipeline(StandardScaler(), classifier).fit(*seen).score(*unseen))

    def choose(build: Callable[[Any], Any], values: Sequence[float]) -> tuple[float, float]:
        with ThreadPoolExecutor() as pool:  # a fit takes one core, and releases the GIL
            scores = list(pool.map(lambda value: accuracy(build(value), fit, val), values))
        best = values[scores.index(max(scores))]
        return best, accuracy(build(best), train, test)

    cost, svm = choose(lambda cost: LinearSVC(C=cost, dual=False), SVM_COSTS)
    counts = [k for k in NEIGHBOUR_COUNTS if k <= len(fit.labels)]
    k, knn = choose(lambda k: KNeighborsClassifier(k, weights="distance", metric="cosine"), counts)
    return {"svm/top1": svm, "svm/C": cost, "knn/top1": knn, "knn/k": k}


def map_features(vectors: np.ndarray) -> np.ndarray:
    """Places (N, 2) for standardised features (N, C), by a seeded t-SNE."""
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import scale

    if len(vectors) < 3 or not np.ptp(vectors, axis=0).any():
        return np.zeros((len(vectors), 2))
    perplexity = min(30, (len(vectors) - 1) / 3)
    return TSNE(perplexity=perplexity, random_state=0).fit_transform(scale(vectors.astype(float)))
