"""The parts of scikit-learn's models that its native code uses as indices, without a check of its own."""

from typing import Any

from farpickle._trust.entries import AS_USUAL, is_sizes, require
from farpickle._trust.of_scipy import is_within

_OUTSIDE = "has an index outside its arrays"
_MISFIT = "has arrays whose sizes do not fit together"


def _require_arrays(*values: Any) -> None:
    import numpy

    require(all(isinstance(each, numpy.ndarray) for each in values), "lacks an array")


def _require_no_loop(left: Any, right: Any, is_leaf: Any) -> None:
    """Each child lies behind its parent, so every walk ends."""
    import numpy

    parents = numpy.flatnonzero(~is_leaf)
    for children in (left[parents], right[parents]):
        require(len(left) and ((children > parents) & (children < len(left))).all(), _OUTSIDE)


# ---- Decision trees ----


def tree(gate: Any, features: Any, classes: Any, outputs: Any) -> Any:
    _require_arrays(classes)
    require(is_sizes([outputs]) and classes.shape == (outputs,) and is_within(classes, 1 << 31), _MISFIT)
    require(outputs and classes.min() > 0 and 0 <= features < 1 << 62, _MISFIT)
    return AS_USUAL


def fill_tree(gate: Any, made: Any, state: Any) -> None:
    require(type(state) is dict, "has another state than usual")
    _require_arrays(nodes := state["nodes"], state["values"])
    gate.charge(nodes.nbytes + state["values"].nbytes)
    require(nodes.ndim == 1 and state["node_count"] == len(nodes), _MISFIT)
    is_leaf = nodes["left_child"] == -1
    _require_no_loop(nodes["left_child"], nodes["right_child"], is_leaf)
    require((nodes["right_child"][is_leaf] == -1).all(), _OUTSIDE)
    require(is_within(nodes["feature"][~is_leaf].view(type(nodes)), made.n_features), _OUTSIDE)
    made.__setstate__(state)
    # Some methods allocate by the depth that the state claims.
    require(made.max_depth + 1 >= made.compute_node_depths().max(), "is deeper than it says")


def check_owner_of_trees(model: Any) -> None:
    """It checks the width of its input, and its trees then read their columns."""
    import numpy

    parts = vars(model)
    inner = parts.get("estimators_", [])
    require(isinstance(inner, list | tuple | numpy.ndarray), _MISFIT)
    owners = [model, *(inner.ravel() if isinstance(inner, numpy.ndarray) else inner)]
    for made in (vars(each)["tree_"] for each in owners if "tree_" in getattr(each, "__dict__", ())):
        width = parts.get("n_features_in_", parts.get("n_features_"))
        require(type(made).__name__ == "Tree" and made.node_count > 0 and made.n_features <= width, _OUTSIDE)
    for each, columns in zip(inner, parts.get("estimators_features_", ()), strict=False):
        require(each.tree_.n_features <= len(columns), _OUTSIDE)  # an isolation forest gives it only those
    if isinstance(inner, numpy.ndarray) and inner.size:  # gradient boosting adds a column for each
        columns = len(parts["classes_"]) if len(parts.get("classes_", ())) > 2 else 1
        require(inner.ndim == 2 and inner.shape[1] == columns, _MISFIT)


def check_histogram_tree(predictor: Any) -> None:
    nodes, sets = predictor.nodes, (predictor.raw_left_cat_bitsets, predictor.binned_left_cat_bitsets)
    _require_arrays(nodes, *sets)
    is_leaf = nodes["is_leaf"] != 0
    _require_no_loop(nodes["left"], nodes["right"], is_leaf)
    used = nodes["bitset_idx"][~is_leaf & (nodes["is_categorical"] != 0)]
    require(all(each.shape[1:] == (8,) and (used < len(each)).all() for each in sets), _OUTSIDE)


def check_histogram_model(model: Any) -> None:
    for predictors in vars(model).get("_predictors", ()):
        for predictor in predictors:
            check_histogram_tree(predictor)
            splits = predictor.nodes[predictor.nodes["is_leaf"] == 0]
            kinds = model._bin_mapper.is_categorical_
            require(
                len(kinds) == model.n_features_in_ and is_within(splits["feature_idx"], len(kinds)), _OUTSIDE
            )
            require(kinds[splits["feature_idx"][splits["is_categorical"] != 0]].all(), _OUTSIDE)


