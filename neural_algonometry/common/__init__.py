"""Errors, argument validation, file input and output, bundled data, the process pool and command-line helpers."""
