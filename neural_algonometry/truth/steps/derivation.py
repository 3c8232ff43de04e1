"""The steps of a proved statement, with their text, JSON and LaTeX forms."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...common.errors import InputError
from ...expressions.arithmetic import MINUS_ONE, ZERO, make_call
from ...expressions.grammar import AND, EQUALITY
from ...expressions.printer import to_latex
from ...expressions.statements import Statement, attach_conditions, list_statements
from ...expressions.tree import EquationTree
from ..oracle import Verdict, judge
from .context import Assumptions
from .rewriting import rewrite_equality

NORMAL_FORM = "exact normal form"

_MAX_REWRITTEN_NODES = 300
_MAX_REWRITTEN_LINKS = 12
_MAX_ALIGNED_CHARACTERS = 72


class Step(NamedTuple):
    """An equality that holds under the statement's conditions, and the rule that gives it from the previous step."""

    equation: EquationTree
    rule: str

    def to_dict(self) -> dict[str, str]:
        return {"equation": str(self.equation), "rule": self.rule}


class Derivation(tuple[Step, ...]):
    """A sequence of steps. If it is empty, `reason` says why."""

    reason: str | None

    def __new__(cls, steps: Iterable[Step] = (), reason: str | None = None) -> Derivation:
        derivation = super().__new__(cls, steps)
        derivation.reason = reason
        return derivation

    def __repr__(self) -> str:
        return "\n".join(format_steps([step.to_dict() for step in self], self.reason))

    def _repr_latex_(self) -> str | None:
        rows = [" &= ".join(map(to_latex, step.equation.args)) + rf" && \text{{{step.rule}}}" for step in self]
        return "$$\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}$$" if rows else None


def format_steps(steps: Sequence[Mapping[str, str]], reason: str | None) -> list[str]:
    """Return a line for each of `steps`, which are results of `Step.to_dict`, or one line with `reason` for none."""
    lengths = (len(step["equation"]) for step in steps)
    width = max((length for length in lengths if length <= _MAX_ALIGNED_CHARACTERS), default=0)
    return [f"{step['equation']:<{width}}  [{step['rule']}]" for step in steps] or [f"no steps: {reason}"]


def derive_steps(equation: EquationTree) -> Derivation:
    """Return the steps of the proved `equation`. Each link of a chain or list starts with a step that restates it."""
    steps, link_count = [], 0
    for number, statement in enumerate(map(Statement.from_tree, list_statements(equation)), 1):
        for index, link in enumerate(statement.links):
            labels = [f"equation {number}"] * (equation.func == AND) + [f"link {index + 1}"] * (
                len(statement.sides) > 2
            )
            if labels:
                steps.append(Step(link, ", ".join(labels)))
            link_count += 1
            is_small = link.size <= _MAX_REWRITTEN_NODES and link_count <= _MAX_REWRITTEN_LINKS
            link_steps = _derive_link(link, statement.conditions) if is_small else None
            steps += link_steps or [_make_normal_form_step(link, statement.conditions)]
    return Derivation(steps)


def _derive_link(link: EquationTree, conditions: Sequence[EquationTree]) -> list[Step] | None:
    """Return the steps from `link` to an evident equality, or None unless the oracle confirms each of them."""
    if link.args[0] == link.args[1]:
        return [Step(link, "identical sides")]
    with suppress(InputError):
        rewrites = rewrite_equality(link.args, Assumptions(conditions)) or ()
        steps = [Step(make_call(EQUALITY, *sides), rule) for sides, rule in rewrites]
        if all(_is_true(step.equation, conditions) for step in steps):
            return steps
    return None


def _make_normal_form_step(link: EquationTree, conditions: Sequence[EquationTree]) -> Step:
    """Return `left - right = 0`, or `link` itself if that is too large or is undefined on an interval."""
    left, right = link.args
    with suppress(InputError):
        difference = make_call(EQUALITY, make_call("Add", left, make_call("Mul", MINUS_ONE, right)), ZERO)
        if right != ZERO and _is_true(difference, conditions):
            return Step(difference, NORMAL_FORM)
    return Step(link, NORMAL_FORM)


def _is_true(equality: EquationTree, conditions: Sequence[EquationTree]) -> bool:
    return judge(attach_conditions(equality, conditions)) is Verdict.TRUE
