"""Builds the MXNet graph of a layout. Each level gathers its children, and runs the cell on all its nodes at once."""

from neural_algonometry.common.errors import InputError
from neural_algonometry.datasets.encoding import Encoder
from neural_algonometry.datasets.vocabulary import paper_vocabulary
from neural_algonometry.expressions.grammar import DECODER, EQUALITY

from ...graph.forest import build_forest
from ...graph.schedule import Group, Layout, Level, Span, Step, postpone_nodes, schedule_forest
from ...models.cells import State
from ...models.symbol_adapter import SymbolAdapter, attach_loss, unroll_network
from .loader import Symbol, mx
from .symbol_layers import SymbolLayers, apply_affine, select_kernels, slice_columns, stack_rows


@unroll_network.register(mx.sym.Symbol)
def _unroll_symbols(leaves: Symbol, wiring: Symbol, network: SymbolAdapter) -> Symbol:
    layout = _get_layout(network)
    layers = SymbolLayers(network.params or mx.rnn.RNNParams(network.prefix), network.num_hidden, network.dropout)
    states = []
    for group in layout.leaves:
        values = mx.sym.slice_axis(leaves, axis=0, begin=group.span.start, end=group.span.stop)
        with select_kernels(group.span.row_count):
            states.append(network.embed_leaf(layers, group.block, values))
    table = Unroller(network, layers, layout, wiring, stack_rows(states))
    for level in layout.levels:
        table.add_level(level)
    scores = []
    if layout.left_sides.row_count:
        scores.append(network.equality(layers, table.gather_h(layout.left_sides), table.gather_h(layout.right_sides)))
    if layout.decoded.row_count:
        scores.append(network.decoder(layers, table.gather_h(layout.decoded)))
    flat = mx.sym.reshape(stack_rows(scores), (-1,))
    return mx.sym.take(flat, table.slice_indices(layout.order)) if len(scores) == 2 else flat


@attach_loss.register(mx.sym.Symbol)
def _attach_symbol_loss(scores: Symbol, label: Symbol, is_value: Symbol = None) -> Symbol:
    if is_value is None:
        return mx.sym.LogisticRegressionOutput(scores, label, name="softmax")
    # Each loss receives every row; the mask zeroes the gradients of the other loss's rows.
    probabilities = mx.sym.LogisticRegressionOutput(scores * (1 - is_value), label)
    values = mx.sym.LinearRegressionOutput(scores * is_value, label)
    return mx.sym.where(is_value, values, probabilities, name="softmax")


def _get_layout(network: SymbolAdapter) -> Layout:
    """Return the layout of the bucket of `network`, or else of its equation, or else of the default bucket."""
    if network.layout is not None:
        return network.layout
    equation = network.equation
    if equation is None:
        return schedule_forest(build_forest(map(network.linearize_equation, network.list_covering_equations()))).layout
    if equation.func not in (EQUALITY, DECODER):
        raise InputError(f"{equation} is an expression, which has no score: unroll the root of its tree")
    encoder = Encoder(network.vocab or paper_vocabulary(len(equation.extractVars())), network.functions)
    return schedule_forest(postpone_nodes(build_forest([network.linearize_equation(encoder(equation))]))).layout


class Unroller:
    """Holds the table of states, one row per node, while the graph is built from the leaves up."""

    def __init__(
        self, network: SymbolAdapter, layers: SymbolLayers, layout: Layout, wiring: Symbol, leaves: Symbol
    ) -> None:
        self._network, self._cell, self._layers, self._wiring = network, network.cell, layers, wiring
        self._h = leaves
        self._memory: State = ()  # stays empty while the table holds only leaves
        self._weights: dict[str, Symbol] = {}
        self._biases: dict[str, Symbol] = {}
        self._bias_tables: dict[int, Symbol] = {}  # by arity: (functions, gates * H)
        for arity, names in enumerate(layout.functions, start=1):
            if names:
                self._add_functions(names, arity)

    def _add_functions(self, names: tuple[str, ...], arity: int) -> None:
        """Build the weight and bias of each function in `names` over its concatenated children."""
        layers, outputs = self._layers, self._cell.gate_count(arity) * self._layers.hidden
        parts = len(self._cell.get_layer_names(names[0], arity))
        inputs = arity * layers.hidden // parts
        stored = {
            function: [
                layers.get_layer_variables(layer, inputs, outputs)
                for layer in self._cell.get_layer_names(function, arity)
            ]
            for function in names
        }
        for name, ((weight, bias), *second) in stored.items():
            self._weights[name] = mx.sym.concat(weight, second[0][0], dim=1) if second else weight
            self._biases[name] = bias + second[0][1] if second else bias
        first, *rest = (stack_rows([stored[name][part][1] for name in names]) for part in range(parts))
        self._bias_tables[arity] = mx.sym.reshape(sum(rest, first), (-1, outputs))

    def slice_indices(self, span: Span) -> Symbol:
        return mx.sym.slice_axis(self._wiring, axis=0, begin=span.start, end=span.stop)

    def gather_h(self, span: Span) -> Symbol:
        return mx.sym.take(self._h, self.slice_indices(span))

    def add_level(self, level: Level) -> None:
        if level.live_span:
            self._h, self._memory = self.gather_h(level.live_span), self._gather_memory(level.live_span)
        states = [self._compute_states(step) for step in level.steps]
        memory = self._memory or (mx.sym.zeros_like(self._h),) * self._cell.memory_parts
        h, *parts = (stack_rows(part) for part in zip((self._h, *memory), *states, strict=True))
        self._h, self._memory = h, tuple(parts)

    def _gather_memory(self, span: Span) -> State:
        # Each part gets a separate slice, since the backward pass fails if gathers share their indices.
        return tuple(mx.sym.take(part, self.slice_indices(span)) for part in self._memory)

    def _compute_states(self, step: Step) -> State:
        gate_count, hidden = self._cell.gate_count(len(step.children)), self._layers.hidden
        if self._cell.sees_children:
            memories: list[State] = [(self.gather_h(child),) for child in step.children]
        else:
            memories = [self._gather_memory(child) for child in step.children] if self._memory else []
        with select_kernels(step.functions.row_count):
            preactivations = self._network.drop_gates(
                self._layers, self._compute_preactivations(step, gate_count * hidden)
            )
            gates = (
                [slice_columns(preactivations, gate, hidden) for gate in range(gate_count)]
                if gate_count > 1
                else [preactivations]
            )
            state = self._network.apply_cell(self._layers, gates, memories)
        return tuple(part if isinstance(part, mx.sym.Symbol) else mx.sym.zeros_like(gates[0]) + part for part in state)

    def _compute_preactivations(self, step: Step, outputs: int) -> Symbol:
        """Return (rows, gates * H): the affine map of each node's function, applied to the node's children."""
        first, *others = step.groups
        if not others:
            return apply_affine(
                self._gather_children(first), self._weights[first.block], self._biases[first.block], outputs
            )
        # A matmul without a bias has a much lower call overhead, so the biases are gathered and added once.
        preactivations = [
            mx.sym.dot(self._gather_children(group), self._weights[group.block], transpose_b=True)
            for group in step.groups
        ]
        biases = mx.sym.take(self._bias_tables[first.arity], self.slice_indices(step.functions))
        return mx.sym.broadcast_add(stack_rows(preactivations), biases)  # has a lower call overhead than `+`

    def _gather_children(self, group: Group) -> Symbol:
        """Return the concatenated `h` of the children of each node in `group`, (nodes, arity * H)."""
        children = self.gather_h(group.span)
        return mx.sym.reshape(children, (-1, 2 * self._layers.hidden)) if group.arity == 2 else children
