"""Fourier-Motzkin elimination, with each monomial taken as a variable of its own.

That forgets how monomials are related, so it can miss a consequence, but it never claims a false one.
"""

from collections.abc import Iterable
from fractions import Fraction

from symmap.algebra.polynomial import UNIT, Monomial, Number, Polynomial
from symmap.algebra.signs import ANY, NEGATIVE, NONNEGATIVE, NONPOSITIVE, POSITIVE, Signs
from symmap.algebra.work import spend

Row = tuple[dict[Monomial, Number], bool]
"""A sum that is positive, if the flag is set, or else non-negative."""

_TARGET: Monomial = frozenset({(None, 1)})
_MOST_ROWS = 120
_FEW_PAIRS = 8


def rows_for(value: Polynomial, signs: Signs) -> list[Row]:
    return [((value * side).terms, 0 not in signs) for side in (1, -1) if -side not in signs]


def connected(rows: Iterable[Row], monomials: Iterable[Monomial]) -> tuple[list[Row], set[Monomial]]:
    """The rows that a chain of shared monomials links to `monomials`, and all the monomials in them."""
    reached, chosen, waiting = set(monomials) - {UNIT}, [], list(rows)
    while linked := [row for row in waiting if not reached.isdisjoint(row[0])]:
        waiting = [row for row in waiting if reached.isdisjoint(row[0])]
        chosen += linked
        reached.update(monomial for terms, _ in linked for monomial in terms if monomial)
    return chosen, reached


def possible_signs(value: Polynomial, rows: list[Row]) -> Signs:
    """The signs that `value` can take where all `rows` hold."""
    rows = [*rows, ({**value.terms, _TARGET: -1}, False), ({**(-value).terms, _TARGET: 1}, False)]
    while True:
        spend(2 * len(rows))
        sides: dict[Monomial, tuple[list[Row], list[Row]]] = {}
        for row in rows:
            for monomial, coefficient in row[0].items():
                if monomial and monomial is not _TARGET:
                    sides.setdefault(monomial, ([], []))[coefficient < 0].append(row)
        if not sides:
            return ANY.intersection(*map(_allowed_by, rows))
        if one_sided := {monomial for monomial, (lower, upper) in sides.items() if not (lower and upper)}:
            rows = [row for row in rows if one_sided.isdisjoint(row[0])]
            continue
        variable = min(sides, key=lambda monomial: len(sides[monomial][0]) * len(sides[monomial][1]))
        lower, upper = sides[variable]
        if len(rows) + len(lower) * len(upper) > _MOST_ROWS:
            return ANY
        combined = (_without(variable, first, second) for first in lower for second in upper)
        rows = [row for row in rows if variable not in row[0]] + [row for row in combined if row[0] or row[1]]
        if len(lower) * len(upper) > _FEW_PAIRS:
            rows = _tightest(rows)


def _tightest(rows: list[Row]) -> list[Row]:
    """Of the rows that differ only in their constant, the one that implies the others."""
    best: dict[frozenset[tuple[Monomial, Number]], tuple[Number, bool]] = {}
    for terms, strict in rows:
        scale = max((abs(Fraction(c)) for monomial, c in terms.items() if monomial), default=Fraction(1))
        key = frozenset((monomial, c / scale) for monomial, c in terms.items() if monomial)
        bound = terms.get(UNIT, 0) / scale, not strict
        best[key] = min(bound, best.get(key, bound))
    return [
        ({**dict(key), **({UNIT: constant} if constant else {})}, not weak) for key, (constant, weak) in best.items()
    ]


def _without(variable: Monomial, lower: Row, upper: Row) -> Row:
    up, down = lower[0][variable], -upper[0][variable]
    terms = {monomial: coefficient * down for monomial, coefficient in lower[0].items()}
    for monomial, coefficient in upper[0].items():
        terms[monomial] = terms.get(monomial, 0) + coefficient * up
    return {monomial: coefficient for monomial, coefficient in terms.items() if coefficient}, lower[1] or upper[1]


def _allowed_by(row: Row) -> Signs:
    slope, constant, strict = row[0].get(_TARGET, 0), row[0].get(UNIT, 0), row[1]
    if constant > 0:
        return ANY
    excludes_zero = constant < 0 or strict
    if not slope:
        return frozenset() if excludes_zero else ANY
    if slope > 0:
        return POSITIVE if excludes_zero else NONNEGATIVE
    return NEGATIVE if excludes_zero else NONPOSITIVE
