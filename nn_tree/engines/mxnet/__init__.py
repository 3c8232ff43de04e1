"""The reference engine, with the authors' design: a BucketingModule, its iterator, and the optimizer patch."""

from . import symbol_layers, unrolling  # noqa: F401 (they register symbols with `graph.ops` and `SymbolAdapter`)
