from neural_algonometry.expressions.node_counts import count_ngrams, count_nodes
from neural_algonometry.formats.parsing import parse_equation


def test_nodes_are_counted_by_function_or_terminal():
    assert count_nodes(parse_equation("x + x = 2*x")) == {"Equality": 1, "Add": 1, "Mul": 1, "x": 3, "2": 1}


def test_all_decimals_count_as_one_feature():
    assert count_nodes(parse_equation("sin(1.20) = 0.93")) == {"Equality": 1, "sin": 1, "Number": 2}


def test_only_ngram_counts_depend_on_argument_order():
    first, second = parse_equation("x**2 = 1"), parse_equation("2**x = 1")
    assert count_nodes(first) == count_nodes(second)
    assert count_ngrams(first).keys() - count_ngrams(second).keys() == {"Pow(x,2)"}
    assert count_ngrams(first).items() >= {"Pow>2": 1, "Equality>Pow": 1, **count_nodes(first)}.items()
