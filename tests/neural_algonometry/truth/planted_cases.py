"""Seeded generators of equations whose truth is known by construction, one for each kind of wrong verdict.

A generator takes a `Random`, and returns the text of an equation and whether it is true.
"""

from fractions import Fraction
from math import ceil, cos, floor, pi, sin


def write_absolute_claim(rng, argument):
    """Return an equation that holds exactly where `argument` is at least 0."""
    forms = (
        *("abs({u}) = {u}", "sqrt(({u})^2) = {u}", "abs({u}) - ({u}) = 0", "({u}) + abs({u}) = 2*({u})"),
        *("({u})*abs({u}) = ({u})^2", "sqrt(({u})^2) + 1 = {u} + 1", "abs(-({u})) = {u}"),
    )
    return rng.choice(forms).format(u=argument)


def plant_branch_point(rng):
    equation, low, high = rng.choice(
        [  # each holds between `low` and `high`, and fails just beyond either
            ("atan(tan({u})) = {u}", -pi / 2, pi / 2),
            ("asin(sin({u})) = {u}", -pi / 2, pi / 2),
            ("acos(cos({u})) = {u}", 0, pi),
            ("asin(sin({u})) = pi - ({u})", pi / 2, 3 * pi / 2),
            ("sqrt(1 + tan({u})^2) = 1/cos({u})", -pi / 2, pi / 2),
            ("sqrt(1 - cos({u})^2) = sin({u})", 0, pi),
            ("sqrt((1 + cos({u}))/2) = cos(({u})/2)", -pi, pi),
            ("abs(cos({u})) = cos({u})", -pi / 2, pi / 2),
            ("2*asin({u}) = asin(2*({u})*sqrt(1 - ({u})^2))", -(0.5**0.5), 0.5**0.5),
            ("2*atan({u}) = asin(2*({u})/(1 + ({u})^2))", -1, 1),
            ("3*asin({u}) = asin(3*({u}) - 4*({u})^3)", -0.5, 0.5),
            ("2*atan({u}) = atan(2*({u})/(1 - ({u})^2))", -1, 1),
        ]
    )
    slope, (shift_text, shift) = (
        rng.choice((1, 1, 2, 3)),
        rng.choice((("", 0), (" + 1", 1), (" - 5", -5), (" + pi/4", pi / 4))),
    )
    digit_count, is_true = rng.randint(2, 6), rng.random() < 0.4
    is_low_outside, is_high_outside = (
        (False, False) if is_true else rng.choice(((True, False), (False, True), (True, True)))
    )
    low, high = ((end - shift) / slope * 10**digit_count for end in (low, high))
    low = ceil(low - 1e-3) - 1 if is_low_outside else floor(low + 1e-3) + 1
    high = floor(high + 1e-3) + 1 if is_high_outside else ceil(high - 1e-3) - 1
    low, high = (f"{end / 10**digit_count:.{digit_count}f}" for end in (low, high))
    argument = ("x" if slope == 1 else f"{slope}*x") + shift_text
    return f"{equation.format(u=argument)} for {low} < x < {high}", is_true


def plant_integer_poles(rng):
    low = rng.randint(-6, 6)
    if rng.random() < 0.35:
        order = rng.randint(2, 6)
        low = rng.randint(0, 2 * order)
        high = max(low, order) + rng.randint(0, 12)
        product = "*".join(f"(n - {index})" for index in range(order))
        equation = rng.choice((f"n!/(n - {order})! = {product}", f"n! = {product}*(n - {order})!"))
        upper_bound = rng.choice((f", n <= {high}", f", n <= {high}", ""))
        return f"{equation} for integer n, n >= {low}{upper_bound}", low >= order - 1  # one pole at the end is excluded
    denominator, high = rng.randint(2, 8), rng.choice((low + rng.randint(2, 8), low + rng.randint(9, 40), 10**9, None))
    equation, pole_phase = rng.choice(
        [  # one side is undefined where u/pi is `pole_phase` modulo 1
            ("tan({u})*cos({u}) = sin({u})", Fraction(1, 2)),
            ("sec({u})*cos({u}) = 1", Fraction(1, 2)),
            ("sin(2*{u})/cos({u}) = 2*sin({u})", Fraction(1, 2)),
            ("sec({u})^2 - tan({u})^2 = 1", Fraction(1, 2)),
            ("cot({u})*sin({u}) = cos({u})", 0),
            ("x*csc({u})*sin({u}) = x", 0),
        ]
    )
    values = range(low, min(low + 2 * denominator, high if high is not None else 10**9) + 1)
    is_true = all(Fraction(n, denominator) % 1 != pole_phase for n in values)
    bounds = f"n >= {low}" if high is None else f"{low} <= n <= {high}"
    return f"{equation.format(u=f'n*pi/{denominator}')} for integer n, {bounds}", is_true


