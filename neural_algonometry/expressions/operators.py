"""The table of built-in operators. The grammar, the parser, the printers and the numeric evaluators derive from it.

A new function is one row, usually with a `Formula` over other rows. Rows are plain data, so that this module imports
no numeric library. Multivalued functions take the principal branches of SymPy and mpmath.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class BranchCut(enum.Enum):
    """The cut of an inverse function. The value on it is the limit counter-clockwise around the branch point."""

    REAL_BEYOND_ONE = enum.auto()  # real z with |z| > 1: from below on the right, from above on the left
    REAL_BELOW_ONE = enum.auto()  # real z < 1: from above, as for log
    IMAGINARY_BEYOND_I = enum.auto()  # imaginary z with |z| > 1: from the right at the top, from the left at the bottom


class Primitive(NamedTuple):
    """An operator that each evaluator implements itself, under the key `method`."""

    method: str


class Entire(NamedTuple):
    """A solution of f'' = f or f'' = -f, which `math`, `cmath`, NumPy and Arb all provide under the row's name."""

    value_at_zero: int
    is_periodic: bool = False  # along the real axis


class Quotient(NamedTuple):
    """`numerator(z) / denominator(z)` for two `Entire` rows, with a pole at each zero of the denominator."""

    numerator: str | None  # None is the constant 1
    denominator: str
    reciprocal: str | None = None  # the row that equals 1/f, where NumPy lacks f itself


class Inverse(NamedTuple):
    """An inverse function that the numeric libraries provide, with branch points at 1 and -1, or at i and -i."""

    cut: BranchCut
    is_odd: bool = True  # otherwise its value at 1 is 0
    is_logarithmic: bool = False  # whether it is undefined at the branch points
    rotation_of: str | None = None  # for a cut on the imaginary axis: the row g such that f(z) = i g(z/i)


class OfReciprocal(NamedTuple):
    """`inner(1/z)` for an `Inverse` row."""

    inner: str
    pi_multiple_at_zero: complex | None = None  # f(0)/pi, or None if f(0) is undefined


class Formula(NamedTuple):
    """A composition of other rows, as nested tuples over the parameters "x" and "y" and rational constants.

    For example, sin(x)/x is `("Mul", ("sin", "x"), ("Pow", "x", -1))`. Poles, cuts and cost follow from the parts.
    """

    expression: tuple[object, ...]

    def expand_calls(self, args: Sequence[T], apply: Callable[..., T], convert: Callable[[int | Fraction], T]) -> T:
        """Evaluate the formula at `args`, with `apply(name, *values)` for a call and `convert` for a constant."""

        def expand_node(node: object) -> T:
            if isinstance(node, tuple):
                return apply(node[0], *map(expand_node, node[1:]))
            return convert(node) if isinstance(node, int | Fraction) else args[("x", "y").index(node)]

        return expand_node(self.expression)


class Operator(NamedTuple):
    """One built-in function."""

    name: str  # the `func` of its nodes
    arity: int
    semantics: Primitive | Entire | Quotient | Inverse | OfReciprocal | Formula
    is_in_paper: bool = False  # whether it is in the paper's Table 1, and so has a layer in the networks
    aliases: tuple[str, ...] = ()  # spellings in lower case, besides `name.lower()`
    latex_name: str | None = None  # LaTeX's command for it, if there is one
    is_commutative: bool = False
    # Real arguments at which it has a branch point, a corner or a jump. Empty if the function is meromorphic.
    breakpoints: tuple[int, ...] = ()
    cost: int = 10  # worst-case time at high precision, in the units of `numeric.work_budget`
    uses_gamma: bool = False
    # Lower-case spellings that name it only in a call, and only if no user-defined function has that name. The `name`
    # of such a row ends in an underscore, which a user's cannot.
    soft_spellings: tuple[str, ...] = ()
    sympy_name: str | None = None  # if it is not `name`


def _define_direct(name: str, semantics: Entire | Quotient, *aliases: str, has_latex_name: bool = True) -> Operator:
    """Return the row of one of the paper's exponential, trigonometric or hyperbolic functions."""
    return Operator(name, 1, semantics, True, aliases, f"\\{name}" if has_latex_name else None)


def _define_inverse(
    name: str, semantics: Inverse | OfReciprocal, *aliases: str, latex_name: str | None = None
) -> Operator:
    """Return the row of one of the paper's inverse functions.

    In `name` and `aliases`, the prefix `a` may also be `arc`, or `ar` if the function is hyperbolic. An alias that
    starts with `arc` has no variants.
    """
    prefixes = ("a", "arc", "ar") if name.endswith("h") else ("a", "arc")
    spellings = []
    for alias in (name, *aliases):
        spellings += [alias] if alias.startswith("arc") else [prefix + alias[1:] for prefix in prefixes]
    return Operator(name, 1, semantics, True, tuple(spellings[1:]), latex_name, breakpoints=(-1, 0, 1), cost=20)


def _define_extremum(spelling: str, sign: int) -> Operator:
    """Return the row of (x + y + `sign` * |x - y|)/2."""
    distance = ("Abs", ("Add", "x", ("Mul", -1, "y")))
    formula = Formula(("Mul", Fraction(1, 2), ("Add", ("Add", "x", "y"), ("Mul", sign, distance))))
    return Operator(
        f"{spelling}_", 2, formula, latex_name=f"\\{spelling}", soft_spellings=(spelling,), sympy_name=spelling.title()
    )


