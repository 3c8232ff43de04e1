"""Read and write equations: text, LaTeX, SymPy objects and data files."""
