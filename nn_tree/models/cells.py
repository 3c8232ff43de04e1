"""Cells, which compute a function node's state from its children's. One class covers every function and arity."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import ClassVar

from ..graph.ops import Tensor, exp, sigmoid, tanh

State = tuple[Tensor, ...]  # h, then any memory; each part is (rows, H)
Dropout = Callable[[Tensor], Tensor]  # an optional argument of the published cells, for dropout after an activation


def _skip_dropout(activation: Tensor) -> Tensor:
    return activation


class Cell(ABC):
    """The recurrence at a function node. The engine computes its gates, as affine maps of the children's `h`."""

    memory_parts: ClassVar[int] = 0  # the number of (rows, H) tensors in a state besides h
    sees_children: ClassVar[bool] = False  # `memories` holds each child's h instead, even if the children are leaves
    layer_per_child: ClassVar[bool] = False  # stored as `f_h2h_1`, `f_h2h_2`, and not as one `f_i2h`

    @abstractmethod
    def gate_count(self, arity: int) -> int:
        """Return the number of (rows, H) pre-activations that a node with `arity` children needs."""

    @abstractmethod
    def __call__(self, gates: Sequence[Tensor], memories: Sequence[State]) -> State:
        """Return the node's state. `memories` has a tuple per child; it may be empty if all children are leaves."""

    def get_layer_names(self, function: str, arity: int) -> list[str]:
        """Return the layer names of `function`: one per child, or one for the concatenated children."""
        return [f"{function}_h2h_{j + 1}" for j in range(arity)] if self.layer_per_child else [f"{function}_i2h"]

    def select_memories(self, children: Sequence[Tensor]) -> list[State]:
        """Return the `memories` argument of `__call__`, given the states of the `children`."""
        if self.sees_children:
            return [(state[0],) for state in children]
        return [tuple(state[1:]) for state in children] if self.memory_parts else []


class TreeNNCell(Cell):
    """The paper's TreeNN cell: one sigmoid layer."""

    def gate_count(self, arity: int) -> int:
        return 1

    def __call__(self, gates: Sequence[Tensor], memories: Sequence[State], drop: Dropout = _skip_dropout) -> State:
        return (drop(sigmoid(gates[0])),)


class TreeLSTMCell(Cell):
    """The N-ary Tree-LSTM of Tai, Socher and Manning (2015), with a forget gate for each child."""

    memory_parts = 1
    layer_per_child = True

    def gate_count(self, arity: int) -> int:
        return arity + 3

    def __call__(self, gates: Sequence[Tensor], memories: Sequence[State], drop: Dropout = _skip_dropout) -> State:
        i, *f, u, o = gates
        c = sigmoid(i) * drop(tanh(u))
        for j, (c_j,) in enumerate(memories):
            c = c + sigmoid(f[j]) * c_j
        return sigmoid(o) * tanh(c), c


class TreeSMUCell(Cell):
    """The stack memory unit of Arabshahi, Lu, Mundra, Singh and Anandkumar (arXiv 1911.01545)."""

    memory_parts = 5  # the stack, top first

    def gate_count(self, arity: int) -> int:
        return arity + 5

    def __call__(self, gates: Sequence[Tensor], memories: Sequence[State], drop: Dropout = _skip_dropout) -> State:
        *f, push, pop, keep, u, o = gates
        actions = [exp(sigmoid(gate)) for gate in (push, pop, keep)]
        total = reduce(add, actions)
        push, pop, keep = (action / total for action in actions)  # a softmax in each dimension
        forget = [sigmoid(gate) for gate in f]
        merged = {-1: drop(tanh(u))}  # rows that are absent are zero
        for row, parts in enumerate(zip(*memories, strict=True)):
            merged[row] = reduce(add, (f_j * part for f_j, part in zip(forget, parts, strict=True)))
        stack = []
        for row in range(self.memory_parts):
            transitions = ((push, row - 1), (pop, row + 1), (keep, row))
            terms = [action * merged[source] for action, source in transitions if source in merged]
            stack.append(reduce(add, terms) if terms else 0 * u)
        return sigmoid(o) * tanh(stack[0]), *stack
