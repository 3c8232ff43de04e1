"""Plot the parse tree of an equation, and the tree network that is instantiated for it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from io import BytesIO
from typing import NamedTuple

from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Patch

from ..common.validation import validate_arguments
from ..datasets.encoding import CONSTANT_BLOCK, VARIABLE_BLOCK, Encoder
from ..datasets.vocabulary import paper_vocabulary
from ..expressions.functions import FunctionSet, current_functions
from ..expressions.grammar import (
    ABS,
    AND,
    CHAIN,
    CONDITIONS,
    DECODER,
    EQUALITY,
    FLOATS,
    GIVEN,
    IS_INTEGER,
    NAMED_CONSTANTS,
    NUMBER,
    REAL_ROOT,
    RELATIONS,
    STATEMENTS,
)
from ..expressions.tree import EquationTree
from ..formats.parsing import parse_tree
from ..formats.tree_arguments import convert_tree_argument

_ROOT_COLOUR, _FUNCTION_COLOUR, _INPUT_OUTPUT_COLOUR = "#f3c98b", "#bcd7ee", "white"
_VARIABLE_COLOUR, _CONSTANT_COLOUR, _NUMBER_COLOUR = "#bfe3c0", "#e2d3ee", "#f5c6c6"
_LEAF_COLOURS = {"Symbol": _VARIABLE_COLOUR, VARIABLE_BLOCK: _VARIABLE_COLOUR, NUMBER: _NUMBER_COLOUR}
_NODE_LABELS = {EQUALITY: "=", "Add": "+", "Mul": "×", "Pow": "^", "Pi": "π", "Exp1": "e", "Infinity": "∞"}
_NODE_LABELS |= {
    AND: "and",
    CHAIN: "=",
    GIVEN: "for",
    **RELATIONS,
    IS_INTEGER: "integer",
    ABS: "abs",
    REAL_ROOT: "root",
}
_TERMINAL_LABELS = {**NAMED_CONSTANTS, "Float": str(FLOATS[0])}  # for vocabulary keys that do not contain their value
_LEAF_DESCRIPTIONS = {
    VARIABLE_BLOCK: "Embeds a one-hot variable",
    CONSTANT_BLOCK: "Embeds a one-hot constant",
    NUMBER: "Embeds a decimal's value",
}

# Lengths are in inches, before a large figure is scaled down to fit.
_ROW_HEIGHT, _BOX_HEIGHT, _BOX_SPACING, _MARGIN, _CHARACTER_WIDTH = 0.62, 0.34, 0.22, 0.3, 0.1
_CAPTION_HEIGHT, _LEGEND_HEIGHT = 0.45, 0.65
_MIN_WIDTH, _MAX_SIZE = 5.6, 36.0
_FONT_SIZE, _MIN_FONT_SIZE = 11, 1  # points; the smaller is Matplotlib's minimum
_MAX_LABEL_LENGTH = 16


class NotebookFigure(Figure):
    """A figure that a notebook displays without pyplot. It is not registered with pyplot, so it is displayed once."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


class _Box(NamedTuple):
    """A labelled box with the layout of its subtree."""

    label: str
    colour: str
    children: Sequence[tuple[float, _Box]]  # each with its horizontal offset from this box
    outline: list[tuple[float, float]]  # the left and right edge of each row, from this box down


@validate_arguments
def draw_tree(equation: EquationTree | str) -> Figure:
    """Plot the parse tree of `equation`."""
    equation = convert_tree_argument("equation", equation)

    def build_box(node: EquationTree, children: Sequence[_Box]) -> _Box:
        return _build_box(
            _NODE_LABELS.get(node.func, node.varname or node.func), _get_colour(node.func, len(children)), children
        )

    return _draw_boxes(equation.fold(build_box), str(equation), {})


@validate_arguments(equation=object)
def draw_network(equation: EquationTree | str, *, functions: FunctionSet | None = None) -> Figure:
    """Plot the blocks of a tree network for `equation`, with the inputs at the bottom and the output at the top.

    There is a block for each user-defined function in `equation`, and for each built-in function in `functions`,
    which defaults to `current_functions()`.
    """
    functions = functions or current_functions()
    equation = convert_tree_argument("equation", equation, partial(parse_tree, functions=functions))
    user_defined = (node.function for node in equation.preOrder() if node.function)
    functions = FunctionSet({function.name: function for function in (*functions, *user_defined)}.values())
    encoder = Encoder(paper_vocabulary(len(equation.extractVars())), functions)
    terminal_labels = {
        index: _NODE_LABELS.get(key, _TERMINAL_LABELS.get(key, key.partition("_")[2]))
        for key, index in encoder.vocab.items()
    }
    terminal_labels |= {int(token.value): name for name, token in encoder.get_variable_tokens(equation).items()}
    stack: list[_Box] = []
    for token in encoder(equation):
        if token.arity:
            children = [stack.pop() for _ in range(token.arity)][::-1]
        else:
            children = [
                _build_box(
                    f"{token.value:g}" if token.block == NUMBER else terminal_labels[int(token.value)],
                    _INPUT_OUTPUT_COLOUR,
                    [],
                )
            ]
        stack.append(_build_box(token.block, _get_colour(token.block, token.arity), children))
    used_blocks = {token.block for token in encoder(equation)}
    legend = (
        {"Compares the two sides' vectors": _ROOT_COLOUR}
        if EQUALITY in used_blocks
        else {"Reads out a value": _ROOT_COLOUR}
    )
    legend["A cell, with its function's weights"] = _FUNCTION_COLOUR
    legend |= {
        description: _get_colour(block, 0) for block, description in _LEAF_DESCRIPTIONS.items() if block in used_blocks
    }
    return _draw_boxes(
        _build_box("P(true)" if EQUALITY in used_blocks else "value", _INPUT_OUTPUT_COLOUR, stack),
        str(equation),
        legend,
    )


