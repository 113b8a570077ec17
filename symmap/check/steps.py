"""Check a derivation line by line, find the first slip, and see which later lines only follow from it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, product

import sympy as sp

from symmap.algebra.nodes import ArgMax
from symmap.check.checker import Checker, equation, labels_in
from symmap.check.claims import claims_in, judged
from symmap.check.factors import NoProof
from symmap.check.functions import FunctionLine, is_derivative, objective_verdict
from symmap.check.labels import Labels, is_constant, may_name_function, parts_of
from symmap.check.lines import ReadLine, read_lines
from symmap.check.links import gap
from symmap.check.proof import replaced
from symmap.check.verdicts import Outcome, Report, Verdict, worst
from symmap.errors import FormulaError
from symmap.notation.formulas import Chain
from symmap.notation.formulas.functions import Misuse
from symmap.notation.formulas.vocabulary import Label
from symmap.solve.solution import Solution

_RIGHT, _SKIPPED = Verdict(Outcome.CORRECT), Verdict(Outcome.SKIPPED)


def check_steps(
    solution: Solution, lines: str | Sequence[str], target: str | None = None, define: str | Sequence[str] = ()
) -> Report:
    labels = Labels(Checker(solution, target, define))
    read = read_lines(labels, lines)
    if not any(line.readings for line in read):
        reasons = (line.verdict.note for line in read if line.verdict and line.verdict.outcome == Outcome.UNDECIDED)
        raise FormulaError(next(reasons, "No step of a derivation was found. Put one formula on each line."))
    marker = _Marker(labels)
    verdicts = (line.verdict or marker.mark(line, read[place + 1 :]) for place, line in enumerate(read))
    return Report(tuple(line.text for line in read), tuple(verdicts))


class _Marker:
    def __init__(self, labels: Labels) -> None:
        self.labels, self.checker, self.prover = labels, labels.checker, labels.checker.prover
        self.unknowns = self.checker.symbols.unknowns
        self._text, self._later = "", list[Chain]()
        self._has_result = False
        self._believed: list[sp.Expr] = []
        """After a slip, what would be zero at the maximum if the slip were right."""

    def mark(self, line: ReadLine, later: Sequence[ReadLine]) -> Verdict:
        """A line is wrong only if all its readings are, also under the condition that the prose puts on it."""
        self._text = line.text
        self._later = [chain for each in later for reading in each.readings[:1] for chain in reading]
        failures, believed = [], self._believed
        for given, reading in product(
            dict.fromkeys([sp.true, sp.true if line.given is None else line.given]), line.readings
        ):
            chains = [replace(chain, given=chain.given & given) for chain in reading]
            self.prover.start()
            verdict = replace(worst([*map(self._attempted, chains)]), reading=self.checker.reading(chains))
            if verdict.outcome == Outcome.WRONG and line.given is None:
                verdict = Verdict(Outcome.UNDECIDED, verdict.reading, note="The condition before it cannot be read.")
            failures.append((verdict, self._believed))
            self._believed = believed
            if verdict.outcome in (Outcome.CORRECT, Outcome.SKIPPED):
                return (
                    replace(verdict, note="It has two readings. This one is right.") if line.readings[1:] else verdict
                )
        failures = failures[-len(line.readings) :]
        verdict, self._believed = min(
            failures, key=lambda each: (each[0].outcome == Outcome.WRONG, not each[0].follows)
        )
        return verdict

    def _attempted(self, chain: Chain) -> Verdict:
        try:
            return self._judged(chain)
        except FormulaError as error:
            return Verdict(Outcome.UNDECIDED, note=str(error))
        except (NoProof, Misuse):
            return Verdict(Outcome.UNDECIDED, note="This step cannot be worked out. Write its result instead.")

    def _judged(self, chain: Chain) -> Verdict:
        first, last = chain.sides[0], chain.sides[-1]
        labels = [label for side in chain.sides for label in labels_in(side)]
        unequal = [k for k, each in enumerate(chain.relations) if each not in ("=", "propto")]
        if 0 in unequal or any(map(self.labels.is_elsewhere, labels)):
            return _SKIPPED
        if unequal:
            verdict = self._judged(Chain(chain.sides[: unequal[0] + 1], chain.relations[: unequal[0]], chain.given))
            return replace(verdict, note=verdict.note or "The inequality is not checked.")
        if optima := [side for side in chain.sides if isinstance(side, ArgMax)]:
            rest = [side for side in chain.sides if side not in optima]
            self._require_labels(*optima)
            verdicts = [objective_verdict(self.labels, each) for each in optima]
            return worst(verdicts + ([self._judged(equation(*rest))] if rest[1:] else []))
        if any(isinstance(side, sp.Tuple) for side in chain.sides):
            return self._result(chain)
        if not chain.relations:
            return self._bare(chain)
        if self._names_result(first, last):
            return self._result(chain)
        if 0 in chain.sides and any(map(is_derivative, chain.sides)):
            return self._set_to_zero(chain)
        if all(map(self.labels.is_multiplier, labels)) and "propto" not in chain.relations and not is_derivative(first):
            return self._with_multiplier(chain)
        return self._function(chain)

    def _names_result(self, name: sp.Expr, value: sp.Expr) -> bool:
        """Whether the line gives the estimate a name of its own, as `MAP = ...` does."""
        is_name = isinstance(name, Label) and name.name.isidentifier() and name.name not in self.labels.bound
        return is_name and not self.labels.stated(name) and not self.checker.varies(value) and not labels_in(value)

    def _require_labels(self, *sides: sp.Expr) -> None:
        labels = (label for side in sides for label in labels_in(side))
        self.checker.require_known(each for each in labels if not (self.labels.stated(each) or may_name_function(each)))

    def _bare(self, chain: Chain) -> Verdict:
        """An expression alone is the result, or else the posterior in some form, or its derivative.

        After the result, nothing says what it is meant to be.
        """
        (side,) = chain.sides
        if self._has_result:
            return _SKIPPED
        if not self.checker.varies(side) and not labels_in(side):
            return self._result(chain)
        self._require_labels(side)
        if not all(map(is_constant, labels_in(side))):
            return _SKIPPED
        return (
            _RIGHT if self._is_stationary(side, sp.true, both_ways=True) else self._function(equation(Label("f"), side))
        )

    def _function(self, chain: Chain) -> Verdict:
        self._require_labels(*chain.sides)
        own = {parts_of(label)[0] for label in labels_in(chain.sides[0])}
        later = (
            label for each in self._later if not is_derivative(each.sides[0]) for label in labels_in(each.sides[0])
        )
        # The likelihood alone is a fair step only if the derivation goes on to another function.
        goes_on = any(parts_of(label)[0] not in own and may_name_function(label) for label in later)
        line = FunctionLine(self.labels, chain, partial=goes_on)
        verdict, meanings = line.verdict()
        with suppress(NoProof):
            return self._after_slip(verdict, line.implied_scores(meanings) if verdict.counterexample else [])
        return verdict

    def _set_to_zero(self, chain: Chain) -> Verdict:
        """In `l' = f = 0`, f need only vanish where the derivative does."""
        derivatives = [side for side in chain.sides if is_derivative(side)]
        self._require_labels(*derivatives)
        meanings = next(FunctionLine(self.labels, Chain((derivatives[0],)), partial=False).meanings())
        explicit = [side for side in chain.sides if side != 0 and side not in derivatives]
        sides = explicit or [self.labels.worked_out(derivatives[0], meanings)]
        return worst([self._with_multiplier(replace(equation(side, sp.S.Zero), given=chain.given)) for side in sides])

    def _with_multiplier(self, chain: Chain) -> Verdict:
        """A Lagrange multiplier may have been brought in with either sign."""
        names = list(dict.fromkeys(label for side in chain.sides for label in labels_in(side)))
        self.checker.require_known(label for label in names if not self.labels.is_multiplier(label))
        verdicts = []
        for meanings in product(*map(self.labels.stated, names)):
            sides = (self.labels.worked_out(side, dict(zip(names, meanings, strict=True))) for side in chain.sides)
            verdicts.append(self._equations(replace(chain, sides=tuple(sides))))
            if verdicts[-1].outcome == Outcome.CORRECT:
                return verdicts[-1]
        return min(verdicts, key=lambda each: each.outcome == Outcome.WRONG)

    def _equations(self, chain: Chain) -> Verdict:
        """An unknown's last formula must be the MAP. Before that, an equation may hold at any stationary point."""
        first, *rest = chain.sides
        is_explicit = first in self.unknowns and not rest[-1].has(first)
        if is_explicit and self._has_result and all(side.is_number for side in rest):
            return _SKIPPED
        formulas = (each.sides[-1] for each in self._later if each.sides[0] == first and each.relations[:1] == ("=",))
        if is_explicit and not any(not each.is_number or rest[-1].is_number for each in formulas):
            return self._result(chain)
        links = [(first, side) for side in rest] if is_explicit else pairwise(chain.sides)
        return worst([self._link(left, right, chain.given) for left, right in links])

    def _link(self, left: sp.Expr, right: sp.Expr, given: sp.Basic) -> Verdict:
        zero, scores = gap(self.checker, left, right), self.labels.scores
        if (
            self._is_stationary(zero, given)
            or self.prover.identical(left, right, given)
            or self._solves(scores, left, right)
        ):
            return _RIGHT
        verdict = judged(self.checker, Chain((left, right), ("=",), given), self._text, unique=False)
        return self._after_slip(verdict, [zero], left, right)

    def _is_stationary(self, zero: sp.Expr, given: sp.Basic, *, both_ways: bool = False) -> bool:
        return any(self.prover.same_roots(zero, score, given, both_ways=both_ways) for score in self.labels.scores)

    def _solves(self, scores: Sequence[sp.Expr], left: sp.Expr, right: sp.Expr) -> bool:
        if left not in self.unknowns or right.has(left):
            return False
        return any(self.prover.identical(replaced(each, {left: right}), sp.S.Zero) for each in scores if each.has(left))

    def _result(self, chain: Chain) -> Verdict:
        self._has_result, verdicts = True, []
        for claim in claims_in(self.checker, chain, named=True):
            left, right = claim.sides[0], claim.sides[-1]
            verdict = judged(self.checker, claim, self._text)
            verdicts.append(self._after_slip(verdict, [gap(self.checker, left, right)], left, right))
        return worst(verdicts)

    def _after_slip(self, verdict: Verdict, implied: list[sp.Expr], *sides: sp.Expr) -> Verdict:
        """A wrong line follows from an earlier slip if it vanishes where that does. Otherwise it is a new one."""
        if verdict.outcome != Outcome.WRONG:
            return verdict
        pairs = product(implied, self._believed)
        follows = any(self.prover.same_roots(own, earlier, both_ways=False) for own, earlier in pairs)
        if follows or (sides and self._solves(self._believed, *sides)):
            return replace(verdict, follows=True)
        self._believed = implied
        return verdict
