"""The floats as a sequence of integers, so that halving a range is geometric towards 0 and infinity."""

from collections.abc import Callable

import numpy as np

TINY, HUGE = 1e-100, 1e100
"""The floats searched are 0 and those of a size between these, whose squares and cubes are still floats."""
OCTAVE = 2**52
_SKIPPED = int(np.float64(TINY).view(np.int64)) - 1


def rank(points: np.ndarray) -> np.ndarray:
    """Each point's position, counted from 0. The difference of two ranks fits in 64 bits."""
    return np.sign(points).astype(np.int64) * (np.clip(np.abs(points), TINY, HUGE).view(np.int64) - _SKIPPED)


def unrank(ranks: np.ndarray) -> np.ndarray:
    return np.sign(ranks) * (np.abs(ranks) + _SKIPPED).view(np.float64)


def fan_out(cost: int) -> int:
    """Into how many parts to cut, given the cost of one cut: many while Python's overhead dominates."""
    return min(max(2048 // max(cost, 1), 2), 32)


def last_true(holds: Callable[[np.ndarray], np.ndarray], start: np.ndarray, stop: np.ndarray, rows: int) -> np.ndarray:
    """The last rank from `start` towards `stop` up to which `holds`, a test of points, stays true.

    Strides grow until one fails, and then bisect: remote points, where rounding rules, are tried only if need be.
    """
    direction = np.sign(stop - start)
    parts = fan_out(rows * len(start))
    multiples = np.arange(1, parts)[:, None]
    reached, left, stride = start, np.abs(stop - start), OCTAVE // 2
    while left.any():
        stride = min(2 * stride, 64 * OCTAVE)
        step = np.minimum(left // parts + 1, stride)
        offsets = np.minimum(step * multiples, left)
        passes = np.logical_and.accumulate(holds(unrank(reached + direction * offsets))).sum(axis=0)
        advance = np.minimum(step * passes, left)
        reached = reached + direction * advance
        left = np.where(passes == parts - 1, left - advance, np.minimum(left - advance, step - 1))
    return reached
