"""The working for one scalar unknown: the derivative, solving it, and why that gives the maximum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import sympy as sp

from symmap.algebra.facts import Facts
from symmap.algebra.polynomial import Polynomial, monomial_expression, symbols_of
from symmap.algebra.signs import ALWAYS, NEGATIVE, NONPOSITIVE, POSITIVE, Clause, Condition, times
from symmap.model.kernel import Kernel, derivative
from symmap.notation.style import is_negated
from symmap.posterior.distribution import differentiated
from symmap.posterior.isolation import isolated
from symmap.render.document import Block, Display, Paragraph, Row, inline
from symmap.render.pen import Pen
from symmap.solve.steps import Cleared, Differentiated, Justified, Method, RatioTested, Reason, Solved, Step

KINKED = (sp.Abs, sp.Min, sp.Max)


@dataclass(frozen=True)
class Stage:
    """The steps that maximise over one unknown, after `number` others."""

    pen: Pen
    steps: Sequence[Step]
    number: int = 0
    is_alone: bool = True

    @property
    def unknown(self) -> sp.Symbol:
        return self.steps[0].unknown

    @property
    def ell(self) -> str:
        return inline(self.pen.ell(self.number))

    def slope(self, order: int = 1) -> str:
        ell, name = self.pen.ell(self.number), self.pen.write(self.unknown)
        return ell + "'" * order + f"({name})" if self.is_alone else self.pen.spell("partial", ell, name)

    def of_kind(self, kind: type) -> list:
        return [step for step in self.steps if isinstance(step, kind)]


def derivative_of(stage: Stage) -> Iterator[Block]:
    pen, pieces = stage.pen, stage.of_kind(Differentiated)
    rows = (
        Row(
            stage.slope(),
            "=",
            pen.kernel(each.kernel, stage.unknown),
            pen.write.words("for ") + pen.write.condition((each.piece,)) if each.piece else "",
        )
        for each in pieces
    )
    kinked = f"{stage.ell} has a kink, so we differentiate on each side of it:"
    yield Paragraph(
        f"The function {kinked}" if pieces[1:] else f"Differentiating with respect to {pen(stage.unknown)},"
    )
    yield Display(tuple(rows))
    yield from digamma_note(pen, pieces[0].kernel)


def digamma_note(pen: Pen, kernel: Kernel) -> Iterator[Block]:
    if pen.is_latex and any(term.function.has(sp.loggamma) for term in kernel):
        yield Paragraph(f"Here {pen(sp.Symbol('psi'))} is the digamma function.")


def solving(stage: Stage) -> Iterator[Block]:
    pieces: list[list[Step]] = []
    for step in stage.of_kind(Differentiated | Cleared | Solved):  # type: ignore[arg-type]
        pieces += [[]] * isinstance(step, Differentiated)
        pieces[-1].append(step)
    for piece in pieces:
        yield from _solved(Stage(stage.pen, piece, stage.number, stage.is_alone))


def _by_powers(pen: Pen, numerator: Polynomial, unknown: sp.Symbol) -> tuple[list[sp.Expr], sp.Expr]:
    """The terms in the unknown, the highest first and positive if it can be; and what they must sum to."""
    parts = {monomial_expression(m): c for m, c in numerator.collect(frozenset({unknown})).items()}
    constant = parts.pop(sp.S.One, Polynomial())
    order = sorted(
        parts, key=lambda g: (not g.as_base_exp()[0].is_Symbol, -g.as_base_exp()[1].as_coeff_Add()[0], str(g))
    )
    leading = parts[order[0]] if order else constant
    signs = pen.solution.worked.facts.signs(leading)
    flip = -1 if 1 not in signs or (-1 in signs and is_negated(pen.model.ranks.terms(leading.expression())[0])) else 1
    return [(parts[g] * flip).factored() * g for g in order], (constant * -flip).factored()


def _solved(stage: Stage) -> Iterator[Block]:
    pen, write, unknown = stage.pen, stage.pen.write, stage.unknown
    (piece,), roots, cleared = stage.of_kind(Differentiated), stage.of_kind(Solved), stage.of_kind(Cleared)
    opening = f"For {pen.all_of(piece.piece)}, setting" if piece.piece else "Setting"
    name = write(unknown)
    if roots and roots[0].method == Method.HARMONIC:
        yield Paragraph("A combination of a cosine and a sine peaks at the angle of its two coefficients:")
        yield Display((Row(name, "=", write(roots[0].root)),))
        return
    terms, constant = _by_powers(pen, cleared[0].numerator, unknown) if cleared else ([], sp.S.Zero)
    if not terms or (not roots and pen.solution.closed_form):
        return
    if roots and roots[0].method == Method.QUADRATIC:
        terms, constant = [*terms, -constant], sp.S.Zero
    left = write.joined([write.signed(term, absorb=False) for term in terms if term != 0])
    rows = [*_crossed(pen, piece), Row(left, "=", write(constant))]
    rows = rows[-1:] if {rows[0].left, rows[0].right} == {rows[-1].left, rows[-1].right} else rows
    fractions = any(sp.denom(term) != 1 for term in sp.Add.make_args(piece.score))
    yield Paragraph(f"{opening} the derivative to zero{' and clearing denominators' * fractions} gives")
    if not roots:
        yield Display(tuple(rows))
        return
    root, method = roots[0].root, roots[0].method
    if method == Method.LINEAR:
        yield Display((*rows, *[Row(name, "=", write(root))] * (left != name)))
        return
    yield Display(tuple(rows))
    if method == Method.QUADRATIC:
        yield Paragraph(
            f"This is a quadratic in {pen(roots[0].variable)}. We take the root at which the derivative passes from "
            "positive to negative:"
        )
    else:
        yield from _lambert(pen, root, unknown)
    yield Display((Row(name, "=", write(root)),))


def _crossed(pen: Pen, piece: Differentiated) -> Iterator[Row]:
    """A/u - B/v = 0 as A*v = B*u, where both denominators hold the unknown."""
    unknown, sides = piece.unknown, []
    for term in piece.kernel if len(piece.kernel.terms) == 2 and not piece.kernel.needs_sample else ():
        multiple, slope = derivative(term.function, unknown).as_coeff_Mul()
        top, bottom = sp.fraction(slope)
        sides += [((term.coefficient * multiple), bottom)] * (top == 1 and unknown in symbols_of(bottom))
    if len(sides) == 2 and any(bottom.is_Add for _, bottom in sides):
        (first, below_first), (second, below_second) = sides
        products = (first.factored() * below_second, (-second).factored() * below_first)
        yield Row(pen.write(products[0]), "=", pen.write(products[1]))


def _lambert(pen: Pen, root: sp.Expr, unknown: sp.Symbol) -> Iterator[Block]:
    (call,), letter = root.atoms(sp.LambertW), pen.fresh("u", "w", "z", "v")
    meaning, own = isolated(root, call, unknown), pen.spell("times", pen.write(letter), pen.write(sp.exp(letter)))
    yield Paragraph(f"With {inline(f'{pen.write(letter)} = {pen.write(meaning)}')}, this becomes")
    yield Display((Row(own, "=", pen.write(call.args[0])),))
    branch = "lower" if call.args[1:] else "principal"
    yield Paragraph(f"Lambert's function {inline('W')} inverts the left side. Its {branch} branch gives the peak:")


def ratio_test(stage: Stage) -> Iterator[Block]:
    pen, unknown, (step,) = stage.pen, stage.unknown, stage.of_kind(RatioTested)
    neighbours = (pen.density_of(pen.write(each), pen.observed) for each in (unknown, unknown - 1))
    yield Paragraph(f"As {pen(unknown)} is a whole number, we compare neighbours in place of differentiating:")
    yield Display((Row(pen.spell("over", *neighbours), "=", pen.write(step.ratio)),))
    yield Paragraph("This ratio is at least 1 exactly when")
    yield Display((Row(pen.write(unknown), pen.write.relations["<="], pen.write(step.crossing)),))


def justification(stage: Stage, condition: Condition = ALWAYS) -> Iterator[Block]:
    """`condition` is where the working holds."""
    pen, ell, (step,) = stage.pen, stage.ell, stage.of_kind(Justified)[-1:]
    roots, pieces, facts = stage.of_kind(Solved), stage.of_kind(Differentiated), pen.solution.worked.facts
    if step.reason == Reason.SIGN_CHANGE and roots and roots[0].method == Method.HARMONIC:
        prose = "over one turn such a combination has one peak and one trough, so this is the global maximum."
    elif step.reason == Reason.SIGN_CHANGE and pieces[1:]:
        condition = ALWAYS
        prose = (
            "the peak is where the derivative passes from positive to negative. That is at a root which lies on its "
            "own side of the kink, or else at the kink itself, if the derivative jumps across zero there."
        )
    elif step.reason == Reason.SIGN_CHANGE and pen.solution.closed_form | bool(roots):
        if stage.is_alone and (concavity := list(_concavity(stage, pieces[0].kernel, facts, condition))):
            yield from concavity
            return
        prose = (
            f"the derivative changes sign just once in the range, from positive to negative. So {ell} rises to this "
            "point and falls after it, which makes it the global maximum."
        )
    elif step.reason == Reason.MONOTONE:
        prose = _monotone(stage, facts)
    else:
        prose = _REASONS[step.reason].format(ell=ell, multiplier=pen(step.multiplier))
    yield Paragraph(pen.sentence(condition, prose))


_REASONS = {
    Reason.SIGN_CHANGE: "the derivative changes sign at most once, from positive to negative. So {ell} has a single "
    "peak: at the root if there is one, and else at an end of the range.",
    Reason.LOG_CONCAVE: "the derivative never rises, so {ell} is concave. Where the derivative passes zero is then "
    "the global maximum, and if it never does, that lies at an end of the range.",
    Reason.MONOTONE_SCORE: "the derivative times the positive factor {multiplier} never rises, so it changes sign at "
    "most once, from positive to negative. So {ell} has a single peak.",
    Reason.CANDIDATES: "there is more than one local maximum, so we compare the values of {ell} at them.",
    Reason.RATIO: "the probabilities rise up to that point and fall after it, so the last whole number before it is "
    "the most probable.",
    Reason.SEARCH: "there may be several local maxima, so a root need not be the answer. A numeric search compares "
    "them all with the ends of the range.",
}


def _monotone(stage: Stage, facts: Facts) -> str:
    pen, cleared = stage.pen, stage.of_kind(Cleared)
    outcome, ends = pen.solution.worked.outcome, pen.model.ranges[stage.unknown].ends(pen.model.facts)
    value = getattr(outcome, "values", [sp.nan] * len(pen.model.unknowns))[pen.model.unknowns.index(stage.unknown)]
    signs = facts.signs(cleared[0].numerator) if cleared else {0}
    if signs == {0} and cleared:
        return f"the derivative is zero throughout, so {stage.ell} is flat."
    falls = signs == NEGATIVE or (signs != POSITIVE and value in (ends[0], *ends[0].args))
    if not falls and signs != POSITIVE and value not in (ends[1], *ends[1].args):
        return f"the derivative keeps one sign, so {stage.ell} is highest at an end of the range."
    trend, end = (("negative", "falls"), "smallest") if falls else (("positive", "rises"), "largest")
    because = f"the derivative is {trend[0]} throughout, so " * bool(cleared)
    return f"{because}{stage.ell} only {trend[1]}. It is highest at the {end} {pen(stage.unknown)} in the range."


def _concavity(stage: Stage, kernel: Kernel, facts: Facts, condition: Condition) -> Iterator[Block]:
    """The second derivative, where each of its terms shows that it is negative."""
    pen, slope = stage.pen, differentiated(kernel, stage.unknown)
    bends = differentiated(slope, stage.unknown)
    signs = [times(facts.signs(term.coefficient), pen.model.interior.signs(term.function)) for term in bends]
    if not signs or NEGATIVE not in signs or not all(each <= NONPOSITIVE for each in signs):
        return

    def holds_given(clause: Clause) -> bool:
        known = reduce(lambda so_far, c: so_far.given(c.difference, c.signs), clause, pen.solution.with_data.facts)
        return all(known.signs(term.coefficient) == facts.signs(term.coefficient) for term in bends)

    # The signs must hold in all of `condition`, and not only in the one region that was worked.
    if not all(map(holds_given, condition)):
        return
    before, after = (ALWAYS, condition) if holds_given(()) else (condition, ALWAYS)
    yield Paragraph(pen.sentence(before, "the second derivative is negative:"))
    yield Display((Row(stage.slope(2), "=", f"{pen.kernel(slope, stage.unknown)} < 0"),))
    if after == ALWAYS:
        yield Paragraph(f"So {stage.ell} is concave, and its stationary point is the global maximum.")
    else:
        ending = pen.sentence(after, "its stationary point lies inside the range, and is the global maximum.")
        yield Paragraph(f"So {stage.ell} is concave. {ending}")
