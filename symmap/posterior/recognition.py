"""Find the family whose own kernel has the posterior's functions and support, and solve for its parameters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import sympy as sp

from symmap.algebra.facts import Facts
from symmap.algebra.nodes import substituted
from symmap.algebra.polynomial import polynomial, symbols_of
from symmap.algebra.signs import NONNEGATIVE, POSITIVE, Comparison
from symmap.families import Family, Parameter, declared
from symmap.families.arrays import ArrayFamily
from symmap.families.distribution import Distribution, of_family, truncated
from symmap.model.separation import Parts, Separator
from symmap.posterior.isolation import compact, isolated
from symmap.solve.problem import Problem
from symmap.solve.tidying import unwrapped

_VARIABLE = sp.Dummy("x")
Equations = list[tuple[sp.Expr, sp.Expr]]
Found = dict[sp.Symbol, sp.Expr]


@dataclass(frozen=True)
class Member:
    """A family with its arguments, in the model's inputs."""

    family: Family | ArrayFamily
    arguments: tuple[sp.Expr, ...]
    distribution: Distribution
    conditions: tuple[Comparison, ...] = ()
    """What the arguments must satisfy, beyond what the model guarantees."""
    cut: tuple[sp.Expr, sp.Expr] | None = None
    """The ends of the range, where that is narrower than the family's support."""


def spellings(family: Family | ArrayFamily) -> list[Parameter]:
    """For each slot, the spelling that the density is written in."""
    return [next((each for each in slot if each.convert is None), slot[0]) for slot in family.slots]


@cache
def _placeholders(family: Family) -> tuple[sp.Symbol, ...]:
    return tuple(sp.Dummy(parameter.keyword) for parameter in spellings(family))


@cache
def _kernel_of(family: Family) -> Parts:
    whole = of_family(family, list(zip(spellings(family), _placeholders(family), strict=True)), _VARIABLE)
    facts = Facts().with_integers(*whole.integers)
    for each in (*whole.conditions, *whole.support()):
        facts = facts.given(each.difference, each.signs)
    return Separator(frozenset({_VARIABLE}), facts).log_density(whole.density)


def recognise(problem: Problem, preferred: str) -> Member | None:
    """The best fit: a whole family before a truncated one, and among equals the one named `preferred`."""
    if problem.kernel.needs_sample or problem.unsolved or problem.range.options:
        return None
    rename = {problem.unknown: _VARIABLE}
    kernel = {substituted(term.function, rename): unwrapped(term.coefficient.expression()) for term in problem.kernel}
    families = [each for each in declared() if isinstance(each, Family) and each.discrete == problem.range.integer]
    # With an empty kernel, a family whose terms must all vanish is a poorer name than one that has none.
    families.sort(key=lambda each: (each.name != preferred, not kernel and bool(_kernel_of(each))))
    for cut in (False, True):
        for family in families:
            if _is_cut(family, problem) is cut and (member := _member(family, kernel, problem, cut=cut)):
                return member
    return None


def _is_cut(family: Family, problem: Problem) -> bool | None:
    """Whether the range is narrower than the support, or None if it is not known to lie within it."""
    cut = False
    for side, own, end in zip((1, -1), family.ends(*_placeholders(family)), problem.ends, strict=True):
        if own == end or (own.free_symbols and not end.is_infinite):
            continue
        if end.is_infinite or not (own.is_infinite or problem.facts.proves((end - own) * side, NONNEGATIVE)):
            return None
        cut = True
    return None if family.periodic and not problem.range.circular else cut


