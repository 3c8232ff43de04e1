"""Baseline models: the majority class, SymPy, floating-point evaluation, and classifiers on node counts."""
