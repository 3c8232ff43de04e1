"""The lexers and the parser for infix text and LaTeX, and their ambiguity checks."""