def _member(family: Family, kernel: Parts, problem: Problem, *, cut: bool) -> Member | None:
    placeholders, own = _placeholders(family), _kernel_of(family)
    ends = [pair for pair in zip(family.ends(*placeholders), problem.ends, strict=True) if pair[0].free_symbols]
    for found, functions in _alignments(list(own), kernel, placeholders):
        if not kernel.keys() <= {*functions}:
            continue
        terms = [(c, kernel.get(g, sp.S.Zero)) for c, g in zip(own.values(), functions, strict=True)]
        if (values := _solved([*ends, *terms], placeholders, found)) is None:
            continue
        if any(value.has(sp.zoo, sp.nan, sp.I) or value.is_infinite for value in values):
            continue
        arguments = list(zip(spellings(family), values, strict=True))
        needed = [each for parameter, value in arguments for each in parameter.domain.comparisons(value)]
        if any(problem.facts.signs(each.difference).isdisjoint(each.signs) for each in needed):
            continue
        whole = of_family(family, arguments, problem.unknown)
        conditions = tuple(each for each in needed if not problem.facts.proves(each.difference, each.signs))
        distribution = truncated(whole, *problem.ends) if cut else whole
        return Member(family, values, distribution, conditions, problem.ends if cut else None)
    return None


def _alignments(
    functions: list[sp.Expr], kernel: Parts, placeholders: tuple[sp.Symbol, ...]
) -> Iterator[tuple[Found, list[sp.Expr]]]:
    """Each way to make a family's functions, such as |x - loc|, those of the kernel: the values, and the functions."""
    shaped = next((each for each in functions if not symbols_of(each).isdisjoint(placeholders)), None)
    if shaped is None:
        yield {}, functions
        return
    wilds = {each: sp.Wild(each.name, exclude=[_VARIABLE]) for each in symbols_of(shaped) & {*placeholders}}
    for function in (each for each in kernel if type(each) is type(shaped) and each not in functions):
        inner = (function.args[0], shaped.args[0]) if function.is_Function else (function, shaped)
        matched = inner[0].match(inner[1].xreplace(wilds))
        if matched is None and isinstance(function, sp.Abs):
            matched = (-inner[0]).match(inner[1].xreplace(wilds))
        if matched and len(matched) == len(wilds):
            found = {placeholder: matched[wild] for placeholder, wild in wilds.items()}
            rest = [function if each is shaped else substituted(each, found) for each in functions]
            yield from ((found | more, aligned) for more, aligned in _alignments(rest, kernel, placeholders))


def _solved(equations: Equations, placeholders: tuple[sp.Symbol, ...], found: Found) -> tuple[sp.Expr, ...] | None:
    """The parameters that satisfy every equation, found one at a time."""
    found, waiting = dict(found), list(equations)
    while waiting:
        waiting.sort(key=lambda equation: len(symbols_of(equation[0]) & {*placeholders} - found.keys()))
        left, right = waiting.pop(0)
        missing = list(symbols_of(left) & {*placeholders} - found.keys())
        if not missing:
            if (polynomial(compact(substituted(left, found))) - right).expanded():
                return None
        elif missing[1:]:
            return _polar([(left, right), *waiting], placeholders)
        elif (value := isolated(left, missing[0], right)) is None or value.has(sp.zoo, sp.nan) or (value := substituted(value, found)).has(sp.zoo, sp.nan):
            return None
        else:
            found[missing[0]] = compact(value)
    return tuple(found[each] for each in placeholders) if len(found) == len(placeholders) else None


def _polar(equations: Equations, placeholders: tuple[sp.Symbol, ...]) -> tuple[sp.Expr, ...] | None:
    """r*cos(t) = u and r*sin(t) = v, where neither equation gives a parameter alone."""
    sides = dict(equations)
    for angle, radius in (placeholders, placeholders[::-1]) if len(placeholders) == len(sides) == 2 else ():
        across, up = (sides.get(radius * function(angle)) for function in (sp.cos, sp.sin))
        if across is not None and up is not None:
            found = {angle: sp.atan2(up, across, evaluate=False), radius: sp.sqrt(across**2 + up**2)}
            return tuple(found[each] for each in placeholders)
    return None


def finite_when(member: Member, order: int) -> Comparison | None:
    """For a family with a heavy tail, when the moment of this order is finite."""
    if not isinstance(member.family, Family) or member.family.tail is None:
        return None
    excess = polynomial(sp.S(member.family.tail(*member.arguments))) - order
    return Comparison.of(excess * (2 if any(c % 1 for c in excess.terms.values()) else 1), POSITIVE)
