"""Judge one claim: a formula for the MAP, a chain of them, or an equation that the MAP solves."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise

import sympy as sp

from symmap.algebra.nodes import ArgMax
from symmap.algebra.signs import NONZERO, POSITIVE, NEGATIVE, Comparison, boolean
from symmap.check.calculus import slope
from symmap.check.checker import DRAWS, Checker, Maximum, for_evaluate, labels_in
from symmap.check.diagnoses import diagnosed
from symmap.check.factors import NoProof
from symmap.check.points import NotReal, Point, Undefined, Value, differ
from symmap.check.proof import difference, replaced
from symmap.check.verdicts import Counterexample, Outcome, Verdict, listed, shown, worst
from symmap.errors import FormulaError
from symmap.notation.formulas import Chain
from symmap.notation.formulas.functions import Misuse
from symmap.notation.formulas.vocabulary import Label, column_of, derivative, loose
from symmap.notation.style import remember
from symmap.solve.merging import merged
from symmap.solve.solution import Solution

_FIRST_TRIES = 4
"""Inputs tried before the proof, as most wrong claims fail at once."""
_VISIBLE = 1e-4


def check_claim(solution: Solution, claim: str, target: str | None = None, define: str | Sequence[str] = ()) -> Verdict:
    """Whether `claim` is the MAP of `target`, which its left side may name."""
    checker = Checker(solution, target, define)
    chains = checker.only_reading(claim)
    helpers = [each for each in chains if len(chains) > 1 and isinstance(each.sides[0], Label) and checker.define(each)]
    if helpers:
        # Read again, with the helpers known. Their definitions are now trivial.
        chains = tuple(new for old, new in zip(chains, checker.only_reading(claim), strict=True) if old not in helpers)
    claims = [each for chain in chains for each in claims_in(checker, chain, named=len(chains) > 1)]
    if not claims:
        raise FormulaError(
            f"Nothing here says what an unknown is. Start with its name, as in {solution.model.unknowns[0]} = ..."
        )
    verdicts = [judged(checker, each, claim) for each in claims]
    outcome = worst([each.outcome for each in verdicts])
    return replace(next(each for each in verdicts if each.outcome == outcome), reading=checker.reading(claims))


def claims_in(checker: Checker, chain: Chain, *, named: bool) -> list[Chain]:
    """The chain without its labels, and with an unknown first. A list of formulas gives one for each unknown."""
    if set(chain.relations) - {"="}:
        raise FormulaError("A claim is a formula or an equation. Give conditions as assumptions, and working as steps.")
    sides = [side for side in chain.sides if not isinstance(side, ArgMax)]
    if sides[1:] and (isinstance(sides[0], Label | derivative) or (labels_in(sides[0]) and sides[-1] == 0)):
        sides = sides[1:]
    checker.require_known(sides)
    if any(side.has(derivative, ArgMax) for side in sides) or not sides:
        raise FormulaError(
            "A claim cannot hold a derivative or an argmax. Work it out, or check the derivation as steps."
        )
    unknowns = checker.symbols.unknowns
    if any(isinstance(side, sp.Tuple) for side in sides):
        if any(not isinstance(side, sp.Tuple) or len(side) != len(unknowns) for side in sides):
            raise FormulaError(
                f"A list needs one formula for each unknown, in this order: {', '.join(map(str, unknowns))}."
            )
        columns = zip(*(sides if set(sides[0]) == set(unknowns) else [unknowns, *sides]), strict=True)
        return [Chain(each, ("=",) * (len(each) - 1)) for each in columns]
    if sides[0] not in unknowns and sides[-1] in unknowns:
        sides.reverse()
    if len(sides) == 1 or not any(map(checker.varies, sides)):
        fitting = [each for each in unknowns if _shape(each) == _shape(sides[0])]
        if checker.target is None and len(fitting) != 1:
            raise FormulaError(
                f"Say which unknown this is for, as its left side or as the target: {', '.join(map(str, unknowns))}."
            )
        sides.insert(0, fitting[0] if checker.target is None else checker.target)
    elif sides[0] in unknowns and checker.target not in (None, sides[0]) and not named:
        raise FormulaError(f"The claim is about {sides[0]}, but the target is {checker.target}. Change one of them.")
    return [Chain(tuple(sides), ("=",) * (len(sides) - 1), chain.given)]


def _shape(side: sp.Expr) -> tuple[sp.Expr, ...]:
    return side.shape if side.is_Matrix else ()


def gap(checker: Checker, left: sp.Expr, right: sp.Expr) -> sp.Expr:
    """`left - right`, refused where the two cannot be compared."""
    for element in loose(left) | loose(right):
        if not checker.symbols.axes[column_of(element)].categorical:
            name = column_of(element)
            raise FormulaError(
                f"'{name}' is a whole sample, and stands outside any sum. Write sum({name}) or mean({name})."
            )
    try:
        return difference(left, right)
    except Misuse:
        shapes = (" by ".join(map(str, _shape(side))) or "a number" for side in (left, right))
        raise FormulaError("One side is {}, and the other {}. Check the transposes.".format(*shapes)) from None


def judged(checker: Checker, chain: Chain, written: str, *, unique: bool = True) -> Verdict:
    """Each side is compared with the first if that is an unknown, and else with the next.

    With `unique`, an equation must single the MAP out, besides holding there.
    """
    first, *rest = chain.sides
    is_explicit = first in checker.symbols.unknowns
    links = [(first, side) for side in rest] if is_explicit else list(pairwise(chain.sides))
    if is_explicit and chain.given is not sp.true and checker.solution.formulas and not first.is_Matrix:
        checker.require_known([chain.given])
        elsewhere = checker.solution.formulas[checker.symbols.unknowns.index(first)], sp.true
        links = [(first, sp.Piecewise((side, chain.given), elsewhere, evaluate=False)) for side in rest]
    verdicts = [_Link(checker, *link).verdict(written, unique) for link in links]
    outcome = worst([each.outcome for each in verdicts])
    place = max(
        k
        for k, each in enumerate(verdicts)
        if each.outcome == outcome and (outcome == Outcome.CORRECT or all(v.outcome != outcome for v in verdicts[:k]))
    )
    verdict = verdicts[place]
    if links[1:] and outcome != Outcome.CORRECT:
        verdict = replace(verdict, note=f"This concerns the side after equals sign {place + 1}. {verdict.note}".strip())
    return replace(verdict, reading=checker.reading([chain]))


def refutation(checker: Checker, left: sp.Expr, right: sp.Expr, tries: range) -> tuple[Maximum, Value, Value] | None:
    """Valid inputs at whose MAP the two sides differ, with the sides' values. A clear difference is preferred."""
    faint = None
    for point in islice(checker.points(tries.stop), tries.start, None):
        guess = checker.formula_at(point) if checker.solution.closed_form else checker.maximum_at(point)
        sides = guess and _sides_if_unequal(guess, left, right)
        if sides and (maximum := checker.maximum_at(point)):
            if sp.nan not in sides and differ(*sides, _VISIBLE):
                return maximum, *sides
            faint = faint or (maximum, *sides)
    return faint if tries.stop >= DRAWS or not faint else refutation(checker, left, right, range(DRAWS))


