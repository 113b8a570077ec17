"""Derivatives of formulas as they were written, with their sums and products left whole."""

import sympy as sp
from sympy.core.function import ArgumentIndexError

from symmap.algebra.nodes import SumOfSquares
from symmap.check.factors import NoProof


def slope(expression: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """The derivative in a scalar, away from kinks."""
    if not expression.has(variable):
        return sp.S.Zero
    if expression == variable:
        return sp.S.One
    arguments = expression.args
    if expression.is_Matrix or any(each.is_Matrix for each in arguments if isinstance(each, sp.Expr)):
        raise NoProof
    if expression.is_Add or isinstance(expression, SumOfSquares):
        return sp.Add(*(slope(term, variable) for term in arguments))
    if expression.is_Mul:
        return sp.Add(
            *(sp.Mul(*arguments[:k], slope(f, variable), *arguments[k + 1 :]) for k, f in enumerate(arguments))
        )
    if isinstance(expression, sp.Sum):
        return sp.Sum(slope(expression.function, variable), *expression.limits)
    if isinstance(expression, sp.log):
        return _relative_slope(arguments[0], variable)
    if expression.is_Pow and not expression.exp.has(variable):
        return expression.exp * expression.base ** (expression.exp - 1) * slope(expression.base, variable)
    if expression.is_Pow or isinstance(expression, sp.Product | sp.exp):
        return expression * _relative_slope(expression, variable)
    if isinstance(expression, sp.Abs | sp.sign):
        return (
            sp.sign(arguments[0], evaluate=False) * slope(arguments[0], variable) * int(isinstance(expression, sp.Abs))
        )
    if isinstance(expression, sp.Max | sp.Min):
        pieces = [(slope(each, variable), sp.Eq(each, expression, evaluate=False)) for each in arguments]
        return sp.Piecewise(*pieces, evaluate=False)
    if not expression.is_Function or isinstance(expression, sp.Piecewise):
        raise NoProof
    try:
        return sp.Add(
            *(expression.fdiff(k) * slope(a, variable) for k, a in enumerate(arguments, 1) if a.has(variable))
        )
    except ArgumentIndexError:
        raise NoProof from None


def _relative_slope(expression: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """f'/f, which is a sum where f is a product."""
    if not expression.has(variable):
        return sp.S.Zero
    if expression.is_Mul:
        return sp.Add(*(_relative_slope(factor, variable) for factor in expression.args))
    if isinstance(expression, sp.Product):
        return sp.Sum(_relative_slope(expression.function, variable), *expression.limits)
    if isinstance(expression, sp.exp):
        return slope(expression.exp, variable)
    if expression.is_Pow:
        base, exponent = expression.args
        return exponent * _relative_slope(base, variable) + slope(exponent, variable) * sp.log(base, evaluate=False)
    return slope(expression, variable) / expression
