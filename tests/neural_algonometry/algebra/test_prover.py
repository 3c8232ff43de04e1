"""The exact prover, through `explain` and on its own, where no sample point can hide a false proof."""

import json
import subprocess
import sys

import pytest
from flint import fmpq

from neural_algonometry import Verdict, explain, judge, parse_equation, scan_examples
from neural_algonometry.algebra.prover.claims import Claim, Status
from neural_algonometry.algebra.prover.field import Budget, Field, LimitError, get_ring
from neural_algonometry.algebra.prover.proofs import Prover
from neural_algonometry.expressions.statements import Statement
from neural_algonometry.numeric.conditions import Condition
from neural_algonometry.numeric.terms import to_term

IDENTITIES = """
(x^2 - 1)/(x - 1) = x + 1
(a+b+c)^6 - (a+b+c)^5*(a+b) = c*(a+b+c)^5
10^5000 - 1 = (10^2500-1)*(10^2500+1)
(5001! - 1)/5000! + 1/5000! = 5001
binomial(1000, 400) = 1000!/(400!*600!)
(10^9)! = 10^9*(10^9 - 1)!
(x + 2)! = (x + 2)*(x + 1)*x!
(5/2)! = 15*sqrt(pi)/8
binomial(x, 3) = x*(x-1)*(x-2)/6
binomial(n, k) + binomial(n, k+1) = binomial(n+1, k+1) for n >= 0
(n+1)! = (n+1)*n! for integer n, n >= 0
tan(x/2) = sin(x)/(1 + cos(x))
sin(x + tan(y)) = sin(x)*cos(tan(y)) + cos(x)*sin(tan(y))
sin(100*x) = 2*sin(50*x)*cos(50*x)
sin(x/7)*cos(x/11) = (sin(18*x/77) + sin(4*x/77))/2
cos(pi/7)*cos(2*pi/7)*cos(4*pi/7) = -1/8
tan(3*pi/11) + 4*sin(2*pi/11) = sqrt(11)
16cos(2pi/17) = -1+sqrt(17)+sqrt(34-2sqrt(17))+2sqrt(17+3sqrt(17)-sqrt(34-2sqrt(17))-2sqrt(34+2sqrt(17)))
sqrt(5 + 2*sqrt(6)) = sqrt(2) + sqrt(3)
cbrt(2 + sqrt(5)) + cbrt(2 - sqrt(5)) = 1
cbrt(cbrt(2) - 1) = cbrt(1/9) - cbrt(2/9) + cbrt(4/9)
sqrt(1 - sin(8)) = cos(4) - sin(4)
4*atan(1/5) - atan(1/239) = pi/4
atan(1) + atan(2) + atan(3) = pi
asin(3/5) + asin(5/13) = asin(56/65)
asin(sin(10)) = 3*pi - 10
log(sqrt(2) + 1) = -log(sqrt(2) - 1)
log(8, 4) = 3/2
log(-1) = pi*sqrt(-1)
exp(1/(x-1))*exp(-1/(x+1)) = exp(2/(x^2-1))
x^(1/2)*x^(1/3) = x^(5/6)
log(exp(x)) = x
sqrt(x^2) = abs(x)
abs(x*y) = abs(x)*abs(y)
abs(x)^2 = x^2
cbrt(x^3) = x
cbrt(x*y) = cbrt(x)*cbrt(y)
abs(x + y) + abs(x - y) = abs(abs(x) + abs(y)) + abs(abs(x) - abs(y))
abs(x - 1) + abs(x - 3) = 2 for 1 <= x <= 3
abs(a - b) = b - a for a < b
sqrt(1 - sin(x)^2) = abs(cos(x))
sqrt(1 - sin(x)^2) = cos(x) for -pi/2 <= x <= pi/2
sqrt(1 + tan(x)^2) = 1/cos(x) for cos(x) > 0
sin(x/2) = sqrt((1 - cos(x))/2) for 0 <= x <= 2*pi
sqrt(1 + sin(2*x)) = sin(x) + cos(x) for 0 <= x <= pi/2
sqrt(x + 2*sqrt(x - 1)) = sqrt(x - 1) + 1 for x >= 1
log(a*b) = log(a) + log(b) for a > 0, b > 0
log(x^2) = 2*log(abs(x))
log(x^y) = y*log(x) for x > 0
(a*b)^c = a^c*b^c for a > 0, b > 0
(a^b)^c = a^(b*c) for a > 0
log(sin(2*x)) = log(2) + log(sin(x)) + log(cos(x)) for 0 < x < pi/2
log(sqrt(x^2 + 1) + x) + log(sqrt(x^2 + 1) - x) = 0
atanh(x) = log((1 + x)/(1 - x))/2 for -1 < x < 1
acosh(cosh(x)) = abs(x)
asinh(sinh(x)) = x
atanh(tanh(x)) = x
asin(x) + acos(x) = pi/2
asin(sin(x)) = x for -pi/2 <= x <= pi/2
acos(cos(x)) = x for 0 <= x <= pi
atan(tan(x)) = x for -pi/2 < x < pi/2
atan(tan(x)) = x - pi for 2 < x < 4
atan(x) + atan(1/x) = pi/2 for x > 0
atan(x) = asin(x/sqrt(1 + x^2))
2*atan(x) = atan(2*x/(1 - x^2)) for -1 < x < 1
atan(x) + atan(y) = atan((x + y)/(1 - x*y)) for 0 < x < 1, 0 < y < 1
2*asin(x) = asin(2*x*sqrt(1 - x^2)) for -0.7 < x < 0.7
acos(x) = asin(sqrt(1 - x^2)) for 0 <= x <= 1
tan(asin(x)) = x/sqrt(1 - x^2)
sin(atan(x)) = x/sqrt(1 + x^2)
acot(x) = atan(1/x)
acoth(x) = atanh(1/x)
cos(n*pi) = (-1)^n for integer n
(-1)^(n^2 + n) = 1 for integer n
sin(x + 2*pi*n) = sin(x) for integer n
(a^m)^n = a^(m*n) for integer m, integer n
(cos(x) + sqrt(-1)*sin(x))^n = cos(n*x) + sqrt(-1)*sin(n*x) for integer n
acosh(2*x^2 - 1) = 2*acosh(x) for x >= 1
asin(sin(x)) = x for abs(x) <= pi/2
asin(sin(x + pi/4)) = x + pi/4 for -2.356 < x < 0.785
sqrt(1 + tan(x - pi/6)^2) = 1/cos(x - pi/6) for -1 < x < 2
2*atan(x) = asin(2*x/(1 + x^2)) for 0 <= x <= 1
sin(x^x)*csc(x^x) = 1
acot(sinh(x)) = atan(1/sinh(x))
floor_(3*x) = floor_(x) + floor_(x + 1/3) + floor_(x + 2/3)
floor_(floor_(x)/2) = floor_(x/2)
floor_(n/2) + ceil_(n/2) = n for integer n
floor_(x) = 100 for 100 <= x < 101
ceil_(sqrt(17)) = 5
sign_(x*y) = sign_(x)*sign_(y)
max_(max_(a, b), c) = max_(a, max_(b, c))
min_(exp(a), exp(b)) = exp(min_(a, b))
factorial2_(9)*factorial2_(8) = 9!
factorial2_(2*n) = 2^n*n! for integer n, n > 0
cos(acos(x)/2) = sqrt((1 + x)/2) for -1 <= x <= 1
sinh(-(-2)^x) = -sinh((-2)^x)
0^x = 0 for x > 0
log(x)/log(x) = 1
""".strip().splitlines()

