"""Split a formula of several lines or columns into rows, each of which is one statement, and parse them."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ..common.errors import InputError
from ..expressions.functions import FunctionSet
from ..expressions.grammar import MAX_NODES, STATEMENTS
from ..expressions.statements import make_conjunction
from ..expressions.tree import EquationTree
from .latex_lexer import is_latex
from .layout import (
    COLUMN,
    CONDITION_KEYWORD,
    ENVIRONMENT_END,
    NEWLINE,
    ROW_BREAK,
    SEMICOLON,
    TEXT_COMMAND,
    Cell,
    make_position_error,
    scan_layout,
)
from .statement_parser import parse_statement
from .unsupported import INEQUALITY, describe_category

_MAX_ROWS = MAX_NODES // 4  # the smallest equation has three nodes, and And adds one
_MAX_SHARED_CHARACTERS = 1000
_LAYOUT = re.compile(
    r"[&\n]|(?<!\\);|\\(?:\\|begin|end|q?quad|h(?:space|fill)|newline|tag|stackrel|overset)|\$[^$]+\$[^$]+\$|^\s*And\("
    rf"|{TEXT_COMMAND}[\s,]*(?:[(\[]|(?i:and|because|since|by|using|so|hence)\b|[^{{}}$]*\$)"
)

_COMPARISON = r"[<>≤≥≠⩽⩾∈]|(?<!\S)!=|\\(?:[lg]eq?(?:slant)?|neq?|[lg]t|in|notin|not)(?![A-Za-z])"
_EQUALS = r"(?<![<>=])(?<!\s!)==?|≡|\\equiv(?![A-Za-z])"
_RELATION = (
    rf"{_EQUALS}|{_COMPARISON}|[<>:]=|[≈⇒⇔]"
    r"|\\(?:approx|sim(?:eq)?|cong|to|iff|implies|coloneqq|(?:Long)?(?:[Rr]ight|[Ll]eftright)arrow)(?![A-Za-z])"
)
_PRODUCT_OPERATOR = r"[*/^×·⋅÷]|\\(?:cdot|times|div)(?![A-Za-z])"
_SIGN = r"[-+−±∓]|\\(?:pm|mp)(?![A-Za-z])"
_PROSE_START = rf"(?:[(\[]?\s*{TEXT_COMMAND})?[\s,(\[]*"
_NUMBER_CLASS = r"(?:(?:non-?)?(?:positive|negative|zero)|integers?|even|odd|real|natural)\b"

_STARTS_WITH_RELATION = re.compile(_RELATION)
_STARTS_WITH_OPERATOR = re.compile(rf"{_PRODUCT_OPERATOR}|{_SIGN}")
_STARTS_WITH_MINUS = re.compile(r"[-−±∓]|\\(?:pm|mp)")
_ENDS_INCOMPLETE = re.compile(
    rf"(?:{_RELATION}|{_PRODUCT_OPERATOR}|{_SIGN}|\\forall|\b(?:{CONDITION_KEYWORD}|all|with|since|because|as|by|using)"
    r"\s*\}?)\Z",
    re.IGNORECASE,
)
_EXCLUDED_VALUE = re.compile(r"\A[A-Za-z]!=\s*-?[0-9.]+\s*(?:,|\Z)")  # `x!=0` is a condition, and not a factorial
_HAS_COMPARISON = re.compile(f"{_COMPARISON}|{_EXCLUDED_VALUE.pattern}")
_TOP_LEVEL_TOKEN = re.compile(rf"(?P<equals>{_EQUALS})|(?P<opening>[({{\[])|(?P<closing>[)}}\]])")
_STATEMENT_CALL = re.compile(r"(?:Eq|Equality|Chain|Given)\(")
_STARTS_WITH_KEYWORD = re.compile(rf"{_PROSE_START}(?:{CONDITION_KEYWORD}|\\forall|∀)", re.IGNORECASE)
_KEYWORD = re.compile(rf"\b{CONDITION_KEYWORD}", re.IGNORECASE)
_THEN = re.compile(r"\bthen\b")
_PROSE = re.compile(
    rf"[(\[]?\s*(?:{TEXT_COMMAND}(?!\s*[0-9.]+\s*\}})|(?:because|since|by|using)\b)|\\(?:checkmark|blacksquare|qed)"
)
_PROSE_CONDITION = re.compile(
    rf"{_PROSE_START}(?:(?:with|given|at)\b.*=|(?:(?:since|because|as|with)[\s}}]+)?\$?\\?[A-Za-z]\$?\s+"
    rf"(?:{TEXT_COMMAND}\s*)?(?:is\s+)?(?:an?\s+)?{_NUMBER_CLASS}|{_NUMBER_CLASS}[\s}}$]+[A-Za-z]\b)"
)
_REASON = re.compile(rf"{_PROSE_START}(?:since|because|as)\b", re.IGNORECASE)
_REASON_WORD = re.compile(r"\b(?:since|because|as)\b", re.IGNORECASE)
_LOGICAL_WORD = re.compile(r"\b(?:or|not|unless|except|false|fails|otherwise)\b", re.IGNORECASE)
_MATH_IN_PROSE = re.compile(rf"[^A-Za-z\s,.:()]|\b[A-Za-z]\b|\b{_NUMBER_CLASS}")
_SCALE_OR_MODULUS = re.compile(rf"{_PROSE_START}(?:mod(?:ulo)?\b|(?:[mb]illion|thousand|percent|degrees)\W*\Z)")
_TEXT_GROUP = re.compile(rf"({TEXT_COMMAND})((?:[^{{}}]|\{{[^{{}}]*\}})*)\}}")
_EQUATION_NUMBER = re.compile(r"\((?:[0-9]{1,3}(?:\.[0-9]{1,3})*[a-z]?|\*+|[ivx]{2,4})\)")
_ASSIGNMENT = re.compile(r"\(?(\\?[A-Za-z]+)\s*=\s*-?[0-9.]+\s*(?:\)|,|\Z)")
_INLINE_CONDITION = re.compile(
    rf"(?:,\s*)?(?:{TEXT_COMMAND}[\s,]*)?\b{CONDITION_KEYWORD}|(?<!\\),(?=[^(),]{{0,80}}(?:{_COMPARISON}))"
    rf"|(?:\\left)?\((?=[^()]{{0,80}}(?:{_COMPARISON}))"
)
_COLUMN_PREFIX = re.compile(r"column ([0-9]+): (.*)", re.DOTALL)


class Row(NamedTuple):
    """One statement of a formula, as `text` for `parse_statement`. Every offset is an index into the formula.

    `link_offsets` has the offset of each `=` between sides. `segments` has the index in `text` and the offset of each
    contiguous fragment: layout is removed, and conditions are moved to the end.
    """

    text: str
    offset: int
    link_offsets: tuple[int, ...]
    comment: str | None
    segments: tuple[tuple[int, int], ...] = ()

    def get_source_offset(self, index: int) -> int:
        """Return the offset in the formula of `text[index]`."""
        segments = self.segments or ((0, self.offset),)
        start, offset = segments[bisect_right(segments, index, key=lambda segment: segment[0]) - 1]
        return offset + index - start


class _Fragment(NamedTuple):
    offset: int
    text: str


@dataclass(slots=True)
class _Phrase:
    """Adjacent cells that an operator joins, as in `a & = & b`. `cell` is the first of them."""

    cell: Cell
    fragments: list[_Fragment] = field(default_factory=list)
    link_offsets: list[int] = field(default_factory=list)
    link_column: int | None = None  # the column of the first `=`

    @property
    def text(self) -> str:
        return " ".join(fragment.text for fragment in self.fragments)

    def merge_fragments(self) -> _Fragment:
        """Return the fragments as one, padded with spaces so that offsets are preserved."""
        padded = (left.text.ljust(right.offset - left.offset) for left, right in pairwise(self.fragments))
        return _Fragment(self.fragments[0].offset, "".join(padded) + self.fragments[-1].text)


@dataclass(slots=True)
class _RowBuilder:
    column: int
    sides: list[_Fragment] = field(default_factory=list)
    link_offsets: list[int] = field(default_factory=list)
    conditions: list[_Fragment] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    is_equation: bool = False

    def extend_sides(self, phrase: _Phrase) -> None:
        self.sides += phrase.fragments
        self.link_offsets += phrase.link_offsets
        self.is_equation |= phrase.link_column is not None

    def build_row(self, is_formula_latex: bool) -> Row:
        connective = r" \quad " if is_formula_latex else " ; "
        parts: list[str] = []
        segments, length = [], 0
        for group in (self.sides, *([condition] for condition in self.conditions)):
            for index, (offset, text) in enumerate(group):
                prefix = " " if index else connective if parts else ""
                if prefix == connective and _ASSIGNMENT.match(text.lstrip()):
                    prefix = " for "  # only a keyword introduces a substitution
                # A connective maps to the start of its condition, which is where its errors belong.
                segments += [(length + len(prefix) - len(prefix.lstrip()), offset), (length + len(prefix), offset)]
                parts.append(prefix + text)
                length += len(parts[-1])
        text = "".join(parts)
        if is_formula_latex and not is_latex(text):
            text += r"\,"  # so that TeX's lexical rules still apply
        comment = "; ".join(filter(None, self.comments)) or None
        return Row(text, self.sides[0].offset, tuple(self.link_offsets), comment, tuple(segments))


def has_layout(text: str) -> bool:
    """Return whether `text` may have several rows or a comment. If not, `parse_statement` accepts it as it is."""
    may_have_layout = "\\" in text or ";" in text or "\n" in text or "&" in text or "$" in text or "And(" in text
    return may_have_layout and _LAYOUT.search(text) is not None


def split_statements(text: str) -> list[Row]:
    """Return the rows of `text`, which may have math delimiters and environments. Raise InputError for bad layout."""
    if not has_layout(text):
        return [Row(text, 0, tuple(_find_link_offsets(_Fragment(0, text))), None)] if text.strip() else []
    assembler = _RowAssembler(text)
    for phrase in _join_cells(*scan_layout(text)):
        assembler.add_phrase(phrase)
    is_formula_latex = is_latex(text)
    return [row.build_row(is_formula_latex) for row in assembler.finish_rows()]


def parse_derivation(text: str, allow_blank: bool, functions: FunctionSet) -> EquationTree:
    """Return the tree of `text`: a conjunction if it has several rows. The arguments are those of `parse_statement`."""
    rows, trees, node_count = split_statements(text), [], 0
    if not rows:
        raise InputError("the equation is empty")
    for row in rows:
        trees.append(parse_row(row, text, allow_blank, functions))
        if len(rows) > 1 and trees[-1].func not in STATEMENTS:
            raise make_position_error(text, row.offset, "this row has no '=', and does not continue the previous one")
        if (node_count := node_count + trees[-1].size) > MAX_NODES:
            raise InputError(f"the equation has more than {MAX_NODES:,} nodes")
    return make_conjunction(trees) if len(trees) > 1 else trees[0]


def parse_row(row: Row, formula: str, allow_blank: bool, functions: FunctionSet) -> EquationTree:
    """Return the tree of `row`. An error gives its position in `formula`, the text that `row` was split from."""
    try:
        return parse_statement(row.text, allow_blank, functions)
    except InputError as error:
        if not (located := _COLUMN_PREFIX.fullmatch(str(error))):
            raise
        raise make_position_error(formula, row.get_source_offset(int(located[1]) - 1), located[2]) from None


def _find_link_offsets(fragment: _Fragment) -> list[int]:
    """Return the offset of each `=` of `fragment` that is outside brackets, and outside trailing conditions."""
    if _EXCLUDED_VALUE.match(fragment.text):
        return []
    offsets: list[int] = []
    depth = 0
    for match in _TOP_LEVEL_TOKEN.finditer(fragment.text):
        depth += (match.lastgroup == "opening") - (match.lastgroup == "closing")
        if match.lastgroup == "equals" and depth <= 0:
            offsets.append(match.start())
    keyword = _KEYWORD.search(fragment.text, offsets[0]) if offsets else None
    stop = keyword.start() if keyword and keyword[0] != "then" else len(fragment.text)
    return [fragment.offset + offset for offset in offsets if offset < stop]


def _is_incomplete(fragments: list[_Fragment]) -> bool:
    """Return whether `fragments` end with an operator or a keyword, which needs an operand."""
    text = fragments[-1].text
    return _ENDS_INCOMPLETE.search(text, max(len(text) - 24, 0)) is not None


def _join_cells(masked_text: str, cells: list[Cell]) -> list[_Phrase]:
    """Join each of `cells` to the previous one in its line if a relation or an operator is between them."""
    phrases: list[_Phrase] = []
    previous_column = 0
    for cell in cells:
        fragment = _Fragment(cell.start, masked_text[cell.start : cell.stop])
        link_offsets = _find_link_offsets(fragment)
        if not (
            phrases and cell.separator <= COLUMN and _is_joined(phrases[-1], fragment, cell.column - previous_column)
        ):
            phrases.append(_Phrase(cell))
        phrase, previous_column = phrases[-1], cell.column
        phrase.fragments.append(fragment)
        phrase.link_offsets += link_offsets
        is_boxed_equation = fragment.text.startswith("\\boxed") and "=" in fragment.text
        if phrase.link_column is None and (link_offsets or is_boxed_equation or _STATEMENT_CALL.match(fragment.text)):
            phrase.link_column = cell.column
    return phrases


def _is_joined(phrase: _Phrase, fragment: _Fragment, column_step: int) -> bool:
    if _STARTS_WITH_RELATION.match(fragment.text):  # after an empty cell, it may continue the chain above it
        return column_step < 2 or phrase.link_column is None
    return _is_incomplete(phrase.fragments)


def _unwrap_text_commands(text: str) -> str:
    """Return `text`, at the same length, with each text command and its dollar signs replaced by spaces."""
    return _TEXT_GROUP.sub(lambda match: " " * len(match[1]) + match[2].replace("$", " ") + " ", text)


def _unwrap_condition(text: str) -> str:
    """Return the condition `text`, at the same length, as math without text commands and without `since`."""
    if text.startswith("(") and text.endswith(")") and _ASSIGNMENT.match(text):
        text = f" {text[1:-1]} "
    return _REASON_WORD.sub(lambda word: " " * len(word[0]), _unwrap_text_commands(text))


def _extract_comparisons(fragment: _Fragment) -> list[_Fragment]:
    """Return the formulas of the comment `fragment` that are comparisons, as in `\\text{since $x > 0$}`."""

    def mask_prose(match: re.Match[str]) -> str:
        parts = match[2].split("$")
        masked = [part if index % 2 else "\0" * len(part) for index, part in enumerate(parts)]
        return "\0" * len(match[1]) + "\0".join(masked) + "\0"

    text = _REASON_WORD.sub(lambda word: "\0" * len(word[0]), _TEXT_GROUP.sub(mask_prose, fragment.text))
    if text.startswith("(") and text.endswith(")"):
        text = f"\0{text[1:-1]}\0"
    formulas = (_Fragment(fragment.offset + match.start(), match[0]) for match in re.finditer("[^\0]+", text))
    return [formula for formula in formulas if _HAS_COMPARISON.search(formula.text)]


def _is_comment(text: str) -> bool:
    """Return whether the annotation `text` is a comment, as opposed to a condition."""
    if text.startswith(("\\intertext", "\\shortintertext")) or _EQUATION_NUMBER.fullmatch(text):
        return True
    if not _PROSE.match(text) or _PROSE_CONDITION.match(text) or _SCALE_OR_MODULUS.match(text):
        return False
    if _STARTS_WITH_KEYWORD.match(text):  # `for the same reason` mentions no variable
        return not _MATH_IN_PROSE.search(_unwrap_text_commands(text))
    if not _HAS_COMPARISON.search(text):
        return True
    return not _LOGICAL_WORD.search(text) and bool(_extract_comparisons(_Fragment(0, text)))


def _format_comment(text: str) -> str:
    return " ".join(_TEXT_GROUP.sub(r"\2", text).split())


class _RowAssembler:
    """Classifies each phrase as a new equation, a continuation, a condition or a comment."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._rows: list[_RowBuilder] = []
        self._current: _RowBuilder | None = None
        self._rows_by_column: dict[int, _RowBuilder | None] = {}  # by the column of `=`; None for one in a comment
        self._prefix: list[_Phrase] = []  # comments and conditions that precede their equation
        self._block_start = 0  # the index of the first row of the last environment
        self._is_after_block = self._line_has_sides = False

    def finish_rows(self) -> list[_RowBuilder]:
        self._flush_prefix()
        return self._rows

    def add_phrase(self, phrase: _Phrase) -> None:
        text, cell, row = phrase.text, phrase.cell, self._current
        if self._prefix and _STARTS_WITH_RELATION.match(text):
            self._reject_inequality_chain(self._prefix[-1])
        if cell.separator >= NEWLINE and cell.separator != SEMICOLON:
            if self._rows:
                self._flush_prefix()
            self._line_has_sides = False
        if cell.separator == ENVIRONMENT_END:
            self._is_after_block = True
        if _STARTS_WITH_RELATION.match(text) and row:
            if target := self._rows_by_column.get(cell.column, row):
                self._continue_row(target, phrase)
            else:
                row.comments[-1:] = [" ".join((*row.comments[-1:], text))]
        elif row and self._is_continuation(row, phrase):
            self._continue_row(row, phrase)
        elif self._is_annotation(phrase):
            if row and (self._line_has_sides or self._is_after_block):
                self._annotate_row(row, phrase)
            else:
                self._prefix.append(phrase)
        elif row and phrase.link_column is None and cell.separator != ROW_BREAK and self._line_has_sides:
            self._annotate_row(row, phrase)  # the condition parser reports it
        else:
            self._start_row(phrase)

    def _reject_inequality_chain(self, previous: _Phrase) -> None:
        """Raise InputError if the line `previous`, which a relation continues, is an inequality and no condition."""
        is_condition = _PROSE.match(previous.text) or _STARTS_WITH_KEYWORD.match(previous.text)
        is_aligned = len(previous.fragments) > 1 or not self._rows
        if is_aligned and not is_condition and _HAS_COMPARISON.search(previous.text):
            raise make_position_error(self._text, previous.cell.start, describe_category(INEQUALITY))

    def _is_continuation(self, row: _RowBuilder, phrase: _Phrase) -> bool:
        text, cell = phrase.text, phrase.cell
        if cell.separator == SEMICOLON:
            return False
        if _is_incomplete(row.sides) or (_THEN.search(text[:20]) and _STARTS_WITH_KEYWORD.match(row.sides[0].text)):
            return True
        if self._is_annotation(phrase) and (row.is_equation or _PROSE.match(text)):
            return False
        if not row.is_equation:
            return cell.separator < ROW_BREAK or cell.is_multline or bool(_STARTS_WITH_OPERATOR.match(text))
        if cell.is_multline and cell.separator == ROW_BREAK:
            return True
        if not _STARTS_WITH_OPERATOR.match(text):
            return cell.separator == NEWLINE and phrase.link_column is None
        if phrase.link_column is None or not _STARTS_WITH_MINUS.match(text):
            return True
        # `- c = d` is a new equation, unless it is to the right of the `=` above it.
        return not self._line_has_sides and cell.column > row.column and cell.column >= max(self._rows_by_column or [0])

    def _is_annotation(self, phrase: _Phrase) -> bool:
        """Return whether `phrase` is a comment or a condition."""
        text, row = phrase.text, self._current
        is_trailing = self._line_has_sides and phrase.cell.separator != SEMICOLON
        if phrase.link_column is None:
            is_number = _EQUATION_NUMBER.fullmatch(text) and is_trailing and phrase.cell.separator == COLUMN
            is_assignment = is_trailing and _ASSIGNMENT.match(text)
            patterns = _PROSE.match, _STARTS_WITH_KEYWORD.match, _HAS_COMPARISON.search
            return bool(is_number or is_assignment or any(pattern(text) for pattern in patterns))
        if not (row and self._line_has_sides):
            return bool(row and (_REASON.match(text) or self._is_substitution_line(phrase)))
        if assignment := _ASSIGNMENT.match(text):
            last_text = (row.conditions or row.sides)[-1].text
            if (keyword := _KEYWORD.search(last_text)) and " = " in last_text[keyword.end() :]:
                return True
            variable = re.compile(rf"(?<![A-Za-z\\]){re.escape(assignment[1])}(?![A-Za-z])")
            return is_trailing and any(variable.search(fragment.text) for fragment in row.sides[-4:])
        return is_trailing and bool(_STARTS_WITH_KEYWORD.match(text) or _PROSE.match(text))

    def _is_substitution_line(self, phrase: _Phrase) -> bool:
        """Return whether `phrase` is like `where y = x + 1`, and unlike `for x > 0, a = b`."""
        text = phrase.text
        is_single = len(phrase.link_offsets) == 1 and not _HAS_COMPARISON.search(text) and "forall" not in text
        return is_single and bool(_STARTS_WITH_KEYWORD.match(text)) and not re.search(r"[:,∀]|\bthen\b", text)

    def _annotate_row(self, row: _RowBuilder, phrase: _Phrase) -> None:
        fragment = phrase.merge_fragments()
        if _is_comment(fragment.text):
            row.comments.append(_format_comment(fragment.text))
            if phrase.link_column is not None:
                self._rows_by_column.setdefault(phrase.link_column, None)
            conditions = _extract_comparisons(fragment)
        else:
            conditions = [fragment._replace(text=_unwrap_condition(fragment.text))]
        targets = self._rows[self._block_start :] if self._is_after_block else [row]
        for target in targets:
            target.conditions += conditions
        if len(targets) > 1 and sum(len(condition.text) for condition in row.conditions) > _MAX_SHARED_CHARACTERS:
            message = f"conditions of several equations may have {_MAX_SHARED_CHARACTERS:,} characters"
            raise make_position_error(self._text, phrase.cell.start, message)

    def _continue_row(self, row: _RowBuilder, phrase: _Phrase) -> None:
        self._move_inline_condition(row)
        row.extend_sides(phrase)
        self._select_row(row, phrase)

    def _move_inline_condition(self, row: _RowBuilder) -> None:
        """Move a condition that ends the sides of `row` so far, as in `a = b for x > 0`, behind the next side."""
        offset, text = row.sides[-1]
        if not row.link_offsets or _is_incomplete(row.sides):
            return
        search_start = max(row.link_offsets[-1] - offset, 0)
        if match := _INLINE_CONDITION.search(text, search_start):
            row.sides[-1] = _Fragment(offset, text[: match.start()])
            row.conditions.append(_Fragment(offset + match.start(), text[match.start() :]))

    def _start_row(self, phrase: _Phrase) -> None:
        if len(self._rows) >= _MAX_ROWS:
            raise InputError(f"a formula may have at most {_MAX_ROWS:,} equations")
        if not self._line_has_sides:
            self._rows_by_column.clear()
        if self._is_after_block:
            self._block_start = len(self._rows)
        self._rows.append(_RowBuilder(phrase.cell.column))
        if self._prefix and _THEN.search(phrase.text):  # `if x > 0 \quad then a = b` is one statement
            self._rows[-1].sides += [fragment for prefix in self._prefix for fragment in prefix.fragments]
            self._prefix.clear()
        self._rows[-1].extend_sides(phrase)
        self._select_row(self._rows[-1], phrase)

    def _select_row(self, row: _RowBuilder, phrase: _Phrase) -> None:
        self._current, self._line_has_sides, self._is_after_block = row, True, False
        if phrase.link_column is not None:
            self._rows_by_column[phrase.link_column] = row
        self._flush_prefix()

    def _flush_prefix(self) -> None:
        """Attach the pending comments and conditions to the current row. Without one, they are parsed as a row."""
        prefix, self._prefix = self._prefix, []
        for phrase in prefix:
            if self._current:
                offset, text = phrase.fragments[-1]
                phrase.fragments[-1] = _Fragment(offset, text.removesuffix(":"))
                self._annotate_row(self._current, phrase)
            else:
                self._start_row(phrase)
