"""The reference evaluator on mpmath, which the tests share with the soundness check."""

from benchmarks.mpmath_reference import evaluate_with_mpmath

__all__ = ["evaluate_with_mpmath"]
