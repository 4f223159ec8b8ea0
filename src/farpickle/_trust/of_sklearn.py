"""scikit-learn: every estimator, with its trees, metrics, losses, kernels, splitters and scorers."""

from typing import Any

from farpickle._load.gates import NEW
from farpickle._trust import sklearn_checks as checks
from farpickle._trust.entries import (
    AS_USUAL,
    HELD,
    NAMED_TUPLE,
    USUAL,
    Entry,
    State,
    called,
    given_a_class,
    instances,
    require,
    table,
)
from farpickle._trust.sklearn_classes import CLASSES, FUNCTIONS


def _new(gate: Any, cls: Any) -> Any:
    return gate.target(cls).__new__(gate.target(cls))


def _loss(gate: Any, cls: Any, checksum: Any, state: Any) -> Any:
    require(
        gate.spelling(cls).startswith("sklearn._loss._loss.") and state in (None, ()), "makes another class"
    )
    return gate.target(cls)()


def _check_estimator(gate: Any, model: Any, state: Any) -> Any:
    parts = state[0] if type(state) is tuple and state and not hasattr(model, "get_params") else state
    require(type(parts) is dict or parts is None, "has another state than usual")
    parts = parts or {}
    require(type(parts.get("_sklearn_version", "")) is str, "has no version")
    require(parts.get("memory") is None, "has a cache, from which it would load pickles")
    source = parts.get("input", "content")
    require(type(source) is str and source != "filename", "would open the files that its input names")
    return AS_USUAL


def _check_isotonic(gate: Any, model: Any, state: Any) -> Any:
    """Its __setstate__ calls a method with these two."""
    import numpy

    _check_estimator(gate, model, state)
    for values in (state[key] for key in ("X_thresholds_", "y_thresholds_") if key in state):
        require(type(values) is numpy.ndarray and values.dtype.kind == "f", "lacks an array")
        gate.charge(4 * values.nbytes)
    return AS_USUAL


_LAST = {
    "ensemble._forest ensemble._gb ensemble._iforest tree._classes": checks.check_owner_of_trees,
    "ensemble._hist_gradient_boosting.gradient_boosting": checks.check_histogram_model,
    "neighbors._classification": checks.check_labels_of_neighbours,
    "svm._classes": checks.check_support_vectors,
}
_ENTRIES = {
    module: instances(State(_check_estimator, last=check))
    for modules, check in _LAST.items()
    for module in modules.split()
}
_NATIVE = given_a_class(_new, "Tree", "Tree64", "Tree32", "Distance64", "Distance32")
_DISTANCES = (
    "BrayCurtis Canberra Chebyshev Dice Euclidean Hamming Haversine Jaccard Mahalanobis Manhattan Matching "
    "Minkowski RogersTanimoto RussellRao SEuclidean SokalMichener SokalSneath"
)
_METRICS = " ".join(f"{name}Distance{bits}" for bits in (32, 64) for name in _DISTANCES.split())
_LOSSES = (
    "CyAbsoluteError CyExponentialLoss CyHalfBinomialLoss CyHalfGammaLoss CyHalfMultinomialLoss "
    "CyHalfPoissonLoss CyHalfSquaredError CyHalfTweedieLoss CyHalfTweedieLossIdentity CyHuberLoss "
    "CyPinballLoss"
)
_ESTIMATOR = instances(State(_check_estimator))
_SEARCH_TREE = Entry(0, state=State(checks.check_search_tree))

NAMES = {
    **table(
        {f"sklearn.{module}": {names: _ENTRIES.get(module, _ESTIMATOR)} for module, names in CLASSES.items()}
    ),
    **table({f"sklearn.{module}": {names: HELD} for module, names in FUNCTIONS.items()}),
    **table(
        {
            "sklearn._loss._loss": {
                _LOSSES: called("-|f"),
                "__pyx_unpickle_CyHalfMultinomialLoss": called("", _loss),
            },
            "sklearn.ensemble._hist_gradient_boosting.predictor": {
                "TreePredictor": instances(State(last=checks.check_histogram_tree), held=False)
            },
            "sklearn.impute._iterative": {"_ImputerTriplet": NAMED_TUPLE},
            "sklearn.isotonic": {"IsotonicRegression": instances(State(_check_isotonic))},
            "sklearn.linear_model._sgd_fast": {
                "EpsilonInsensitive Hinge ModifiedHuber SquaredEpsilonInsensitive SquaredHinge": called("-|f")
            },
            "sklearn.metrics._dist_metrics": {
                _METRICS: Entry(0, state=State(checks.check_metric)),
                "newObj": _NATIVE,
            },
            "sklearn.neighbors._ball_tree": {
                "BallTree BallTree32 BallTree64": _SEARCH_TREE,
                "newObj": _NATIVE,
            },
            "sklearn.neighbors._kd_tree": {
                "KDTree KDTree32 KDTree64": _SEARCH_TREE,
                "newObj": _NATIVE,
            },
            "sklearn.tree._tree": {"Tree": called("", checks.tree, state=State(checks.fill_tree))},
            "sklearn.utils._bunch": {"Bunch": Entry(NEW, state=USUAL)},
        }
    ),
}
