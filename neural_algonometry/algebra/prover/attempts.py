"""One proof attempt by normal forms: for the whole domain, or for each piece and each boundary of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...numeric.conditions import Condition
from ...numeric.terms import (
    Term,
    substitute_variables,
)
from ..regions.feasibility import Feasibility
from .boundaries import guess_zeros, iterate_vanishing_factors, solve_factor
from .claims import Claim, PiecePoints, Status
from .definedness import prove_requirements
from .enclosures import is_nonzero_somewhere
from .field import Budget, Field, LimitError, Quotient, RingSizeError, UndefinedError, get_ring
from .normal_form import Normalizer
from .piece import EmptyPieceError, Piece, Solver
from .real_terms import convert_rational
from .signs import SignOracle

_MAX_PIECES = 64


class Attempt(NamedTuple):
    """One attempt at `claim` in a ring of `ring_size` generators."""

    claim: Claim
    ring_size: int
    budget: Budget
    points: PiecePoints
    allows_undefined: bool = False  # whether the claim is about a boundary, where a side may be undefined

    def prove_pieces(self) -> Status | None:
        """Prove the claim on each piece, in depth-first order. Return None if a limit keeps one from being examined."""
        solver = Solver(self.claim.variable_count, self.budget)
        pending: list[list[int]] = [[]]
        statuses: list[Status | None] = []
        while pending and len(statuses) < _MAX_PIECES:
            choices = pending.pop()
            piece = Piece(solver, self.claim.conditions, choices)
            try:
                statuses.append(self._classify_piece(piece))
            except RingSizeError:
                raise
            except LimitError:
                statuses.append(None)
            pending += [[*piece.choices[:depth], -1] for depth in range(len(choices), len(piece.choices))]
        if not pending and set(statuses) == {Status.PROVED}:
            return Status.PROVED
        # If the sides agree on a piece where the normal forms differ too, the normal form lacks a relation.
        has_exact_piece = Status.PROVED in statuses or Status.UNKNOWN in statuses
        if Status.OPEN in statuses and has_exact_piece and Status.REFUTED not in statuses:
            return Status.OPEN
        return None if pending or None in statuses else Status.UNKNOWN

    def _classify_piece(self, piece: Piece) -> Status | None:
        """Return the status of `piece`, REFUTED if it fails and has points, and collect those unless it is proved."""
        status: Status | None
        try:
            status = self.prove_piece(piece)
        except EmptyPieceError:
            return Status.PROVED
        except RingSizeError:
            raise
        except LimitError:
            status = None
        if status is Status.PROVED:
            return status
        try:
            feasibility = piece.solve_conditions()
        except LimitError:
            feasibility = Feasibility(False, ())
        self.points.update(dict.fromkeys(feasibility.points, status is Status.REFUTED and bool(piece.choices)))
        if feasibility.is_empty:
            return Status.PROVED
        return Status.OPEN if status is Status.REFUTED and piece.choices and not feasibility.points else status

    def prove_piece(self, piece: Piece | None) -> Status:
        """Compare the normal forms on `piece`, or on the whole domain without case splits.

        On a piece, REFUTED says only that the normal forms differ.
        """
        claim = self.claim
        field = Field(get_ring(self.ring_size), self.budget, claim.integer_variables)
        signs = SignOracle(field, piece)
        normalizer = Normalizer(signs, claim.has_integers)
        values = normalizer.normalize_sides(claim.left, claim.right)
        try:
            if len(values) == 2:
                status = self._compare_values(normalizer, *values)
            elif self.allows_undefined or (not values and claim.is_defined and piece):
                status = Status.PROVED
            else:
                status = Status.REFUTED if piece and values else Status.UNKNOWN
            if status is Status.PROVED and piece and not self._prove_boundaries(signs, piece):
                return Status.UNKNOWN
        except UndefinedError as error:  # a division in an auxiliary computation
            raise LimitError from error
        return status

    def _compare_values(self, normalizer: Normalizer, left: Quotient, right: Quotient) -> Status:
        claim, field, signs = self.claim, normalizer.field, normalizer.signs
        difference = field.cross_subtract(left, right)
        if signs.is_zero(difference):
            is_proved = self.allows_undefined or self._has_equal_domains(normalizer, claim.is_defined)
            return Status.PROVED if is_proved else Status.UNKNOWN
        if signs.piece:
            return Status.REFUTED
        generators = field.list_generators(difference)
        is_decisive = all(g.is_constant or not (claim.conditions or g.is_piecewise) for g in generators)
        is_refuted = (
            is_decisive and self._has_equal_domains(normalizer, False) and is_nonzero_somewhere(field, difference)
        )
        return Status.REFUTED if is_refuted else Status.UNKNOWN

    def _has_equal_domains(self, normalizer: Normalizer, is_defined: bool) -> bool:
        claim = self.claim
        terms = prove_requirements(
            normalizer, claim.left, claim.right, is_defined=is_defined, has_integers=claim.has_integers
        )
        return terms is not None and (claim.allows_poles or not any(term.has_variables for term in terms))

    def _prove_boundaries(self, signs: SignOracle, piece: Piece) -> bool:
        """Prove the claim at the zeros of the boundaries of `piece`, by substituting each solution."""
        claim = self.claim
        for boundary in piece.boundaries:
            for factor in iterate_vanishing_factors(signs, boundary):
                value = signs.field.convert_polynomial(factor)
                rotation = signs.find_real_rotation(value)
                # The real part vanishes wherever a complex factor does.
                term = signs.terms.convert_real_part(signs.field.multiply_values(rotation or signs.field.one, value))
                feasibility = piece.solve_conditions(Condition("Eq", term))
                if feasibility.is_empty:
                    continue
                self.points.update(dict.fromkeys(feasibility.points, False))
                if (solutions := solve_factor(signs, factor)) is None:
                    self._add_irrational_points(piece, guess_zeros(term))
                    return False
                for solution in solutions:
                    inner = claim.substitute_values(solution)._replace(is_defined=False)
                    attempt = Attempt(inner, self.ring_size, self.budget, {}, allows_undefined=True)
                    if attempt.prove_pieces() is not Status.PROVED:
                        self._add_irrational_points(piece, [] if feasibility.points else [solution])
                        return False
        return True

    def _add_irrational_points(self, piece: Piece, solutions: Iterable[dict[int, Term]]) -> None:
        """Add a point for each of `solutions`, with the other coordinates of a point of `piece`."""
        for solution in solutions:
            for point in piece.solve_conditions().points[:1]:
                values = dict(enumerate(map(convert_rational, point)))
                values |= {variable: substitute_variables(root, values) for variable, root in solution.items()}
                self.points[tuple(values.values())] = False
