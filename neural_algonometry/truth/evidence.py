"""A verdict with its evidence: a counterexample for `false`, and for `true` whether it is proved or sampled."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from math import log10
from typing import TYPE_CHECKING, Any, NamedTuple

from ..common.validation import validate_arguments
from ..expressions.function_evaluations import Rounding
from ..expressions.grammar import AND, EQUALITY
from ..expressions.statements import Statement, list_statements
from ..expressions.tree import EquationTree, make_constant
from ..formats.parsing import parse_equation
from ..formats.tree_arguments import convert_tree_argument
from .counterexamples import Counterexample, Point, PointChecker
from .diagnostics import (
    Validity,
    diagnose_validity,
    find_undefined_subexpression,
    is_beyond_limits,
    is_never_defined,
    is_true_in_base_ten,
)
from .exclusions import Exclusion, describe_exclusions, find_exclusions
from .oracle import OracleResult, Verdict, judge_with_details
from .user_function_verdicts import IN_FLOATING_POINT, NO_COMPARABLE_POINT, UserFunctionVerdict
from .value_formatting import UNDEFINED, FormattedValues, format_exact_number

if TYPE_CHECKING:
    from .steps.derivation import Derivation

_MAX_QUOTED_CHARACTERS = 80
_MAX_PRINTED_VARIABLES = 12


@validate_arguments
def explain(equation: object) -> Evidence:
    """Return the oracle's verdict, with its evidence, on `equation`: text, LaTeX, a SymPy object or a tree."""
    return Evidence(convert_tree_argument("equation", equation, parse_equation))


def explain_trees(equations: Iterable[EquationTree]) -> Iterator[Evidence]:
    """Yield the evidence for each of the parsed `equations`, without the cost of validating each as an argument."""
    return map(Evidence._from_tree, equations)


class _Details(NamedTuple):
    """The lazily computed attributes of `Evidence`."""

    link: EquationTree | None = None
    point: dict[str, str] | None = None
    values: tuple[str, str] | None = None
    validity: Validity = Validity()
    undefined_part: EquationTree | None = None
    decimals: int | None = None
    summary: str = ""
    excludes: tuple[str, ...] = ()


