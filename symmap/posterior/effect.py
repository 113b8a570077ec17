"""What the prior does, read off its share of the kernel beside the likelihood's."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import sympy as sp

from symmap.algebra.matrices import AbsoluteSum, QuadraticForm
from symmap.algebra.polynomial import UNIT, ZERO, Polynomial, content, polynomial, quotient, symbols_of, total
from symmap.algebra.signs import NONNEGATIVE, NONPOSITIVE, POSITIVE, Comparison
from symmap.errors import SymmapError
from symmap.families.distribution import flat
from symmap.model.build import ModelBuilder
from symmap.model.kernel import Kernel, derivative
from symmap.model.record import Model
from symmap.model.statements import Statement, read_statements
from symmap.notation.expressions import elements_of
from symmap.notation.style import Role, Style, remember
from symmap.notation.syntax import parse
from symmap.posterior.isolation import compact
from symmap.solve import solve
from symmap.solve.solution import Solution

if TYPE_CHECKING:
    from symmap.program.estimate import Estimate


@dataclass(frozen=True)
class Average:
    """An interior MAP is weight*mle + prior_weight*prior_mode, where the two weights sum to 1."""

    weight: sp.Expr
    mle: sp.Expr
    prior_weight: sp.Expr
    prior_mode: sp.Expr
    conditions: tuple[Comparison, ...]
    """When the prior has that mode, and both weights are positive."""


@dataclass(frozen=True)
class Penalty:
    """Minus the log-prior of `unknown` is strength*function, up to a constant."""

    unknown: sp.Symbol
    kind: str | None
    """`L2`, `L1`, or None for any other function."""
    strength: sp.Expr
    function: sp.Expr
    against_squares: sp.Expr | None = None
    """Where the likelihood is one of least squares: the strength beside the plain sum of squared residuals."""


@dataclass(frozen=True)
class PriorEffect:
    mle: dict[str, sp.Expr]
    """By unknown. It is empty where the likelihood alone gives no closed form."""
    average: Average | None
    pseudo_observations: dict[sp.Expr, sp.Expr]
    """Where the prior acts as earlier data: each total of the data, with what the prior adds to it."""
    penalties: tuple[Penalty, ...]
    style: Style = field(repr=False, compare=False)
    """How to print the MLE, which may need statistics that the MAP does not."""


def shares(model: Model) -> tuple[Kernel, Kernel]:
    """The kernels of the likelihood and of the prior."""
    pairs = list(zip(model.statements, model.contributions, strict=True))
    likelihood, prior = (
        Kernel.of(term for statement, kernel in pairs if model.is_prior(statement) is side for term in kernel)
        for side in (False, True)
    )
    return likelihood, prior


def maximum_likelihood(model: Model) -> Solution | None:
    """The model solved with flat priors. A `Choice` has none, as its values are part of what the unknown means."""
    data = [each for each in model.statements if not model.is_prior(each)]
    if any(model.ranges[u].options or not any(u in each.symbols for each in data) for u in model.unknowns):
        return None
    request = model.request
    read = read_statements(parse(request.text, "model"), request.unknowns, request.weights)
    flattened = tuple(Statement(flat(each.variable)) if model.is_prior(each) else each for each in read.all)
    try:
        # It is built afresh, as a prior cuts the range besides adding to the kernel.
        return solve(ModelBuilder(replace(read, all=flattened), request.assume).build(None))
    except SymmapError:  # Without the prior's range, the likelihood may not be defined.
        return None


def prior_alone(model: Model) -> Model:
    """The prior of the only unknown, over its own support."""
    (unknown,) = model.unknowns
    prior = next(each.distribution for each in model.statements if model.is_prior(each))
    if prior.name in ("Flat", "Jeffreys"):
        bounds = [
            tuple(filter(lambda b: b.is_number, side))
            for side in (model.ranges[unknown].lowers, model.ranges[unknown].uppers)
        ]
    else:
        bounds = [(end,) * (not end.is_infinite) for end in (prior.lower, prior.upper)]
    support = replace(model.ranges[unknown], lowers=bounds[0], uppers=bounds[1])
    own = (
        kernel if model.is_prior(s) else Kernel()
        for s, kernel in zip(model.statements, model.contributions, strict=True)
    )
    return replace(model, contributions=tuple(own), ranges={unknown: support}, unsolved=(), transform=None)


def maximum_likelihood_at(model: Model, values: Mapping[Any, Any]) -> "Estimate | None":
    """None where the values, which suffice for the MAP, do not for the likelihood alone."""
    from symmap.program import evaluator_of

    if (alone := maximum_likelihood(model)) is None:
        return None
    try:
        return evaluator_of(alone)(values)
    except SymmapError:
        return None


def prior_effect(solution: Solution) -> PriorEffect:
    model, alone = solution.model, maximum_likelihood(solution.model)
    likelihood, prior = shares(model)
    formulas = zip(model.unknowns, alone.formulas, strict=True) if alone and alone.formulas else ()
    mle = {unknown.name: formula for unknown, formula in formulas if not formula.has(sp.nan)}
    style = (alone or solution).model.style
    for formula in mle.values():
        remember(formula, style)
    plain = (
        len(model.unknowns) == 1
        and not _cuts(model)
        and bool(prior.terms)
        and not likelihood.needs_sample
        and not model.transform
    )
    pairs = zip(model.statements, model.contributions, strict=True)
    return PriorEffect(
        mle,
        _average(solution, likelihood, prior) if plain and not model.arrays else None,
        _pseudo_observations(model, likelihood, prior) if plain else {},
        tuple(_penalty(model, each, kernel) for each, kernel in pairs if model.is_prior(each) and kernel.terms),
        style,
    )


def _cuts(model: Model) -> bool:
    """Whether a statement acts through the ends of the range too, which the kernel does not show."""
    bounds = (bound for each in model.ranges.values() for bound in (*each.lowers, *each.uppers))
    return any(map(symbols_of, bounds)) or any(each.distribution.name == "Truncated" for each in model.statements)


@cache
def _cleared_slopes(functions: tuple[sp.Expr, ...], unknown: sp.Symbol) -> list[Polynomial]:
    """The derivatives of two functions, times one factor that clears their denominators."""
    return list(
        map(polynomial, sp.fraction(sp.cancel(derivative(functions[0], unknown) / derivative(functions[1], unknown))))
    )


def _average(solution: Solution, likelihood: Kernel, prior: Kernel) -> Average | None:
    """If one factor turns both scores into lines A - B*t, the root (A1 + A2)/(B1 + B2) weights each A/B by its B."""
    model, (unknown,), facts = solution.model, solution.model.unknowns, solution.with_data.facts
    functions = tuple(dict.fromkeys(term.function for term in (*likelihood, *prior)))
    if len(functions) != 2 or model.ranges[unknown].integer or not solution.closed_form:
        return None
    lines = []
    for kernel in (likelihood, prior):
        score = total(
            kernel.coefficient(g) * s for g, s in zip(functions, _cleared_slopes(functions, unknown), strict=True)
        )
        parts = score.collect(frozenset({unknown}))
        lines.append((parts.pop(UNIT, ZERO), -parts.pop(frozenset({(unknown, 1)}), ZERO)))
        if parts or not lines[-1][1]:
            return None
    if facts.proves(lines[0][1], NONPOSITIVE):
        lines = [(-offset, -slope) for offset, slope in lines]
    (data_offset, data_slope), (offset, slope) = lines
    needed = [(data_slope, POSITIVE), (slope, POSITIVE)]
    for side, bounds in ((1, model.ranges[unknown].lowers), (-1, model.ranges[unknown].uppers)):
        needed += [((a - b * bound) * side, NONNEGATIVE) for bound in bounds for a, b in lines]
    if any(facts.signs(value).isdisjoint(signs) for value, signs in needed):
        return None
    return Average(
        quotient(data_slope, data_slope + slope),
        quotient(data_offset, data_slope),
        quotient(slope, data_slope + slope),
        quotient(offset, slope),
        tuple(Comparison.of(value, signs) for value, signs in needed if not facts.proves(value, signs)),
    )


def _pseudo_observations(model: Model, likelihood: Kernel, prior: Kernel) -> dict[sp.Expr, sp.Expr]:
    """Each of the likelihood's coefficients is a multiple of a total of the data, which the prior's then adds to."""
    pairs = [(term.coefficient, prior.coefficient(term.function)) for term in likelihood]
    if all(isinstance(term.function, sp.Sum) for term in (*likelihood, *prior)):
        (logarithm,) = (each for each in prior.terms[0].function.atoms(sp.log) if model.unknowns[0] in symbols_of(each))
        pairs = [
            tuple(total(t.coefficient * (t.function.function / logarithm) for t in k) for k in (likelihood, prior))
        ]  # type: ignore[list-item]
    elif model.arrays or not all(likelihood.coefficient(term.function) for term in prior):
        return {}
    observed = frozenset(symbol for symbol in model.inputs if model.ranks.rank(symbol.name)[0] <= Role.SIZE)
    added = {}
    for own, extra in pairs:
        parts = own.collect(observed)
        if not any(parts):
            return {}
        multiple = next(iter(parts.values())) if len(parts) == 1 else polynomial(content([own]))
        if len(parts) > 1 and model.facts.proves(own, NONPOSITIVE):
            multiple = -multiple
        added[quotient(own, multiple)] = compact(extra.expression() / multiple.expression())
    if len(added) < len(pairs) or len({symbol for each in added for symbol in symbols_of(each)}) < len(added):
        return {}
    for expression in (*added, *added.values()):
        remember(expression, model.style)
    return {quantity: amount for quantity, amount in added.items() if amount != 0}


def _penalty(model: Model, statement: Statement, kernel: Kernel) -> Penalty:
    unknown = statement.variable
    terms = [term for term in kernel if unknown in symbols_of(term.function)]
    kind, strength, function = None, sp.S.One, -kernel.expression()
    if curvature := kernel.coefficient(unknown**2):
        if all(term.function in (unknown, unknown**2) for term in terms):
            centre = quotient(kernel.coefficient(unknown), curvature * -2)
            kind, strength, function = "L2", (-curvature).factored(), (unknown - centre) ** 2
    elif len(terms) == 1:
        (node, *more) = (each for each in sp.Mul.make_args(terms[0].function) if unknown in symbols_of(each))
        is_square = isinstance(node, QuadraticForm) or (node.is_Pow and node.exp == 2 and _is_shift(node.base, unknown))
        is_size = isinstance(node, AbsoluteSum) or (isinstance(node, sp.Abs) and _is_shift(node.args[0], unknown))
        if (is_square or is_size) and not more and len(kernel.terms) == 1:
            kind, strength, function = "L2" if is_square else "L1", -terms[0].expression() / node, node
    if kind is None or model.interior.proves(strength, NONPOSITIVE):
        return Penalty(unknown, None, sp.S.One, -kernel.expression())
    weight = _weight_of_squares(model)
    return Penalty(unknown, kind, strength, function, None if weight is None else strength / weight)


def _is_shift(expression: sp.Expr, unknown: sp.Symbol) -> bool:
    return derivative(expression, unknown) in (1, -1)


def _weight_of_squares(model: Model) -> sp.Expr | None:
    """c, where minus the log-likelihood is c times a sum of squared residuals."""
    data = [each for each in model.statements if not model.is_prior(each)]
    if len(data) != 1 or model.request.weights:
        return None
    distribution, varying = data[0].distribution, frozenset(model.unknowns)
    factors = [each for each in sp.Mul.make_args(distribution.density) if symbols_of(each) & varying]
    if not distribution.kind and not (len(factors) == 1 and isinstance(factors[0], sp.exp)):
        return None
    exponent = distribution.log_density if distribution.kind else factors[0].exp
    terms = [each for each in sp.Add.make_args(exponent) if symbols_of(each) & varying]
    square, *more = (each for each in sp.Mul.make_args(sp.Add(*terms)) if symbols_of(each) & varying)
    plain = square.args[1].is_Identity if isinstance(square, QuadraticForm) else square.is_Pow and square.exp == 2
    weight = -terms[0] / square
    if more or not plain or (distribution.kind and data[0].sample) or data[0].variable not in symbols_of(square):
        return None
    return None if elements_of(weight) else weight