# ---- Neighbours ----


def check_metric(gate: Any, metric: Any, state: Any) -> Any:
    require(type(state) is tuple and len(state) == 3, "has another state than usual")
    _require_arrays(*state[1:])
    return AS_USUAL


def check_search_tree(gate: Any, made: Any, state: Any) -> Any:
    require(type(state) is tuple and len(state) in (12, 13), "has another state than usual")
    data, order, nodes, bounds, _, levels, count = state[:7]
    _require_arrays(data, order, nodes, bounds)
    (rows, columns), is_leaf = data.shape, nodes["is_leaf"] != 0
    sides = 2 if type(made).__name__.startswith("KD") else 1
    require(
        order.shape == (rows,) and nodes.shape == (count,) and bounds.shape == (sides, count, columns),
        _MISFIT,
    )
    require(0 < levels < 64 and count == 2**levels - 1 and is_leaf[count // 2 :].all(), _OUTSIDE)
    starts, ends = nodes["idx_start"], nodes["idx_end"]
    require(is_within(order, rows) and ((starts >= 0) & (starts <= ends) & (ends <= rows)).all(), _OUTSIDE)
    # A search collects the points of both children into room for all points.
    inner = (~is_leaf).nonzero()[0]
    left, right = 2 * inner + 1, 2 * inner + 2
    is_split = (starts[left] == starts[inner]) & (ends[left] == starts[right]) & (ends[right] == ends[inner])
    require(is_split.all(), _OUTSIDE)
    metric, weights = state[11], (*state, None)[12]
    require(type(metric).__module__ == "sklearn.metrics._dist_metrics", "has no metric")
    _, vector, matrix = metric.__getstate__()[:3]
    name = type(metric).__name__
    require(vector.shape == (columns,) or not name.startswith(("SEuclidean", "WMinkowski")), _MISFIT)
    require(matrix.shape == (columns, columns) or not name.startswith("Mahalanobis"), _MISFIT)
    require(columns == 2 or not name.startswith("Haversine"), _MISFIT)
    require(weights is None or weights.shape == (rows,), _MISFIT)
    return AS_USUAL


def check_labels_of_neighbours(model: Any) -> None:
    parts = vars(model)
    if "_y" not in parts:
        return
    labels, classes = parts["_y"], parts["classes_"]
    _require_arrays(labels)
    require(len(labels) == parts["_fit_X"].shape[0] == parts["n_samples_fit_"], _MISFIT)
    require(labels.ndim == 1 + bool(parts["outputs_2d_"]), _MISFIT)
    for column, names in zip(labels.T, classes, strict=True) if labels.ndim == 2 else [(labels, classes)]:
        require(is_within(column, len(names)), _OUTSIDE)


# ---- libsvm ----


def check_support_vectors(model: Any) -> None:
    parts = vars(model)
    if "support_" not in parts:
        return
    support, counts, coefficients = parts["support_"], parts["_n_support"], parts["_dual_coef_"]
    _require_arrays(support, counts, parts["_intercept_"])
    classes, vectors = len(counts), coefficients.shape[1]
    pairs = classes * (classes - 1) // 2
    require(
        classes >= 2 and coefficients.shape[0] == classes - 1 and len(parts["_intercept_"]) == pairs, _MISFIT
    )
    require(is_within(counts, vectors + 1) and support.shape == (vectors,), _MISFIT)
    require(
        "classes_" not in parts or (counts.sum() == vectors and len(parts["classes_"]) == classes), _MISFIT
    )
    require("classes_" in parts or classes == 2, _MISFIT)
    require(len(parts.get("_probA", ())) == len(parts.get("_probB", ())) in (0, pairs), _MISFIT)
    if callable(model.kernel) or model.kernel == "precomputed":
        require(is_within(support, parts["shape_fit_"][0]), _OUTSIDE)
    else:
        require(parts["support_vectors_"].shape[0] == vectors, _MISFIT)
