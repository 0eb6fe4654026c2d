"""Conjugate gradients for many right-hand sides at once; SciPy's `cg` takes only one."""

from collections.abc import Callable

import numpy as np

from brierly.stats.arrays import Floats


def solve(
    product: Callable[[Floats], Floats], diagonal: Floats, targets: Floats, tolerance: float
) -> Floats:
    """Solve A x = each column of `targets`, for a positive definite A known by its products."""
    solution = np.zeros_like(targets)
    residual = targets.copy()
    direction = residual / diagonal[:, None]
    size = _dots(residual, direction)
    goal = size * tolerance**2
    # Exact arithmetic needs at most one step for each unknown; rounding adds some.
    for _ in range(10 * len(diagonal) + 100):
        unsolved = size > goal
        if not unsolved.any():
            return solution
        image = product(direction)
        step = np.divide(size, _dots(direction, image), out=np.zeros_like(size), where=unsolved)
        solution += step * direction
        residual -= step * image
        scaled = residual / diagonal[:, None]
        previous, size = size, _dots(residual, scaled)
        direction *= np.divide(size, previous, out=np.zeros_like(size), where=unsolved)
        direction += scaled
    raise ArithmeticError("Conjugate gradients did not converge.")


def _dots(left: Floats, right: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->j", left, right)
    return dots