def plant_irrational_domain(rng):
    is_true, a, b = rng.random() < 0.5, rng.randint(1, 6), rng.randint(2, 9)
    condition, true_equations, false_equations = rng.choice(
        [
            (
                f"integer {a}*x/pi",
                (f"sin({a}*x) = 0", f"cos({2 * a}*x) = 1"),
                (f"cos({a}*x) = 1", "x = 0", f"sin({a}*x/2) = 0"),
            ),
            (f"integer x/({a}*pi)", ("tan(x) = 0", "cos(x)^2 = 1"), (f"cos(x/{a}) = 1", f"{b}*x = x")),
            (f"integer x/sqrt({b}*pi)", (f"sin(x^2/{b}) = 0",), (f"cos(x^2/{b}) = 1", "x^2 = x")),
            (f"integer (x - {a})/pi", (f"sin(x - {a}) = 0",), (f"x = {a}", f"cos(x - {a}) = 1")),
            (
                f"{a} <= x^2 + y^2 <= {a}",
                (f"x^2 = {a} - y^2", f"x^4 - y^4 = {a}*(x^2 - y^2)"),
                ("x*y = 0", f"x^4 + y^4 = {a}^2"),
            ),
            (f"1 <= x^2 + {b}*y^2 <= 1", (f"(1 - x)*(1 + x) = {b}*y^2",), ("y = 0", "x^2 = 1", "abs(y) = y")),
            (f"{b} <= x^2 <= {b}", (f"x^3 = {b}*x", f"abs(x) = sqrt({b})"), (f"x = sqrt({b})",)),
            (f"pi <= x + {a}*y <= pi", (f"sin(x) = sin({a}*y)",), (f"cos(x) = cos({a}*y)", "x*y = 0")),
            (f"{a} <= x^3 + y^3 <= {a}", (f"x^3 = {a} - y^3",), ("x*y = 0", "x*y*(x - y) = 0")),
            (f"sin({a}*x)^2 <= 0", (f"cos({a}*x)^2 = 1",), (f"cos({a}*x) = 1", "x = 0")),
        ]
    )
    return f"{rng.choice(true_equations if is_true else false_equations)} for {condition}", is_true


def plant_large_integer_domain(rng):
    is_true, a = rng.random() < 0.5, rng.randint(2, 6)
    bound = rng.choice((f"10^{rng.randint(16, 60)}", f"2^{rng.randint(53, 200)}", f"{rng.randint(19, 40)}!"))
    domain = rng.choice(
        (
            f"n > {bound}",
            f"n < -{bound}",
            f"{bound} <= n <= {bound} + {rng.randint(12, 30)}",
            f"{bound} < n < 2*{bound}",
        )
    )
    true_equations = (
        *("(-1)^(2*n) = 1", "cos(n*pi) = (-1)^n", "(-1)^(n^2) = (-1)^n", "(-1)^(n*(n + 1)) = 1"),
        *(f"sin({a}*pi*n) = 0", "sin(pi*n/2)^2 = (1 - (-1)^n)/2", f"cos(2*pi*(n + {a})/{a}) = cos(2*pi*n/{a})"),
        "(-1)^(n*(n + 1)/2) = cos(n*pi/2) - sin(n*pi/2)",
    )
    false_equations = (
        *("(-1)^n = 1", "(-1)^(n + 1) = -1", "cos(n*pi) = 1", "(-1)^(n*(n + 1)/2) = 1", "x*(-1)^n = x"),
        *(f"sin(pi*n/{a}) = 0", f"cos(2*pi*n/{a}) = 1", "sin(x + n*pi) = sin(x)"),
    )
    return f"{rng.choice(true_equations if is_true else false_equations)} for integer n, {domain}", is_true


def plant_factorial_identity(rng):
    n, c, k = rng.randint(151, 450), rng.randint(1, 9), rng.randint(2, 70)
    error = rng.choice((0, 0, 1, -1))
    equation = rng.choice(
        (
            f"({n + 1}! - {c})/{n}! + {c + error}/{n}! = {n + 1}",
            f"({n + 1}! + {c})/{n}! - {n + 1} = {c + error}/{n}!",
            f"({n + k}! - {c})/{n}! + {c + error}/{n}! = binomial({n + k}, {k})*{k}!",
            f"1/{n}! - 1/{n + 1}! = {n + error}/{n + 1}!",
            f"({n}! + {c})*({n}! - {c}) = {n}!^2 - {c * c + error}",
            f"binomial({2 * n}, {n}) + {c} = {2 * n}!/{n}!^2 + {c + error}",
        )
    )
    return equation, not error


