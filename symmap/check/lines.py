"""Read the lines of a derivation in order, taking in the helpers that they define."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import sympy as sp

from symmap import limits
from symmap.check.checker import labels_in
from symmap.check.labels import Labels, may_name_function
from symmap.check.verdicts import Outcome, Verdict
from symmap.errors import FormulaError, LimitError
from symmap.notation.formulas import Chain, Reading, readings
from symmap.notation.formulas.blocks import Line, definitions_in, lines_of
from symmap.notation.formulas.vocabulary import Label

_ASIDE = re.compile(
    r"~\s*[A-Z]\w+\(|[∼≈]|\\(?:sim|approx)(?![a-z])"  # a distribution, or a rounded number
    r"|^[^=]*\b(?:E|Var)\}?\s*(?:\\!|\\left)*\["  # a moment
    r"|^[^=]*[_^][^=()]*(?:ML|mle)"  # the maximum-likelihood estimate
)
_CONTINUED = re.compile(r"[\s&$]*(?:\\q?quad\s*)?(?:=(?!>)|∝|\\propto)")


@dataclass(frozen=True)
class ReadLine:
    text: str
    readings: list[Reading] = field(default_factory=list)
    given: sp.Basic | None = sp.true
    """The condition that the prose puts on it, or None if that cannot be read."""
    verdict: Verdict | None = None
    """Set where reading the line settles it."""


def read_lines(labels: Labels, written: str | Sequence[str]) -> list[ReadLine]:
    if not isinstance(written, Sequence) or not all(isinstance(each, str) for each in written):
        raise FormulaError("Give the derivation as text, or as a list with the text of each line.")
    if sum(map(len, written)) > limits.DERIVATION_LENGTH:
        raise LimitError(f"The derivation has more than {limits.DERIVATION_LENGTH} characters. Shorten it.")
    lines = lines_of(written) if isinstance(written, str) else [*map(Line, written)]
    if len(lines) > limits.LINES:
        raise LimitError(f"The derivation has {len(lines)} lines; the limit is {limits.LINES}. Split it.")
    for definition in definitions_in(written if isinstance(written, str) else ". ".join(written))[: limits.LINES]:
        with suppress(FormulaError):
            _defined(labels, readings(definition, labels.checker.vocabulary))
    found: list[ReadLine] = []
    for number, line in enumerate(lines, start=1):
        previous = next((each for each in reversed(found) if each.text.strip()), None)
        try:
            found.append(_read(labels, line, previous, is_last=number == len(lines)))
        except FormulaError as error:
            found.append(ReadLine(line.text, verdict=Verdict(Outcome.UNDECIDED, line.text, note=str(error))))
    return found


def _read(labels: Labels, line: Line, previous: ReadLine | None, *, is_last: bool) -> ReadLine:
    text, checker = line.text, labels.checker
    if not text.strip() or _ASIDE.search(text):
        return ReadLine(text, verdict=Verdict(Outcome.SKIPPED, text))
    if previous and _CONTINUED.match(text):
        if previous.verdict:
            return ReadLine(text, verdict=replace(previous.verdict, reading=text, note=""))
        left, found = previous.readings[0][-1].sides[0], readings(f"0 {text}", checker.vocabulary)
        found = [(replace(first, sides=(left, *first.sides[1:])), *rest) for first, *rest in found]
    else:
        found = readings(text, checker.vocabulary)
        helpers = [] if is_last and not found[0][1:] else _defined(labels, found)
        if len(helpers) == len(found[0]):
            return ReadLine(
                text, verdict=Verdict(Outcome.SKIPPED, checker.reading(helpers), note="It defines a helper.")
            )
        found = readings(text, checker.vocabulary) if helpers else found
    given = None if line.condition else sp.true
    with suppress(FormulaError):
        if line.condition:
            condition = readings(f"0 if {line.condition}", checker.vocabulary)[0][0].given
            given = None if labels_in(condition) else condition
    return ReadLine(text, found, given)


def _defined(labels: Labels, found: list[Reading]) -> list[Chain]:
    """Take in the statements that give new names to things."""

    def is_helper(chain: Chain) -> bool:
        name, value = chain.sides[0], chain.sides[-1]
        if not isinstance(name, Label) or labels.is_multiplier(name) or re.search("(?i)hat|map|star", name.name):
            return False
        return not labels_in(value) and value != 0 and not (labels.checker.varies(value) and may_name_function(name))

    return [] if found[1:] else [each for each in found[0] if is_helper(each) and labels.checker.define(each)]
