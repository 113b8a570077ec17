"""The log-posterior as a numeric search needs it: squares centred, and its coefficients computed beforehand."""

from collections.abc import Collection
from dataclasses import dataclass

import sympy as sp

from symmap.algebra.polynomial import Polynomial, polynomial, quotient
from symmap.algebra.signs import NONZERO
from symmap.model.kernel import Kernel, Term
from symmap.model.record import Model
from symmap.model.statistics import Statistic, indexed, over
from symmap.program.stable import Select, Stabiliser
from symmap.solve.problem import Problem, centred
from symmap.solve.tidying import unwrapped


@dataclass(frozen=True)
class Objective:
    unknown: sp.Symbol
    expression: sp.Expr
    """In the unknown, the model's inputs, the symbols of `definitions`, and sums over samples."""
    definitions: dict[sp.Symbol, sp.Expr]
    """In stable form, each in the inputs alone."""
    lower: sp.Expr
    upper: sp.Expr
    constraints: tuple[sp.Expr, ...]
    """Each is at least zero where the density is not."""


def objective_of(model: Model, problem: Problem, unsummed: Collection[Statistic] = ()) -> Objective:
    """The statistics in `unsummed` are not used: their terms are joined with the functions that they multiply."""
    stabilise = Stabiliser(model.facts, model.ranks)
    unknown, definitions = problem.unknown, dict[sp.Symbol, sp.Expr]()

    def named(value: sp.Expr) -> sp.Expr:
        if value.is_Atom or (-value).is_Atom:
            return value
        symbol = sp.Symbol(f"#{len(definitions)}")  # No user's name has this form.
        definitions[symbol] = value
        return symbol

    squares, extra = [], sp.S.Zero
    for curvature, slope in problem.squares:
        centre = stabilise(quotient(-slope, curvature * 2))
        if not model.facts.proves(curvature, NONZERO):
            size = sp.Abs(stabilise(curvature.factored()), evaluate=False)
            centre = Select(size, centre, 0)
            extra += named(Select(size, 0, stabilise(slope.factored()))) * unknown
        squares.append((curvature, slope, named(centre)))
    terms = _with_terms_of(unsummed, centred(problem.kernel, unknown, squares))
    for term in terms:
        function = over(term.sample, "sum", term.function) if term.sample else unwrapped(term.function)
        extra += named(stabilise(term.coefficient.factored())) * function
    return Objective(
        unknown, extra, definitions, stabilise(problem.ends[0]), stabilise(problem.ends[1]), constraints_of(model)
    )


def constraints_of(model: Model) -> tuple[sp.Expr, ...]:
    return tuple(indexed((each.left - each.right) * (1 if 1 in each.signs else -1)) for each in model.unsolved)


def _with_terms_of(statistics: Collection[Statistic], kernel: Kernel) -> Kernel:
    """sum(exp(-x))*exp(t) as sum(exp(t - x)), which is finite where its two factors are not."""
    for statistic in statistics:
        terms = []
        for term in kernel:
            multiple: Polynomial = term.coefficient.derivative(statistic.symbol)
            joined = sp.exp(sp.factor_terms(sp.expand_log(sp.log(statistic.term) + sp.log(term.function), force=True)))
            terms.append(Term(term.coefficient - multiple * polynomial(statistic.symbol), term.function, term.sample))
            terms.append(Term(multiple, joined, statistic.sample))
        kernel = Kernel.of(terms)
    return kernel
