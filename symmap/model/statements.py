"""Read a model's statements, and decide which names are unknowns, data and constants."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

import sympy as sp
from lark import Tree

from symmap import limits
from symmap.algebra.polynomial import symbols_of
from symmap.errors import LimitError, ModelError, suggestion
from symmap.families import PROBABILITIES, Family, find
from symmap.families.distribution import Distribution, flat
from symmap.model.arguments import CallReader, tokens
from symmap.notation.expressions import Builder, element_parts, element_symbol, squared_name
from symmap.notation.names import plain_name
from symmap.notation.syntax import Source


@dataclass(frozen=True)
class Sample:
    """Independent observations, numbered by `index` from 1 to `size`."""

    index: sp.Symbol
    size: sp.Expr
    weight: sp.Symbol | None = None
    """What multiplies each observation's log-likelihood, such as `r[i]`."""

    @property
    def total(self) -> sp.Expr:
        """How much data there is: the size, or the sum of the weights."""
        return self.size if self.weight is None else sp.Symbol(f"sum_{element_parts(self.weight)[0]}")

    def weighted(self, term: sp.Expr) -> sp.Expr:
        return term if self.weight is None else self.weight * term


@dataclass(frozen=True)
class Statement:
    distribution: Distribution
    sample: Sample | None = None

    @property
    def variable(self) -> sp.Symbol:
        return self.distribution.variable

    @property
    def name(self) -> str:
        return element_parts(self.variable)[0]

    @property
    def symbols(self) -> frozenset[sp.Symbol]:
        weights = [self.sample.weight] if self.sample and self.sample.weight else []
        return self.distribution.symbols.union([self.variable], weights)


@dataclass(frozen=True)
class Statements:
    all: tuple[Statement, ...]
    unknowns: tuple[sp.Symbol, ...]
    names: tuple[str, ...]
    """Every name, in the order written."""
    builder: Builder


@dataclass(frozen=True)
class _Line:
    node: Tree
    name: str
    extent: Tree | None
    call: Tree
    uses: tuple[str, ...]


def read_statements(source: Source, unknowns: Sequence[str] | None, weights: str | None = None) -> Statements:
    nodes = source.tree.children
    if not nodes:
        raise ModelError("The model is empty. Write, for example: h ~ Binomial(n, theta); theta ~ Beta(a, b)")
    if len(nodes) > limits.STATEMENTS:
        raise LimitError(f"The model has {len(nodes)} statements; the limit is {limits.STATEMENTS}. Use x[i].")
    squares = {plain_name(node.children[0]) for node in nodes if any(True for _ in node.find_data("square"))}
    lines = [_line(source, node, squares) for node in nodes]
    # In `X @ w; w[j] ~ Laplace(...)`, the index only says that w's entries are independent.
    products = (node for line in lines for node in line.call.find_data("product") if "@" in node.children)
    vectors = {plain_name(token) for node in products for token in tokens(node, "name")}
    lines = [replace(line, extent=None) if line.name in vectors else line for line in lines]
    names = tuple(dict.fromkeys(name for line in lines for name in (line.name, *line.uses)))
    if len(names) > limits.NAMES:
        raise LimitError(f"The model has {len(names)} names; the limit is {limits.NAMES}. Use covariates, as t[i].")
    samples = _samples(Builder(source), lines, names)
    if weights is not None:
        samples, weight = _weighted(samples, weights, names)
        names = (weight, *names)
    _check_structure(source, lines)
    chosen = _unknown_names(source, lines, names, unknowns)
    symbols = tuple(map(sp.Symbol, chosen))
    builder = Builder(source, {*chosen, *(line.name for line in lines), *_parameter_names(lines)}, squares)
    statements = [
        _statement(builder, line, sample, names, frozenset(symbols))
        for line, sample in zip(lines, samples, strict=True)
    ]
    stated = {statement.variable for statement in statements}
    statements += [Statement(flat(symbol)) for symbol in symbols if symbol not in stated]
    _check_indexing(statements)
    return Statements(tuple(statements), symbols, names, builder)


