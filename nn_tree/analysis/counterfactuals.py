"""The minimal counterfactual edit: the smallest change to an equation that flips a model's prediction."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import wrap
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from neural_algonometry.common.errors import InputError
from neural_algonometry.common.validation import validate_arguments
from neural_algonometry.datasets.lowering import OutsideGrammar
from neural_algonometry.expressions.functions import FunctionSet
from neural_algonometry.expressions.grammar import MAGNITUDES, NUMBER, STATEMENTS
from neural_algonometry.expressions.tree import EquationTree, NodePath, make_constant, make_decimal
from neural_algonometry.formats.parsing import parse_equation

from ..inference.records import Verification
from ..inference.verifier import Verifier
from ..models.interface import predict_logits
from .embedding import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_INSPECTED_NODES = 150  # the cost is quadratic in the node count
_CONSTANTS = (*map(make_constant, range(-3, 11)), *map(EquationTree, ("Half", "Pi", "Exp1")))
_FACTORS = (make_constant(-1), make_constant(2), EquationTree("Half"))
_TRIVIAL_EDIT_PENALTY = 0.5  # for inserting 0 or removing a variable, which makes many equations trivially true
_SELECTED_COLOUR, _ALTERNATIVE_COLOUR, _DEFAULT_COLOUR = "#f08a6c", "#fbdcc8", "#eef1f4"
_FOOTER_HEIGHT, _MIN_WIDTH = 0.85, 6.4  # inches
_LEGEND_FONT_SIZE = 10  # points
_LINE_HEIGHT, _CHARACTER_WIDTH, _LEGEND_MARGIN = 0.18, 0.085, 1.0  # inches, in the legend's monospace font


class _Edit(NamedTuple):
    """The replacement of the subtree `old` at `path` by `new`."""

    path: NodePath
    old: EquationTree
    new: EquationTree
    cost: float  # the number of nodes changed, plus any penalty


class TurningPoint(NamedTuple):
    """A minimal counterfactual edit, with the verifications before and after it."""

    original: Verification
    path: NodePath  # the child indices from the root to `subtree`
    subtree: EquationTree
    replacement: EquationTree
    changed: Verification  # of the equation with the replacement
    flips: bool  # if False, no edit flips the prediction, and this one comes closest
    alternatives: tuple[NodePath, ...]  # other paths at which an edit of equal cost flips the prediction

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that `--json` prints."""
        original, changed = (
            {"equation": str(result.equation), **result.to_dict()} for result in (self.original, self.changed)
        )
        parts = {"subtree": str(self.subtree), "replacement": str(self.replacement), "changed": changed}
        return {**original, "path": self.path, **parts, "flips": self.flips, "alternatives": self.alternatives}

    def __repr__(self) -> str:
        prefix = "It turns on" if self.flips else "No small change flips it. It moves most with"
        return f"{self.original!r}\n{prefix} {self.subtree}. With {self.replacement} in its place:\n{self.changed!r}"

    def draw(self) -> Figure:
        """Draw the equation's tree, with `subtree` in red and `alternatives` in a lighter shade."""
        from matplotlib.patches import Patch

        from neural_algonometry.frontend.drawing import draw_tree

        equation = self.original.equation
        figure = draw_tree(equation)
        (axes,), (caption,), (width, height) = figure.axes, figure.texts, figure.get_size_inches()
        colours = [
            _SELECTED_COLOUR
            if path[: len(self.path)] == self.path
            else _ALTERNATIVE_COLOUR
            if path in self.alternatives
            else _DEFAULT_COLOUR
            for path, _ in equation.iter_positions()
        ]
        axes.collections[-1].set_facecolor(colours)  # the node boxes, in breadth-first order like `positions`

        new_width = max(width, _MIN_WIDTH)
        line_length = int((new_width - _LEGEND_MARGIN) / _CHARACTER_WIDTH)
        edit_text = f"{self.subtree} → {self.replacement}"
        lines = [edit_text] if len(edit_text) <= line_length else [str(self.subtree), f"→ {self.replacement}"]
        lines = [part for line in lines for part in wrap(line, line_length, break_on_hyphens=False)]
        lines.append(f"P(true) goes from {self.original.probability:.2f} to {self.changed.probability:.2f}")
        footer = _FOOTER_HEIGHT + _LINE_HEIGHT * (len(lines) - 1)
        new_height, box = height + footer, axes.get_position()
        figure.set_size_inches(new_width, new_height)
        left, bottom = (1 - width / new_width) / 2, (box.y0 * height + footer) / new_height
        axes.set_position((left, bottom, width / new_width, box.height * height / new_height))
        caption.set_y((caption.get_position()[1] * height + footer) / new_height)
        labels = {
            _SELECTED_COLOUR: "\n".join(lines),
            _ALTERNATIVE_COLOUR: "A change as small flips the verdict here too",
        }
        handles = [Patch(fc=colour, ec="0.35", label=label) for colour, label in labels.items() if colour in colours]
        figure.legend(
            handles=handles,
            loc="center",
            bbox_to_anchor=(0.5, footer / new_height / 2),
            frameon=False,
            prop={"family": "monospace", "size": _LEGEND_FONT_SIZE},
        )
        return figure


