"""The row type of a dataset."""

from typing import NamedTuple

from ..common.validation import validate_arguments
from ..expressions.tree import EquationTree, NodePath


@validate_arguments(equation=EquationTree | str)
class Example(NamedTuple):
    """An equation with its label and its location in a data file."""

    equation: EquationTree
    label: float | None = None  # 1.0 for true, 0.0 for false, None if the file has no label
    place: str = ""  # the source location, such as "line 7" or "group 2, row 15"
    blank: NodePath | None = None  # the path of the subtree to replace with a blank, in completion files
