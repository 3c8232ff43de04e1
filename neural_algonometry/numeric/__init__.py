"""Numeric evaluators and sample points."""
