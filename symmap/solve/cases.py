"""The case split as users see it: SymPy conditions, each with a status and a value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from symmap.algebra.matrices import written_out
from symmap.algebra.nodes import greatest
from symmap.algebra.signs import POSITIVE, ZERO, Comparison, Condition, boolean
from symmap.solve.outcomes import Answer, Branch, Contest, Implicit
from symmap.status import Status


@dataclass(frozen=True)
class Case:
    condition: sp.Basic
    status: Status | None
    """None where it depends on a maximum that is found numerically."""
    values: Mapping[str, sp.Expr]
    """NaN where the status gives no value, and an `ArgMax` where no closed form was found."""


def decided(branch: Branch) -> Iterator[tuple[Condition, Answer | Implicit]]:
    """The branch, with a contest spelled out as a condition for each winner and one for a tie."""
    contest = branch.outcome
    if not isinstance(contest, Contest):
        yield branch.condition, contest
        return

    def both(tests: Sequence[Comparison]) -> Condition:
        return tuple((*clause, test) for clause in branch.condition for test in tests)

    heights = contest.heights
    wins = [Comparison(own, greatest(heights[:k] + heights[k + 1 :]), POSITIVE) for k, own in enumerate(heights)]
    if contest.threshold:
        wins = [contest.threshold, replace(contest.threshold, signs=contest.threshold.flipped().signs)]
    for answer, test in zip(contest.answers, wins, strict=True):
        yield both([test]), answer
    yield both([replace(test, signs=ZERO) for test in wins[:-1]]), Answer.none(Status.NOT_UNIQUE)


def cases_of(
    branches: Sequence[Branch], unknowns: Sequence[sp.Symbol], implicit: Sequence[sp.Expr]
) -> tuple[Case, ...]:
    """`implicit` has the values that stand for a numeric maximum."""
    names = [unknown.name for unknown in unknowns]
    return tuple(
        Case(
            boolean(condition),
            each.status,
            dict(zip(names, map(written_out, each.values) if isinstance(each, Answer) else implicit, strict=True)),
        )
        for branch in branches
        for condition, each in decided(branch)
    )