# Each is exact on part of its domain, or reduces to 0 = 0 by a rewrite with a side condition.
NEAR_IDENTITIES = """
(abs(x) - x)/(abs(x) - x) = 1
(sqrt(x^2) + x)/(sqrt(x^2) + x) = 1
(atan(tan(x)) - x)/(atan(tan(x)) - x) = 1
(log(x) + log(1/x))/(log(x) + log(1/x)) = 1
cot(abs(x) + x)*sin(abs(x) + x) = cos(abs(x) + x)
0*0^x = 0
acot(-x) = -acot(x)
acoth(-x) = -acoth(x)
0^(x^2) = 0
log(a*b) = log(a) + log(b)
log(1/x) = -log(x)
log(exp(4*sqrt(-1))) = 4*sqrt(-1)
sqrt(x*y) = sqrt(x)*sqrt(y)
sqrt(1/x) = 1/sqrt(x)
(x^2)^y = x^(2*y)
(x^3)^(1/3) = x
sqrt(1 - cos(4)^2) = sin(4)
sqrt(5 - 2*sqrt(6)) = sqrt(2) - sqrt(3)
sqrt(x + 1 - 2*sqrt(x)) = sqrt(x) - 1 for x > 0
atan(2) + atan(3) = atan(-1)
atan(x) + atan(1/x) = pi/2
asin(sin(x)) = x for -1.58 < x < 1.58
acos(cos(x)) = x for -1/10^30 < x < 1
log(exp(sqrt(-1)*x)) = sqrt(-1)*x for -pi <= x <= pi
acosh(cosh(x)) = x
sin(asin(x)/2) = sqrt((1 - sqrt(1 - x^2))/2) for -1/10^20 <= x <= 1
floor_(x) = 100 for 100 <= x <= 101
floor_(x/10^30) = 0 for x >= 0
floor_(x^2 + 1/10^9) = floor_(x^2)
ceil_(pi*x + 1/7) = floor_(pi*x + 1/7) + 1
floor_(sin(x)/2 + 1/2) = 0
floor_(n/3) + floor_((n + 1)/3) + floor_((n + 3)/3) = n for integer n
floor_(x)/floor_(x) = 1
sign_(x - 7.123)^2 = 1
max_(x, 10^20) = 10^20
acot(x) + acot(-x) = atan(0*x)
acot(-x) + 0*atan(x) = -acot(x) + 0/(acot(x) + acot(-x) + x)
sqrt(1 - cos(x + pi/4)^2) = sin(x + pi/4) for -0.7853 < x < 2.3562
abs(x - 10^25) = 10^25 - x
binomial(2*x - 1, x) = binomial(2*x, x)/2
tan(n*pi/2)*cos(n*pi/2) = sin(n*pi/2) for integer n
(n - 5)!*0 = 0 for integer n
exp(pi*sqrt(163)) = 262537412640768744
sqrt(10^200 + 1) = 10^100
10^5000 + 1 = 10^5000
1/(sqrt(3 + 2*sqrt(2)) - 1 - sqrt(2))*0 = 0
""".strip().splitlines()


