"""A user's file: a cell that mixes a new state with the mean of the children's."""

from nn_tree import Cell, sigmoid, tanh


class Highway(Cell):
    sees_children = True

    def gate_count(self, arity):
        return 2

    def __call__(self, gates, memories):
        u, z = tanh(gates[0]), sigmoid(gates[1])
        mean = sum(h for (h,) in memories) / len(memories)
        return (z * u + (1 - z) * mean,)
