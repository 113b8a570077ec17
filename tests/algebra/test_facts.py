import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from symmap.algebra.facts import Contradiction, Facts
from symmap.algebra.inequalities import LOWER, UPPER, Bound, solve_inequality
from symmap.algebra.polynomial import polynomial, quotient
from symmap.algebra.signs import ANY, NONNEGATIVE, NONPOSITIVE, POSITIVE, ZERO

a, b, h, n, t = SYMBOLS = sp.symbols("a b h n t")
atoms = st.sampled_from([*SYMBOLS, *map(sp.Integer, (1, 2, -1, -3))])
expressions = st.recursive(
    atoms,
    lambda inner: (
        st.builds(sp.Add, inner, inner)
        | st.builds(sp.Mul, inner, inner)
        | inner.map(lambda each: each**2)
        | inner.map(lambda each: 1 / (1 + each**2))
        | st.builds(sp.Max, atoms, atoms)
    ),
    max_leaves=5,
)
points = st.fixed_dictionaries({symbol: st.integers(-3, 3).map(sp.Integer) for symbol in SYMBOLS})


@settings(max_examples=150)
@given(points, st.lists(st.tuples(expressions, st.booleans()), max_size=5), expressions)
def test_facts_that_hold_at_a_point_allow_the_sign_there(point, stated, asked):
    facts = Facts(integers=frozenset({h, n}))
    for expression, weakly in stated:
        facts = facts.given(expression, frozenset({int(sp.sign(expression.subs(point))), *[0] * weakly}))
    assert sp.sign(asked.subs(point)) in facts.signs(asked)


@given(expressions, expressions, points)
def test_polynomial_arithmetic_agrees_with_sympy(first, second, point):
    product = (polynomial(first) * second - first).expanded()
    assert product.expression().subs(point) == product.factored().subs(point) == (first * second - first).subs(point)


@given(expressions.filter(lambda each: not each.has(sp.Max)), points)
def test_derivatives_agree_with_sympy(expression, point):
    assert polynomial(expression).derivative(t).expression().subs(point) == expression.diff(t).subs(point)


def test_a_quotient_is_the_expression_that_sympy_builds():
    assert quotient(polynomial(h + a - 1), polynomial(n + a + b - 2)) == (h + a - 1) / (n + a + b - 2)
    assert quotient(polynomial(h / a + 1 / b), polynomial(n / a)) == (b * h + a) / (b * n)


def test_inequalities_combine():
    facts = Facts().given(n - h, NONNEGATIVE).given(b, POSITIVE)
    assert facts.signs(n - h + b) == POSITIVE
    assert facts.signs(b * n - b * h) == NONNEGATIVE
    assert facts.signs(n - h + b - 1) == ANY


def test_whole_numbers_round_inwards():
    facts = Facts(integers=frozenset({n})).given(n, POSITIVE).given(a, POSITIVE)
    assert facts.signs(n + a - 1) == POSITIVE
    with pytest.raises(Contradiction):
        facts.given(2 * n - 3, ZERO)


def test_an_inequality_is_solved_through_monotone_steps():
    facts = Facts().given(a, POSITIVE)
    assert solve_inequality(polynomial(a - sp.exp(2 * t)), t, facts) == [Bound(UPPER, sp.log(a) / 2)]
    assert solve_inequality(polynomial(t - t**2), t, facts) == [Bound(LOWER, 0), Bound(UPPER, 1)]
    assert solve_inequality(polynomial(1 + b * t), t, facts) is None
    assert solve_inequality(polynomial(-b), t, facts.given(b, NONPOSITIVE)) == []
