"""The maximum of b'w - w'Aw/2 - penalty*sum(|w|), by soft-threshold coordinate updates."""

import numpy as np

from symmap.errors import InputError

_SWEEPS = 20_000


def lasso(matrix: np.ndarray, right: np.ndarray, penalty: float) -> tuple[np.ndarray, bool]:
    """The maximiser, and whether it is the only one.

    The updates soon find which entries are non-zero, and their signs. Those fix a linear system, whose solution is
    accepted once it meets the conditions for a maximum, which suffice as the problem is concave.
    """
    weights, slope, diagonal = np.zeros(len(right)), right.astype(float), np.diag(matrix)
    slack = 1e-10 * (penalty + np.abs(right))
    for _ in range(_SWEEPS):
        signs = np.sign(weights)
        for j in np.flatnonzero(diagonal > 0):
            pull = slope[j] + diagonal[j] * weights[j]
            if change := np.sign(pull) * max(0.0, abs(pull) - penalty) / diagonal[j] - weights[j]:
                weights[j] += change
                slope -= matrix[j] * change
        if (np.sign(weights) != signs).any():
            continue
        active, exact = signs != 0, weights.copy()
        exact[active] += np.linalg.lstsq(matrix[np.ix_(active, active)], (slope - penalty * signs)[active])[0]
        if (crossing := np.sign(exact) != signs).any():
            # Go as far towards it as the signs allow.
            share = (weights[crossing] / (weights - exact)[crossing]).min()
            exact = np.where(np.sign(moved := weights + share * (exact - weights)) == signs, moved, 0.0)
        weights, slope = exact, right - matrix @ exact
        if (np.abs(slope - penalty * np.sign(weights)) <= np.where(weights != 0, slack, penalty + slack)).all():
            tight = np.flatnonzero(np.abs(slope) >= penalty - slack)
            scaled = matrix[np.ix_(tight, tight)] / np.sqrt(np.outer(diagonal[tight], diagonal[tight]))
            return weights, not weights.any() or np.linalg.matrix_rank(scaled, hermitian=True) == len(tight)
    raise InputError("The coordinate updates did not converge. Rescale the columns, or remove near-duplicates.")