def _get_colour(node_type: str, arity: int) -> str:
    if arity:
        return _ROOT_COLOUR if node_type in (*STATEMENTS, *CONDITIONS, DECODER) else _FUNCTION_COLOUR
    return _LEAF_COLOURS.get(node_type, _CONSTANT_COLOUR)


def _build_box(label: str, colour: str, children: Sequence[_Box]) -> _Box:
    """Lay out `children` as close together as their outlines allow, and centre a new box above them."""
    label = _truncate_text(label, _MAX_LABEL_LENGTH)
    offsets, outline = [0.0] * len(children), list(children[0].outline) if children else []
    if len(children) == 2:
        left, right = (child.outline for child in children)
        half_distance = (max(a[1] - b[0] for a, b in zip(left, right, strict=False)) + _BOX_SPACING) / 2
        offsets = [-half_distance, half_distance]
        left, right = (
            [(a + shift, b + shift) for a, b in rows]
            for rows, shift in ((left, -half_distance), (right, half_distance))
        )
        outline = [(a[0], b[1]) for a, b in zip(left, right, strict=False)] + left[len(right) :] + right[len(left) :]
    half_width = (_CHARACTER_WIDTH * len(label) + 0.26) / 2
    return _Box(label, colour, list(zip(offsets, children, strict=True)), [(-half_width, half_width), *outline])


def _draw_boxes(root: _Box, caption: str, legend: dict[str, str]) -> Figure:
    """Draw the boxes under `root`, with `caption` above them. `legend` maps each entry's text to its colour."""
    left, right = min(row[0] for row in root.outline) - _MARGIN, max(row[1] for row in root.outline) + _MARGIN
    tree_height = _ROW_HEIGHT * len(root.outline)
    scale = min(1, _MAX_SIZE / max(right - left, tree_height))
    footer_height = _LEGEND_HEIGHT if legend else 0.1
    width, height = max((right - left) * scale, _MIN_WIDTH), tree_height * scale + _CAPTION_HEIGHT + footer_height
    figure = NotebookFigure(figsize=(width, height))
    axes = figure.add_axes((0, footer_height / height, 1, tree_height * scale / height))
    centre, half_width = (left + right) / 2, width / scale / 2
    axes.set(xlim=(centre - half_width, centre + half_width), ylim=(tree_height - _ROW_HEIGHT / 2, -_ROW_HEIGHT / 2))
    axes.set_axis_off()

    positioned_boxes, edges = [(0.0, 0.0, root)], []
    for x, y, box in positioned_boxes:
        for offset, child in box.children:
            positioned_boxes.append((x + offset, y + _ROW_HEIGHT, child))
            edges.append([(x, y + _BOX_HEIGHT / 2), (x + offset, y + _ROW_HEIGHT - _BOX_HEIGHT / 2)])
    axes.add_collection(LineCollection(edges, colors="0.35", linewidths=max(scale, 0.2), zorder=1))
    shapes = [
        FancyBboxPatch(
            (x + box.outline[0][0], y - _BOX_HEIGHT / 2),
            2 * box.outline[0][1],
            _BOX_HEIGHT,
            "round,pad=0,rounding_size=0.09",
        )
        for x, y, box in positioned_boxes
    ]
    colours = [box.colour for _, _, box in positioned_boxes]
    borders = ["none" if colour == _INPUT_OUTPUT_COLOUR else "0.35" for colour in colours]
    axes.add_collection(PatchCollection(shapes, facecolors=colours, edgecolors=borders, linewidths=scale, zorder=2))
    if _FONT_SIZE * scale >= _MIN_FONT_SIZE:
        for x, y, box in positioned_boxes:
            axes.text(x, y, box.label, size=_FONT_SIZE * scale, ha="center", va="center_baseline", parse_math=False)
    else:
        caption = f"Too large to label: {caption}"

    caption = _truncate_text(caption, int(width / _CHARACTER_WIDTH) - 2)
    figure.text(
        0.5, 1 - _CAPTION_HEIGHT / height / 2, caption, size=_FONT_SIZE, family="monospace", ha="center", va="center"
    )
    if legend:
        handles = [
            Patch(facecolor=colour, edgecolor="0.35", label=description) for description, colour in legend.items()
        ]
        figure.legend(handles=handles, loc="lower center", ncols=2, frameon=False, fontsize=9)
    return figure


def _truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
