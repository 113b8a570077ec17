"""Text and LaTeX to and from SymPy: one grammar to read models, one term order to print."""