def _sides_if_unequal(maximum: Maximum, left: sp.Expr, right: sp.Expr) -> tuple[Value, Value] | None:
    def sides(point: Point) -> tuple[Value, Value]:
        first, second = point(left), point(right)
        return (first, 0 * first) if right == 0 else (0 * second, second) if left == 0 else (first, second)

    point = maximum.point
    try:
        found = sides(point)
        if maximum.tolerance < 1e-15:
            return found if differ(*found) else None
        # The MAP is known only to some digits, so the gap must dwarf what a change in the last of them does to it.
        for name, value in point.unknowns.items():
            for step in (1, -1):
                nudge = sp.Rational(step, 10**6)
                moved = sides(
                    point.at({**point.unknowns, name: value * (1 + nudge) + (0 if value else nudge) * value**0})
                )
                if differ(moved[0] - moved[1], found[0] - found[1], 0.01):
                    return None
        return found if differ(*found, maximum.tolerance) else None
    except NotReal:
        with suppress(Undefined):
            return point(left), sp.nan
    except Undefined:
        pass
    return None


class _Link:
    """The statement that `left` equals `right` at the MAP, and that this singles the MAP out."""

    def __init__(self, checker: Checker, left: sp.Expr, right: sp.Expr) -> None:
        self.checker, self.prover, self.left, self.right = checker, checker.prover, left, right
        self.gap = gap(checker, left, right)
        unknowns = checker.symbols.unknowns
        self.is_explicit = left in unknowns and not right.has(left)
        self.subject = next(
            (each for each in (left, checker.target, *unknowns) if each in unknowns and self.gap.has(each)), None
        )

    def verdict(self, written: str, unique: bool) -> Verdict:
        self.prover.start()
        if not self.is_explicit and self.subject is not None and self._is_stationarity():
            return Verdict(
                Outcome.CORRECT, "", self._where(), note="It is equivalent to setting the derivative to zero."
            )
        found = refutation(self.checker, self.left, self.right, range(_FIRST_TRIES))
        holds = not found and self.prover.vanishes_at_maximum(self.gap)
        if holds and self._is_defined() and (self.is_explicit or not unique or self._has_one_root()):
            where = self._where()
            limit = "for all valid inputs" if where is sp.true else f"when {self.checker.symbols.text(where)}"
            return Verdict(Outcome.CORRECT, "", where, note=f"It is the MAP {limit}.")
        if found := found or refutation(self.checker, self.left, self.right, range(_FIRST_TRIES, DRAWS)):
            return self._wrong(*found, written)
        if holds:
            return Verdict(
                Outcome.UNDECIDED, "", note="The MAP satisfies it, but it was not proved to give that value alone."
            )
        tried = (
            f"No counterexample turned up among {DRAWS} small inputs, and multiplying out case by case gave no proof."
        )
        return Verdict(Outcome.UNDECIDED, "", note=tried)

    def _is_stationarity(self) -> bool:
        place = self.checker.symbols.unknowns.index(self.subject)
        equation = self.checker.solution.stationarity[place]
        span = self.checker.model.ranges.get(self.checker.model.unknowns[place])
        if self.checker.statuses != {"interior"} or (span and (span.integer or span.options)):
            return False
        return self.prover.same_roots(self.gap, difference(*equation.args), both_ways=True)

    def _is_defined(self) -> bool:
        """A guard against a formula that is 0/0 everywhere."""
        for point in self.checker.points():
            with suppress(Undefined):
                if guess := self.checker.formula_at(point):
                    guess.point(self.gap)
                    return True
        return False

    def _has_one_root(self) -> bool:
        if self.subject is None or not self.subject.is_Symbol:
            return False
        try:
            rate = slope(self.gap, self.subject)
        except NoProof:
            return False
        return any(
            self.prover.attempt(lambda normal, s=s: bool(normal.holds(normal(rate), s)), self.prover.interior)
            for s in (POSITIVE, NEGATIVE)
        )

    def _where(self) -> sp.Basic:
        """The regions in which the claim is proved, and in which none of its divisors is zero."""
        solution, prover = self.checker.solution, self.prover
        principal = {id(region) for region in solution.principal}

        def holds(region: object) -> bool:
            return id(region) in principal or prover.vanishes_in(region, self.gap)  # type: ignore[arg-type]

        clauses = [clause for proved, when in merged(solution.with_data, holds) if proved for clause in when]
        own = {each.base for formula in solution.formulas or () for each in formula.atoms(sp.Pow)}
        divisors = {each.base for each in self.right.atoms(sp.Pow) if each.exp.is_negative and self.is_explicit} - own
        doubtful = [
            Comparison(divisor, sp.S.Zero, NONZERO)
            for divisor in sorted(divisors, key=str)
            if not loose(divisor) and not self.checker.varies(divisor) and not self._never_zero(divisor)
        ]
        remember(where := boolean(tuple((*clause, *doubtful) for clause in clauses)), solution.model.style)
        return where

    def _never_zero(self, divisor: sp.Expr) -> bool:
        regions = self.checker.solution.principal
        return all(self.prover.attempt(lambda n: bool(n.holds(n(divisor), NONZERO)), each.facts) for each in regions)

    def _wrong(self, maximum: Maximum, left: Value, right: Value, written: str) -> Verdict:
        checker, point = self.checker, maximum.point
        subject = checker.symbols.unknowns[0] if self.subject is None else self.subject
        place = checker.symbols.unknowns.index(subject)
        best = {name: value.evalf() if maximum.tolerance > 1e-15 else value for name, value in point.unknowns.items()}
        expected, formula = best[checker.model.unknowns[place].name], self.right if self.is_explicit else self._solved()
        if self.is_explicit:
            claimed, description = right, f"it gives {shown(right)}, but the MAP is {shown(expected)}"
        else:
            claimed, sides = (
                sp.nan,
                [shown(each.evalf() if maximum.tolerance > 1e-15 else each) for each in (left, right)],
            )
            description = f"the MAP is {listed(best)}, where the left side is {sides[0]} and the right side {sides[1]}"
            with suppress(Undefined):
                claimed = claimed if formula is None else point(formula)
        formulas = checker.solution.formulas
        right_one = Chain((subject, formulas[place]) if formulas else checker.solution.stationarity[place].args, ("=",))
        return Verdict(
            Outcome.WRONG,
            "",
            counterexample=Counterexample(for_evaluate(dict(point.values)), claimed, expected, description),
            explanations={} if formula is None else diagnosed(checker, place, formula, written),
            correction=checker.reading([right_one]),
        )

    def _solved(self) -> sp.Expr | None:
        """The root of the equation, if it is linear in a scalar unknown."""
        with suppress(NoProof):
            if self.subject is not None and self.subject.is_Symbol:
                rate = slope(self.gap, self.subject)
                return None if rate.has(self.subject) else -replaced(self.gap, {self.subject: sp.S.Zero}) / rate
        return None
