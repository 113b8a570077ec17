"""How each language spells an expression. A template's `{0}`, `{1}`, ... stand for the arguments."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Language:
    functions: Mapping[str, str]
    """By the name of the SymPy node. `Max` and `Min` take two arguments."""
    select: str
    """A value chosen by a test."""
    whole: str
    finite: str
    constants: Mapping[str, str] = field(default_factory=dict)
    both: str = " and "
    either: str = " or "
    bracket_tests: bool = False
    """Whether comparisons need brackets beside `both` and `either`."""


_NAMES = {
    "log": "log",
    "exp": "exp",
    "sqrt": "sqrt",
    "sin": "sin",
    "cos": "cos",
    "log1p": "log1p",
    "floor": "floor",
    "ceiling": "ceil",
}

PYTHON = Language(
    functions={
        **{node: f"math.{name}({{0}})" for node, name in _NAMES.items()},
        "Pow": "math.pow({0}, {1})",
        "Abs": "abs({0})",
        "Max": "max({0}, {1})",
        "Min": "min({0}, {1})",
        "sign": "math.copysign(1.0, {0})",
        "atan": "math.atan({0})",
        "atan2": "math.atan2({0}, {1})",
        "erfc": "math.erfc({0})",
        "gamma": "math.gamma({0})",
        "loggamma": "math.lgamma({0})",
        "WrightOmega": "wright_omega({0})",
        "LambertOfNegative": "lambert_of_negative({0}, {1})",
    },
    select="({1} if {0} else {2})",
    whole="{0} % 1 == 0",
    finite="math.isfinite({0})",
    constants={"nan": "math.nan", "oo": "math.inf", "-oo": "-math.inf", "pi": "math.pi", "E": "math.e"},
)

NUMPY = replace(
    PYTHON,
    functions={
        **PYTHON.functions,
        **{node: f"np.{name}({{0}})" for node, name in _NAMES.items()},
        "Pow": "np.power({0}, {1})",
        "Abs": "np.abs({0})",
        "Max": "np.maximum({0}, {1})",
        "Min": "np.minimum({0}, {1})",
        "sign": "np.sign({0})",
        "atan": "np.arctan({0})",
        "atan2": "np.arctan2({0}, {1})",
        "erfc": "special.erfc({0})",
        "gamma": "special.gamma({0})",
        "loggamma": "special.gammaln({0})",
        "MatrixProduct": "({0} @ {1})",
        "Transposed": "np.transpose({0})",
        "Solve": "np.linalg.solve({0}, {1})",
        "Outer": "np.outer({0}, {1})",
        "Eye": "np.eye(int({0}))",
        "Filled": "np.full(int({1}), {0})",
        "Literal": "np.array([{all}])",
        "Total": "np.sum({0})",
        "Smallest": "np.min({0})",
        "LogDet": "np.linalg.slogdet({0})[1]",
        "LeastEigenvalue": "least_eigenvalue({0})",
        "polygamma": "special.polygamma({0}, {1})",
        "besseli": "special.iv({0}, {1})",
        "lowergamma": "(special.gammainc({0}, {1}) * special.gamma({0}))",
        "uppergamma": "(special.gammaincc({0}, {1}) * special.gamma({0}))",
    },
    select="np.where({0}, {1}, {2})",
    whole="np.floor({0}) == {0}",
    finite="np.isfinite({0})",
    constants={"nan": "np.nan", "oo": "np.inf", "-oo": "-np.inf", "pi": "np.pi", "E": "np.e"},
    both=" & ",
    either=" | ",
    bracket_tests=True,
)
