"""An independent float64 implementation of every network, node by node, with reverse-mode differentiation."""

import numpy as np

from neural_algonometry.datasets.vocabulary import get_terminal_key, paper_vocabulary
from neural_algonometry.expressions.grammar import DECODER, FUNCTIONS, NUMBER

VOCAB = paper_vocabulary()
SYNTAX_TOKENS = ("start", "(", ",", ")", *FUNCTIONS, "=")


class Vector:
    """A value on the tape. `sources` pairs each input with its vector-Jacobian product."""

    tape: list = []  # noqa: RUF012

    def __init__(self, value, *sources):
        self.value, self.sources = np.asarray(value, dtype=np.float64), sources
        self.gradient = np.zeros_like(self.value)
        self.tape.append(self)

    def __add__(self, other):
        other = convert_to_vector(other, self)
        return Vector(self.value + other.value, (self, lambda g: g), (other, lambda g: g))

    def __mul__(self, other):
        other = convert_to_vector(other, self)
        return Vector(self.value * other.value, (self, lambda g: g * other.value), (other, lambda g: g * self.value))

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, power):
        return Vector(self.value**power, (self, lambda g: g * power * self.value ** (power - 1)))

    def __matmul__(self, x):
        return Vector(self.value @ x.value, (self, lambda g: np.outer(g, x.value)), (x, lambda g: g @ self.value))

    def sum(self):
        return Vector(np.ones((1, len(self.value)))) @ self

    def split(self, count):
        return [Vector(rows) @ self for rows in np.split(np.eye(len(self.value)), count)]


def convert_to_vector(x, like):
    return x if isinstance(x, Vector) else Vector(np.full_like(like.value, x))


def concatenate_outputs(parts):
    columns = np.split(np.eye(sum(len(part.value) for part in parts)), len(parts), axis=1)
    return sum(Vector(selector) @ part for selector, part in zip(columns, parts, strict=True))


def exp(x):
    return Vector(np.exp(x.value), (x, lambda g: g * np.exp(x.value)))


def sigmoid(x):
    return (1 + exp(-1 * x)) ** -1


def tanh(x):
    return 2 * sigmoid(2 * x) + -1


def apply_tree_nn(apply_linear, func, children):
    return (sigmoid(apply_linear(f"{func}_i2h", concatenate_outputs([child[0] for child in children]))),)


def apply_tree_lstm(apply_linear, func, children):
    gates = sum(apply_linear(f"{func}_h2h_{j}", child[0]) for j, child in enumerate(children, 1))
    i, *f, u, o = gates.split(len(children) + 3)
    c = sigmoid(i) * tanh(u) + sum(sigmoid(f_j) * child[1] for f_j, child in zip(f, children, strict=True) if child[1:])
    return sigmoid(o) * tanh(c), c


def apply_tree_smu(apply_linear, func, children):
    *f, push, pop, keep, u, o = apply_linear(
        f"{func}_i2h", concatenate_outputs([child[0] for child in children])
    ).split(len(children) + 5)
    push, pop, keep = actions = [exp(sigmoid(gate)) for gate in (push, pop, keep)]
    child_states = [(sigmoid(f_j), child[1:]) for f_j, child in zip(f, children, strict=True) if child[1:]]
    rows = [tanh(u), *(sum(f_j * stack[row] for f_j, stack in child_states) for row in range(5)), 0]
    stack = [(push * rows[k] + pop * rows[k + 2] + keep * rows[k + 1]) * sum(actions) ** -1 for k in range(5)]
    return sigmoid(o) * tanh(stack[0]), *stack


def apply_gated_sum(apply_linear, func, children):
    u, z, *f = apply_linear(f"{func}_i2h", concatenate_outputs([child[0] for child in children])).split(
        len(children) + 2
    )
    return (sigmoid(z) * tanh(u) + sum(tanh(f_j + 0.5) * child[0] for f_j, child in zip(f, children, strict=True)),)


def run_rnn(apply_linear, h, inputs):
    for x in inputs:
        h = tanh(apply_linear("Step_i2h", concatenate_outputs([h, x])))
    return h


def run_lstm(apply_linear, h, inputs):
    c = 0
    for x in inputs:
        i, f, u, o = apply_linear("Step_i2h", concatenate_outputs([h, x])).split(4)
        c = sigmoid(i) * tanh(u) + sigmoid(f + 1) * c
        h = sigmoid(o) * tanh(c)
    return h