def plant_small_region(rng):
    x0, y0, a, b = rng.randint(-40, 40), rng.randint(-40, 40), rng.randint(1, 3), rng.randint(-4, 4)
    c = b * b // (4 * a) + rng.randint(1, 3)  # so that the quadratic form is positive definite
    minimum = rng.choice((-3, -1, Fraction(-1, 10), Fraction(-1, 1000), 0, Fraction(1, 10), 1))
    coefficients = {
        "x^2": a,
        "x*y": b,
        "y^2": c,
        "x": -2 * a * x0 - b * y0,
        "y": -2 * c * y0 - b * x0,
        "1": a * x0 * x0 + b * x0 * y0 + c * y0 * y0 + minimum,
    }
    polynomial = " + ".join(f"({value})*{monomial}" for monomial, value in coefficients.items() if value)
    return write_absolute_claim(rng, polynomial), minimum >= 0


def plant_oscillation(rng):
    margin = rng.choice((-1, -1, 1)) * Fraction(1, 10 ** rng.randint(2, 4))
    first, second, a = rng.choice(("sin", "cos")), rng.choice(("sin", "cos")), rng.randint(1, 5)
    form = rng.randrange(4)
    if form == 0:  # the multiples of `a` are dense modulo 2*pi
        return f"{write_absolute_claim(rng, f'{first}({a}*n) + {1 + margin}')} for integer n", margin > 0
    if form == 1:
        high = rng.randint(5, 60)
        is_true = all({"sin": sin, "cos": cos}[first](a * n) + 1 + margin > 0 for n in range(high + 1))
        return f"{write_absolute_claim(rng, f'{first}({a}*n) + {1 + margin}')} for integer n, 0 <= n <= {high}", is_true
    frequency = rng.choice(("sqrt(2)", "sqrt(3)", "sqrt(5)", "pi", "E"))  # irrational, so the phases are independent
    return write_absolute_claim(rng, f"{first}({a}*x) + {second}({frequency}*x) + {2 + margin}"), margin > 0


def plant_distant_breakpoint(rng):
    exponent, is_true = rng.randint(20, 80), rng.random() < 0.4
    large, level = f"{rng.randint(1, 9)}.{rng.randint(1, 999)}e{exponent}", rng.randint(46, 150)
    argument, condition, true_condition = rng.choice(
        [  # `argument` is negative somewhere under `condition`, and nowhere under `true_condition`
            (f"{large} - x", "", f"x <= {large}"),
            (f"x + {large}", "", f"x > -10^{exponent}"),
            (f"10^{2 * exponent} - x^2", "", f"-10^{exponent} < x < 10^{exponent}"),
            (f"{level} - ln(x)", "x > 0", f"0 < x < 2^{level}"),
            (f"ln(x) + {level}", "x > 0", f"x > 2^-{level}"),
            (f"x - 10^-{exponent}", "x > 0", f"x >= 10^-{exponent}"),
            (f"10^{exponent} - sqrt(x)", "x >= 0", f"0 <= x <= 10^{exponent}"),
            (f"10^{exponent} - n", "integer n", f"integer n, n < 10^{exponent}"),
        ]
    )
    condition = true_condition if is_true else condition
    return write_absolute_claim(rng, argument) + (f" for {condition}" if condition else ""), is_true


def plant_large_integers(rng):
    base, exponent, n, c = rng.randint(2, 12), rng.randint(300, 2500), rng.randint(151, 900), rng.randint(1, 9)
    power, error = f"{base}^{exponent}", rng.choice((0, 0, 1, -1))
    equation = rng.choice(
        (
            f"{n}! + {c} = {n}*{n - 1}! + {c + error}",
            f"{base}^{2 * exponent} - {c * c + error} = ({power} - {c})*({power} + {c})",
            f"({power} + {c})^2 = {base}^{2 * exponent} + {2 * c}*{power} + {c * c + error}",
            f"({power} + {c}) - {power} = {c + error}",
            f"({base}^{3 * exponent} - 1)/({power} - 1) = {base}^{2 * exponent} + {power} + {1 + error}",
            f"x*({power} + {c}) - x*{power} = {c + error}*x",
        )
    )
    return equation, not error


GENERATORS = {
    "open interval ends just past a branch point": plant_branch_point,
    "one side is undefined at many of the integers": plant_integer_poles,
    "domain has only irrational points": plant_irrational_domain,
    "integers above 2^53": plant_large_integer_domain,
    "true factorial identity called false": plant_factorial_identity,
    "small region in two variables": plant_small_region,
    "oscillating argument": plant_oscillation,
    "breakpoint outside the sampled magnitudes": plant_distant_breakpoint,
    "large exact integers": plant_large_integers,
}
