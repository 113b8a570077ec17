"""Find the lines of a derivation in pasted LaTeX, Markdown or plain text, and what its prose says of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from symmap import limits
from symmap.errors import LimitError

_ENVIRONMENT = r"(?:align|aligned|alignat|flalign|eqnarray|equation|gather|gathered|multline|split|displaymath)\*?"
_MATHEMATICS = re.compile(
    rf"\\begin\{{({_ENVIRONMENT})\}}(?P<environment>(?:(?!\\begin\{{\1\}}).)*?)\\end\{{\1\}}"
    r"|\$\$(?P<dollars>.*?)\$\$"
    r"|(?<!\\)\\\[(?P<brackets>(?:(?!(?<!\\)\\\[).)*?)\\\]|```(?:math|latex|tex)\n(?P<fence>.*?)```"
    r"|^[ \t*\d.)-]*\$(?P<alone>[^$\n]+)\$[ \t.,]*$|\$(?P<inline>[^$]+)\$",
    re.DOTALL | re.MULTILINE,
)
_ROW_BREAK = re.compile(r"(\\begin\{(d?cases|\w*matrix)\}.*?\\end\{\2\})|\\\\(?:\[[^][]*\])?", re.DOTALL)
_NOT_A_FORMULA = re.compile(rf"\\(?:begin|end)\{{{_ENVIRONMENT}\}}|\\(?:short)?intertext\{{.*\}}")
_RESULT = re.compile(r"`?\s*(?:\\boxed|\\(?:wide)?hat|[^=]{1,12}MAP)[^=]*=")
_RELATION = re.compile(r"[=∝~]|\\(?:propto|sim)")
_OPERATOR = r"(?:[-+*/−×·]|\\(?:times|cdot|[bB]igg?/))"
_INDENT = r"[\s&]*(?:\\q?quad\s*|\{\}\s*)*"
_LEAD_IN = re.compile(r"^\s*(?:\(?\d+[.)]\s+|[A-Za-z][A-Za-z0-9 ,'-]{3,}:(?!=)\s*)")
_PROSE = re.compile(r"^\s*(?:#|```|[A-Z][a-z]+(?::?\s*$| [a-z]{2}))|[A-Za-z]{2} [a-z]{2,} [a-z]{2}")
_DEFINITION = re.compile(
    r"\b(?i:with|let|where|write|define|and)\s+(?:\$`?([^$=]{1,20}=[^$`]+)|(\w+ ?= ?.{1,400}?)(?=[,.](?:\s|$)| and |$))"
)
_CONDITION = re.compile(r"\b(?:When|If|For) ((?:(?!\. [A-Z]).)*(?:[<>=]|\\[lgn]e)(?:(?!\. [A-Z]).)*?), [a-z]+ [^.,]*$")


@dataclass(frozen=True)
class Line:
    text: str
    condition: str = ""
    """From the sentence that leads up to it: "When a > 1, the MAP is"."""


def definitions_in(text: str) -> list[str]:
    """What may define a helper inside a sentence, as in "where S = sum(x)"."""
    # A line end may be inside the sentence, or end it.
    forms = (" ".join(text.split()), text.replace("\n", ". "))
    return list(dict.fromkeys(found[1] or found[2] for each in forms for found in _DEFINITION.finditer(each)))


def _rows(display: str) -> list[str]:
    rows = _ROW_BREAK.sub(lambda found: found[1] or "\0", _NOT_A_FORMULA.sub("", display)).split("\0")
    return [" ".join(row.split()) for row in rows]


def _displays(text: str) -> Iterator[tuple[int, int, list[str]]]:
    """Where each display starts and ends, and its rows. Mathematics in a sentence counts if it states the estimate."""
    if found := list(_MATHEMATICS.finditer(text)):
        has_displays = any(each.lastgroup not in ("inline", "alone") for each in found)
        wanted = _RESULT.match if has_displays else _RELATION.search
        for each in found:
            if each.lastgroup != "inline" or wanted(each["inline"]):
                yield *each.span(), _rows(each[str(each.lastgroup)])
    elif re.search(r"\\\\\s*(?:$|&)", text, re.MULTILINE):
        yield 0, 0, _rows(text)
    elif re.search(r"^\S.*\n(?:-{3,}|={3,})$", text, re.MULTILINE):
        # Under underlined headings, displays are indented, but so is the rest of an item of a list.
        blocks = re.finditer(r"^ {0,3}[*-] .*(?:\n {4}.*)*|((?:^ {4}.*\n?)+)", text, re.MULTILINE)
        yield from ((*each.span(), each[1].splitlines()) for each in blocks if each[1])
    else:
        rows = (row for row in text.splitlines() if _RELATION.search(row) or not _PROSE.search(row))
        yield 0, 0, [_LEAD_IN.sub("", row) for row in rows]


def _continues(previous: str, row: str) -> bool:
    """Whether `row` is the rest of a line that was too long."""
    is_open = sum(map(previous.count, "([{")) > sum(map(previous.count, ")]}")) or previous.count("cases}") % 2
    is_deeper = row.startswith("&") or len(row) - len(row.lstrip()) > len(previous) - len(previous.lstrip())
    if re.match(_INDENT + r"(?:=|∝|\\propto)", row):
        return not _RELATION.search(previous)
    if (is_open and is_deeper) or re.search(rf"(?<!\^)(?:{_OPERATOR}|=)\s*$", previous):
        return True
    if re.match(_INDENT + r"(?:\\text\{\s*)?(?:(?:for|if|else|and|or)\b|[<>](?!=>)|\\[lgn]e\b)", row):
        return True
    return bool(re.match(_INDENT + _OPERATOR, row)) and (is_deeper or not _RELATION.search(row))


def _condition(prose: str) -> str:
    found = _CONDITION.search(" ".join(prose.strip().rpartition("\n\n")[2].split())[-2000:])
    return re.sub(r", (?![^()]*\))", " and ", found[1].replace(", or when", " or")) if found else ""


def lines_of(text: str) -> list[Line]:
    text = re.sub(r"(?m)(?:^|(?<=[^\d\\*]))%(?!\*).*", "", text.replace("\r\n", "\n").removeprefix("\ufeff"))
    lines, read = list[Line](), 0
    for start, end, rows in _displays(text):
        if len(lines) + len(rows := [*filter(str.strip, rows)]) > limits.LINES:
            raise LimitError(f"The derivation has more than {limits.LINES} lines. Split it.")
        joined: list[str] = []
        for row in rows:
            if joined and _continues(joined[-1], row):
                joined[-1] += " " + row.strip()
            else:
                joined.append(row)
        lines += [Line(each.strip(), _condition(text[read:start])) for each in joined]
        read = end
    return lines
