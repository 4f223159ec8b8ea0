"""What OSQP returns for a solved quadratic program, with its status record.

Reported in https://github.com/osqp/osqp-python/issues/75
"""

import numpy as np
import osqp
from scipy import sparse

NEEDS = ["osqp", "scipy", "numpy"]
CULPRITS = ["obj.info._pybind11_conduit_v1_.__self__  (osqp.ext_builtin.OSQPInfo", "farpickle.register("]


def build(tmp):
    solver, eye = osqp.OSQP(), sparse.identity(2, format="csc")
    solver.setup(eye, np.array([-3.0, -1.0]), eye, np.zeros(2), np.full(2, 2.0), verbose=False)
    return solver.solve(raise_error=True)
