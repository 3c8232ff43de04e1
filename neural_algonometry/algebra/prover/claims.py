"""The input and the results of a proof attempt."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from ...expressions.grammar import IS_INTEGER
from ...numeric.conditions import Condition
from ...numeric.terms import (
    VARIABLE,
    Term,
    substitute_variables,
)

# Points at which the sides may differ; one with an irrational coordinate may be outside the domain.
# Each has whether the normal forms differ on its piece.
PiecePoints = dict[tuple[Fraction | Term, ...], bool]


class Status(enum.Enum):
    """The result of a proof attempt."""

    PROVED = enum.auto()
    REFUTED = enum.auto()  # the sides are defined and differ on a dense set
    OPEN = enum.auto()  # the equality fails on a piece, which is neither reached nor shown to be empty
    UNKNOWN = enum.auto()


class Claim(NamedTuple):
    """That `left` equals `right` wherever `conditions` hold, over `variable_count` variables."""

    left: Term
    right: Term
    conditions: tuple[Condition, ...]
    variable_count: int
    is_defined: bool  # whether both sides are known to have a value at a generic point of the domain
    allows_poles: bool = True  # whether one side alone may be undefined at isolated points

    def substitute_values(self, values: Mapping[int, Term]) -> Claim:
        """Return this claim with `values` for the variables with those indices."""
        left, right = (substitute_variables(side, values) for side in (self.left, self.right))
        conditions = tuple(Condition(func, substitute_variables(term, values)) for func, term in self.conditions)
        return self._replace(left=left, right=right, conditions=conditions)

    @property
    def has_integers(self) -> bool:
        return any(condition.func == IS_INTEGER for condition in self.conditions)

    @property
    def integer_variables(self) -> frozenset[int]:
        return frozenset(
            int(term.value) for func, term in self.conditions if func == IS_INTEGER and term.func == VARIABLE
        )
