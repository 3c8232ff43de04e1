from collections import Counter
from io import BytesIO
from itertools import combinations

import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.mathtext import MathTextParser

from neural_algonometry import draw_network, draw_tree, parse_equation


def get_labels(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def test_a_tree_has_a_box_for_each_node_with_children_below_and_in_order():
    figure = draw_tree(parse_equation("sin(x)**2 = pi"))
    positions = {text.get_text(): text.get_position() for text in figure.axes[0].texts}
    assert Counter(get_labels(figure)) == Counter(["=", "^", "sin", "x", "2", "π"])
    assert (
        positions["="][1]
        < positions["^"][1]
        == positions["π"][1]
        < positions["sin"][1]
        == positions["2"][1]
        < positions["x"][1]
    )  # the axis points down
    assert positions["sin"][0] == positions["x"][0] < positions["^"][0] < positions["2"][0]
    assert positions["^"][0] < positions["="][0] < positions["π"][0]


@pytest.mark.parametrize("draw", [draw_tree, draw_network])
def test_boxes_do_not_overlap_and_are_inside_the_axes(draw):
    axes = draw(parse_equation("(a + rate*b)*acosh(c)**(2/5) = log(a + (b + (c + 1)), 10)*sin(a*b)")).axes[0]
    boxes = [path.get_extents() for path in axes.collections[1].get_paths()]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(axes.get_xlim()[0] < box.x0 and box.x1 < axes.get_xlim()[1] for box in boxes)


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("sin(theta) = 1", ["Equality", "sin", "Variable", "theta", "Const", "1"]),
        ("cos(0.5) = 0.88", ["Equality", "cos", "Number", "0.5", "Number", "0.88"]),
        ("x = 12", ["Equality", "Variable", "x", "Add", "Const", "10", "Const", "2"]),
    ],
)
def test_a_network_shows_one_block_per_token(text, blocks):
    assert Counter(get_labels(draw_network(parse_equation(text)))) == Counter(["P(true)", *blocks])


def test_a_network_is_drawn_for_more_variables_than_the_papers():
    assert set(get_labels(draw_network(parse_equation("a + b + c = u + v + w")))) >= set("abcuvw")


def test_a_huge_tree_is_drawn_in_bounded_size_and_says_why_it_has_no_labels():
    side = "x"
    for _ in range(10):
        side = f"({side} + {side})"
    figure = draw_tree(parse_equation(f"{side} = {side}"))
    assert max(figure.get_size_inches()) < 40
    assert get_labels(figure) == []
    assert figure.texts[0].get_text().startswith("Too large to label")


def test_a_long_label_is_truncated_and_the_figure_renders():
    figure = draw_tree(parse_equation(f"Symbol('{'a' * 100}') = 1"))
    assert "a" * 15 + "…" in get_labels(figure)
    figure.savefig(image := BytesIO(), format="png")
    assert image.getvalue().startswith(b"\x89PNG")


def test_jupyter_shows_a_tree_as_typeset_maths():
    outputs, _ = DisplayFormatter().format(parse_equation("sin(theta)/2 = pi**x"))
    latex = outputs["text/latex"]
    assert all(part in latex for part in (r"\sin", r"\theta", r"\frac", r"\pi^{x}"))
    assert latex[0] == latex[-1] == "$"
    assert MathTextParser("path").parse(latex).width > 0
