"""Tensor operations, the tracer and batching."""
