"""Find the lines of a derivation in pasted LaTeX, Markdown or plain text."""

import re

_ENVIRONMENT = r"(?:align|aligned|alignat|flalign|eqnarray|equation|gather|gathered|multline|split|displaymath)\*?"
_DISPLAY = re.compile(
    rf"\\begin\{{({_ENVIRONMENT})\}}(?P<environment>.*?)\\end\{{\1\}}|\$\$(?P<dollars>.*?)\$\$"
    r"|(?<!\\)\\\[(?P<brackets>.*?)\\\]|```(?:math|latex|tex)\n(?P<fence>.*?)```"
    r"|^[ \t*\d.)-]*\$(?P<alone>[^$\n]+)\$[ \t.,]*$|\$(?P<inline>[^$]+)\$",
    re.DOTALL | re.MULTILINE,
)
_ROW_BREAK = re.compile(r"(\\begin\{(d?cases|\w*matrix)\}.*?\\end\{\2\})|\\\\(?:\[[^][]*\])?", re.DOTALL)
_NOT_MATHEMATICS = re.compile(rf"\\(?:begin|end)\{{{_ENVIRONMENT}\}}|\\(?:short)?intertext\{{.*\}}|(?<!\\)%(?![*%]).*")
_RESULT = re.compile(r"\s*(?:\\boxed|\\(?:wide)?hat|[^=]{1,12}MAP)[^=]*=")
_RELATION = re.compile(r"[=∝~]|\\(?:propto|sim)")
_OPERATOR = r"(?:[-+*/−×·]|\\(?:times|cdot|[bB]igg?/))"
_LEAD_IN = re.compile(r"^\s*(?:\(?\d+[.)]\s+|[A-Za-z][A-Za-z0-9 ,'-]{3,}:(?!=)\s*)")
_PROSE = re.compile(r"^\s*#|^\s*```|^\s*[A-Z][a-z]+:?\s*$|[A-Za-z]{2,} [a-z]{2,} [a-z]{2,}|^\s*[A-Z][a-z]+ [a-z]{2,}")


def _rows(display: str) -> list[str]:
    rows = _ROW_BREAK.sub(lambda found: found[1] or "\0", _NOT_MATHEMATICS.sub("", display)).split("\0")
    # A row that starts to the right of the alignment mark is indented, like a broken line of text.
    return [" " * row.lstrip().startswith("&") + " ".join(row.split()) for row in rows]


def _displays(text: str) -> list[list[str]]:
    """In a document, mathematics inside a sentence counts only if it states the estimate."""
    found = list(_DISPLAY.finditer(re.sub(r"(?m)^\s*%.*", "", text)))
    displayed = any(each.lastgroup not in ("inline", "alone") for each in found)
    wanted = _RESULT.match if displayed else _RELATION.search
    if found:
        return [
            _rows(each[str(each.lastgroup)]) for each in found if each.lastgroup != "inline" or wanted(each["inline"])
        ]
    if re.search(r"\\\\\s*$|\\\\\s*&", text, re.MULTILINE) and "cases}" not in text:
        return [_rows(text)]
    if re.search(r"^\S.*\n(?:-{3,}|={3,})$", text, re.MULTILINE):
        # Under underlined headings, displays are indented, as is the rest of an item of a list.
        text = re.sub(r"(?m)^ {0,3}[*-] .*(?:\n {4}.*)*", "", text)
        return [block.splitlines() for block in re.findall(r"(?m)(?:^ {4}.*\n?)+", text)]
    return [[_LEAD_IN.sub("", line) for line in text.splitlines() if _RELATION.search(line) or not _PROSE.search(line)]]


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip())


def _continues(previous: str, row: str) -> bool:
    """Whether `row` is the rest of a line that was too long."""
    if sum(map(previous.count, "([{")) > sum(map(previous.count, ")]}")) or previous.count("cases}") % 2:
        return True
    if re.search(rf"(?:{_OPERATOR}|=)\s*$", previous) and not previous.rstrip().endswith("^*"):
        return True
    if re.match(rf"[\s&]*(?:\\q?quad\s*|\{{\}}\s*)*(?:\\text\{{\s*)?(?:for|if|else|and|or)\b", row):
        return True
    if not re.match(rf"[\s&]*(?:\\q?quad\s*|\{{\}}\s*)*{_OPERATOR}", row):
        return bool(re.match(r"[\s&]*=", row)) and not _RELATION.search(previous)
    return row.lstrip().startswith("&") or _indent(row) > _indent(previous) or not _RELATION.search(row)


def lines_of(text: str) -> list[str]:
    lines: list[str] = []
    for display in _displays(text.replace("\r\n", "\n").removeprefix("\ufeff")):
        start = len(lines)
        for row in filter(str.strip, display):
            if len(lines) > start and _continues(lines[-1], row):
                lines[-1] += " " + row.strip()
            else:
                lines.append(row)
    return [line.strip() for line in lines]
