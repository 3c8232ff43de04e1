"""The chunks and the augmentation of a module's input. Neither needs PyTorch."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from neural_algonometry import parse_equation
from neural_algonometry.datasets.encoding import Encoder
from nn_tree.graph.augmentation import SymmetryAugmentation
from nn_tree.models.modules.module_input import MAX_TOKEN_COUNT, split_by_length


@given(st.lists(st.integers(3, MAX_TOKEN_COUNT), max_size=60))
def test_chunks_cover_each_equation_once_within_the_attention_limit(lengths):
    chunks = list(split_by_length([range(length) for length in lengths]))
    assert sorted(index for chunk in chunks for index in chunk) == list(range(len(lengths)))
    for chunk in chunks:
        assert len(chunk) * max(lengths[index] for index in chunk) ** 2 <= MAX_TOKEN_COUNT**2


def test_augmentation_yields_exactly_the_symmetric_equations():
    vocab = {key: index for index, key in enumerate(["Symbol_x", "Symbol_y"])}
    encode, rng = Encoder(vocab), np.random.default_rng(0)
    expected = {
        encode(parse_equation(equation))
        for a, b in ("xy", "yx")
        for side in (f"sin({a}) + {a}**{b}", f"{a}**{b} + sin({a})")
        for equation in (f"{side} = {b}", f"{b} = {side}")
    }
    tokens = encode(parse_equation("sin(x) + x**y = y"))
    assert {SymmetryAugmentation(vocab).augment_equation(tokens, rng) for _ in range(200)} == expected
