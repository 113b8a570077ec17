"""Read one claim: a formula for the MAP, a chain of them, or an equation that the MAP solves."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import sympy as sp

from symmap.algebra.nodes import ArgMax
from symmap.check.arithmetic import Undefined
from symmap.check.checker import Checker, equation, labels_in
from symmap.check.links import Link, shape_of
from symmap.check.verdicts import Outcome, Verdict, worst
from symmap.errors import FormulaError
from symmap.notation.formulas import Chain
from symmap.notation.formulas.vocabulary import Label, derivative
from symmap.solve.solution import Solution


def check_claim(solution: Solution, claim: str, target: str | None = None, define: str | Sequence[str] = ()) -> Verdict:
    """Whether `claim` is the MAP of `target`, which its left side may name."""
    checker = Checker(solution, target, define)
    chains = checker.only_reading(claim)
    used = {label for chain in chains for label in labels_in(chain.sides[-1])}
    if helpers := [each for each in chains if each.sides[0] in used and chains[1:] and checker.define(each)]:
        chains = tuple(new for old, new in zip(chains, checker.only_reading(claim), strict=False) if old not in helpers)
    claims = [each for chain in chains for each in claims_in(checker, chain, named=len(chains) > 1)]
    if not claims:
        raise FormulaError("This only defines helpers. Add the formula for the MAP.")
    verdict = worst([judged(checker, each, claim) for each in claims])
    if verdict.outcome == Outcome.CORRECT and not all(_can_hold(checker, each.given) for each in claims):
        verdict = Verdict(Outcome.UNDECIDED, note="No valid input was found that meets its condition.")
    return replace(verdict, reading=checker.reading(claims))


def _can_hold(checker: Checker, condition: sp.Basic) -> bool:
    if condition is sp.true:
        return True
    for point in checker.points():
        with suppress(Undefined):
            if (maximum := checker.maximum_at(point)) and maximum.point.holds(condition):
                return True
    return False


def claims_in(checker: Checker, chain: Chain, *, named: bool) -> list[Chain]:
    """The chain without its labels, and with an unknown first. A list of formulas gives one for each unknown.

    With `named`, it may be about another unknown than the target.
    """
    if set(chain.relations) - {"="}:
        raise FormulaError("A claim is a formula or an equation. Give conditions after 'if', and working as steps.")
    sides = [side for side in chain.sides if not isinstance(side, ArgMax)]
    unknowns, listed = checker.symbols.unknowns, ", ".join(map(str, checker.model.unknowns))
    if sides[1:] and _is_label(sides[0]):
        sides = sides[1:]
    checker.require_known([*sides, chain.given])
    if any(side.has(derivative, ArgMax) for side in sides) or all(
        side in unknowns and side == sides[0] for side in sides
    ):
        raise FormulaError("A claim needs a formula without a derivative or an argmax. Check working as steps.")
    if any(isinstance(side, sp.Tuple) for side in sides):
        if any(not isinstance(side, sp.Tuple) or len(side) != len(unknowns) for side in sides):
            raise FormulaError(f"A list needs one formula for each unknown, in this order: {listed}.")
        rows = sides if set(sides[0]) == set(unknowns) and sides[1:] else [unknowns, *sides]
        return [equation(*each) for each in zip(*rows, strict=True)]
    if sides[0] not in unknowns and sides[-1] in unknowns:
        sides.reverse()
    if len(sides) == 1 or not any(map(checker.varies, sides)):
        fitting = [each for each in unknowns if shape_of(each) == shape_of(sides[0])]
        if checker.target is None and len(fitting) != 1:
            raise FormulaError(f"Say which unknown this is for, as its left side or as the target: {listed}.")
        sides.insert(0, fitting[0] if checker.target is None else checker.target)
    elif sides[0] in unknowns and checker.target not in (None, sides[0]) and not named:
        raise FormulaError(f"The claim is about {sides[0]}, but the target is {checker.target}. Change one of them.")
    return [replace(equation(*sides), given=chain.given)]


def _is_label(side: sp.Expr) -> bool:
    """Such as `MAP estimate`, or a derivative that the next side works out."""
    return isinstance(side, derivative) or all(isinstance(each, Label) for each in sp.Mul.make_args(side))


def judged(checker: Checker, chain: Chain, written: str, *, unique: bool = True) -> Verdict:
    """Each side is compared with the first if that is an unknown, and else with the next.

    With `unique`, an equation must single the MAP out, besides holding there.
    """
    first, *rest = chain.sides
    links = [(first, side) for side in rest] if first in checker.symbols.unknowns else list(pairwise(chain.sides))
    verdicts = [Link(checker, *link, chain.given).verdict(written, unique=unique) for link in links]
    verdict = worst(verdicts)
    if verdict.outcome == Outcome.CORRECT:
        return verdicts[-1]
    place = f"This concerns the side after equals sign {verdicts.index(verdict) + 1}. " * (len(links) > 1)
    return replace(verdict, note=(place + verdict.note).strip())
