"""Bring LaTeX, Unicode and code to one spelling, in which every name is a plain word such as `sigma_0` or `x_bar`."""

import re
import unicodedata
from collections.abc import Callable

from symmap.notation.formulas.vocabulary import Vocabulary
from symmap.notation.names import GREEK, GREEK_NAMES

Rule = tuple[str, str | Callable[[re.Match[str]], str]]


def braced(depth: int = 4) -> str:
    """A pattern for a group in braces."""
    return r"\{[^{}]*\}" if depth == 1 else rf"\{{(?:[^{{}}]|{braced(depth - 1)})*\}}"


_SIGNS = str.maketrans(
    {
        **dict.fromkeys("−–—‐", "-"),
        **dict.fromkeys("×·⋅∙•∗", "*"),
        **dict.fromkeys("÷⁄∕", "/"),
        **dict.fromkeys("⇒⟹→⇔⟺∴", r" \implies "),
        **dict.fromkeys("′’", "'"),
        **dict.fromkeys("$`~\u200b\ufeff", " "),
        **dict(
            zip("√∑∏∝∂∇⊤", (r"\sqrt ", r"\sum ", r"\prod ", r"\propto ", r"\partial ", r"\nabla ", "T"), strict=True)
        ),
        **dict(zip("≤≥≠‖∣≔≡", ("<=", ">=", "!=", "||", "|", "=", "="), strict=True)),
    }
)
_FONTS = (
    "text(?:rm|bf|it|sf|sc|tt|normal)?|math(?:rm|bf|it|sf|cal|scr|bb|op)|operatorname\\*?|boldsymbol|bm|pmb|vec|mbox"
)
_ONE_TOKEN = r"\\[A-Za-z]+|[A-Za-z0-9]"
_DOTS = r"(?:\\[lc]?dots[bc]?|\.\.\.|⋯)"


def _greek(found: re.Match[str]) -> str:
    name = found[1].removeprefix("var")
    return f" {name}" if name in GREEK_NAMES or name == "ell" else found[0]


