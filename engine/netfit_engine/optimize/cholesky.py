"""Cholesky factors of a symmetric matrix with a shifted diagonal, without SciPy's checks."""

import numpy as np
from scipy.linalg import lapack

from netfit_engine.common.arrays import Floats


def with_diagonal(matrix: Floats, shift: float | Floats) -> Floats:
    shifted = matrix.copy(order="C")
    shifted.ravel()[:: len(shifted) + 1] += shift
    return shifted


def factor(matrix: Floats, shift: float | Floats = 0.0) -> Floats | None:
    """Return the lower factor of matrix + diag(shift), or None if that is not positive definite.

    The factor has the precision of the matrix.
    """
    shifted = with_diagonal(matrix, shift)
    potrf = lapack.get_lapack_funcs("potrf", (shifted,))
    # The transpose of a symmetric matrix is the same matrix in the order that LAPACK wants.
    lower: Floats
    lower, failed = potrf(shifted.T, lower=True, overwrite_a=True)
    return None if failed else lower


def solve(lower: Floats, right_side: Floats) -> Floats:
    potrs = lapack.get_lapack_funcs("potrs", (lower,))
    return np.asarray(potrs(lower, right_side, lower=True)[0], dtype=np.float64)


def inverse_diagonal(lower: Floats) -> Floats:
    """Return the diagonal of the factored matrix's inverse. The factor is overwritten."""
    inverse = lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]
    diagonal: Floats = np.einsum("ij,ij->j", inverse, inverse)
    return diagonal
