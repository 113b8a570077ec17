"""Build SymPy expressions from syntax trees. No text is ever evaluated."""

import math
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Decimal

import sympy as sp
from lark import Token, Tree
from sympy.core.cache import cacheit

from symmap import limits
from symmap.algebra.nodes import MatrixProduct, greatest, is_undefined, least
from symmap.algebra.polynomial import symbols_of
from symmap.errors import LimitError, suggestion
from symmap.notation.names import plain_name, split_name
from symmap.notation.syntax import Source


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """`base^exponent`, refused where computing it would not end."""
    if exponent.is_number:
        inner = max((abs(each.exp) for each in base.atoms(sp.Pow) if each.exp.is_Rational), default=1)
        numbers = (number for number in base.atoms(sp.Rational) if number)
        digits = max((math.log10(max(abs(number.p), number.q)) for number in numbers), default=0)
        size = abs(complex(exponent.evalf(5) if not exponent.is_Rational else min(abs(exponent), 10**9)))
        if size * max(inner, 1) > limits.EXPONENT or size * digits > limits.DIGITS:
            raise LimitError(
                f"A power is too large: exponents may reach {limits.EXPONENT}, and numbers {limits.DIGITS} digits. "
                "Use a symbol for it."
            )
    return base**exponent


def number(text: str) -> sp.Rational:
    """A decimal numeral, exactly: `0.1` is 1/10."""
    mantissa, _, exponent = text.lower().partition("e")
    if len(text) > limits.DIGITS or len(mantissa) + abs(int(exponent or 0)) > limits.DIGITS:
        raise LimitError(f"A number has more than {limits.DIGITS} digits. Use a symbol for it.")
    return sp.Rational(*Decimal(text).as_integer_ratio())


def check_digits(value: sp.Expr) -> None:
    """Refuse a number that arithmetic on typed ones has made too long."""
    if any(max(abs(each.p), each.q).bit_length() > 4 * limits.DIGITS for each in value.atoms(sp.Rational)):
        raise LimitError(f"A number has more than {limits.DIGITS} digits. Use a symbol for it.")


@cacheit
def _size(expression: sp.Basic) -> int:
    return 1 + sum(map(_size, expression.args))


def _exp(exponent: sp.Expr) -> sp.Expr:
    # SymPy turns exp(k*log(b)) into b^k, so the limits on powers apply.
    for term in sp.Add.make_args(exponent):
        multiple, rest = term.as_coeff_Mul()
        if isinstance(rest, sp.log):
            power(rest.args[0], multiple)
    if exponent.is_number and not abs(exponent.evalf(5)) <= limits.EXPONENT:
        raise LimitError(f"An exponent is past {limits.EXPONENT}. Use a symbol for it.")
    return sp.exp(exponent)


def _gamma(value: sp.Expr) -> sp.Expr:
    return sp.gamma(value, evaluate=not value.is_Rational or abs(value) <= 100)


FUNCTIONS: dict[str, Callable[[sp.Expr], sp.Expr]] = {
    "exp": _exp,
    "log": sp.log,
    "ln": sp.log,
    "sqrt": sp.sqrt,
    "abs": lambda value: sp.Abs(value, evaluate=value.is_number),
    "sigmoid": lambda value: 1 / (1 + _exp(-value)),
    "expit": lambda value: 1 / (1 + _exp(-value)),
    "logit": lambda value: sp.log(value / (1 - value)),
    "sin": sp.sin,
    "cos": sp.cos,
    "gamma": _gamma,
    "factorial": lambda value: _gamma(value + 1),
}
_EXTREMES = {"max": greatest, "min": least}
_INFINITY = ("inf", "Inf", "infinity", "infty", "oo", "∞")
BUILT_IN_NAMES = frozenset({"pi", "e", *_INFINITY})


def element_symbol(name: str, index: str) -> sp.Symbol:
    """The engine holds `x[i]` as one plain symbol, which is much faster than `sympy.Indexed`."""
    return sp.Symbol(f"{name}[{index}]")


def element_parts(symbol: sp.Symbol) -> tuple[str, str]:
    """The name and the index letter, which is empty for a scalar."""
    name, _, index = symbol.name.partition("[")
    return name, index[:-1]


def elements_of(expression: sp.Expr) -> frozenset[sp.Symbol]:
    """The symbols such as `x[i]`."""
    return frozenset(symbol for symbol in symbols_of(expression) if symbol.name.endswith("]"))