_UNICODE: tuple[Rule, ...] = (
    (r"(\w)[\u0304\u0305]", r"\\bar{\1}"),
    (r"(\w)[\u0302\u0303]", r"\\hat{\1}"),
    (r"[⁰¹²³⁴-⁻⁽⁾ⁿⁱᵀ]+", r"^{\g<0>}"),
    (r"_?([₀-₉ₐ-ₜᵢ-ᵥⱼ₊]+)", r"_{\1}"),
    (r"[¼-¾⅐-⅞]", r"{\g<0>}"),
    ("ℓ", r"\\ell "),
)
_LAYOUT: tuple[Rule, ...] = (
    (r"\\\\(?:\[[^][]*\])?", r" \\cr "),
    (r"^ ?\\\((.*)\\\)", r"\1"),
    (r"(?:\\left\s*)?\\\{ ?\\begin\{array\}\{\w*\}(.*?)\\end\{array\}", r"\\begin{cases}\1\\end{cases}"),
    (r"\\(?:begin|end)\{(?:equation|align|aligned|gather|split|displaymath)\*?\}", " "),
    (rf"\\(?:label|tag|color|hspace|phantom)\*?{braced(2)}|\\(?:left|right)\.", " "),
    (r"\\[][,;:! ]|\\(?:left|right|middle|[bB]igg?[lrm]?|q?quad|(?:no)?limits|nonumber|notag)(?![A-Za-z])", " "),
    (r"\\(?:(?:display|text|script)style|boxed|rm|bf|it|cal)(?![A-Za-z])", " "),
    (rf"\\(?:overset|stackrel){braced(2)}\s*\{{?\s*=\s*\}}?|:=|\\(?:equiv|triangleq|coloneqq|doteq)\b", "="),
    (rf"\\(?:under|over)brace\s*({braced()})(?:\s*[_^]\s*(?:{braced()}|{_ONE_TOKEN}))?", r"\1"),
    (r"\\_", "_"),
    (
        r"\\begin\{[pb]matrix\}([^{}]*)\\end\{[pb]matrix\}",
        lambda m: "[[" + m[1].replace("&", ",").replace(r"\cr", "], [") + "]]",
    ),
    (rf"\{{((?:[^{{}}]|{braced(2)})*?)\\over(?![A-Za-z])((?:[^{{}}]|{braced(2)})*)\}}", r"\\frac{\1}{\2}"),
    *[
        (
            rf"([_^]\s*)?\\(?:{_FONTS})(?:\s*\{{([^{{}}]*)\}}|\s+(\w)|(\\[A-Za-z]+))",
            lambda m: f"{m[1]}{{{m[2] or m[3] or m[4]}}}" if m[1] else f" {m[2] or m[3] or m[4] or ''} ",
        )
    ]
    * 2,
    (r"[.,;]\s*(?=\}?\s*$|\s(?:for|if|when)\b)", ""),
    (
        r"(?i)^[\s&]*(?:(?:let|where|so|thus|hence|therefore|then)\b,?|\\(?:implies|iff|therefore|\w*[Rr]ightarrow)\b|<?=+>)",
        "",
    ),
)
_CODE: tuple[Rule, ...] = (
    (r"\b(?:np|numpy)\.var\b", "pvariance"),
    (r" for [a-z] in range\((?:\w|len\(\w+\))\)|#.*|^ ?=", ""),
    (r"\b(for|if|when) (\\?\w+), ?(\\?\w+) ?([<>]=? ?\w+)", r"\1 \2\4 and \3\4"),
    (r"(?<![.\w])(\w+)\.dot\(", r"dot(\1, "),
    (r"^\s*return\b|\b(?:np|numpy|jnp|math|Math|torch|sp|scipy|special|linalg)\.", " "),
    (r"\.(?=[*/^'])", ""),
    (r"\*\*", "^"),
    (r"%\*%|\.dot(?=\()", "@"),
    (r"\\(?:cdot|times|ast)(?![A-Za-z])", "*"),
    (r"^(\s*\w+\s+)<-", r"\1="),
    (r"(?<=\w)\[\s*([A-Za-z])\s*\]", r"_{\1}"),
)
_NAMES: tuple[Rule, ...] = (
    (r"\s*([_^])\s*", r"\1"),
    (r"\\[dtc]?frac(?![A-Za-z])", r"\\frac "),
    (rf"\\frac ({_ONE_TOKEN})", r"\\frac {\1}"),
    (rf"(\\frac {braced(2)}) ?(\d)", r"\1{\2}"),
    (r"\b(E|P|Pr) ?\[([^][]*(?:\||\\mid)[^][]*)\]", r"\1(\2)"),
    (r"\|_\{[^{}=]*=(?:[^{}]|\{[^{}]*\})*\}", " "),
    (
        rf"\b[1I]_\{{(?:\\\{{)?((?:[^{{}}]|{braced(1)})*?(?:[<>]|\\[lg]e)(?:[^{{}}]|{braced(1)})*?)(?:\\\}})?\}}",
        r" [\1]",
    ),
    (r"\bI ?(?=(?:[([]|\\\{)[^][()]*(?:[<>]|\\[lg]e))", " "),
    (r"\^(?:\*|\\star|\{\s*(?:\*|\\star|MAP|map)\s*\}|MAP)|\*(?=\s*=)", "_{star}"),
    (r"\^\{\s*\(([i-n])\)\s*\}", r"_{\1}"),
    (rf"\^(\d|\{{[^{{}}]*\}}|T|\\top)_({braced(2)}|MAP|map|{_ONE_TOKEN})", r"_{\2}^\1 "),
    (r"_\{(\{[^{}]*\})\}", r"_\1"),
    (
        rf"\\(?:wide)?(?:hat|tilde)\s*(?:\{{\s*(\\?\w+(?:\{{\w+\}})?)\s*(\^[^{{}}]*|\^\{{2\}})?\}}|({_ONE_TOKEN}))",
        lambda m: f" {m[1] or m[3]}_{{hat}}{m[2] or ''}",
    ),
    (
        rf"\\(?:bar|overline)\s*(?:\{{\s*(\\[A-Za-z]+|[A-Za-z]\d*|\w{{3,}})(?:_[i-n])?\s*\}}|({_ONE_TOKEN}))(?:_[nN]|_\{{[nN]\}})?",
        lambda m: f" {m[1] or m[2]}_{{bar}}",
    ),
    (r"\\([A-Za-z]+)", _greek),
    (r"_\{\s*\\?(\w[\w, ]*)\}", lambda m: "_" + re.sub(r"[, ]+", "_", m[1].strip()) + " "),
    (r"\{\s*(\w+)\s*\}(?=_)", r" \1"),
    (r"\s*_\s*", "_"),
    (r"\s+'|\^\{?\s*((?:\\prime\s*)+)\}?", lambda m: "'" * max(1, m[0].count("prime"))),
    (r"\blog-(?=post|lik|prior)", "log "),
    (rf"\b(\w+)_1(\^2|\s*)\s*\+(?:\s*\1_2\2\s*\+)?\s*{_DOTS}\s*\+\s*\1_(\w)\2", r"{\\sum^\3 \1_i\2}"),
    (rf"\b(\w+)_1\s*,(?:\s*\1_2\s*,)?\s*{_DOTS}\s*,?\s*\1_\w|\b(\w+)_\{{1:\w\}}", r"\1\2"),
    (r"\b(\w+)_\{?\((1|[nN])\)\}?", lambda m: f"{m[1]}_{'min' if m[2] == '1' else 'max'} "),
    (r"\\sqrt\s*\[([^][]+)\]", r"\\root{\1}"),
)
_DIFFERENTIAL = r"\s*(?:d|\\partial)\s*"
_SQUARED = r"\^(?:2|\{2\})\s*"