def _line(source: Source, node: Tree, squares: set[str]) -> _Line:
    token, *marks, call = node.children
    name, by_kind = plain_name(token), {mark.data: mark for mark in marks}
    if "square" in by_kind and by_kind["square"].children[0] not in ("2", "²"):
        raise source.error(node, "A left side is a name, or a square such as sigma^2. Give this one a name.")
    indices = {id(each.children[1].children[0]) for each in call.find_data("element")}
    used = [plain_name(each) for each in tokens(call, "name", "element") if id(each) not in indices]
    uses = () if call.data == "name" else tuple(squared_name(each) if each in squares else each for each in used)
    return _Line(node, squared_name(name) if "square" in by_kind else name, by_kind.get("extent"), call, uses)


def _parameter_names(lines: Sequence[_Line]) -> set[str]:
    """Names that stand alone as a probability: the `pi` in `Bernoulli(pi)` cannot be the number."""
    names: set[str] = set()
    for call in (line.call for line in lines if line.call.data == "call" and "pi" in line.uses):
        family = find(plain_name(call.children[0]))
        if isinstance(family, Family) and any(slot[0].domain == PROBABILITIES for slot in family.slots):
            values = (node.children[1] if node.data == "keyword" else node for node in call.children[1:])
            names.update(plain_name(node.children[0]) for node in values if node.data == "name")
    return names


def _check_structure(source: Source, lines: Sequence[_Line]) -> None:
    seen: dict[str, set[str]] = {}
    for line in lines:
        if line.name in seen:
            raise source.error(line.node, f"'{line.name}' has two statements. Keep one, or rename the other.")
        seen[line.name] = set(line.uses) - {line.name}
    try:
        TopologicalSorter(seen).prepare()
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise ModelError(f"The statements depend on each other in a cycle: {cycle}. Break it.") from None


def _unknown_names(
    source: Source, lines: Sequence[_Line], names: Sequence[str], named: Sequence[str] | None
) -> list[str]:
    if named is not None:
        chosen = list(dict.fromkeys(plain_name(name.strip().replace("^2", "2")) for name in named))
        for name in chosen:
            if name not in names:
                raise ModelError(f"The unknown '{name}' is not in the model.{suggestion(name, names)}")
    elif len(lines) == 1 and lines[0].extent is None:
        chosen = [lines[0].name]
    else:
        chosen = [line.name for line in lines if any(line.name in o.uses for o in lines if o is not line)]
    if not chosen:
        unused = [line.name for line in lines if line.extent is None][-1:]
        hint = suggestion(unused[0], [name for line in lines[:-1] for name in line.uses]) if unused else ""
        raise ModelError(
            f"The model has no unknown: no statement uses another's left side.{hint} "
            "Give the unknown a prior; 'theta ~ Flat()' gives the maximum-likelihood estimate."
        )
    for line in lines:
        if line.name in chosen and line.extent is not None:
            raise source.error(
                line.node,
                f"The sample '{line.name}' cannot be an unknown. If it is observed, list the unknowns, "
                "with unknowns=[...] or --unknown.",
            )
    return chosen


