"""Parse the conditions after an equation: `for x, y > 0`, `(0 <= x <= pi)`, `where n is an integer`, `for x = 2`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..common.errors import quote_text
from ..expressions.grammar import EQUALITY, IS_INTEGER
from ..expressions.names import CONNECTIVES, NUMBER_CLASSES, NUMBER_SETS, QUANTIFIERS
from ..expressions.tree import EquationTree
from .lexer import BRACKETS, CLOSING_BRACKETS, TokenError, TokenStream, format_alternatives
from .parser import UNEXPECTED_COMMA, parse_sides
from .tree_builders import make_leaf, make_node

_CONDITION_TOKEN = re.compile("[<@k;]")
_COMPARISON = re.compile(r"[<@k]|!=|\(;")  # or a bracket that starts with a connective: (for x = 2)
_SUBSTITUTION = re.compile("[^<@k=]*(?<!!)=[^<@k]*")
_CLAUSE = re.compile("(k*)([^k@]+?)(?:;?(k+)|@(.+))?")  # positive x; n is an integer; x in [0, 1]
_SUBSTITUTION_KEYWORDS = CONNECTIVES - {"and"}  # after a comma or `and` alone, x = 2 may be a second equation
_ZERO = make_leaf("Integer", "0")
_MAX_CLAUSES = 100
_EXPECTED_CONDITION = "expected a condition, such as 'x > 0' or 'integer n'"

Span = tuple[int, int]


class _Clause(NamedTuple):
    """The tokens between two separators, parsed. `0 < x < 1` has three operands, and `integer n` has one."""

    start: int
    operands: list[EquationTree]
    relations: list[str]
    number_classes: list[str]  # such as "integer"
    is_prefix: bool  # whether `number_classes` precede the operand

    def replace_subject(self, subject: EquationTree) -> _Clause:
        """Return a copy whose first operand is `subject`."""
        return self._replace(operands=[subject, *self.operands[1:]])


def find_conditions_start(types: str) -> int:
    """Return the index of the connective, comma or bracketed comparison that ends the equation, or `len(types)`."""
    if not _CONDITION_TOKEN.search(types) and "!=" not in types:
        return len(types)
    for start, stop in _iter_top_level_spans(types, 0, len(types)):
        if start and (types[start] in ",;" or (types[start] in "([" and _COMPARISON.search(types, start, stop))):
            return start
    return len(types)


def _iter_top_level_spans(types: str, start: int, stop: int) -> Iterator[Span]:
    """Yield the span of each top-level token or bracket group. Bracket types need not match, as in (0, 1]."""
    depth = 0
    for index in range(start, stop):
        depth += (types[index] in BRACKETS) - (types[index] in CLOSING_BRACKETS)
        if depth <= 0 or index == stop - 1:
            yield start, index + 1
            start = index + 1


def _split_clauses(types: str, start: int, stop: int) -> list[Span]:
    """Return the non-empty spans between top-level commas and connectives."""
    spans = []
    for first, last in _iter_top_level_spans(types, start, stop):
        if types[first] in ",;":
            spans.append((start, first))
            start = last
    return [(first, last) for first, last in (*spans, (start, stop)) if first < last]


def _unwrap_clauses(types: str, start: int, stop: int) -> list[Span]:
    """Return the spans of the clauses in a group such as `(x > 0, y > 0)`. Any other span is one clause."""
    is_one_bracket = (
        types[start] + types[stop - 1] in ("()", "[]") and next(_iter_top_level_spans(types, start, stop))[1] == stop
    )
    return (
        _split_clauses(types, start + 1, stop - 1)
        if is_one_bracket and _COMPARISON.search(types, start, stop)
        else [(start, stop)]
    )


def parse_conditions(tokens: TokenStream, start: int) -> list[EquationTree]:
    """Return the conditions in `tokens` from index `start` on, or raise TokenError.

    A substitution is returned as `Equality(variable, value)`.
    """
    lexemes = {lexeme.lower() for lexeme in tokens.lexemes[start:]}
    has_substitution = "=" in tokens.types[start:] and not lexemes.isdisjoint(_SUBSTITUTION_KEYWORDS)
    if not (_COMPARISON.search(tokens.types, start) or has_substitution or QUANTIFIERS & lexemes):
        raise TokenError(start, UNEXPECTED_COMMA if tokens.types[start] == "," else _EXPECTED_CONDITION)
    limit_error = TokenError(start, f"an equation may have at most {_MAX_CLAUSES} conditions")
    if sum(map(tokens.types[start:].count, ",;")) > _MAX_CLAUSES:  # checked before the cost of parsing
        raise limit_error
    spans = [
        span
        for outer in _split_clauses(tokens.types, start, len(tokens.types))
        for span in _unwrap_clauses(tokens.types, *outer)
    ]
    clauses: list[_Clause] = []
    conditions: list[EquationTree] = []
    for span in spans:
        if has_substitution and _SUBSTITUTION.fullmatch(tokens.types, *span):
            conditions += _parse_substitution(tokens, *span)
        else:
            clauses += _parse_clause(tokens, *span)
    conditions += (
        condition for clause in _distribute_clauses(tokens, clauses) for condition in _build_conditions(clause)
    )
    if len(conditions) > _MAX_CLAUSES:  # one clause may contain many
        raise limit_error
    return conditions


def _parse_substitution(tokens: TokenStream, start: int, stop: int) -> list[EquationTree]:
    """Return `Equality(variable, value)` for each variable of a clause such as `x = 2` or `x = y = 2`."""
    *variables, value = parse_sides(tokens, start, stop)
    if not variables or any(variable.func != "Symbol" for variable in variables):
        raise TokenError(start, "an equation as a condition must give one variable its value, as in 'for x = 2'")
    return [make_node(EQUALITY, variable, value) for variable in variables]


def _parse_clause(tokens: TokenStream, start: int, stop: int) -> list[_Clause]:
    """Parse the tokens from `start` to `stop` as one clause, followed by one for each finite bound of an interval."""
    parts = _CLAUSE.fullmatch(tokens.types, start, stop)
    if not parts:
        raise TokenError(start, _EXPECTED_CONDITION)
    number_classes = [str(tokens.values[index]) for group in (1, 3) for index in range(*parts.span(group))]
    clause = _Clause(start, *_parse_comparison(tokens, *parts.span(2)), number_classes, is_prefix=bool(parts[1]))
    if not parts[4]:
        return [clause]
    first = parts.start(4)
    name = re.sub("[{}^_]", "", "".join(tokens.lexemes[first:stop]))
    if name in NUMBER_SETS:
        return [clause._replace(number_classes=[*number_classes, *NUMBER_SETS[name]])]
    if name in ("N", "ℕ"):
        raise TokenError(first, f"ℕ may or may not hold 0: {format_alternatives('integer n >= 0', 'integer n > 0')}")
    ends = _split_clauses(tokens.types, first + 1, stop - 1)
    if len(ends) != 2 or tokens.types[first] not in "([" or tokens.types[stop - 1] not in ")]" or clause.relations:
        raise TokenError(first, "expected Z, R or an interval such as [0, 1)")
    relations = ("Gt" if tokens.types[first] == "(" else "Ge", "Lt" if tokens.types[stop - 1] == ")" else "Le")
    bounds = [(relation, _parse_operand(tokens, *end)) for relation, end in zip(relations, ends, strict=True)]
    finite_bounds = [(relation, bound) for relation, bound in bounds if str(bound) not in ("oo", "-oo")]
    return [
        clause._replace(number_classes=[*number_classes, "real"]),
        *(
            _Clause(start, [clause.operands[0], bound], [relation], [], is_prefix=False)
            for relation, bound in finite_bounds
        ),
    ]


def _parse_comparison(tokens: TokenStream, start: int, stop: int) -> tuple[list[EquationTree], list[str]]:
    operands, relations = [], []
    for operator in re.compile("<|!=").finditer(tokens.types, start, stop):
        operands.append(_parse_operand(tokens, start, operator.start()))
        relations.append(str(tokens.values[operator.start()] or "Ne"))
        start = operator.end()
    return [*operands, _parse_operand(tokens, start, stop)], relations


def _parse_operand(tokens: TokenStream, start: int, stop: int) -> EquationTree:
    operand, *others = parse_sides(tokens, start, stop)
    if others:
        raise TokenError(tokens.types.index("=", start), f"{_EXPECTED_CONDITION}, not another '='")
    return operand


def _distribute_clauses(tokens: TokenStream, clauses: list[_Clause]) -> Iterator[_Clause]:
    """Apply each clause to the bare operands beside it: `x, y > 0`, `integers m, n`, `x != 0, 1`."""
    pending: list[_Clause] = []
    subjects: list[EquationTree] = []
    last: _Clause | None = None
    for clause in clauses:
        subject = clause.operands[0]
        if clause.relations or clause.number_classes:
            if last and last.start == clause.start:  # a bound of an interval
                yield from map(clause.replace_subject, subjects)
                continue
            if last and tokens.types[clause.start - 1] == ",":
                _reject_ambiguous_scope(tokens, last, clause, has_single_subject=not pending and len(subjects) == 1)
            subjects = [*(bare.operands[0] for bare in pending), subject]
            if pending and clause.relations and subject.func != "Symbol":
                raise TokenError(pending[0].start, _EXPECTED_CONDITION)
            yield from map(clause.replace_subject, subjects)
            pending, last = [], clause
        elif last and last.relations == ["Ne"] and not subject.extractVars():
            yield from (last._replace(operands=[name, subject]) for name in subjects)
        elif subject.func != "Symbol":
            raise TokenError(clause.start, _EXPECTED_CONDITION)
        elif last and last.is_prefix and not last.relations:
            subjects.append(subject)
            yield last.replace_subject(subject)
        else:
            pending.append(clause)
    if pending and tokens.lexemes[pending[0].start - 1] not in QUANTIFIERS:
        raise TokenError(pending[0].start, f"no condition is given for {quote_text(tokens.lexemes[pending[0].start])}")


def _reject_ambiguous_scope(tokens: TokenStream, last: _Clause, clause: _Clause, *, has_single_subject: bool) -> None:
    """Raise TokenError for `0 < x, y < 1` and `integers m, n > 0`, where both clauses may apply to both variables."""
    if len(clause.relations) != 1 or clause.operands[0].func != "Symbol" or clause.operands[0] == last.operands[-1]:
        return
    is_partial_range = len(last.relations) == 1 and last.operands[0].func != "Symbol" == last.operands[1].func
    is_partial_list = last.is_prefix and has_single_subject and not last.relations and _is_plural(tokens, last)
    if is_partial_range or is_partial_list:
        hint = "give each variable its own conditions, with 'and' between them"
        raise TokenError(clause.start, f"it is unclear whether this is a condition of one variable or of both: {hint}")


def _is_plural(tokens: TokenStream, clause: _Clause) -> bool:
    return tokens.lexemes[clause.start + len(clause.number_classes) - 1].endswith("s")


def _build_conditions(clause: _Clause) -> Iterator[EquationTree]:
    subject = next((operand for operand in clause.operands if operand.extractVars()), clause.operands[0])
    for number_class in clause.number_classes:
        if func := NUMBER_CLASSES[number_class]:
            yield make_node(func, subject) if func == IS_INTEGER else make_node(func, subject, _ZERO)
    for index, relation in enumerate(clause.relations):
        if not _is_infinite_bound(relation, *clause.operands[index : index + 2]):
            yield make_node(relation, *clause.operands[index : index + 2])


def _is_infinite_bound(relation: str, left: EquationTree, right: EquationTree) -> bool:
    """Return whether the comparison is `x < oo` or `-oo < x`, which every real variable satisfies."""
    low, high = (right, left) if relation in ("Gt", "Ge") else (left, right)
    return (low.func == "Symbol" and str(high) == "oo") or (high.func == "Symbol" and str(low) == "-oo")