class Evidence:
    """The verdict on `equation`, and details that are computed on first access and are None where they do not apply.

    It is truthy only if the verdict is true. Unless `trusts_axioms`, the tables and inexact callables of user-defined
    functions are checked even where their axioms imply `equation`.
    """

    __slots__ = ("_cached_details", "_cached_steps", "_finding", "equation", "verdict")

    @validate_arguments
    def __init__(self, equation: EquationTree, *, trusts_axioms: bool = True) -> None:
        self._set_finding(equation, judge_with_details(equation, trusts_axioms=trusts_axioms))

    @classmethod
    def _from_tree(cls, equation: EquationTree) -> Evidence:
        evidence = cls.__new__(cls)
        evidence._set_finding(equation, judge_with_details(equation))
        return evidence

    def _set_finding(self, equation: EquationTree, finding: OracleResult) -> None:
        self.equation, self._finding = equation, finding
        self._cached_details: _Details | None = None
        self._cached_steps: Derivation | None = None
        self.verdict: Verdict = self._finding.verdict

    def __bool__(self) -> bool:
        return self.verdict is Verdict.TRUE

    def __repr__(self) -> str:
        return format_verdict_line({"equation": str(self.equation), **self.to_dict()})

    @property
    def is_unjudged(self) -> bool:
        """Whether the verdict is undefined only because a value of a user-defined function is unknown."""
        return self._finding.is_unjudged

    @property
    def is_proved(self) -> bool:
        """Whether the verdict is true by an exact proof."""
        return self._finding.is_proved

    @property
    def sample_count(self) -> int | None:
        """The number of points at which the sides were compared, if the verdict is true without a proof."""
        return self._finding.sample_count if self and not self.is_proved else None

    @property
    def excludes(self) -> tuple[str, ...] | None:
        """Where a side of a proved identity is undefined, such as `("x = 1", "cos(x) = 0")`."""
        return self._details.excludes if self.is_proved else None

    @property
    def steps(self) -> Derivation:
        """The steps of a proof, each with an `equation` and a `rule`. Without a proof it is empty, with a `reason`."""
        from .steps.derivation import Derivation, derive_steps  # imported lazily, to keep start-up short

        if self._cached_steps is None:
            if self._finding.rounding:
                self._cached_steps = Derivation(reason="the equation is true only after rounding")
            elif self.is_proved:
                self._cached_steps = derive_steps(self.equation)
            else:
                self._cached_steps = Derivation(reason=f"the equation is {'not proved' if self else self.verdict}")
        return self._cached_steps

    @property
    def link(self) -> EquationTree | None:
        """The equality of a chain or of a list of equations that decides a false or undefined verdict."""
        return self._details.link

    @property
    def link_number(self) -> int | None:
        """The one-based position of `link` in its chain."""
        return (self._finding.link or 0) + 1 if self.link else None

    @property
    def equation_number(self) -> int | None:
        """The one-based position, in a list of equations, of the one that contains `link`."""
        return self._finding.member + 1 if self.link and self.equation.func == AND else None

    @property
    def point(self) -> dict[str, str] | None:
        """The counterexample: the exact value of each variable. Also None if no rational counterexample was found."""
        return self._details.point

    @property
    def values(self) -> tuple[str, str] | None:
        """The two sides at `point`, each in the syntax of `complex()` or `undefined`. Also None if out of range."""
        return self._details.values

    @property
    def fails_only_there(self) -> bool:
        """Whether `point` is the only counterexample."""
        return self._details.validity.fails_only_there

    @property
    def holds_for(self) -> str | None:
        """Simple conditions that make the equation true, such as `a > 0, b > 0`."""
        return self._details.validity.holds_for

    @property
    def undefined_part(self) -> EquationTree | None:
        """The smallest subexpression that is undefined everywhere."""
        return self._details.undefined_part

    @property
    def decimals(self) -> int | None:
        """The number of decimal places to which the equation is true, if it is not exact: -2 for the nearest 100."""
        return self._details.decimals

    @property
    def summary(self) -> str:
        """The evidence as one line of text."""
        return self._details.summary

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints after the equation. A false verdict always has `point` and `values`."""
        fields: dict[str, Any] = {"verdict": str(self.verdict), "is_proved": self._finding.is_proved}
        link, point, values, validity, undefined_part, decimals, summary, excludes = self._details
        if self.verdict is Verdict.FALSE:
            fields["point"], fields["values"] = point, values and list(values)
        elif self._finding.is_proved:
            fields["excludes"] = list(excludes)
        elif self.verdict is Verdict.TRUE:
            fields["sample_count"] = self._finding.sample_count
        optional_fields = (
            ("link", link and str(link)),
            ("link_number", link and self.link_number),
            ("equation_number", link and self.equation_number),
            ("fails_only_there", validity.fails_only_there or None),
            ("holds_for", validity.holds_for),
            ("undefined_part", undefined_part and str(undefined_part)),
            ("decimals", decimals),
            ("evidence", summary or None),
        )
        for name, value in optional_fields:
            if value is not None:
                fields[name] = value
        return fields

    @property
    def _details(self) -> _Details:
        if self._cached_details is None:
            self._cached_details = _compute_details(self.equation, self._finding)
        return self._cached_details


_NO_DETAILS, _PROVED_EVERYWHERE = _Details(), _Details(summary="proved")


def _compute_details(equation: EquationTree, finding: OracleResult) -> _Details:
    if finding.verdict is Verdict.TRUE:
        return _explain_true(equation, finding)
    if equation.func == EQUALITY:
        return _explain_link(PointChecker(equation), finding)
    statement, index = Statement.from_tree(list_statements(equation)[finding.member]), finding.link or 0
    link = statement.links[index]
    details = _explain_link(PointChecker(link, statement.conditions), finding)
    location = f"equation {finding.member + 1}, " if equation.func == AND else ""
    if len(statement.sides) > 2:
        location += f"link {index + 1}, "
    if not location:
        return details
    return details._replace(link=link, summary=f"{location}{_format_truncated(link)}: {details.summary}")


def _explain_true(equation: EquationTree, finding: OracleResult) -> _Details:
    exclusions = _find_member_exclusions(equation) if finding.is_proved else []
    if finding.is_proved and not (exclusions or finding.rounding or finding.user_function_result):
        return _PROVED_EVERYWHERE
    details = _explain_rounding(finding.rounding) if finding.rounding else _NO_DETAILS
    qualifier = finding.user_function_result.reason if finding.user_function_result else ""
    if not qualifier or (finding.rounding and qualifier == IN_FLOATING_POINT):
        qualifier = details.summary
    if finding.is_proved:
        summary = f"proved {qualifier}".rstrip()
        if exclusions:
            summary += f", {describe_exclusions(exclusions)}"
        return _Details(decimals=details.decimals, summary=summary, excludes=tuple(item.text for item in exclusions))
    if finding.sample_count and equation.extractVars():
        basis = f"sampled at {finding.sample_count:,} point{'s' if finding.sample_count > 1 else ''}"
        return details._replace(summary=f"{qualifier}, {basis}" if qualifier else basis)
    return details._replace(summary=qualifier or "checked numerically")


def _find_member_exclusions(equation: EquationTree) -> list[Exclusion]:
    """Return the distinct exclusions of all the statements of `equation`."""
    if equation.func != AND:
        return find_exclusions(equation)
    return list({item.text: item for member in list_statements(equation) for item in find_exclusions(member)}.values())


def _explain_link(checker: PointChecker, finding: OracleResult) -> _Details:
    """Return the details for the equality of `checker`, which `finding` shows to be false or undefined."""
    if finding.cause and finding.point is None:
        return _Details(summary=finding.cause)
    if finding.user_function_result:
        return _explain_user_function_verdict(finding.user_function_result, finding.point)
    return _explain_false(checker, finding.point) if finding.verdict is Verdict.FALSE else _explain_undefined(checker)


def _explain_rounding(rounding: Rounding) -> _Details:
    decimals = round(log10(rounding.tolerance.denominator) - log10(2 * rounding.tolerance.numerator))
    if decimals > 0:
        return _Details(decimals=decimals, summary=f"to {decimals} decimal{'s' if decimals > 1 else ''}")
    return _Details(decimals=decimals, summary=f"to the nearest {10**-decimals if decimals > -5 else f'1e{-decimals}'}")


def _explain_false(checker: PointChecker, known_point: Point | None) -> _Details:
    if (counterexample := checker.find_counterexample(known_point)) is None:
        return _Details(summary="the sides part, but at no point that can be shown")
    details = _explain_counterexample(counterexample, diagnose_validity(checker, counterexample.point))
    if is_true_in_base_ten(checker.equality, checker.conditions):
        return details._replace(summary=f"{details.summary}; true in base 10, which is written log10")
    return details


def _explain_user_function_verdict(result: UserFunctionVerdict, point: Point | None) -> _Details:
    if result.verdict is not Verdict.FALSE:
        return _Details(summary=result.reason)
    details = _explain_counterexample(Counterexample(point or {}, result.values), Validity())
    return details._replace(summary=f"{details.summary}, {result.reason}") if result.reason else details


def _explain_counterexample(counterexample: Counterexample, validity: Validity) -> _Details:
    point = {name: format_exact_number(value) for name, value in counterexample.point.items()}
    summary = _describe_values(counterexample.values)
    if point:
        assignments = ", ".join([f"{name} = {value}" for name, value in point.items()][:_MAX_PRINTED_VARIABLES])
        ellipsis = ", ..." if len(point) > _MAX_PRINTED_VARIABLES else ""
        summary = f"{'fails only at' if validity.fails_only_there else 'at'} {assignments}{ellipsis}: {summary}"
    if validity.holds_for:
        summary += f"; holds for {validity.holds_for}"
    return _Details(None, point, counterexample.values and counterexample.values[:2], validity, summary=summary)


def _explain_undefined(checker: PointChecker) -> _Details:
    if checker.conditions and is_never_defined(make_constant(1), checker.conditions):
        return _Details(summary="no point was found that meets the conditions")
    if subexpression := find_undefined_subexpression(checker.equality, checker.conditions):
        status = "beyond computing" if is_beyond_limits(subexpression) else UNDEFINED
        return _Details(undefined_part=subexpression, summary=f"{_format_truncated(subexpression)} is {status}")
    if any(map(is_beyond_limits, checker.equality.args)):
        return _Details(summary="the values are beyond computing")
    return _Details(summary=NO_COMPARABLE_POINT)


def format_verdict_line(fields: Mapping[str, Any]) -> str:
    """Return one line with the verdict, the equation and the evidence in `fields`."""
    return f"{fields['verdict']:<10} {format_equation_with_evidence(fields)}"


def format_equation_with_evidence(fields: Mapping[str, Any]) -> str:
    """Return the equation in `fields`, followed by its evidence if there is any."""
    return f"{fields['equation']}  {fields['evidence']}" if "evidence" in fields else str(fields["equation"])


def _describe_values(values: FormattedValues | None) -> str:
    if values is None:
        return "the values are too large to show"
    if values.distance:
        return f"the sides differ by {values.distance}"
    left, right = values.left.replace("j", "i"), values.right.replace("j", "i")
    if UNDEFINED in (left, right):
        return f"the left side is {left}, and the right is {right}"
    return f"{left} ≠ {right}"


def _format_truncated(tree: EquationTree) -> str:
    text = str(tree)
    return text if len(text) <= _MAX_QUOTED_CHARACTERS else f"{text[: _MAX_QUOTED_CHARACTERS - 3]}..."
