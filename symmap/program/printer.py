"""Print the expressions and conditions of a program in a language. Every number is printed as a float."""

from collections.abc import Mapping, Sequence

import sympy as sp

from symmap.algebra.nodes import MatrixProduct
from symmap.algebra.signs import ALWAYS, NONNEGATIVE, OPERATORS, POSITIVE, ZERO, Comparison, Condition
from symmap.errors import SymmapError
from symmap.notation.style import is_negated
from symmap.program.languages import Language
from symmap.program.stable import Indicator, Ordered, Select


class Unprintable(SymmapError):
    """The language lacks a function that the program needs."""


class Printer:
    def __init__(self, language: Language, names: Mapping[sp.Symbol, str]) -> None:
        self.language, self.names = language, names

    def __call__(self, expression: sp.Expr) -> str:
        if expression.is_Symbol:
            return self.names[expression]
        if expression.is_Add or isinstance(expression, Ordered):
            first, *rest = expression.args
            later = (
                f" - {self._product(term, -1)}" if is_negated(term) else f" + {self._operand(term)}" for term in rest
            )
            return self(first) + "".join(later)
        if expression.is_Rational or expression.is_Mul or (expression.is_Pow and expression.exp.is_Integer):
            return "-" + self._product(expression, -1) if is_negated(expression) else self._product(expression, 1)
        if not expression.args:
            return self.language.constants.get(str(expression)) or repr(float(expression))
        return self._function(expression)

    def _operand(self, expression: sp.Expr) -> str:
        is_sum = expression.is_Add or isinstance(expression, Ordered)
        return f"({self(expression)})" if is_sum else self(expression)

    def _product(self, product: sp.Expr, sign: int) -> str:
        """`sign * product`, whose numeric factor is positive."""
        factors = sp.Mul.make_args(product)
        multiple = sp.Mul(sign, *(factor for factor in factors if factor.is_Rational))
        top: list[str] = []
        bottom: list[str] = []
        for factor in (factor for factor in factors if not factor.is_Rational):
            base, exponent = factor.args if factor.is_Pow and factor.exp.is_Rational else (factor, sp.S.One)
            side = bottom if exponent < 0 else top
            if abs(exponent) == 1 or (abs(exponent) == 2 and base.is_Symbol):
                side += [f"({self(base)})" if base.is_Mul or base.is_Pow else self._operand(base)] * int(abs(exponent))
            else:
                side.append(self._power(base, abs(exponent)))
        # A small denominator stays one, as dividing by 3 is more exact than multiplying by 0.333...
        if 1 < multiple.q < 1000 and (top or bottom):
            bottom.insert(0, repr(float(multiple.q)))
            multiple = sp.Integer(multiple.p)
        if multiple != 1 or not top:
            top.insert(0, self._number(multiple))
        below = " * ".join(bottom)
        return " * ".join(top) + (f" / ({below})" if len(bottom) > 1 else f" / {below}" if bottom else "")

    def _number(self, number: sp.Expr) -> str:
        return repr(value) if (value := float(number)) != float("inf") else self.language.constants["oo"]

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        return (
            self._call("sqrt", [self(base)])
            if exponent is sp.S.Half
            else self._call("Pow", [self(base), self(exponent)])
        )

    def _call(self, name: str, arguments: Sequence[str]) -> str:
        if name not in self.language.functions:
            raise Unprintable(f"The estimator needs the function {name}, which this language lacks.")
        return self.language.functions[name].format(*arguments, all=", ".join(arguments))

    def _function(self, expression: sp.Expr) -> str:
        kind, arguments, zero = type(expression), expression.args, sp.S.Zero
        if expression.is_Pow:
            return self._power(*arguments)
        if kind is Select:
            test = Comparison(arguments[0], zero, POSITIVE)
            return self.language.select.format(self.comparison(test), *map(self, arguments[1:]))
        if kind in (Indicator, sp.KroneckerDelta):
            test = (
                Comparison(arguments[0], zero, NONNEGATIVE)
                if kind is Indicator
                else Comparison(arguments[0], arguments[1], ZERO)
            )
            return self.language.select.format(self.comparison(test), "1.0", "0.0")
        if kind in (sp.Max, sp.Min):
            return self._extreme(kind.__name__, arguments)
        if kind is sp.log and isinstance(arguments[0], sp.Add | Ordered) and sp.S.One in arguments[0].args:
            rest = list(arguments[0].args)
            rest.remove(sp.S.One)
            return self._call("log1p", [self(Ordered(*rest))])
        if kind is sp.factorial:
            return self._call("gamma", [self(Ordered(arguments[0], 1))])
        write = self._operand if kind is MatrixProduct else self
        return self._call(
            kind.__name__, [f"({self(a)})" if kind is MatrixProduct and a.is_Mul else write(a) for a in arguments]
        )

    def _extreme(self, name: str, arguments: Sequence[sp.Expr]) -> str:
        """Paired off as a balanced tree, as parsers limit the depth of brackets."""
        if len(arguments) == 1:
            return self(arguments[0])
        half = len(arguments) // 2
        return self._call(name, [self._extreme(name, arguments[:half]), self._extreme(name, arguments[half:])])

    def comparison(self, comparison: Comparison) -> str:
        if comparison.tests_wholeness and comparison.signs == ZERO:
            return self.language.whole.format(self._operand(comparison.left))
        return f"{self(comparison.left)} {OPERATORS[comparison.signs]} {self(comparison.right)}"

    def condition(self, condition: Condition) -> str:
        if condition == ALWAYS:
            return "True"
        return self.joined(
            self.language.either, [self.joined(self.language.both, list(map(self.comparison, c))) for c in condition]
        )

    def joined(self, operator: str, tests: Sequence[str]) -> str:
        def bracketed(test: str) -> str:
            return (
                f"({test})"
                if self.language.bracket_tests or self.language.either in test or self.language.both in test
                else test
            )

        return tests[0] if len(tests) == 1 else operator.join(map(bracketed, tests))
