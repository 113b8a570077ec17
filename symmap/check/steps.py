"""Check a derivation line by line, find the first slip, and see which later lines only follow from it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise, product

import sympy as sp

from symmap import limits
from symmap.algebra.nodes import ArgMax
from symmap.check.checker import Checker, labels_in
from symmap.check.claims import claims_in, gap, judged
from symmap.check.factors import NoProof
from symmap.check.functions import FunctionLine, is_derivative, objective_verdict
from symmap.check.labels import Labels, is_constant, parts_of
from symmap.check.proof import replaced
from symmap.check.verdicts import Outcome, Report, Verdict, worst
from symmap.errors import FormulaError, LimitError
from symmap.notation.formulas import Chain, Reading, readings
from symmap.notation.formulas.blocks import lines_of
from symmap.notation.formulas.functions import Misuse
from symmap.notation.formulas.vocabulary import Label
from symmap.solve.solution import Solution

_ASIDE = re.compile(
    r"~\s*[A-Z]\w+\(|[∼≈]|\\(?:sim|approx)(?![a-z])|^[^=]*(?:\bE|Var)\}?\s*(?:\\!|\\left)*\[|^[^=]*[_^][^=()]*(?:ML|mle)"
)
_CONTINUED = re.compile(r"[\s&$]*(?:=(?!>)|∝|\\propto)")
_STAND_IN = "previous"
_RIGHT = Verdict(Outcome.CORRECT, "")
_SKIPPED = Verdict(Outcome.SKIPPED, "")


@dataclass
class _Line:
    text: str
    readings: list[Reading] = field(default_factory=list)
    verdict: Verdict | None = None
    """Set where reading the line settles it."""


def check_steps(
    solution: Solution, lines: str | Sequence[str], target: str | None = None, define: str | Sequence[str] = ()
) -> Report:
    if not isinstance(lines, str) and not (
        isinstance(lines, Sequence) and all(isinstance(each, str) for each in lines)
    ):
        raise FormulaError("Give the derivation as text, or as a list with the text of each line.")
    if sum(map(len, lines)) > limits.TEXT_LENGTH * 5:
        raise LimitError(f"The derivation has more than {limits.TEXT_LENGTH * 5} characters. Shorten it.")
    texts = lines_of(lines) if isinstance(lines, str) else list(lines)
    if len(texts) > limits.LINES:
        raise LimitError(f"The derivation has {len(texts)} lines; the limit is {limits.LINES}. Split it.")
    verdicts = _Derivation(Checker(solution, target, define), texts).verdicts()
    if not any(
        each.outcome in (Outcome.CORRECT, Outcome.WRONG) or each.reading != text
        for each, text in zip(verdicts, texts, strict=True)
        if each.outcome != Outcome.SKIPPED
    ):
        reasons = [each.note for each in verdicts if each.outcome == Outcome.UNDECIDED]
        raise FormulaError(next(iter(reasons), "No step of a derivation was found. Put one formula on each line."))
    return Report(tuple(texts), tuple(verdicts))


class _Derivation:
    def __init__(self, checker: Checker, texts: Sequence[str]) -> None:
        self.checker, self.prover, self.labels = checker, checker.prover, Labels(checker)
        self.unknowns = checker.symbols.unknowns
        self.lines: list[_Line] = []
        for number, text in enumerate(texts, start=1):
            self.lines.append(self._read(text, is_last=number == len(texts)))
        self._later: list[Chain] = []
        self._has_result = False
        self._believed: list[sp.Expr] = []
        """After a slip, what would be zero at the maximum if the slip were right."""

    def _read(self, text: str, *, is_last: bool) -> _Line:
        if not text.strip() or _ASIDE.search(text):
            return _Line(text, verdict=replace(_SKIPPED, reading=text))
        previous = next((line for line in reversed(self.lines) if line.text.strip()), None)
        continued = bool(previous and _CONTINUED.match(text))
        if continued and previous and previous.verdict:
            return _Line(text, verdict=replace(previous.verdict, reading=text, note=""))
        try:
            found = readings(f"{_STAND_IN} {text}" if continued else text, self.checker.vocabulary)
            if continued and previous:
                left = previous.readings[0][-1].sides[0]
                found = [(replace(first, sides=(left, *first.sides[1:])), *rest) for first, *rest in found]
            if (
                len(found) == 1
                and not is_last
                and all(self._is_helper(each) and self.checker.define(each) for each in found[0])
            ):
                return _Line(
                    text, verdict=replace(_SKIPPED, reading=self.checker.reading(found[0]), note="It defines a helper.")
                )
        except FormulaError as error:
            return _Line(text, verdict=Verdict(Outcome.UNDECIDED, text, note=str(error)))
        return _Line(text, found)

    def _is_helper(self, chain: Chain) -> bool:
        name, value = chain.sides[0], chain.sides[-1]
        if not isinstance(name, Label) or self.labels.is_multiplier(name) or re.search("(?i)hat|map|star", name.name):
            return False
        return not self.checker.varies(value) and not labels_in(value) and value != 0

    def verdicts(self) -> list[Verdict]:
        found = []
        for place, line in enumerate(self.lines):
            self._later = [
                chain for each in self.lines[place + 1 :] for reading in each.readings[:1] for chain in reading
            ]
            found.append(line.verdict or self._of_line(line))
        return found

    def _of_line(self, line: _Line) -> Verdict:
        """A line with several readings is wrong only if all of them are."""
        results, believed = [], self._believed
        for reading in line.readings:
            self.prover.start()
            self._believed = believed
            verdict = replace(
                _worst([self._of_chain(chain, line.text) for chain in reading]), reading=self.checker.reading(reading)
            )
            if verdict.outcome in (Outcome.CORRECT, Outcome.SKIPPED):
                self._believed = believed
                note = "It has more than one reading, and this one is right." if line.readings[1:] else verdict.note
                return replace(verdict, note=note)
            results.append((verdict, self._believed))
        verdict, self._believed = min(results, key=lambda each: (each[0].outcome == Outcome.WRONG, not each[0].follows))
        return verdict

    def _of_chain(self, chain: Chain, text: str) -> Verdict:
        try:
            return self._judged(chain, text)
        except FormulaError as error:
            return Verdict(Outcome.UNDECIDED, "", note=str(error))
        except (NoProof, Misuse):
            return Verdict(
                Outcome.UNDECIDED, "", note="This kind of step cannot be worked out. Write its result instead."
            )

    def _judged(self, chain: Chain, text: str) -> Verdict:
        equal = next((k for k, each in enumerate(chain.relations) if each not in ("=", "propto")), len(chain.relations))
        labels = [label for side in chain.sides for label in labels_in(side)]
        if (chain.relations and not equal) or any(map(self.labels.is_elsewhere, labels)):
            return _SKIPPED
        if equal < len(chain.relations):
            verdict = self._judged(Chain(chain.sides[: equal + 1], chain.relations[:equal], chain.given), text)
            return replace(verdict, note=verdict.note or "The inequality is not checked.")
        if optima := [side for side in chain.sides if isinstance(side, ArgMax)]:
            rest = tuple(side for side in chain.sides if side not in optima)
            verdicts = [objective_verdict(self.labels, self._known(each)) for each in optima]
            return _worst(verdicts + ([self._judged(_equation(*rest), text)] if rest[1:] else []))
        first, last = chain.sides[0], chain.sides[-1]
        if not chain.relations:
            return self._bare(chain, text)
        if isinstance(first, Label) and self._names_result(first, last):
            return self._result(chain, text)
        if 0 in chain.sides and any(map(is_derivative, chain.sides)):
            return self._set_to_zero(chain, text)
        if all(map(self.labels.is_multiplier, labels)) and "propto" not in chain.relations and not is_derivative(first):
            return self._with_multiplier(chain, labels, text)
        return self._function(chain)

    def _names_result(self, label: Label, value: sp.Expr) -> bool:
        is_function = "(" in label.name or "'" in label.name or parts_of(label)[0] in self.labels.bound
        return (
            not is_function
            and not self.labels.is_multiplier(label)
            and not self.checker.varies(value)
            and not labels_in(value)
        )

    def _known(self, side: sp.Expr, *, leads: bool = False) -> sp.Expr:
        """Refuse a name that is neither a constant, nor a density, nor a function that is being or was defined."""
        for label in labels_in(side):
            name, _, arguments = parts_of(label)
            is_function = re.fullmatch(r"[\w,|^{}]+", arguments) or (
                leads
                and not arguments
                and not self.checker.varies(
                    side.replace(lambda node: type(node).__name__ == "derivative", lambda node: node.args[0])
                )
            )
            if not (self.labels.stated(label) or is_function or (name in self.labels.bound and not arguments)):
                self.checker.require_known([label])
        return side

    def _bare(self, chain: Chain, text: str) -> Verdict:
        """An expression alone is the result, or else the posterior in some form, or its derivative."""
        (side,) = chain.sides
        if not self.checker.varies(side):
            return _SKIPPED if self._has_result or labels_in(side) and self._later else self._result(chain, text)
        if any(not is_constant(label) for label in labels_in(side)):
            return _SKIPPED
        if not labels_in(side) and any(
            self.prover.same_roots(side, each, both_ways=True) for each in self.labels.scores
        ):
            return _RIGHT
        return self._function(_equation(Label("l"), side))

    def _function(self, chain: Chain) -> Verdict:
        for place, side in enumerate(chain.sides):
            self._known(side, leads=not place)
        own = {parts_of(label)[0] for label in labels_in(chain.sides[0])}
        later = (
            label for each in self._later if not is_derivative(each.sides[0]) for label in labels_in(each.sides[0])
        )
        # The likelihood alone is a fair step only if the derivation goes on to something more.
        partial = any(parts_of(label)[0] not in own and ("(" in label.name) for label in later)
        line = FunctionLine(self.labels, chain, partial=partial)
        verdict, meanings = line.verdict()
        if verdict.outcome != Outcome.WRONG:
            return verdict
        implied: list[sp.Expr] = []
        with suppress(NoProof):
            implied = line.implied_scores(meanings)
        return self._after_slip(verdict, implied)

    def _set_to_zero(self, chain: Chain, text: str) -> Verdict:
        """In `l' = f = 0`, f need only vanish where the derivative does."""
        explicit = [side for side in chain.sides if side != 0 and not is_derivative(side)]
        for side in filter(is_derivative, chain.sides):
            self._known(side, leads=True)
        if not explicit:
            side = next(filter(is_derivative, chain.sides))
            line = FunctionLine(self.labels, Chain((side,)), partial=False)
            explicit = [self.labels.worked_out(side, next(line.meanings()))]
        return _worst([self._with_multiplier(_equation(side, sp.S.Zero), labels_in(side), text) for side in explicit])

    def _with_multiplier(self, chain: Chain, labels: list[Label], text: str) -> Verdict:
        """A Lagrange multiplier may have been brought in with either sign."""
        names = list(dict.fromkeys(labels))
        self.checker.require_known(label for label in names if not self.labels.is_multiplier(label))
        verdicts = []
        for meanings in product(*map(self.labels.stated, names)):
            sides = (self.labels.worked_out(side, dict(zip(names, meanings, strict=True))) for side in chain.sides)
            verdicts.append(self._equations(replace(chain, sides=tuple(sides)), text))
        return min(verdicts, key=lambda each: each.outcome != Outcome.CORRECT)

    def _equations(self, chain: Chain, text: str) -> Verdict:
        first = chain.sides[0]
        is_explicit = first in self.unknowns and not chain.sides[-1].has(first)
        if is_explicit and self._has_result and all(side.is_number for side in chain.sides[1:]):
            return _SKIPPED
        if is_explicit and not any(each.sides[0] == first and not each.sides[-1].is_number for each in self._later):
            return self._result(chain, text)
        verdicts = []
        for left, right in [(first, side) for side in chain.sides[1:]] if is_explicit else pairwise(chain.sides):
            zero = gap(self.checker, left, right)
            if any(self.prover.same_roots(zero, score, chain.given, both_ways=False) for score in self.labels.scores):
                verdicts.append(_RIGHT)
            elif self.prover.identical(left, right, chain.given) or self._is_root(left, right):
                verdicts.append(_RIGHT)
            else:
                verdict = judged(self.checker, Chain((left, right), ("=",), chain.given), text, unique=False)
                verdicts.append(self._after_slip(verdict, [zero], left, right))
        self._has_result |= is_explicit
        return _worst(verdicts)

    def _is_root(self, left: sp.Expr, right: sp.Expr, scores: Sequence[sp.Expr] = ()) -> bool:
        if left not in self.unknowns or right.has(left):
            return False
        values = (replaced(score, {left: right}) for score in scores or self.labels.scores if score.has(left))
        return any(self.prover.identical(value, sp.S.Zero) for value in values)

    def _result(self, chain: Chain, text: str) -> Verdict:
        self._has_result = True
        verdicts = []
        for claim in claims_in(self.checker, chain, named=True):
            left, right = claim.sides[0], claim.sides[-1]
            verdicts.append(
                self._after_slip(judged(self.checker, claim, text), [gap(self.checker, left, right)], left, right)
            )
        return _worst(verdicts)

    def _after_slip(self, verdict: Verdict, implied: list[sp.Expr], *sides: sp.Expr) -> Verdict:
        """A wrong line follows from an earlier slip if it vanishes where that does. Otherwise it is a new one."""
        if verdict.outcome != Outcome.WRONG:
            return verdict
        pairs = product(implied, self._believed)
        follows = any(self.prover.same_roots(own, earlier, both_ways=False) for own, earlier in pairs)
        if follows or (sides and self._believed and self._is_root(*sides, self._believed)):
            return replace(verdict, follows=True)
        self._believed = implied
        return verdict


def _equation(*sides: sp.Expr) -> Chain:
    return Chain(sides, ("=",) * (len(sides) - 1))


def _worst(verdicts: list[Verdict]) -> Verdict:
    checked = [each for each in verdicts if each.outcome != Outcome.SKIPPED] or verdicts
    outcome = worst([each.outcome for each in checked])
    return next((each for each in checked if each.outcome == outcome), checked[0])
