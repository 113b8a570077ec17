"""The last step of a derivation: the values put in."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp

from symmap.errors import InputError
from symmap.posterior import Posterior
from symmap.posterior.parts import maximum_likelihood_at
from symmap.program import evaluator_of
from symmap.program.estimate import Estimate
from symmap.render.document import Block, Display, Heading, Paragraph, Row, inline, listed
from symmap.render.estimate import MEANINGS
from symmap.render.pen import Pen
from symmap.solve.outcomes import Answer
from symmap.status import Status

_DIGITS, _SHOWN_ENTRIES = 4, 6


def _number(pen: Pen, value: Any, digits: int = _DIGITS) -> str:
    if np.ndim(value):
        return _array(pen, np.asarray(value), digits)
    if not math.isfinite(value):
        return pen.write(sp.S(value))
    # Digits before the point are never rounded away.
    mantissa, _, exponent = f"{value + 0.0:.{max(digits, len(f'{abs(value):.0f}') * (abs(value) < 1e15))}g}".partition(
        "e"
    )
    return pen.spell("power of ten", mantissa, int(exponent)) if exponent else mantissa


def _array(pen: Pen, array: np.ndarray, digits: int) -> str:
    def shortened(entries: list[str], dots: str) -> list[str]:
        return entries if len(entries) <= _SHOWN_ENTRIES else [*entries[: _SHOWN_ENTRIES - 1], dots]

    dots = r"\dots" if pen.is_latex else "..."
    rows = [shortened([_number(pen, each, digits) for each in row[:9]], dots) for row in np.atleast_2d(array)[:9]]
    if array.ndim == 1:
        return f"({', '.join(rows[0])})"
    whole, across, down = pen.write.matrix_spelling.entries
    return whole.format(down.join(shortened([across.join(row) for row in rows], dots)))


def _equals(pen: Pen, value: Any, digits: int = _DIGITS) -> tuple[str, str]:
    """The relation and the number: an equals sign only where no digit is lost."""
    exact = all(
        math.isclose(float(f"{each:.{digits}g}"), each, rel_tol=1e-14) or each % 1 == 0 for each in np.ravel(value)
    )
    return "=" if exact else pen.spell("approx"), _number(pen, value, digits)


def _digits_for(given: Any) -> int:
    """An input that was typed is shown whole, and one that was computed is rounded."""
    return 12 if all(float(f"{each:.12g}") == each for each in np.ravel(given)[:_SHOWN_ENTRIES]) else 5


def _stated(pen: Pen, name: str, value: Any, digits: int = _DIGITS) -> str:
    return inline(" ".join([name, *_equals(pen, value, digits)]))


def with_numbers(pen: Pen, values: Mapping[Any, Any]) -> Iterator[Block]:
    evaluator, model = evaluator_of(pen.solution), pen.model
    estimate, inputs = evaluator(values), evaluator.reduce(values)
    if not isinstance(estimate.status, Status):
        raise InputError("A derivation takes one number for each constant, not arrays. Write one for each.")
    given = [
        _stated(pen, pen.names([name]), value, _digits_for(value))
        for name, value in inputs.items()
        if np.ndim(value) < 2
    ]
    given += ["the matrices as given"] * any(np.ndim(value) == 2 for value in inputs.values())
    opening = f"With {listed(given)}" if given else "In numbers"
    yield Heading("With numbers")
    if any(np.isnan(value).any() for value in estimate.values.values()):
        ties = (
            f" The points are {listed([inline(_number(pen, each)) for each in estimate.ties])}."
            if estimate.ties
            else ""
        )
        yield Paragraph(f"{opening}, there is no single estimate: {MEANINGS[estimate.status]}.{ties}")
    else:
        yield Paragraph(
            f"{opening}," if estimate.status == Status.INTERIOR else f"{opening}, {MEANINGS[estimate.status]}:"
        )
        yield Display(tuple(_substituted(pen, estimate, inputs)))
    notes = ["This is the best that a numeric search found."] * (not estimate.proved)
    mle = maximum_likelihood_at(model, values) if pen.data else None
    if mle and mle.status in (Status.INTERIOR, Status.BOUNDARY):
        stated = [_stated(pen, pen.estimate(sp.Symbol(name), "ML"), value) for name, value in mle.values.items()]
        notes.append(f"The likelihood alone gives {listed(stated)}.")
    notes += [_summary(pen, values)] if not model.arrays and not model.unknowns[1:] else []
    yield from [Paragraph(" ".join(notes))] * bool(notes)


def _substituted(pen: Pen, estimate: Estimate, inputs: Mapping[str, Any]) -> Iterator[Row]:
    solution, main = pen.solution, pen.solution.summary[0].outcome
    numbers = {name: _number(pen, value, _digits_for(value)) for name, value in inputs.items() if not np.ndim(value)}
    numbers = {name: each if each.replace(".", "").isdigit() else f"({each})" for name, each in numbers.items()}
    rounded = any(_equals(pen, inputs[name], _digits_for(inputs[name]))[0] != "=" for name in numbers)
    always = isinstance(main, Answer) and not solution.summary[1:]
    formulas = solution.formulas if (estimate.status == Status.INTERIOR or always) and not pen.model.arrays else None
    for position, (name, value) in enumerate(estimate.values.items()):
        chain = [_equals(pen, value)]
        fraction = Fraction(value).limit_denominator(1000) if not np.ndim(value) else Fraction()
        if chain[0][0] != "=" and solution.closed_form and fraction and math.isclose(fraction, value, rel_tol=1e-15):
            chain.insert(0, ("=", type(pen.write)(type(pen.write.style)())(sp.Rational(fraction))))
        if formulas and formulas[position].args and not formulas[position].has(sp.Piecewise) and inputs:
            shown = type(pen.write)(pen.write.style, numbers)(formulas[position])
            chain.insert(0, (pen.spell("approx") if rounded else "=", shown))
        (relation, first), *rest = chain
        yield Row(pen.estimate(sp.Symbol(name)), relation, " ".join([first, *(part for link in rest for part in link)]))


def _summary(pen: Pen, values: Mapping[Any, Any]) -> str:
    if pen.model.ranges[unknown := pen.model.unknowns[0]].options:
        curve, tabulated = Posterior(pen.solution).numbers.curve(values)
        with np.errstate(divide="ignore"):
            chances = dict(zip(curve.options, np.exp(curve(curve.options) - tabulated.log_mass), strict=True))
        names = (pen.density_of(f"{pen.write(unknown)} = {_number(pen, each)}", pen.observed) for each in chances)
        return f"Normalised, {listed([_stated(pen, *pair) for pair in zip(names, chances.values(), strict=True)])}."
    summary, subject = Posterior(pen.solution).summary(values), "posterior" if pen.data else "distribution"
    if not summary.proper:
        return f"The {subject} is improper, so it has no mean, median or credible interval."

    def moment(what: str, value: float) -> str:
        if math.isfinite(value):
            return f"{what} {inline(_number(pen, value))}"
        return f"{'no' if math.isnan(value) else 'an infinite'} {what}"

    low, high = (inline(_number(pen, each)) for each in summary.interval)
    moments = [moment("mean", summary.mean), moment("standard deviation", summary.sd), moment("median", summary.median)]
    return f"The {subject} has {listed(moments)}. Its central {summary.level:.0%} lies between {low} and {high}."
