"""The paper's grammar (its Table 1): every function, arity and terminal, and the size limits.

The functions come from `operators.OPERATORS`. A `FunctionSet` selects among them, and adds user-defined ones.
"""

from .operators import OPERATORS

_PAPER_OPERATORS = [operator for operator in OPERATORS.values() if operator.is_in_paper]
UNARY_FUNCTIONS = tuple(operator.name for operator in _PAPER_OPERATORS if operator.arity == 1)
BINARY_FUNCTIONS = tuple(operator.name for operator in _PAPER_OPERATORS if operator.arity == 2)
FUNCTIONS = UNARY_FUNCTIONS + BINARY_FUNCTIONS
ARITHMETIC = ("Add", "Mul", "Pow")
COMMUTATIVE_FUNCTIONS = tuple(name for name, operator in OPERATORS.items() if operator.is_commutative)

# The arities of the functions that the parser and the oracle support, but that no network has a layer for.
EXTRA_FUNCTIONS = {name: operator.arity for name, operator in OPERATORS.items() if not operator.is_in_paper}
ABS, FACTORIAL, BINOMIAL, REAL_ROOT = "Abs", "factorial", "binomial", "real_root"
FLOOR, CEILING, SIGN, DOUBLE_FACTORIAL = "floor_", "ceil_", "sign_", "factorial2_"

# The two root types: an equation to verify, and an expression whose value is to be predicted.
EQUALITY = "Equality"
DECODER = "NumberDecoder"

# The root types of chains, conditions and conjunctions. statements.py builds and decomposes them.
CHAIN = "Chain"  # a = b = c is Chain(Equality(a, b), c)
GIVEN = "Given"  # Given(statement, condition)
AND = "And"  # And(statement, statement), above every Given
STATEMENTS = (EQUALITY, CHAIN, GIVEN, AND)
RELATIONS = {"Lt": "<", "Le": "<=", "Gt": ">", "Ge": ">=", "Ne": "!="}
IS_INTEGER = "IsInteger"
CONDITIONS = (*RELATIONS, IS_INTEGER)

# The leaf types that have one fixed value, each with its `varname`.
NAMED_CONSTANTS = {
    "NegativeOne": "-1",
    "NaN": "nan",
    "Infinity": "oo",
    "Exp1": "E",
    "Pi": "pi",
    "One": "1",
    "Half": "1/2",
}
# The leaf types with a one-hot code, in the order of the codes.
TERMINALS = ("Symbol", *NAMED_CONSTANTS, "Integer", "Rational", "Float")
INTEGERS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, -2, -3)
RATIONALS = ("2/5", "-1/2", "0")  # "0" is Python 2's integer division of 2/5 in the authors' data
FLOATS = (0.7,)
VARIABLES = tuple(f"var_{index}" for index in range(5))

# A decimal that enters the network by value. It is never negative: -2.5 is Mul(-1, 2.5).
NUMBER = "Number"
NUMBER_DECIMALS = 2
NUMBER_RANGE = 3.14
_STEPS = round(NUMBER_RANGE * 10**NUMBER_DECIMALS)
NUMBER_GRID = tuple(step / 10**NUMBER_DECIMALS for step in range(-_STEPS, _STEPS + 1))  # -3.14, -3.13, ..., 3.14
MAGNITUDES = NUMBER_GRID[_STEPS:]  # 0.00 to 3.14
# The placeholder in an equation to complete.
BLANK = "Blank"

# The arity of every built-in node type. The order defines `get_node_code`, so new operators come last.
ARITY = {
    **dict.fromkeys((*TERMINALS, NUMBER, BLANK), 0),
    **dict.fromkeys((*UNARY_FUNCTIONS, DECODER), 1),
    **dict.fromkeys((*BINARY_FUNCTIONS, EQUALITY), 2),
    **{name: EXTRA_FUNCTIONS[name] for name in (ABS, FACTORIAL, BINOMIAL, REAL_ROOT)},
    **dict.fromkeys((CHAIN, GIVEN, *RELATIONS), 2),
    IS_INTEGER: 1,
    **EXTRA_FUNCTIONS,
    AND: 2,
}

_CODES = {func: code for code, func in enumerate(ARITY)}


def get_node_code(func: str) -> int:
    """Return an integer for the node type `func` that depends neither on the process nor on the declared functions."""
    return _CODES[func] if func in _CODES else int.from_bytes(func.encode(), "big")


MAX_DEPTH = 200  # of one side of an equation
MAX_NODES = 10_000
