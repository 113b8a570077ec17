"""Fast, small algebra over SymPy expressions: polynomials, signs and inequalities."""