def squared_name(name: str) -> str:
    """`sigma^2` names `sigma2`, and `sigma_0^2` names `sigma2_0`."""
    stem, subscript = split_name(name)
    return f"{stem}2_{subscript}" if subscript else f"{stem}2"


def typed_name(typed: str) -> str:
    """The name that a user means by `σ`, or by `sigma^2`."""
    return plain_name(squared_name(typed[:-2]) if typed.endswith("^2") else typed)


@dataclass(frozen=True)
class Builder:
    source: Source
    roles: Collection[str] = ()
    """Names that the model gives a role. They beat the built-in `pi`, `e` and `inf`."""
    squares: Collection[str] = ()
    """Names whose square is a symbol of its own."""

    def expression(self, node: Tree) -> sp.Expr:
        value = self._build(node)
        if isinstance(value, sp.Tuple):
            return value
        if _size(value) > limits.NODES:
            raise LimitError(f"An expression has over {limits.NODES} parts. Simplify it.")
        if is_undefined(value) or (value.is_number and not value.is_extended_real):
            raise self.source.error(node, "This is not a real number. Look for a zero divisor or a negative root.")
        if value.has(sp.oo, -sp.oo) and not value.is_Number:
            raise self.source.error(node, "Infinity can only stand alone, as a bound.")
        check_digits(value)
        return value

    def scalar(self, node: Tree) -> sp.Expr:
        if node.data in ("list", "keyword"):
            raise self.source.error(node, f"A {node.data} cannot stand here. Write a number or an expression.")
        return self._build(node) if node.data in ("name", "number", "element") else self.expression(node)

    def _build(self, node: Tree) -> sp.Expr:
        return getattr(self, f"_{node.data}")(*node.children)

    def _number(self, token: Token) -> sp.Expr:
        return number(str(token))

    def _name(self, token: Token) -> sp.Expr:
        name = plain_name(str(token))
        if name in self.squares:
            return sp.sqrt(sp.Symbol(squared_name(name)))
        if name not in self.roles and name in ("pi", *_INFINITY):
            return sp.pi if name == "pi" else sp.oo
        return sp.Symbol(name)

    def _element(self, name: Token, index: Tree) -> sp.Expr:
        if index.data != "name":
            raise self.source.error(index, f"An index is a letter, as in {name}[i]. For one value, write {name}_1.")
        return element_symbol(plain_name(str(name)), plain_name(str(index.children[0])))

    def _list(self, *items: Tree) -> sp.Tuple:
        return sp.Tuple(*map(self.expression, items))

    def _sum(self, first: Tree, *rest: Tree) -> sp.Expr:
        return sp.Add(self.scalar(first), *map(self._signed, rest[::2], rest[1::2]))

    def _signed(self, sign: Token | Tree, operand: Tree) -> sp.Expr:
        return self.scalar(operand) if sign == "+" else -self.scalar(operand)

    def _product(self, first: Tree, *rest: Tree) -> sp.Expr:
        factors = [self.scalar(first)]
        for operator, operand in zip(rest[::2], rest[1::2], strict=True):
            value = self.scalar(operand)
            if operator == "@":
                factors = [MatrixProduct(sp.Mul(*factors), value)]
            else:
                factors.append(1 / value if operator == "/" else value)
        return sp.Mul(*factors)

    def _power(self, base: Tree, raised: Tree | Token) -> sp.Expr:
        if isinstance(raised, Token):
            exponent = number(unicodedata.normalize("NFKC", raised).replace("−", "-"))
        else:
            exponent = self.scalar(raised)
        if base.data == "name" and base.children[0] == "e" and "e" not in self.roles and not exponent.is_number:
            return _exp(exponent)
        return power(self.scalar(base), exponent)

    def _call(self, token: Token, *arguments: Tree) -> sp.Expr:
        name = plain_name(str(token)).lower()
        if name not in FUNCTIONS and name not in _EXTREMES:
            hint = suggestion(name, [*FUNCTIONS, *_EXTREMES]) or f" For a product, write {token}*(...)."
            raise self.source.error(token, f"There is no function '{token}'.{hint}")
        values = [self.scalar(argument) for argument in arguments]
        if len(values) > limits.EXTREME_ARGUMENTS:
            raise LimitError(f"{name} has {len(values)} arguments; the limit is {limits.EXTREME_ARGUMENTS}.")
        if name in _EXTREMES and len(values) > 1:
            return _EXTREMES[name](values)
        if name in _EXTREMES or len(values) != 1:
            count = "two or more arguments" if name in _EXTREMES else "one argument"
            raise self.source.error(token, f"{name} takes {count}, not {len(values)}.")
        return FUNCTIONS[name](values[0])