def run_prover(text, *, splits_cases, is_defined=True):
    statement, variables = Statement.from_tree(parse_equation(text)), {}
    left, right = (to_term(side, variables) for side in statement.sides)
    conditions = tuple(Condition.from_tree(tree, variables) for tree in statement.conditions)
    claim = Claim(left, right, conditions, len(variables), is_defined)
    return Prover(lambda first, second: True, splits_cases=splits_cases).prove_claim(claim)


@pytest.mark.parametrize("text", IDENTITIES)
def test_identity_is_proved(text):
    evidence = explain(text)
    assert (evidence.verdict, evidence.is_proved) == (Verdict.TRUE, True)
    assert judge(text) is Verdict.TRUE


@pytest.mark.parametrize("text", NEAR_IDENTITIES)
@pytest.mark.parametrize("splits_cases", [False, True])
def test_near_identity_is_not_proved(text, splits_cases):
    is_defined = not text.startswith("1/(sqrt(3")
    assert run_prover(text, splits_cases=splits_cases, is_defined=is_defined) is not Status.PROVED
    assert judge(text) is not Verdict.TRUE


@pytest.mark.parametrize(
    "text",
    [
        "abs(x - 10^25) + (a+b+c+d+e)^1000 = 10^25 - x + (a+b+c+d+e)^500*(a+b+c+d+e)^500",
        "(abs(x - 10^25) - x + 10^25)/(abs(x - 10^25) - x + 10^25) = 1",
        "abs(x - 10^30)*exp(x) = (10^30 - x)*exp(x)",
    ],
)
def test_distant_piece_is_not_called_true(text):
    assert judge(text) is not Verdict.TRUE


def test_failing_piece_that_stays_open_is_undefined():
    # The sum is below 0 only where six incommensurable sines are all within 1e-9 of -1.
    total = "(" + "+".join(f"sin(sqrt({prime})*x)" for prime in (2, 3, 5, 7, 11, 13)) + " + 5.999999999)"
    evidence = explain(f"abs{total} = {total}")
    assert evidence.verdict is Verdict.UNDEFINED
    assert "open" in evidence.summary


def test_a_power_with_too_long_coefficients_is_refused_before_it_is_computed():
    field = Field(get_ring(8), budget := Budget(3_000_000))
    with pytest.raises(LimitError):
        field.raise_value(field.add_values(field.convert_rational(fmpq(3, 7)), field.i), 10**60)
    assert budget.remaining > 2_990_000
    assert field.raise_value(field.i, 10**60) == field.one


def test_huge_factorials_are_not_refuted_by_their_size():
    assert judge("((10^6+1)! - 1)/(10^6)! + 1/(10^6)! = 10^6+1") is Verdict.TRUE


@pytest.mark.skipif(sys.platform != "linux", reason="sets RLIMIT_AS")
def test_exploding_expansion_is_sampled_under_a_memory_cap():
    program = (
        "import json, resource\n"
        "from neural_algonometry import explain\n"
        "explain('sqrt(x^2) = abs(x)')\n"
        "size = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize() + 500 * 2**20\n"
        "resource.setrlimit(resource.RLIMIT_AS, (size, size))\n"
        "for text in ('(a+b+c+d+e)^1000 = ((e+d+c+b+a)^2)^500', '(x+10^3000)^900 = ((x+10^3000)^30)^30'):\n"
        "    print(json.dumps(explain(text).to_dict()))\n"
    )
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    first, second = map(json.loads, output.splitlines())
    assert (first["verdict"], first["is_proved"]) == ("true", False)
    assert first["sample_count"] >= 1
    assert second["verdict"] != "false"


@pytest.mark.parametrize(("name", "min_fraction"), [("outside_identities.jsonl", 0.96), ("trigo_real.jsonl", 0.98)])
def test_outside_identities_are_proved(upstream, name, min_fraction):
    results = [explain(example.equation) for example in scan_examples(upstream / name) if example.label]
    assert all(results)
    assert sum(evidence.is_proved for evidence in results) >= min_fraction * len(results)
