"""One table for each language."""

from symmap.emit.tables.c import C
from symmap.emit.tables.javascript import JAVASCRIPT
from symmap.emit.tables.julia import JULIA
from symmap.emit.tables.python import JAX, NUMPY, PYTHON, TORCH
from symmap.emit.tables.r import R
from symmap.emit.tables.rust import RUST

TABLES = {
    "python": PYTHON,
    "numpy": NUMPY,
    "jax": JAX,
    "torch": TORCH,
    "c": C,
    "rust": RUST,
    "javascript": JAVASCRIPT,
    "r": R,
    "julia": JULIA,
}
