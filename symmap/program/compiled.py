"""Compile a program to Python functions. Arguments get generated names, so no text of the user's is executed."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import sympy as sp

from symmap.algebra.signs import ALWAYS, Condition
from symmap.program.helpers import HELPERS, with_helpers
from symmap.program.languages import NUMPY, PYTHON, Language
from symmap.program.lowering import Exit, Program
from symmap.program.printer import Printer
from symmap.program.writer import Syntax, Writer
from symmap.solve.outcomes import Answer

Function = Callable[..., Any]


def printer_for(language: Language, symbols: Iterable[sp.Symbol]) -> Printer:
    return Printer(with_helpers(language), {symbol: f"v{position}" for position, symbol in enumerate(symbols)})


def define(printer: Printer, arguments: Sequence[sp.Symbol], body: Iterable[str]) -> Function:
    source = "\n    ".join([f"def function({', '.join(printer.names[each] for each in arguments)}):", *body])
    for helper in HELPERS.values():
        if (name := f"_{helper.__name__}") in source:
            source += "\n" + "\n".join(Writer(printer.language, Syntax(), helper(name)).lines())
    scope: dict[str, Any] = {"math": math}
    if "np." in source:
        import numpy as np

        scope["np"] = np
    if "special." in source:
        from scipy import special

        scope["special"] = special
    exec(source, scope)
    return scope["function"]


def array_function(arguments: Sequence[sp.Symbol], expressions: Iterable[sp.Expr]) -> Function:
    """A NumPy function that returns a list."""
    printer = printer_for(NUMPY, arguments)
    return define(printer, arguments, [f"return [{', '.join(map(printer, expressions))}]"])


def condition_function(language: Language, arguments: Sequence[sp.Symbol], condition: Condition) -> Function:
    printer = printer_for(language, arguments)
    return define(printer, arguments, [f"return {printer.condition(condition)}"])


def exits_of(program: Program) -> list[Exit]:
    return [each for stage in program.stages for each in stage.exits]


def symbols_of_program(program: Program) -> list[sp.Symbol]:
    return [*program.arguments, *(symbol for stage in program.stages for symbol, _ in stage.definitions)]


def validity(program: Program, printer: Printer) -> str:
    language = printer.language
    tests = [language.finite.format(printer(symbol)) for symbol in program.finite]
    return printer.joined(language.both, [*tests, *map(printer.condition, program.checks)] or ["True"])


def scalar_function(program: Program, language: Language = PYTHON) -> Function:
    """Returns the number of the exit taken, the values and the ties; or None for invalid input."""
    printer = printer_for(language, symbols_of_program(program))
    numbers = iter(range(len(exits_of(program))))

    def leaving(way: Exit) -> str:
        values, ties = (way.result.values, way.result.ties) if isinstance(way.result, Answer) else ((), ())
        listed = [printer(each) for each in ties]
        listed += [f"*[{printer(point)}] * bool({printer.comparison(test)})" for test, point in way.contenders]
        written = ("".join(f"{each}, " for each in items) for items in (map(printer, values), listed))
        return f"return {next(numbers)}, ({next(written)}), ({next(written)})"

    def body() -> Iterator[str]:
        yield f"if not ({validity(program, printer)}): return None"
        for stage in program.stages:
            yield f"if {printer.condition(stage.guard)}:"
            yield from (f"    {printer(symbol)} = {printer(value)}" for symbol, value in stage.definitions)
            for way in stage.exits:
                yield "    " + f"if {printer.condition(way.condition)}: " * (way.condition != ALWAYS) + leaving(way)

    return define(printer, program.arguments, body())


def block_function(program: Program) -> Function:
    """A generator over arrays: first the validity, then for each exit its test and a function for its values.

    The caller stops it once every element has left, so a block that takes the first exit pays for no other.
    """
    printer = printer_for(NUMPY, symbols_of_program(program))

    def body() -> Iterator[str]:
        yield f"yield {validity(program, printer)}"
        for stage in program.stages:
            yield f"guard = {printer.condition(stage.guard)}"
            yield from (f"{printer(symbol)} = {printer(value)}" for symbol, value in stage.definitions)
            for way in stage.exits:
                test = "guard" if way.condition == ALWAYS else f"guard & ({printer.condition(way.condition)})"
                values, ties = (way.result.values, way.result.ties) if isinstance(way.result, Answer) else ((), ())
                listed = [
                    *map(printer, ties),
                    *(f"np.where({printer.comparison(t)}, {printer(p)}, np.nan)" for t, p in way.contenders),
                ]
                yield f"yield {test}, lambda: [{', '.join(map(printer, values))}], lambda: [{', '.join(listed)}]"

    return define(printer, program.arguments, body())
