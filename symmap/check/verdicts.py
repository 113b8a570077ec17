"""What the checker answers, as records that also print themselves."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import mpmath
import sympy as sp

from symmap.notation.layout import printable
from symmap.notation.text import text


class Outcome(StrEnum):
    CORRECT = "correct"
    """Proved exactly."""
    WRONG = "wrong"
    """Refuted by a counterexample."""
    UNDECIDED = "undecided"
    SKIPPED = "skipped"
    """Only for a line of a derivation that is not a step towards the MAP, such as the definition of a helper."""


def shown(value: Any) -> str:
    """An exact value, with its decimals where those help."""
    if isinstance(value, list) or getattr(value, "is_Matrix", False):
        rows = value if isinstance(value, list) else list(value) if value.cols == 1 else value.tolist()
        return "[" + ", ".join(shown(row).partition(" = ")[0] for row in rows) + "]"
    value = printable(value)
    if value is sp.nan:
        return "no real number"
    if value.is_Integer:
        return str(value)
    exact = "" if value.is_Float else text(value)
    return f"{exact} = " * (0 < len(exact) <= 24) + mpmath.nstr(mpmath.mpf(value.evalf()), 6).removesuffix(".0")


def listed(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {shown(value).partition(' = ')[0]}" for name, value in values.items())


@dataclass(frozen=True)
class Counterexample:
    values: Mapping[str, Any]
    """Valid inputs, as `evaluate` takes them."""
    claimed: Any
    """What the claim gives there. It is NaN where that is no real number."""
    expected: Any
    """The MAP there or, for a line of the working, what the line should give."""
    description: str

    def __str__(self) -> str:
        return f"With {listed(self.values)}, {self.description}." if self.values else f"Here {self.description}."


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reading: str = ""
    """The claim as it was understood."""
    holds_when: sp.Basic | None = None
    """For a correct claim, the inputs for which it is proved to be the MAP."""
    counterexample: Counterexample | None = None
    explanations: Mapping[str, str] = field(default_factory=dict)
    """One sentence for each diagnosis, the likeliest first."""
    correction: str | None = None
    """What it should have been."""
    note: str = ""
    """What was proved or tried."""
    follows: bool = False
    """For a wrong line of a derivation, whether it follows from an earlier slip."""

    @property
    def diagnoses(self) -> tuple[str, ...]:
        return tuple(self.explanations)

    def details(self) -> list[str]:
        lines = [self.note, str(self.counterexample or ""), *self.explanations.values()]
        return [line for line in (*lines, self.correction and f"It should be: {self.correction}") if line]

    def __str__(self) -> str:
        return "\n".join([f"{self.outcome.capitalize()}: {self.reading}", *(f"  {line}" for line in self.details())])


def worst(verdicts: Sequence[Verdict]) -> Verdict:
    """The first that is wrong, or failing that undecided, or failing that correct."""
    ranks = (Outcome.WRONG, Outcome.UNDECIDED, Outcome.CORRECT, Outcome.SKIPPED)
    return min(verdicts, key=lambda verdict: ranks.index(verdict.outcome))


@dataclass(frozen=True)
class Report:
    lines: tuple[str, ...]
    verdicts: tuple[Verdict, ...]
    """One for each line."""

    @property
    def outcome(self) -> Outcome:
        outcome = worst(self.verdicts).outcome
        return Outcome.UNDECIDED if outcome == Outcome.SKIPPED else outcome

    @property
    def first_wrong_line(self) -> int | None:
        """Counted from 1."""
        return next((k for k, each in enumerate(self.verdicts, start=1) if each.outcome == Outcome.WRONG), None)

    def __str__(self) -> str:
        rows, explained = [], False
        for number, verdict in enumerate(self.verdicts, start=1):
            label = {Outcome.CORRECT: "right", Outcome.WRONG: "follows" if verdict.follows else "wrong"}
            mark = "first slip" if number == self.first_wrong_line else label.get(verdict.outcome, verdict.outcome)
            rows.append(f"{number:>2}  {mark:<10}  {verdict.reading}")
            # Of a line that only follows from a slip, the one thing worth saying is where that slip leads.
            details = [*verdict.explanations.values()][: int(not explained)] if verdict.follows else verdict.details()
            explained |= bool(verdict.explanations)
            rows += [textwrap.indent(line, " " * 16) for line in details]
        ending = {
            Outcome.CORRECT: "Correct: every step is proved.",
            Outcome.WRONG: f"Wrong: the first slip is in line {self.first_wrong_line}.",
            Outcome.UNDECIDED: "Undecided: no slip was found, but not every step is proved.",
        }
        return "\n".join([*rows, ending[self.outcome]])
