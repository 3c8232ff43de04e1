"""Recognize notation that states no identity, such as a derivative or an integral, so that an error can name it."""

from __future__ import annotations

import re

from ..expressions.names import is_differential

DERIVATIVE, INEQUALITY = "a derivative", "an inequality"

# By category: its symbols, LaTeX commands and environments, and its function names in computer algebra systems.
# The first category in a formula names it: an integral contains a differential, and a matrix an ellipsis.
_SPELLINGS = {
    "an integral": r"∫ ∬ ∭ ∮ \int \iint \iiint \oint \intop \smallint int integral integrate",
    DERIVATIVE: r"' ′ ″ ‴ ’ ∂ ∇ ⅆ \prime \partial \nabla \dot \ddot \dddot \dv \pdv \odv \dd \diff \differentialD "
    "diff deriv derivative grad",
    "a limit": r"→ \lim \limsup \liminf \to lim limit limsup liminf",
    "a matrix": r"\det \matrix \pmatrix {matrix} {pmatrix} {bmatrix} {Bmatrix} {vmatrix} {Vmatrix} {smallmatrix} "
    "det determinant matrix immutabledensematrix",
    "a vector": r"\vec \overrightarrow",
    "a definition by cases": r"\cases {cases} {dcases} {rcases} {numcases} piecewise",
    "an approximation": r"≈ ≃ ≅ ∼ ≒ ≐ ~ \approx \approxeq \thickapprox \sim \simeq \cong \doteq \asymp",
    "a definition": r":= =: ≔ ≝ ≜ \coloneqq \coloneq \eqqcolon \triangleq \defeq",
    "an ellipsis": r"... … ⋯ ⋮ ⋱ \dots \ldots \cdots \vdots \ddots \dotsb \dotsc \dotsm \dotso",
    "a congruence": r"\pmod \mod \bmod mod",
    "an implication": r"⇒ ⇔ ⟹ ⟺ \implies \iff \Rightarrow \Leftrightarrow \Longrightarrow \Longleftrightarrow",
    INEQUALITY: r"≪ ≫ \ll \gg strictlessthan strictgreaterthan lessthan greaterthan unequality",
}
_CATEGORIES = {spelling: category for category, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_PRIORITIES = {category: index for index, category in enumerate(_SPELLINGS)}
_LATEX_SPELLING = re.compile(r"\\\\|\\begin\s*(\{[A-Za-z]+)\*?\}|\\[A-Za-z]+|\.\.\.|:=|[^\x00-\x7f]")


def describe_category(category: str) -> str:
    """Return the error message for notation of this `category`, such as "an integral"."""
    return f"cannot read {category}: only identities between closed-form expressions are checked"


def describe_unsupported(lexeme: str) -> str | None:
    """Return the error message that names the category of `lexeme`, or None if it has no category."""
    category = _CATEGORIES.get(lexeme) or _CATEGORIES.get(lexeme.partition("_")[0].lower())
    if not category and len(lexeme) > 2 and is_differential(lexeme):
        category = DERIVATIVE
    return category and describe_category(category)


def find_unsupported_latex(text: str) -> tuple[int, str] | None:
    """Return the offset and the error message of the most specific unsupported notation in `text`, or None."""
    matches = [
        (_PRIORITIES[category], match.start(), category)
        for match in _LATEX_SPELLING.finditer(text)
        if (category := _CATEGORIES.get(f"{match[1]}}}" if match[1] else match[0]))
    ]
    if not matches:
        return None
    _, offset, category = min(matches)
    return offset, describe_category(category)
