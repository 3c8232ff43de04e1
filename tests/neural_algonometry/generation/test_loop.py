from neural_algonometry import PAPER_FUNCTIONS, judge, parse_equation
from neural_algonometry.generation.loop import Collector


class ShallowTrueSink:
    def get_rejection_reason(self, equation):
        return "too deep" if equation.depth > 2 else None

    def accept_equation(self, equation, is_true):
        return is_true


def test_the_loop_filters_before_it_labels_and_counts_each_rejection():
    true, false, undefined, deep = map(parse_equation, ["x + 0 = x", "x = 1", "1/0 = 1", "sin(sin(x)) = x"])
    labelled = []
    collector = Collector(lambda equation: labelled.append(equation) or judge(equation), PAPER_FUNCTIONS)
    assert list(collector.collect_equations([deep, None, false, true, undefined], ShallowTrueSink())) == [true]
    assert labelled == [false, true, undefined]
    assert collector.rejected == dict.fromkeys(
        ["too deep", "nothing new at the depth", "enough of its class", "undefined"], 1
    )
