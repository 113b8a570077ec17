"""A change of scale. The density of f(t) is that of t divided by |f'(t)|, so its mode can move."""

from dataclasses import replace

import sympy as sp

from symmap.algebra.inequalities import solve_inequality
from symmap.algebra.polynomial import polynomial, symbols_of
from symmap.algebra.signs import NEGATIVE, NONNEGATIVE, NONZERO, POSITIVE
from symmap.errors import ModelError, suggestion
from symmap.model.kernel import Kernel
from symmap.model.record import Transform
from symmap.model.separation import Separator
from symmap.model.statements import Statements
from symmap.notation.expressions import FUNCTIONS
from symmap.notation.syntax import parse
from symmap.notation.text import text


def read_transform(written: str, statements: Statements, separator: Separator) -> Transform:
    """Read `logit(theta)`, or `logit` alone where there is one unknown."""
    source = parse(written, "expression")
    function = replace(statements.builder, source=source).scalar(source.tree.children[0])
    if function.is_Symbol and function.name in FUNCTIONS and function.name not in statements.names:
        function = FUNCTIONS[function.name](statements.unknowns[0]) if len(statements.unknowns) == 1 else function
    for symbol in symbols_of(function):
        if symbol.name not in statements.names:
            raise ModelError(
                f"The scale uses '{symbol}', which is not in the model.{suggestion(symbol.name, statements.names)}"
            )
    involved = symbols_of(function) & separator.unknowns
    if len(involved) != 1:
        raise ModelError(f"The scale must be a function of one unknown, such as log({statements.unknowns[0]}).")
    (unknown,) = involved
    facts = separator.facts
    if unknown in facts.integers:
        raise ModelError(f"'{unknown}' is discrete, so its mode is the same on every scale. Leave out the scale.")
    for part in function.atoms(sp.log, sp.Pow):
        signs = NONNEGATIVE if isinstance(part, sp.log) or not part.exp.is_Integer else None
        inner = part.args[0]
        defined = facts.proves(inner, signs) if signs else part.exp > 0 or facts.proves(inner, NONZERO)
        if not defined and separator.varies(inner):
            raise ModelError(f"{text(function)} is not defined on the whole range of {unknown}. Choose another scale.")
    slope = polynomial(function).derivative(unknown)
    for side in (1, -1):
        rising = facts.signs(slope * side) in (POSITIVE, NONNEGATIVE)
        if rising or (
            facts.signs(slope * side) != NEGATIVE and slope and solve_inequality(slope * side, unknown, facts) == []
        ):
            size = sp.factor(slope.expression() * side)
            return Transform(unknown, function, Kernel.of_parts(separator.log_density(1 / size)))
    raise ModelError(
        f"{text(function)} is not one-to-one on the range of {unknown}, as far as the assumptions show. "
        "Choose a monotone scale, or narrow the range."
    )