CELLS = {"nnTree": apply_tree_nn, "lstmTree": apply_tree_lstm, "smuTree": apply_tree_smu, "bestTree": apply_gated_sum}
SEQUEL_ALIASES = {"One": "Integer_1", "Rational_0": "Integer_0"}
CHAINS = {"rnn": run_rnn, "lstm": run_lstm}


class Reference:
    def __init__(self, name, weights):
        Vector.tape.clear()
        self.name = name
        self.weights = {key.removeprefix(f"{name}_"): Vector(value) for key, value in weights.items()}
        self.has_distance_head = name in ("lstmTreeDistance", "bestTree")
        self.chain = CHAINS.get(name.removesuffix("Chain").removesuffix("Sequence"))

    def apply_linear(self, name, x):
        return self.weights[f"{name}_weight"] @ x + self.weights[f"{name}_bias"]

    def embed_index(self, name, index):
        return self.apply_linear(name, Vector(np.eye(self.weights[f"{name}_weight"].value.shape[1])[index]))

    def embed_leaf(self, node):
        if self.name.endswith("Sequel"):
            key = get_terminal_key(node)
            return self.weights["Const_i2h_weight"] @ Vector(np.eye(len(VOCAB))[VOCAB[SEQUEL_ALIASES.get(key, key)]])
        if node.func == NUMBER:
            x = self.apply_linear("Number_h2h", sigmoid(self.apply_linear("Number_i2h", Vector([float(node.varname)]))))
        else:
            x = self.embed_index(
                "Variable_i2h" if node.func == "Symbol" else "Const_i2h", VOCAB[get_terminal_key(node)]
            )
        return x if self.chain else tanh(x) if self.has_distance_head else sigmoid(x)

    def embed_syntax_token(self, name):
        return self.embed_index("Syntax_i2h", SYNTAX_TOKENS.index(name))

    def embed_tokens(self, node):
        if not node.args:
            return [self.embed_leaf(node)]
        second = [x for child in node.args[1:] for x in (self.embed_syntax_token(","), *self.embed_tokens(child))]
        return [
            self.embed_syntax_token(node.func),
            self.embed_syntax_token("("),
            *self.embed_tokens(node.args[0]),
            *second,
            self.embed_syntax_token(")"),
        ]

    def encode_side(self, side):
        if self.chain:
            return self.chain(self.apply_linear, self.embed_syntax_token("start"), self.embed_tokens(side))
        (cell,) = (cell for name, cell in CELLS.items() if self.name.startswith(name))
        return side.fold(
            lambda node, child_states: (
                cell(self.apply_linear, node.func, child_states) if child_states else (self.embed_leaf(node),)
            )
        )[0]

    def compute_score(self, equation):
        if self.name.endswith("Sequence"):
            left, right = map(self.embed_tokens, equation.args)
            return self.apply_linear(
                "Equality_h2h",
                self.chain(
                    self.apply_linear, self.embed_syntax_token("start"), [*left, self.embed_syntax_token("="), *right]
                ),
            )
        if equation.func == DECODER:
            return self.apply_linear(
                "NumberDecoder_h2h", sigmoid(self.apply_linear("NumberDecoder_i2h", self.encode_side(equation.args[0])))
            )
        left, right = map(self.encode_side, equation.args)
        if self.has_distance_head:
            return 4 + -4 * (((left + -1 * right) ** 2).sum() + 1e-4) ** 0.5 + self.weights["Equality_i2h_bias"]
        return self.apply_linear("Equality_i2h", (left * right).sum())


def compute_outputs_and_gradients(name, weights, equations, labels):
    """Return each probability or value, and the gradient of the summed logistic losses and half squared errors."""
    reference, outputs = Reference(name, weights), []
    for equation, label in zip(equations, labels, strict=True):
        score = reference.compute_score(equation)
        outputs.append((score if equation.func == DECODER else sigmoid(score)).value[0])
        score.gradient += outputs[-1] - label  # the derivative of either loss
    for vector in reversed(Vector.tape):
        for source, compute_vjp in vector.sources:
            source.gradient += compute_vjp(vector.gradient)
    return np.array(outputs), {f"{name}_{key}": v.gradient for key, v in reference.weights.items()}
