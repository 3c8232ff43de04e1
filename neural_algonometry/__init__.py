"""Equations: grammar, trees, formats, truth and generation. The public names are in `__init__.pyi`."""

import lazy_loader

from .common import validation as _validation

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _parse_tree(source: object) -> object:
    from .formats.parsing import parse_tree  # on first use, like the exports

    return parse_tree(source)


_validation.register_tree_parser(_parse_tree)
