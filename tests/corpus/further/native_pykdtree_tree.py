"""A k-d tree over points in the plane, with a leaf size of its own.

Reported in https://github.com/storpipfugl/pykdtree/issues/81
"""

import numpy as np
from pykdtree.kdtree import KDTree

NEEDS = ["pykdtree", "numpy"]
CULPRITS = ["obj  (pykdtree.kdtree.KDTree", "farpickle.register("]


def build(tmp):
    return KDTree(np.array([[i, 2.0 * i] for i in range(40)]), leafsize=4)
