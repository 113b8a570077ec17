"""A document in each format."""

import html
import textwrap
from collections.abc import Iterator, Sequence

from symmap.render.breaking import latex_lines, text_lines, width
from symmap.render.document import Block, Display, Heading, Items, Paragraph, spelled

_COLUMNS = 100
_LINE = 335
"""Points. The article class has 345."""
_INLINE = 200
"""The widest formula that may stand unbroken in prose."""
_STYLE = """body { max-width: 44em; margin: 2em auto; padding: 0 1em; font: 17px/1.5 Georgia, serif }
h1 { font-size: 1.5em } h2 { font-size: 1.1em; margin: 1.5em 0 0.3em }
.display { display: grid; grid-template-columns: auto auto; gap: 0.5em 0.3em; justify-content: safe center;
  align-items: baseline; overflow-x: auto; margin: 1em 0; padding: 0.3em 0 }
.display > :nth-child(odd) { text-align: right }
.display math { math-style: normal }"""


def as_text(blocks: Sequence[Block]) -> str:
    def wrapped(prose: str, first: str = "", rest: str = "") -> str:
        # A short formula is kept on one line.
        joined = spelled(prose, str, lambda maths: maths.replace(" ", "\0") if len(maths) < 50 else maths)
        lines = textwrap.wrap(
            joined,
            _COLUMNS,
            initial_indent=first,
            subsequent_indent=rest,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return "\n".join(lines).replace("\0", " ")

    def displayed(display: Display) -> Iterator[str]:
        margin = 0
        for row in display.rows:
            margin = len(row.left) + 1 if row.left else margin
            hanging = min(margin + 2, 24) if margin < _COLUMNS // 3 else 4
            lead = "" if row.left or not row.relation else " " * (hanging - 2)
            whole = lead + " ".join(filter(None, (row.left, row.relation, row.right))) + f"   {row.remark}".rstrip()
            first, *others = [whole] if len(whole) <= _COLUMNS - 4 else text_lines(whole, _COLUMNS - 4 - hanging)
            yield from (f"    {line}" for line in (first, *(" " * hanging + line for line in others)))

    def written(block: Block) -> str:
        match block:
            case Heading(title):
                return f"{wrapped(title)}\n{'-' * len(wrapped(title))}"
            case Paragraph(prose):
                return wrapped(prose) + "\n"
            case Items(items):
                return "".join(wrapped(item, "  * ", "    ") + "\n" for item in items)
        return "\n".join(displayed(block)) + "\n"

    return "\n".join(map(written, blocks)).rstrip()


def _cells(display: Display) -> list[tuple[str, str]]:
    """Each line, as what stands before and after the point of alignment."""
    margin, cells = max(width(row.left) for row in display.rows), []
    for row, stop in display.punctuated():
        right = f"{row.relation} {row.right}".strip() + rf" \qquad {row.remark}" * bool(row.remark) + stop
        if margin > _LINE / 3 and margin + width(right) > _LINE:
            return _flush_left(display)
        first, *others = latex_lines(right, _LINE - margin)
        cells += [(row.left, first), *(("", rf"\quad {line}") for line in others)]
    return cells


def _flush_left(display: Display) -> list[tuple[str, str]]:
    """For left sides too wide to align by."""
    rows = (
        f"{row.left} {row.relation} {row.right}".strip() + rf" \qquad {row.remark}" * bool(row.remark) + stop
        for row, stop in display.punctuated()
    )
    return [
        ("", r"\quad " * (k > 0 and line[0] != "=") + line)
        for row in rows
        for k, line in enumerate(latex_lines(row, _LINE))
    ]


def _aligned(display: Display, environment: str) -> str:
    body = " \\\\\n".join(f"{left} &{right}".strip() for left, right in _cells(display))
    return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"


def as_latex(blocks: Sequence[Block]) -> str:
    def prose(marked: str) -> str:
        breakable = r" \allowbreak ".join
        return spelled(marked.replace("%", r"\%"), str, lambda maths: f"${breakable(latex_lines(maths, _INLINE))}$")

    def written(block: Block) -> str:
        match block:
            case Heading(title):
                return f"\n\\paragraph{{{prose(title)}.}}"
            case Paragraph(marked):
                return prose(marked)
            case Items(items):
                return "\n".join([r"\begin{itemize}", *(rf"\item {prose(each)}" for each in items), r"\end{itemize}"])
        return _aligned(block, "align*")

    opening = r"\begingroup\allowdisplaybreaks\setlength{\emergencystretch}{0.5\linewidth}"
    return "\n".join([opening, *map(written, blocks), r"\par\endgroup"])


def as_article(blocks: Sequence[Block], title: str) -> str:
    preamble = [r"\documentclass{article}", r"\usepackage{amsmath,amssymb}", r"\begin{document}"]
    return "\n".join([*preamble, rf"\section*{{{title}}}", as_latex(blocks), r"\end{document}"])


def as_markdown(blocks: Sequence[Block], *, notebook: bool = False) -> str:
    """GitHub applies Markdown's escapes between plain dollar signs, and Jupyter knows no other marks."""
    short, long = ("${}$", "$$\n{}\n$$") if notebook else ("$`{}`$", "```math\n{}\n```")

    def written(block: Block) -> str:
        match block:
            case Heading(title):
                return f"### {spelled(title, str, short.format)}"
            case Paragraph(prose):
                return spelled(prose, str, short.format)
            case Items(items):
                return "\n".join(f"- {spelled(item, str, short.format)}" for item in items)
        return long.format(_aligned(block, "aligned"))

    return "\n\n".join(map(written, blocks))


def as_html(blocks: Sequence[Block], title: str) -> str:
    """Browsers draw MathML themselves, so the page needs no script and no network."""
    from latex2mathml.converter import convert

    def prose(marked: str) -> str:
        return spelled(marked, html.escape, convert)

    def written(block: Block) -> str:
        match block:
            case Heading(heading):
                return f"<h2>{prose(heading)}</h2>"
            case Paragraph(marked):
                return f"<p>{prose(marked)}</p>"
            case Items(items):
                return f"<ul>{''.join(f'<li>{prose(item)}</li>' for item in items)}</ul>"
        cells = (f"<div>{cell and convert(cell)}</div>" for line in _cells(block) for cell in line)
        return f'<div class="display">{"".join(cells)}</div>'

    head = ['<meta charset="utf-8">', '<meta name="viewport" content="width=device-width">', f"<title>{title}</title>"]
    opening = ["<!DOCTYPE html>", '<html lang="en">', *head, f"<style>\n{_STYLE}\n</style>", f"<h1>{title}</h1>"]
    return "\n".join([*opening, *map(written, blocks), "</html>"])
