"""Judge a line that says what a function of the unknowns is: a density, a log-posterior or a derivative."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product

import sympy as sp

from symmap.algebra.nodes import ArgMax
from symmap.check.arithmetic import NotReal, Undefined, differ
from symmap.check.calculus import slope
from symmap.check.checker import Checker, for_evaluate, labels_in
from symmap.check.factors import NoProof
from symmap.check.labels import CONSTANT, Labels, Meaning, parts_of
from symmap.check.points import Point
from symmap.check.proof import difference
from symmap.check.verdicts import Counterexample, Outcome, Verdict, listed, shown
from symmap.notation.formulas import Chain
from symmap.notation.formulas.functions import Misuse
from symmap.notation.formulas.vocabulary import Label, derivative, loose

_MEANINGS = 40
_POINTS = 24
_TURNS = 6


def is_derivative(side: sp.Expr) -> bool:
    return side.has(derivative) or any(parts_of(label)[1] and parts_of(label)[2] for label in labels_in(side))


def _logarithm(value: sp.Expr) -> sp.Expr:
    return value.exp if isinstance(value, sp.exp) else sp.log(value, evaluate=False)


@dataclass(frozen=True)
class Likeness:
    """The statement that `side` is `reference`: exactly, or up to a constant, or up to a multiple as well."""

    side: sp.Expr
    reference: sp.Expr
    name: str
    exact: bool = False
    signs: frozenset[int] | None = None
    """The signs that the multiple may have, if there may be one."""
    given: sp.Basic = sp.true

    def proved(self, checker: Checker) -> bool:
        prover = checker.prover
        if self.exact:
            return prover.identical(self.side, self.reference, self.given)
        scale = None if self.signs is None else prover.multiple(self.side, self.reference)
        if scale is not None and self.signs and not (len(self.signs) > 1 or prover.interior.signs(scale) <= self.signs):
            return False
        gap = self.side - (1 if scale is None else scale) * self.reference
        if prover.constant(gap, self.given):
            return True
        with suppress(NoProof):
            smooth = not checker.model.arrays and not gap.has(sp.Abs, sp.sign, sp.Max, sp.Min, sp.floor, sp.ceiling)
            return smooth and all(prover.identical(slope(gap, each), sp.S.Zero) for each in checker.model.unknowns)
        return False

    def refuted(self, checker: Checker, count: int = _POINTS) -> Counterexample | None:
        for point in checker.points(count):
            with suppress(Undefined):
                inside = (point.inside(turn) for turn in range(_TURNS))
                allowed = (each for each in inside if checker.allows(each) and each.holds(self.given))
                if (found := self._refuted_at(list(islice(allowed, 3)))) and checker.estimate(point):
                    return Counterexample(for_evaluate(dict(point.values)), *found)
        return None

    def _refuted_at(self, points: list[Point]) -> tuple[sp.Expr, sp.Expr, str] | None:
        expected = [point(self.reference) for point in points]
        try:
            claimed = [point(self.side) for point in points]
        except NotReal:
            return sp.nan, expected[0], f"it is not a real number near {listed(points[0].unknowns)}"
        if self.exact:
            for point, own, right in zip(points, claimed, expected, strict=True):
                if differ(own, right):
                    return (
                        own,
                        right,
                        f"at {listed(point.unknowns)} it is {shown(own)}, but the {self.name} is {shown(right)}",
                    )
            return None
        changes = [
            (own - claimed[0], right - expected[0]) for own, right in zip(claimed[1:], expected[1:], strict=True)
        ]
        unequal = [k for k, pair in enumerate(changes) if differ(*pair)]
        if not unequal or (self.signs is not None and not self._out_of_proportion(changes)):
            return None
        (own, right), start, end = changes[unequal[0]], points[0].unknowns, points[unequal[0] + 1].unknowns
        move = f"from {listed(start)} to {listed(end)} the {self.name} changes by {shown(right.evalf())}"
        return own, right, f"{move}, but by {shown(own.evalf())} according to this line"

    def _out_of_proportion(self, changes: list[tuple[sp.Expr, sp.Expr]]) -> bool:
        if len(changes) < 2 or changes[0][0].is_Matrix:
            return False
        (a, b), (c, d) = changes
        if not differ(a, sp.S.Zero) or not differ(b, sp.S.Zero):
            return differ(a, b)
        return differ(a * d, b * c) or int(sp.sign((a * b).evalf())) not in (self.signs or ())


_EITHER_SIGN = frozenset({1, -1})


class FunctionLine:
    """The line is right if some meaning of its labels makes each side what the first side is."""

    def __init__(self, labels: Labels, chain: Chain, *, partial: bool) -> None:
        self.labels, self.checker, self.chain, self.partial = labels, labels.checker, chain, partial
        self.is_derivative = any(map(is_derivative, chain.sides))
        self.given = sp.true if loose(chain.given) else chain.given
        self.names = list(dict.fromkeys(label for side in chain.sides for label in labels_in(side)))

    def meanings(self) -> Iterator[dict[Label, Meaning]]:
        def options(label: Label) -> list[Meaning]:
            free = list(dict.fromkeys(self.labels.free(label, partial=self.partial)))
            is_fixed = parts_of(label)[0] in self.labels.bound and (self.is_derivative or label != self.chain.sides[0])
            return self.labels.stated(label) or free[: 1 if is_fixed else None]

        return (
            dict(zip(self.names, each, strict=True)) for each in islice(product(*map(options, self.names)), _MEANINGS)
        )

    def _is_density(self, side: sp.Basic, meanings: dict[Label, Meaning]) -> bool:
        if isinstance(side, Label):
            return meanings[side].is_density
        return not isinstance(side, sp.log) and any(self._is_density(each, meanings) for each in side.args)

    def likenesses(self, meanings: dict[Label, Meaning]) -> list[Likeness]:
        first, sides = self.chain.sides[0], self.chain.sides
        reference, *values = (self.labels.worked_out(side, meanings) for side in sides)
        stated = [meanings[each].name for each in labels_in(first) if meanings[each] is not CONSTANT]
        name = stated[0] if len(stated) == 1 else "left side"
        if self.is_derivative:
            return [Likeness(value, reference, "derivative", exact=True, given=self.given) for value in values]
        if any(value.is_Matrix for value in (reference, *values)):
            raise Misuse("A density and its logarithm are numbers, not matrices.")
        if self._is_density(first, meanings) or (not stated and "propto" in self.chain.relations):
            return [Likeness(_logarithm(value), _logarithm(reference), name, given=self.given) for value in values]
        is_free = isinstance(first, Label) and not self.labels.stated(first)
        signs = _EITHER_SIGN if is_free or "propto" in self.chain.relations else None
        return [Likeness(value, reference, name, signs=signs, given=self.given) for value in values]

    def verdict(self) -> tuple[Verdict, dict[Label, Meaning]]:
        """The verdict, and the meanings that it rests on."""
        options: list[tuple[dict[Label, Meaning], list[Likeness]]] = []
        for meanings in self.meanings():
            try:
                likenesses = self.likenesses(meanings)
                for each in likenesses:
                    difference(each.side, each.reference)
            except (NoProof, Misuse):
                options.append((meanings, []))
                continue
            options.append((meanings, likenesses))
            # One input is tried first, which also catches a line that is nowhere a real number.
            if not any(each.refuted(self.checker, 1) for each in likenesses) and all(
                each.proved(self.checker) for each in likenesses
            ):
                self._bind(meanings, likenesses)
                return Verdict(Outcome.CORRECT), meanings
        refutations = []
        for meanings, likenesses in options:
            refutations.append(next(filter(None, (each.refuted(self.checker) for each in likenesses)), None))
            if refutations[-1] is None:
                note = "No counterexample turned up among small inputs, and multiplying out gave no proof."
                return Verdict(Outcome.UNDECIDED, note=note), meanings
        place = self._likeliest([meanings for meanings, _ in options])
        meanings = options[place][0]
        return Verdict(
            Outcome.WRONG, counterexample=refutations[place], correction=self._correction(meanings)
        ), meanings

    def _likeliest(self, options: list[dict[Label, Meaning]]) -> int:
        """A side that is one product is meant as a density, and a sum as a logarithm."""
        is_product = (
            not self.chain.sides[-1].is_Add and not self.chain.sides[-1].has(sp.log, sp.Sum) and not self.is_derivative
        )
        return next(
            (k for k, each in enumerate(options) if self._is_density(self.chain.sides[0], each) == is_product), 0
        )

    def _bind(self, meanings: dict[Label, Meaning], likenesses: list[Likeness]) -> None:
        for label, meaning in meanings.items():
            if not self.labels.stated(label):
                if label == self.chain.sides[0] and not self.is_derivative and likenesses:
                    meaning = Meaning(likenesses[-1].side, meaning.is_density, meaning.name)
                self.labels.bind(label, meaning)

    def _correction(self, meanings: dict[Label, Meaning]) -> str:
        first, checker = self.chain.sides[0], self.checker
        if not self.is_derivative:
            meanings = {label: self.labels.as_derived(meaning) for label, meaning in meanings.items()}
        right = self.labels.worked_out(first, meanings)
        if self._is_density(first, meanings):
            right = sp.Mul(*(_as_factor(term) for term in sp.Add.make_args(_without_logs_of_exp(_logarithm(right)))))
            return checker.reading([Chain((first, right), ("propto",))])
        return checker.reading([Chain((first, _without_logs_of_exp(right)), ("=",))]) + " + const" * (
            not self.is_derivative
        )

    def implied_scores(self, meanings: dict[Label, Meaning]) -> list[sp.Expr]:
        """What would be zero at the maximum if the line were right."""
        last = self.labels.worked_out(self.chain.sides[-1], meanings)
        if self.is_derivative:
            return [last]
        objective = _logarithm(last) if self._is_density(self.chain.sides[0], meanings) else last
        parts = [meanings[each] for each in labels_in(self.chain.sides[0])]
        if len(parts) == 1 and parts[0].is_partial:
            objective += self.labels.posterior.value - parts[0].value
        return [slope(objective, each) for each in self.checker.symbols.unknowns if type(each) is sp.Symbol]


def _without_logs_of_exp(value: sp.Expr) -> sp.Expr:
    def opened(inner: sp.Expr) -> sp.Expr:
        factors = sp.Mul.make_args(inner)
        return sp.Add(*map(_logarithm, factors)) if any(isinstance(f, sp.exp) for f in factors) else _logarithm(inner)

    return value.replace(sp.log, opened)


def _as_factor(term: sp.Expr) -> sp.Expr:
    """exp(term), as a power where the term is a multiple of a logarithm."""
    logs = [each for each in sp.Mul.make_args(term) if isinstance(each, sp.log)]
    return logs[0].args[0] ** (term / logs[0]) if len(logs) == 1 else sp.exp(term, evaluate=False)


def objective_verdict(labels: Labels, side: sp.Expr) -> Verdict:
    """Judge what stands after `argmax`, which must rise and fall with the posterior."""
    assert isinstance(side, ArgMax)
    line = FunctionLine(labels, Chain((side.args[0],)), partial=False)
    posterior, signs, options = labels.posterior, frozenset({int(side.args[1])}), list[Likeness]()
    for meanings in line.meanings():
        value = labels.worked_out(side.args[0], meanings)
        options += [Likeness(each, posterior.value, posterior.name, signs=signs) for each in (value, _logarithm(value))]
    checker = labels.checker
    if any(not each.refuted(checker, 1) and each.proved(checker) for each in options):
        return Verdict(Outcome.CORRECT)
    refutations = [each.refuted(checker) for each in options]
    if not all(refutations):
        return Verdict(Outcome.UNDECIDED, note="It was not shown to rise and fall with the posterior.")
    return Verdict(
        Outcome.WRONG, counterexample=refutations[0], correction=f"argmax {checker.symbols.text(posterior.value)}"
    )