def _samples(builder: Builder, lines: Sequence[_Line], names: Sequence[str]) -> list[Sample | None]:
    """Statements with the same index letter, or the same named size, share a sample."""
    error, taken = builder.source.error, set(names)
    extents = [line.extent for line in lines if line.extent is not None]
    taken.update(plain_name(token) for extent in extents for token in tokens(extent, "name"))
    shared: dict[sp.Expr | str, Sample] = {}

    def sample(line: _Line, extent: Tree) -> Sample:
        *start, last = extent.children
        if not start:
            if last.data != "name":
                raise error(extent, f"Write {line.name}[i] for a sample, or {line.name}[1..N] to name its size.")
            letter = plain_name(last.children[0])
            if letter not in shared:
                first = ("n", "N") if not shared else ("n", "m")
                size = next(
                    name for name in (*first, f"n_{line.name}", f"n_{line.name}_{len(taken)}") if name not in taken
                )
                taken.add(size)
                shared[letter] = Sample(sp.Symbol(letter), sp.Symbol(size))
            return shared[letter]
        count = builder.scalar(last)
        if (
            builder.scalar(start[0]) != 1
            or last.data == "element"
            or not (count.is_Symbol or (count.is_Integer and count > 0))
        ):
            raise error(extent, f"A sample runs from 1 to a name or a whole number, as in {line.name}[1..N].")
        letters = [str(each.children[1].children[0]) for each in line.call.find_data("element")]
        return shared.setdefault(count, Sample(sp.Symbol(plain_name(letters[0]) if letters else "i"), count))

    return [None if line.extent is None else sample(line, line.extent) for line in lines]


def _weighted(samples: Sequence[Sample | None], written: str, names: Sequence[str]) -> tuple[list[Sample | None], str]:
    name = plain_name(str(written).strip().partition("[")[0])
    if not name.isidentifier() or name in names or f"sum_{name}" in names:
        raise ModelError(f"The weights need a name of their own, such as 'r'; '{name:.40}' will not do.")
    distinct = {sample for sample in samples if sample}
    if len(distinct) != 1:
        raise ModelError("Weights need a model with one sample, such as x[i]. Index the data alike.")
    (sample,) = distinct
    weighted = replace(sample, weight=element_symbol(name, sample.index.name))
    return [each and weighted for each in samples], name


def _statement(
    builder: Builder, line: _Line, sample: Sample | None, names: Sequence[str], unknowns: frozenset[sp.Symbol]
) -> Statement:
    bare = sp.Symbol(line.name)
    variable = element_symbol(line.name, sample.index.name) if sample else bare

    def rename(value: sp.Expr) -> sp.Expr:
        for symbol in symbols_of(value):
            name, index = element_parts(symbol)
            if index and (sample is None or index != sample.index.name):
                raise builder.source.error(
                    line.node, f"{symbol} needs a left side with its index: {line.name}[{index}]."
                )
            if sample and sample.index.name == name and not index:
                raise builder.source.error(line.node, f"The index {name} is not a value. Use a covariate, t[{name}].")
        return value.xreplace({bare: variable}) if sample else value

    distribution = CallReader(builder, variable, names, unknowns, rename).distribution(line.call)
    if variable in unknowns and variable in distribution.symbols and distribution.name not in ("Density", "Truncated"):
        raise builder.source.error(line.node, f"The unknown '{line.name}' is in its own arguments. Rename one of them.")
    if variable in unknowns and distribution.options and not unknowns.isdisjoint(distribution.symbols):
        raise builder.source.error(line.node, "A Choice prior cannot depend on another unknown. Make that a constant.")
    if variable not in unknowns and distribution.name in ("Flat", "Jeffreys"):
        raise builder.source.error(
            line.node,
            f"{distribution.name}() is a prior, but no other statement uses '{line.name}'."
            + suggestion(line.name, [name for name in names if name != line.name]),
        )
    return Statement(distribution, sample)


def _check_indexing(statements: Sequence[Statement]) -> None:
    owners: dict[str, Sample | None] = {}
    for statement in statements:
        for symbol in statement.symbols:
            name, index = element_parts(symbol)
            owner = statement.sample if index else None
            if owners.setdefault(name, owner) != owner:
                raise ModelError(
                    f"'{name}' is indexed in two different ways. Index it alike everywhere, or rename one."
                )
    sizes = {statement.sample.size for statement in statements if statement.sample}
    for statement in statements:
        if statement.variable in sizes:
            raise ModelError(f"'{statement.name}' is the size of a sample, so it cannot have a statement. Rename one.")
