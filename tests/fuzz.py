"""Fuzz the readers of equations: `python -m tests.fuzz {infix,latex,sympy} CPU_SECONDS [--seed N]`.

Any input must soon give an InputError of one line, or a tree that prints and reads back as itself.
"""

import argparse
import random
import re
import sys
import time

from neural_algonometry.common.errors import InputError
from neural_algonometry.expressions.printer import to_latex, to_stored_text
from neural_algonometry.formats.parsing import parse_tree

SECONDS_FOR_ONE_INPUT = 3

# A # is filled with another expression.
LEAVES = "x y n o m u e pi θ mu ab xyn rate 0 1 2 3 10 30 0.7 0.6 0.25 1.5e3 2e-1 1/2 _ x_1 oo Number(0.6) Float(0.7)"
LEAVES += " i d D k max 0.(3)"
INFIX = (
    "#+#;#-#;#*#;#/#;#^#;#**#;##;# #;-#;(#);[#];{#};|#|;#!;#°;# deg;#²;√#;∛#;sin #;sin(#);"
    "cos^2 #;tan^-1(#);ln #;log_# #;"
    "log(#, #);sqrt(#);sqrt[#]{#};cbrt(#);root(#, #);real_root(#, #);abs(#);binomial(#, #);Add(#,#,#);#*10^#;"
    "⌊#⌋;ceil(#);sgn #;max(#, #);#!!;#%;#% of #;# ± #;# ∓ #;∑_{k=1}^{3} #;d(#)/(d#)"
)
LATEX = (
    r"#+#;#-#;#\cdot #;#/#;#^{#};#^#;# #;#\,#;-#;\left(#\right);{#};|#|;\left|#\right|;\lvert #\rvert;#!;"
    r"#^\circ;\sin #;"
    r"\sin(#);\cos^2{#};\ln #;\log_{#}#;\sqrt{#};\sqrt[#]{#};\frac{#}{#};\frac ##;\binom{#}{#};{# \choose #};\boxed{#};"
    r"{b}_{2};1\,000;\exponentialE;\alpha ;\mathrm{e};\operatorname{asech}(#);"
    r"\lfloor #\rfloor;\min\{#, #\};#\%;0.1\overline{6};0.\dot3;\text{12};\mathbf{2};\big{(}#\big{)};{# \over #};"
    r"{\color{red}#};\textcolor{red}{#};\phantom{#}#;\underbrace{#}_{#};\mathrm{#};\prod_{k=0}^{#} #;# \pm #"
)
STATEMENTS = "#;# = #;# = #;# = #;# = # = #;Eq(#, #);# = # for @;# = #, @, @;# = # (@);# = # where @ and @"
CONDITIONS = "# > #;# <= # < #;# != #;x, y ≥ #;integer #;n is an integer;positive reals x, y;# in Z;x in [#, #);all x;#"
LATEX_STATEMENTS = r"$#$;$# = #$;\[# = # = #\];\boxed{# = #};# = # \quad (@);# = # \text{ for } @, @;$# = #$ if $@$"
LATEX_CONDITIONS = r"# \le # < #;# \ne #;n \in \mathbb{Z};x, y \gt #;\forall x \in \mathbb{R}^+;x \in (#, #];#"
NOISE = [
    *"()[]{}|!°^_*/+-=,;.<>$\\&~ '\"\t\n\x00√²⁻½ℤ∈≠∀\u2009\u200b\ufffd\ud800ßİé٣①",
    *("for", " in ", " and ", "real", "is a ", r"\text{", r"\left", r"\right", r"\quad"),
    *("Symbol(", "Rational(", "Given(", "Gt(", "Chain(", "IsInteger(", "NumberDecoder("),
    "9" * 1001,
]


def fill_template(random, template, forms, depth):
    def expression(_):
        if depth and random.random() < 0.6:
            return fill_template(random, random.choice(forms), forms, depth - 1)
        return random.choice(LEAVES.split())

    return re.sub("#", expression, template)


def mutate_text(random, text):
    for _ in range(random.choice((0, 0, 1, 1, 2, 4))):
        start = random.randint(0, len(text))
        stop = start + random.randint(0, 6)
        repeats = random.choice((0, 2)) if random.random() < 0.99 else random.choice((150, 20_000))
        middle = random.choice((text[start:stop] * repeats, random.choice(NOISE) + text[start:stop]))
        text = (text[:start] + middle + text[stop:])[:300_000]
    return text


def generate_text(random, forms, statements, conditions):
    template = re.sub("@", lambda _: random.choice(conditions.split(";")), random.choice(statements.split(";")))
    return mutate_text(random, fill_template(random, template, forms.split(";"), random.randint(0, 4)))


def generate_sympy_object(random):
    import sympy

    def generate_leaf():
        assumption = random.choice(["real", "real", "positive", "integer", "nonnegative", "nonzero", "odd", "complex"])
        name = random.choice(["x", "y", "n", "e", "pi", "xy", "o", "for", "θ", "a b", "x')", "x_{1}"])
        return random.choice(
            [sympy.Symbol(name), sympy.Symbol(name, **{assumption: True})] * 4
            + [sympy.Rational(random.randint(-9, 9), random.randint(1, 4))] * 4
            + [sympy.Float(random.choice(["0.7", "-0.6", "1.25", "0", "1e-30", "1e2000"])), sympy.pi, sympy.E]
            + [random.choice([sympy.I, sympy.oo, -sympy.oo, sympy.zoo, sympy.nan, sympy.Dummy(), sympy.EulerGamma])]
        )

    def expression(depth):
        if not depth or random.random() < 0.3:
            return generate_leaf()
        if random.random() < 0.1:
            return sympy.real_root(sympy.Symbol("t", real=random.choice([True, None])) + 1, random.randint(2, 5))
        unary = [sympy.sin, sympy.acosh, sympy.exp, sympy.log, sympy.Abs, sympy.factorial, sympy.sign, sympy.gamma]
        binary = [sympy.Add, sympy.Mul, sympy.Pow] * 3 + [sympy.binomial, sympy.log]
        function = random.choice(unary + binary)
        return function(*(expression(depth - 1) for _ in range(1 if function in unary else 2)), evaluate=False)

    relation = random.choice([sympy.Eq] * 6 + [sympy.Ne, sympy.Tuple, sympy.Add])
    return relation(expression(3), expression(3), evaluate=False)


TARGETS = {
    "infix": lambda random: generate_text(random, INFIX, STATEMENTS, CONDITIONS),
    "latex": lambda random: generate_text(random, LATEX, LATEX_STATEMENTS, LATEX_CONDITIONS),
    "sympy": generate_sympy_object,
}


def check_round_trip(source):
    """Whether the input is read. Anything but a sound tree or a clean refusal raises."""
    try:
        tree = parse_tree(source)
    except InputError as error:
        assert len(str(error).splitlines()) == 1, "the message has several lines"
        return False
    for text in {str(tree), to_stored_text(tree)}:
        assert parse_tree(text) == tree, f"{text[:200]!r} reads back as another tree"
    to_latex(tree)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    generator = random.Random(args.seed)
    tried = read = failed = 0
    while time.process_time() < args.seconds and failed < 20:
        source = TARGETS[args.target](generator)
        tried += 1
        start = time.process_time()
        try:
            read += check_round_trip(source)
            assert time.process_time() - start < SECONDS_FOR_ONE_INPUT, "too slow"
        except Exception as error:
            failed += 1
            print(f"input {tried}, {source!a:.200}: {error!a:.300}")
    print(f"{args.target}: {tried:,} inputs, {read:,} read, {failed} failures")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
