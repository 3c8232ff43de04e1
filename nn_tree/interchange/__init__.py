"""Benchmarking a model that runs elsewhere: exporting the splits, and evaluating its scores."""