@validate_arguments
def turning_point(equation: object, run: Run = None, *, functions: FunctionSet | None = None) -> TurningPoint:
    """Return the lowest-cost edit of `equation` that flips the prediction of the model in `run`.

    Ties go to the edit that moves the logit furthest. If no edit flips the prediction, return the one that comes
    closest. The oracle does not affect the selection. `functions` is as for `Verifier`.
    """
    verifier = Verifier(run, functions=functions)
    functions = verifier.functions
    tree = parse_equation(equation, functions=functions)
    if tree.size > MAX_INSPECTED_NODES:
        raise InputError(f"the equation has {tree.size:,} nodes, and at most {MAX_INSPECTED_NODES} can be inspected")
    (original_logit,), (reason,) = predict_logits(verifier.model, [tree])
    if reason:
        raise OutsideGrammar(f"the model gives no verdict: {reason}")
    edits = list(_generate_edits(tree, functions))
    logits = predict_logits(verifier.model, [tree.replace(edit.path, edit.new) for edit in edits]).logits
    if np.isnan(logits).all():
        raise OutsideGrammar("the model can read no change of this equation")
    margins = np.nan_to_num(-logits if original_logit > 0 else logits, nan=-np.inf)  # positive if the prediction flips
    costs = np.where(margins > 0, [edit.cost for edit in edits], np.inf)
    best = np.lexsort((-margins, costs))[0]
    path, old, new, _ = edits[best]
    equal_cost_paths = (edits[row].path for row in np.flatnonzero((costs == costs[best]) & (margins > 0)))
    original, changed = verifier.verify_all([tree, tree.replace(path, new)])
    alternatives = tuple(other for other in dict.fromkeys(equal_cost_paths) if other != path)
    return TurningPoint(original, path, old, new, changed, bool(margins[best] > 0), alternatives)


def _generate_edits(equation: EquationTree, functions: FunctionSet) -> Iterator[_Edit]:
    """Yield each edit of one subtree of `equation`.

    It becomes a leaf, a child, a multiple, another of `functions`, or the same function of swapped arguments.
    """
    nodes = equation.preOrder()
    leaves = dict.fromkeys((*(node for node in nodes if not node.args), *_CONSTANTS))
    for path, node in equation.iter_positions():
        if node.func in STATEMENTS:
            continue
        costs: dict[EquationTree, float] = {
            leaf: node.size
            + _TRIVIAL_EDIT_PENALTY * (leaf.varname == "0" or (node.func == "Symbol" and leaf.func != "Symbol"))
            for leaf in (map(make_decimal, MAGNITUDES) if node.func == NUMBER else leaves)
        }
        costs |= {child: node.size - child.size for child in node.args}
        costs |= {EquationTree("Mul", (factor, node)): 2 for factor in _FACTORS}
        if node.args:
            costs |= {
                EquationTree(functions.user_defined.get(function.name, function.name), node.args): 1
                for function in functions
                if function.arity == len(node.args)
            }
            costs[EquationTree(node.head, node.args[::-1])] = 1
        yield from (_Edit(path, node, new, cost) for new, cost in costs.items() if new != node)