def _applied(rules: tuple[Rule, ...], text: str) -> str:
    for pattern, replacement in rules:
        text = re.sub("  +", " ", re.sub(pattern, replacement, text))
    return text


def _with_derivatives(text: str, vocabulary: Vocabulary) -> str:
    """Each spelling of a derivative as `\\D{variable}`, and then what it acts on."""

    def rewritten(found: re.Match[str]) -> str:
        variable = re.sub(_SQUARED + "$", "", found["by"]) if found["twice"] else found["by"]
        name = re.search(r"\w+", variable)
        if not name or vocabulary.undecorated(name[0]).split("_")[0] not in {
            u.split("_")[0] for u in vocabulary.unknowns
        }:
            return found[0]
        return rf" \D{{{variable}}}" * (2 if found["twice"] else 1) + (
            f"{{{found['of']}}}" if found["of"].strip() else " "
        )

    top, inside = rf"{_DIFFERENTIAL}(?P<twice>{_SQUARED})?", rf"(?:[^{{}}]|{braced(3)})*"
    variable = rf"\(?\w+\s*(?:{_SQUARED})?\)?"
    text = re.sub(rf"\\frac\s*\{{{top}(?P<of>{inside})\}}\s*\{{{_DIFFERENTIAL}(?P<by>{inside})\}}", rewritten, text)
    text = re.sub(
        rf"(?<!\w){top}(?P<of>(?:\\?(?:log|ln) )?\s*\w*(?:\([^()]*\))?)\s*/{_DIFFERENTIAL}(?P<by>\w+(?:{_SQUARED})?)",
        rewritten,
        text,
    )
    text = re.sub(rf"\\(?:nabla|partial)_(?:\{{({variable})\}}|(\w+))", r" \\D{\1\2}", text)
    return text.replace(r"\nabla", rf" \D{{{min(vocabulary.unknowns)}}}") if len(vocabulary.unknowns) == 1 else text


def plain(text: str, vocabulary: Vocabulary) -> str:
    text = _applied(_UNICODE, unicodedata.normalize("NFD", text))
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    for letter, name, operator in (("Σ", "Sigma", "sum"), ("Π", "Pi", "prod")):
        if not any(each.startswith(name) for each in vocabulary.names):
            text = re.sub(rf"{letter}|\\{name}(?![A-Za-z])", rf"\\{operator} ", text)
    if vocabulary.has_matrices and not re.search(r"\\[A-Za-z]{2}", text):
        text = re.sub(r"\\(?![|{},;:!\\])", r" \\under ", text)  # Outside LaTeX, a backslash solves a system.
    text = "".join(f" {GREEK[letter]}" if letter in GREEK else letter for letter in text)
    text = _applied((*_LAYOUT, *_CODE, *_NAMES), " ".join(text.split()))
    if "cases}" not in text:
        text = text.replace("&", " ").replace(r"\cr", " ")
    return " ".join(_with_derivatives(text, vocabulary).split())
