"""SciPy's SuperLU. Only factorizing makes one, so this finds the call that gives the same factors."""

from typing import Any

import numpy
from scipy import sparse
from scipy.sparse.linalg import splu

from farpickle._interruptions import ignoring
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.rows import sendable

_ORDERINGS = ("COLAMD", "MMD_AT_PLUS_A", "MMD_ATA", "NATURAL")
_PIVOTS = (None, 0.0)
_ROUNDINGS = 16


def _matrix_of(factors: Any) -> Any:
    """Where the product is within its rounding error of zero, the matrix had no entry."""
    product = sparse.csc_array(factors.L @ factors.U)
    noise = (abs(factors.L) @ abs(factors.U)) * (_ROUNDINGS * numpy.finfo(product.dtype).eps)
    product = sparse.csc_array(product.multiply(abs(product) > noise))
    product.eliminate_zeros()
    return sparse.csc_array(product[factors.perm_r][:, factors.perm_c])


def _are_same(one: Any, other: Any) -> bool:
    if not (numpy.array_equal(one.perm_r, other.perm_r) and numpy.array_equal(one.perm_c, other.perm_c)):
        return False
    tolerance = numpy.finfo(one.L.dtype).eps ** 0.75
    return all(abs(a - b).max() <= tolerance * abs(a).max() for a, b in ((one.L, other.L), (one.U, other.U)))


@rebuilds
def sparse_lu(factors: Any, context: Context) -> Any:
    matrix = _matrix_of(factors)
    for pivot in _PIVOTS:
        for ordering in _ORDERINGS:
            options = {"permc_spec": ordering, "diag_pivot_thresh": pivot}
            with ignoring(RuntimeError):
                if _are_same(factors, splu(matrix, **options)):
                    return sendable("scipy.sparse.linalg:splu", options), (matrix,)
    raise Refusal(
        "No call of splu gives these factors again, as for an incomplete factorization.",
        "Send the matrix, and factorize it on the worker.",
    )
