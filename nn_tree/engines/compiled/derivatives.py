"""Reverse-mode automatic differentiation of elementwise expression graphs."""

from collections.abc import Callable, Mapping

from ...graph.tracer import ELEMENTWISE, Traced, apply_elementwise, sort_elementwise_graph

# Vector-Jacobian products: (gradient g of the result, result y, arguments) -> the gradient of each argument.
_VJP_RULES: dict[str, Callable[..., tuple[Traced, ...]]] = {
    "add": lambda g, y, a, b: (g, g),
    "subtract": lambda g, y, a, b: (g, -g),
    "multiply": lambda g, y, a, b: (g * b, g * a),
    "divide": lambda g, y, a, b: (g / b, -(g / b) * y),
    "sigmoid": lambda g, y, x: (g * y * (1 - y),),
    "tanh": lambda g, y, x: (g * (1 - y * y),),
    "relu": lambda g, y, x: (g * apply_elementwise("step", x),),
    "exp": lambda g, y, x: (g * y,),
    "log": lambda g, y, x: (g / x,),
    "sqrt": lambda g, y, x: (0.5 * g / y,),
}


def compute_gradients(seeds: Mapping[Traced, Traced]) -> dict[Traced, Traced]:
    """Return the gradient of every value in the elementwise subgraph of `seeds`, which maps outputs to gradients."""
    gradients = dict(seeds)
    for value in reversed(sort_elementwise_graph(seeds)):
        if value.op in ELEMENTWISE:
            for arg, contribution in zip(
                value.args, _VJP_RULES[value.op](gradients[value], value, *value.args), strict=True
            ):
                gradients[arg] = gradients[arg] + contribution if arg in gradients else contribution
    return gradients