_PI, _HALF_X = ("Mul", 4, ("atan", 1)), ("Mul", Fraction(1, 2), "x")
_EVEN_DOUBLE_FACTORIAL = ("Mul", ("Pow", 2, _HALF_X), ("factorial", _HALF_X))
_PARITY_FACTOR = (
    "Pow",
    ("Mul", Fraction(1, 2), _PI),
    ("Mul", Fraction(1, 4), ("Add", -1, ("cos", ("Mul", _PI, "x")))),
)
_BEYOND_ONE, _BEYOND_I = BranchCut.REAL_BEYOND_ONE, BranchCut.IMAGINARY_BEYOND_I

# The paper's rows are in its order, on which one-hot codes and seeded generation depend: append new rows at the end.
_ROWS = (
    _define_direct("sin", Entire(0, is_periodic=True)),
    _define_direct("cos", Entire(1, is_periodic=True)),
    _define_direct("csc", Quotient(None, "sin", reciprocal="sin"), "cosec"),
    _define_direct("sec", Quotient(None, "cos", reciprocal="cos")),
    _define_direct("tan", Quotient("sin", "cos"), "tg"),
    _define_direct("cot", Quotient("cos", "sin", reciprocal="tan"), "cotan", "ctg", "cotg"),
    _define_inverse("asin", Inverse(_BEYOND_ONE), latex_name=r"\arcsin"),
    _define_inverse("acos", Inverse(_BEYOND_ONE, is_odd=False), latex_name=r"\arccos"),
    _define_inverse("acsc", OfReciprocal("asin"), "acosec"),
    _define_inverse("asec", OfReciprocal("acos")),
    _define_inverse(
        "atan", Inverse(_BEYOND_I, is_logarithmic=True, rotation_of="atanh"), "arctg", latex_name=r"\arctan"
    ),
    _define_inverse("acot", OfReciprocal("atan", pi_multiple_at_zero=0.5), "acotan", "arcctg", "arccotg"),
    _define_direct("sinh", Entire(0)),
    _define_direct("cosh", Entire(1)),
    _define_direct("csch", Quotient(None, "sinh", reciprocal="sinh"), "cosech", has_latex_name=False),
    _define_direct("sech", Quotient(None, "cosh", reciprocal="cosh"), has_latex_name=False),
    _define_direct("tanh", Quotient("sinh", "cosh")),
    _define_direct("coth", Quotient("cosh", "sinh", reciprocal="tanh"), "cotanh"),
    _define_inverse("asinh", Inverse(_BEYOND_I, rotation_of="asin")),
    _define_inverse("acosh", Inverse(BranchCut.REAL_BELOW_ONE, is_odd=False)),
    _define_inverse("acsch", OfReciprocal("asinh"), "acosech"),
    _define_inverse("asech", OfReciprocal("acosh")),
    _define_inverse("atanh", Inverse(_BEYOND_ONE, is_logarithmic=True)),
    _define_inverse("acoth", OfReciprocal("atanh", pi_multiple_at_zero=0.5j), "acotanh"),
    _define_direct("exp", Entire(1)),
    Operator("Add", 2, Primitive("add"), is_in_paper=True, is_commutative=True, cost=2),
    Operator("Mul", 2, Primitive("multiply"), is_in_paper=True, is_commutative=True, cost=2),
    Operator("Pow", 2, Primitive("power"), is_in_paper=True, breakpoints=(0,), cost=20),
    # log(value, base)
    Operator("log", 2, Primitive("logarithm"), True, ("ln", "log2", "log10"), breakpoints=(0,), cost=20),
    Operator("Abs", 1, Primitive("absolute"), aliases=("fabs",), breakpoints=(0,), cost=20),
    Operator("factorial", 1, Primitive("factorial"), cost=40, uses_gamma=True),
    # It is discontinuous where the upper index is a negative integer.
    Operator(
        "binomial", 2, Primitive("binomial"), aliases=("binom", "ncr"), breakpoints=(-1,), cost=120, uses_gamma=True
    ),
    # real_root(x, n) is real where x is real and n is odd, and otherwise x**(1/n).
    Operator("real_root", 2, Primitive("real_root"), breakpoints=(0,), cost=20),
    # It is undefined off the real axis. The prover knows its further jumps, at every integer.
    Operator("floor_", 1, Primitive("floor"), breakpoints=(-1, 0, 1), soft_spellings=("floor",), sympy_name="floor"),
    Operator(
        "ceil_",
        1,
        Formula(("Mul", -1, ("floor_", ("Mul", -1, "x")))),
        soft_spellings=("ceil", "ceiling"),
        sympy_name="ceiling",
    ),
    Operator(
        "sign_", 1, Primitive("sign"), breakpoints=(0,), soft_spellings=("sign", "sgn", "signum"), sympy_name="sign"
    ),
    _define_extremum("max", 1),
    _define_extremum("min", -1),
    # x!! = 2**(x/2) (2/pi)**((1 - cos(pi x))/4) (x/2)!, the analytic continuation of both parities.
    Operator(
        "factorial2_",
        1,
        Formula(("Mul", _PARITY_FACTOR, _EVEN_DOUBLE_FACTORIAL)),
        soft_spellings=("factorial2",),
        sympy_name="factorial2",
    ),
)
OPERATORS = {operator.name: operator for operator in _ROWS}
