import pytest

from neural_algonometry import InputError, genMSEeq, parse_equation


def generate_samples(text, label=1.0, seen=None):
    equations, labels, _ = genMSEeq(parse_equation(text), label, {}, [] if seen is None else seen)
    return list(zip(map(repr, equations), labels, strict=True))


@pytest.mark.parametrize("text", ["sin(-0.52) = -0.50", "-0.50 = sin(-0.52)"])
def test_the_first_sample_is_the_expression_with_its_signed_value(text):
    assert generate_samples(text)[0] == ("NumberDecoder(sin(Mul(-1,0.52)))", -0.5)


@pytest.mark.parametrize("container_type", [list, set])
def test_each_number_gives_autoencoder_samples_once(container_type):
    seen = container_type([0.52])
    assert generate_samples("0.52 + 0.52 = 1.04", seen=seen)[1:] == [
        ("NumberDecoder(1.04)", 1.04),
        ("NumberDecoder(Mul(-1,1.04))", -1.04),
        ("NumberDecoder(Mul(-1,Mul(-1,1.04)))", 1.04),
    ]
    assert sorted(seen) == [0.52, 1.04]
    assert len(generate_samples("1.04 - 0.52 = 0.52", seen=seen)) == 1


def test_a_false_equation_gives_no_samples_and_records_no_numbers():
    seen = []
    assert (generate_samples("sin(0.52) = 0.90", 0.0, seen), seen) == ([], [])


@pytest.mark.parametrize("text", ["sin(x) = 0.52", "1 + 1 = 2", "sin(0.52) = cos(1.05)"])
def test_an_equation_that_is_not_a_function_evaluation_is_rejected(text):
    with pytest.raises(InputError, match="not a function evaluation"):
        generate_samples(text)
