"""The baseline for training speed: a level-batched tree-LSTM in PyTorch. It prints equations a second.

It runs in an environment of its own, so it imports nothing of ours. It has every advantage that is usual there: a
fused Adam, one matrix product for each height and function, and batches that are laid out before the clock starts.
"""

import argparse
import json
import random
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

HIDDEN = 50


class Node(NamedTuple):
    height: int
    name: str
    children: tuple["Node", ...]


class Step(NamedTuple):
    """The nodes of one height and arity, in runs of one function."""

    functions: list[str]
    counts: list[int]
    children: Tensor  # (nodes * arity,) rows of the state table
    above_leaves: bool


class Batch(NamedTuple):
    steps: list[Step]
    sides: Tensor  # (equations * 2,)
    labels: Tensor


def read_equations(path: Path) -> list[tuple[Node, float]]:
    """The rows of a file in the authors' format, whose group 0 is not data."""
    equations = []
    for row in (row for group in json.loads(path.read_text())[1:] for row in group):
        funcs, names = row["equation"]["func"].split(","), row["equation"]["vars"].split(",")
        slots: list[tuple[Node, ...]] = []  # each is empty, or holds one node
        for func, name in zip(reversed(funcs), reversed(names), strict=True):
            if func == "#":
                slots.append(())
            elif children := slots.pop() + slots.pop():
                slots.append((Node(1 + max(child.height for child in children), func, children),))
            else:
                slots.append((Node(0, f"{func} {name}", ()),))
        equations.append((slots[0][0], float(row["label"])))
    return equations


def list_descendants(equations: Sequence[tuple[Node, float]]) -> list[Node]:
    nodes = [side for root, _ in equations for side in root.children]
    for node in nodes:
        nodes += node.children
    return nodes


def build_batch(equations: Sequence[tuple[Node, float]], leaves: dict[str, int]) -> Batch:
    """Give each inner node a row of the state table, after the leaves' rows and those of all lower nodes."""
    inner = [node for node in list_descendants(equations) if node.children]
    inner.sort(key=lambda node: (node.height, len(node.children), node.name))
    row_of = {id(node): row for row, node in enumerate(inner, len(leaves))}

    def index_children(parents: Sequence[Node]) -> Tensor:
        below = (child for parent in parents for child in parent.children)
        return torch.tensor([row_of[id(child)] if child.children else leaves[child.name] for child in below])

    steps = []
    for (height, _), group in groupby(inner, lambda node: (node.height, len(node.children))):
        level = list(group)
        counts = {name: len(list(run)) for name, run in groupby(node.name for node in level)}
        steps.append(Step(list(counts), list(counts.values()), index_children(level), height == 1))
    return Batch(
        steps, index_children([root for root, _ in equations]), torch.tensor([label for _, label in equations])
    )


class TreeLSTM(nn.Module):
    def __init__(self, leaf_count: int, arities: dict[str, int], hidden: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(leaf_count, hidden))
        self.threshold = nn.Parameter(torch.zeros(1))
        self.gates = nn.ModuleDict({name: nn.Linear(k * hidden, (k + 3) * hidden) for name, k in arities.items()})

    def forward(self, batch: Batch) -> Tensor:
        hidden = self.embedding.shape[1]
        h, c = self.embedding.sigmoid(), torch.zeros_like(self.embedding)
        for step in batch.steps:
            rows = sum(step.counts)
            runs = h.index_select(0, step.children).view(rows, -1).split(step.counts)
            gates = torch.cat([self.gates[name](run) for name, run in zip(step.functions, runs, strict=True)])
            i, u, o, f = gates.split([hidden, hidden, hidden, gates.shape[1] - 3 * hidden], dim=1)
            cell = i.sigmoid() * u.tanh()
            if not step.above_leaves:  # a leaf has no memory to forget
                kept = f.sigmoid() * c.index_select(0, step.children).view(rows, -1)
                cell = sum(kept.split(hidden, dim=1), cell)
            h, c = torch.cat([h, o.sigmoid() * cell.tanh()]), torch.cat([c, cell])
        left, right = h.index_select(0, batch.sides).view(-1, 2, hidden).unbind(1)
        return (left * right).sum(1) + self.threshold


def prepare_training(equations: list[tuple[Node, float]], batch_size: int, hidden: int) -> Callable[[], None]:
    """Shuffle `equations`, lay out their batches, and return a function that trains a new model for one epoch."""
    random.Random(0).shuffle(equations)
    arities = {node.name: len(node.children) for node in list_descendants(equations)}
    leaves = {name: row for row, name in enumerate(name for name, arity in arities.items() if not arity)}
    batches = [
        build_batch(equations[start : start + batch_size], leaves) for start in range(0, len(equations), batch_size)
    ]
    model = TreeLSTM(len(leaves), {name: arity for name, arity in arities.items() if arity}, hidden)
    adam = torch.optim.Adam(model.parameters(), lr=0.01, fused=True)

    def train_epoch() -> None:
        for batch in batches:
            adam.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(model(batch), batch.labels).backward()
            adam.step()

    return train_epoch


def measure_throughput(path: Path, batch_size: int, epochs: int) -> float:
    """Return equations a second, from the median epoch after the first, like our `train_equations_per_second`."""
    equations = read_equations(path)
    train_epoch = prepare_training(equations, batch_size, HIDDEN)

    def time_epoch() -> float:
        start_time = time.perf_counter()
        train_epoch()
        return time.perf_counter() - start_time

    return len(equations) / statistics.median([time_epoch() for _ in range(epochs)][1:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="symbolic equations in the authors' JSON format")
    parser.add_argument("--batch-size", type=int, required=True)
    parser.add_argument("--epochs", type=int, required=True)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(measure_throughput(arguments.file, arguments.batch_size, arguments.epochs))
