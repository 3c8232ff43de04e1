"""Bag-of-nodes features, which describe an equation's syntax but not its truth.

A classifier that scores well on these has found a shortcut in the data. Each function returns one row for
scikit-learn's DictVectorizer.
"""

from __future__ import annotations

from collections import Counter

from .grammar import NUMBER
from .tree import EquationTree


def count_nodes(equation: EquationTree) -> dict[str, int]:
    """Count each function and terminal in `equation`. All decimals count as `Number`."""
    return Counter(map(_get_feature_name, equation.preOrder()))


def count_ngrams(equation: EquationTree) -> dict[str, int]:
    """Count the nodes of `equation`, its parent-child pairs (`Pow>2`) and parent-children triples (`Pow(x,2)`)."""
    ngrams = []
    for node in equation.preOrder():
        children = [_get_feature_name(child) for child in node.args]
        ngrams += [_get_feature_name(node), *(f"{node.func}>{child}" for child in children)]
        if len(children) == 2:
            ngrams.append(f"{node.func}({','.join(children)})")
    return Counter(ngrams)


def _get_feature_name(node: EquationTree) -> str:
    return node.func if node.args or node.func == NUMBER else node.varname
