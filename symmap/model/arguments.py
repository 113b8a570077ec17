"""Match the arguments of a call to a family's slots, never guessing between spellings such as rate and scale."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from fractions import Fraction

import sympy as sp
from lark import Token, Tree

from symmap.errors import ModelError, suggestion
from symmap.families import distribution as distributions
from symmap.families.arrays import ArrayFamily
from symmap.families.declaration import Family, Parameter, Slot, Slotted, signature
from symmap.families.distribution import Distribution
from symmap.families.registry import BUILT, find
from symmap.notation.expressions import Builder, element_parts
from symmap.notation.names import plain_name, split_name
from symmap.notation.text import text

Written = tuple[Parameter | None, Tree]
_BUILT_DEFAULTS = {"lower": -sp.oo, "upper": sp.oo}


class CallReader:
    """Reads the right side of one statement."""

    def __init__(
        self,
        builder: Builder,
        variable: sp.Symbol,
        names: Collection[str],
        unknowns: frozenset[sp.Symbol],
        rename: Callable[[sp.Expr], sp.Expr],
    ) -> None:
        self.builder, self.error = builder, builder.source.error
        self.variable, self.names, self.unknowns, self.rename = variable, names, unknowns, rename

    def distribution(self, call: Tree) -> Distribution:
        family = self._family(call)
        if isinstance(family, Family):
            return distributions.of_family(family, self._arguments(family, call), self.variable)
        if isinstance(family, ArrayFamily):
            return distributions.of_array_family(family, self._arguments(family, call), self.variable)
        keywords = BUILT[family][0].replace(",", "").split()
        slots = [(Parameter(keyword),) for keyword in keywords]
        given = {k: each[1] for k, each in zip(keywords, self._matched(family, slots, call), strict=True) if each}
        if keywords and keywords[0] not in given:
            raise self.error(call, f"{family} lacks its {keywords[0]}. Write {family}({BUILT[family][0]}).")
        ends = [self._scalar(given[end]) if end in given else default for end, default in _BUILT_DEFAULTS.items()]
        if ends[0] is sp.oo or ends[1] is sp.S.NegativeInfinity:
            raise self.error(call, "The lower bound must lie below the upper.")
        if family == "Density":
            return distributions.own_density(self.variable, self._scalar(given["expression"]), *ends)
        if family == "Truncated":
            return self._truncated(given["family"], *ends)
        if family == "Choice":
            values = self._list(given["values"])
            weights = self._list(given["weights"]) if "weights" in given else [sp.S.One] * len(values)
            return distributions.choice(self.variable, values, weights)
        return distributions.flat(self.variable, family)

    def _family(self, call: Tree) -> Family | ArrayFamily | str:
        if call.data not in ("call", "name"):
            raise self.error(call, "Expected a distribution here, such as Normal(mu, sd=sigma).")
        try:
            return find(plain_name(str(call.children[0])))
        except ModelError as error:
            raise self.error(call, str(error)) from None

    def _scalar(self, node: Tree) -> sp.Expr:
        return self.rename(self.builder.scalar(node))

    def _list(self, node: Tree) -> list[sp.Expr]:
        if node.data != "list":
            raise self.error(node, "Expected a list here, such as [0.3, 0.5].")
        values = [self._scalar(item) for item in node.children]
        if any(value.is_infinite for value in values):
            raise self.error(node, "The entries of a list must be finite.")
        return values

    def _truncated(self, call: Tree, lower: sp.Expr, upper: sp.Expr) -> Distribution:
        family, whole = self._family(call), self.distribution(call)
        cut = distributions.truncated(whole, lower, upper)
        if whole.options or whole.kind:
            raise self.error(call, f"{whole.name} cannot be truncated. Use a family of numbers.")
        if (cut.symbols - {self.variable}).isdisjoint(self.unknowns):
            return cut
        if not isinstance(family, Family):
            raise self.error(call, "The truncated mass depends on an unknown. Write the normalised Density instead.")
        values = distributions.canonical(self._arguments(family, call))
        return replace(
            cut, factors=(*cut.factors, *sp.Mul.make_args(1 / distributions.mass_between(family, values, whole, cut)))
        )

    def _matched(self, name: str, slots: Sequence[Slot], call: Tree) -> list[Written | None]:
        """The node written for each slot, with the spelling if a keyword names it."""
        matched: list[Written | None] = [None] * len(slots)
        keywords = {word: (k, p) for k, slot in enumerate(slots) for p in slot for word in (p.keyword, *p.aliases)}
        form = signature(name, slots)
        for position, node in enumerate(call.children[1:]):
            at, spelling = node, None
            if node.data == "keyword":
                word, node = plain_name(str(node.children[0])).lower(), node.children[1]
                if word not in keywords:
                    raise self.error(at, f"{form} has no keyword '{word}'.{suggestion(word, keywords)}")
                position, spelling = keywords[word]
            if position >= len(slots):
                raise self.error(at, f"Too many arguments: write {form}.")
            if matched[position]:
                raise self.error(at, f"This argument is given twice: write {form}.")
            matched[position] = spelling, node
        return matched

    def _arguments(self, family: Family | ArrayFamily, call: Tree) -> list[tuple[Parameter, sp.Expr]]:
        matched = self._matched(family.name, family.slots, call)
        written = [each for each in matched if each]
        if len(written) < len(matched):
            missing = " or ".join(each.keyword for each in family.slots[matched.index(None)])
            raise self.error(call, f"{family.name} lacks its {missing}: write {family.signature()}.")
        lists = isinstance(family, ArrayFamily)
        values = [self.builder.expression(n) if lists and n.data == "list" else self._scalar(n) for _, n in written]
        arguments = []
        for position, (slot, (spelling, node), value) in enumerate(zip(family.slots, written, values, strict=True)):
            spelling = spelling or self._settled(slot, value)
            if spelling is None:
                raise self.error(node, _ambiguity(family, position, values))
            arguments.append((spelling, value))
        return arguments

    def _settled(self, slot: Slot, value: sp.Expr) -> Parameter | None:
        """The one spelling that the names in `value` point to, at the power at which they stand."""
        if len(slot) == 1 or value in (1, sp.Symbol("I")):
            return slot[0]
        meanings = {hint: parameter for parameter in slot for hint in parameter.hints}
        stems = {stem for stem, _ in meanings}
        found = {meanings.get(hint) for hint in self._powers(value, Fraction(1)) if hint[0] in stems}  # type: ignore[arg-type]
        return found.pop() if len(found) == 1 else None

    def _powers(self, value: sp.Expr, power: Fraction) -> list[tuple[str, Fraction]]:
        if value.is_Symbol:
            name = element_parts(value)[0]
            stem, subscript = split_name(name)
            if name == "sigma2" or stem == "sigma2":
                # Beside a sigma1, sigma2 may be a second standard deviation.
                return [("sigma", Fraction(0) if "sigma1" in self.names else 2 * power)]
            squared = "_" not in name and len(subscript) > 1 and subscript.endswith("2")
            return [(split_name(stem)[0], Fraction(0) if squared else power)]
        if value.is_Pow and value.exp.is_Rational:
            return self._powers(value.base, power * Fraction(value.exp.p, value.exp.q))
        inner = power if value.is_Add or value.is_Mul else Fraction(0)
        return [each for argument in value.args for each in self._powers(argument, inner)]


def _ambiguity(family: Slotted, position: int, values: Sequence[sp.Expr]) -> str:
    def call(keyword: str) -> str:
        written = [f"{keyword}={text(v)}" if k == position else text(v) for k, v in enumerate(values)]
        return f"{family.name}({', '.join(written)})"

    spellings = " or ".join(call(parameter.keyword) for parameter in family.slots[position])
    return f"Textbooks and software disagree on what this argument of {family.name} means. Write {spellings}."


def tokens(node: Tree, *kinds: str) -> list[Token]:
    """The leading token of every subtree of these kinds, in the order written."""
    found = [each.children[0] for each in node.iter_subtrees_topdown() if each.data in kinds]
    return [token for token in found if isinstance(token, Token)]
