"""Read macro definitions from a token stream, and expand calls by substitution within a work budget."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...common.errors import InputError
from ...common.input_files import FileFormatError
from .latex_tokens import Token, tokenize_latex

MAX_EXPANSION_DEPTH = 100
MAX_EXPANDED_CHARACTERS = 50_000  # for one displayed equation
_BASE_DOCUMENT_BUDGET = 500_000  # characters that all definitions and calls may read and produce
_BUDGET_PER_SOURCE_CHARACTER = 20

_DISPLAY_DELIMITER = re.compile(r"\$\$|\\[\[\]]|\\(?:begin|end)\{.*")
_PARAMETER_TEXT = re.compile(r"(?:#[1-9])*")


class MacroError(InputError):
    """A macro call that cannot be expanded. Only the enclosing equation is affected."""


class _Macro(NamedTuple):
    body: list[Token | int] | None  # an int is the index of an argument; None if the definition is unsupported
    parameter_count: int = 0
    default_argument: list[Token] | None = None  # if not None, the first argument is optional
    has_delimiter: bool = False  # whether a call may open or close a display
    allows_star: bool = False


class MacroExpander:
    """A token stream with pushback, and the macros that its document has defined so far."""

    def __init__(self) -> None:
        self._macros: dict[str, _Macro] = {r"\ensuremath": _Macro([0], 1), r"\xspace": _Macro([])}
        self._source_tokens: Iterator[Token] = iter(())
        self._pending_tokens: list[Token] = []  # a stack, which is read before `_source_tokens`
        self._document_budget = _BASE_DOCUMENT_BUDGET
        self._expanded_character_count = 0

    def load_source(self, source: str, first_line: int, *, strips_comments: bool) -> None:
        """Replace the stream with the tokens of `source`. The definitions are kept."""
        self._source_tokens = tokenize_latex(source, first_line, strips_comments=strips_comments)
        self._pending_tokens.clear()
        self._document_budget += _BUDGET_PER_SOURCE_CHARACTER * len(source)

    def read_token(self) -> Token | None:
        return self._pending_tokens.pop() if self._pending_tokens else next(self._source_tokens, None)

    def reset_equation_budget(self) -> None:
        self._expanded_character_count = 0

    def discard_expansions(self) -> None:
        """Remove the unread tokens that macro calls have produced."""
        while self._pending_tokens and self._pending_tokens[-1].expansion_depth:
            self._pending_tokens.pop()

    def is_macro(self, token: Token) -> bool:
        return token.text in self._macros and token.is_expandable

    def has_delimiter(self, token: Token) -> bool:
        """Return whether `token` is a macro whose expansion may open or close a display."""
        return self.is_macro(token) and self._macros[token.text].has_delimiter

    def expand_call(self, call: Token) -> None:
        """Read the arguments of the macro `call`, and push its expansion onto the stream."""
        macro = self._macros[call.text]
        if macro.body is None:
            raise MacroError(f"the macro {call.text} has an unsupported parameter specification")
        if call.expansion_depth >= MAX_EXPANSION_DEPTH:
            raise MacroError(f"the macro {call.text} is recursive, or nested more than {MAX_EXPANSION_DEPTH} deep")
        if macro.allows_star:
            self._skip_character("*")
        arguments = []
        if macro.default_argument is not None:
            argument = self._read_optional_argument()
            arguments.append(_move_to_line(macro.default_argument, call.line) if argument is None else argument)
        arguments += [self._read_argument(call) for _ in range(macro.parameter_count - len(arguments))]

        lengths = [sum(len(token.text) + 1 for token in argument) for argument in arguments]
        length = 1 + sum(lengths[item] if isinstance(item, int) else len(item.text) + 1 for item in macro.body)
        self._expanded_character_count += length
        self._charge_budget(min(length, MAX_EXPANDED_CHARACTERS), call)
        if self._expanded_character_count > MAX_EXPANDED_CHARACTERS:
            raise MacroError(
                f"the macro {call.text} makes the expansion longer than {MAX_EXPANDED_CHARACTERS:,} characters"
            )
        depth = call.expansion_depth + 1
        for item in reversed(macro.body):
            if isinstance(item, int):
                self._pending_tokens += [
                    Token(token.text, token.line, depth, token.is_expandable) for token in reversed(arguments[item])
                ]
            else:
                self._pending_tokens.append(Token(item.text, call.line, depth, item.is_expandable))

    def read_definition(self, command: Token) -> None:
        """Read and store the definition that starts with `command`, one of DEFINITION_COMMANDS."""
        self._skip_character("*")
        name = "".join(token.text for token in self._read_argument(command)).strip()
        is_internal = self._skip_character("@")  # the tokenizer ends a name such as `\a@b` before the @
        macros = _DEFINITION_READERS[command.text](self, command, name)
        if not is_internal and not (command.text == r"\providecommand" and name in self._macros):
            self._macros.update((key, macro) for key, macro in macros.items() if key[:1] == "\\")

    def _read_newcommand(self, command: Token, name: str) -> dict[str, _Macro]:
        count_text = "".join(token.text for token in self._read_optional_argument() or ()).strip() or "0"
        default_argument = self._read_optional_argument()
        body = self._read_argument(command)
        if not re.fullmatch("[0-9]", count_text):
            return {name: _Macro(None)}
        return {name: self._compile_macro(body, int(count_text), default_argument)}

    def _read_newenvironment(self, command: Token, name: str) -> dict[str, _Macro]:
        opening = self._read_newcommand(command, rf"\begin{{{name}}}")
        closing = self._compile_macro(self._read_argument(command))
        return {**opening, rf"\end{{{name}}}": closing}

    def _read_def(self, command: Token, name: str) -> dict[str, _Macro]:
        parameter_text = ""
        while (token := self.read_token()) and token.text != "{":
            parameter_text += token.text
        parameter_text = parameter_text.strip()
        body = self._read_group(command, "}")
        if not _PARAMETER_TEXT.fullmatch(parameter_text):
            return {name: _Macro(None)}
        return {name: self._compile_macro(body, min(parameter_text.count("#"), 9))}

    def _read_let(self, command: Token, name: str) -> dict[str, _Macro]:
        self._skip_character("=")
        if (target := self._read_non_space()) is None:
            return {}
        return {name: self._macros.get(target.text) or self._compile_macro([target._replace(is_expandable=False)])}

    def _read_operator(self, command: Token, name: str) -> dict[str, _Macro]:
        body = [*tokenize_latex(r"\operatorname{"), *self._read_argument(command), Token("}", 0)]
        return {name: self._compile_macro(body)}

    def _read_paired_delimiter(self, command: Token, name: str) -> dict[str, _Macro]:
        left, right = self._read_argument(command), self._read_argument(command)
        body: list[Token | int] = [Token(r"\left", 0), *left, 0, Token(r"\right", 0), *right]
        return {name: _Macro(body, 1, allows_star=True)}

    def _read_document_command(self, command: Token, name: str) -> dict[str, _Macro]:
        specification = "".join(token.text for token in self._read_argument(command)).replace(" ", "")
        body = self._read_argument(command)
        is_supported = re.fullmatch("m{0,9}", specification)
        return {name: self._compile_macro(body, len(specification)) if is_supported else _Macro(None)}

    def _compile_macro(
        self, tokens: list[Token], parameter_count: int = 0, default_argument: list[Token] | None = None
    ) -> _Macro:
        """Return the macro with the body `tokens`, in which `#1` becomes the index 0 and `##` becomes `#`."""
        body: list[Token | int] = []
        follows_hash = False
        for token in tokens:
            if follows_hash and token.text and token.text[0] in "123456789"[:parameter_count]:
                body[-1:] = [int(token.text[0]) - 1, token._replace(text=token.text[1:])]
            elif not (follows_hash and token.text == "#"):
                body.append(token)
            follows_hash = token.text == "#" and not follows_hash
        has_delimiter = any(_DISPLAY_DELIMITER.fullmatch(token.text) or self.has_delimiter(token) for token in tokens)
        return _Macro(body, parameter_count, default_argument, has_delimiter)

    def _read_non_space(self) -> Token | None:
        """Return the next token that is not whitespace. Of a run of text, only the first character is consumed."""
        while token := self.read_token():
            if token.text[:1] in ("\\", "$", "%"):
                return token
            if text := token.text.lstrip():
                if text[1:]:
                    self._charge_budget(len(text) // 100, token)  # the remainder is copied
                    self._pending_tokens.append(token._replace(text=text[1:]))
                return token._replace(text=text[0])
        return None

    def _skip_character(self, character: str) -> bool:
        """Consume `character` if it is the next one after whitespace, and return whether it was."""
        token = self._read_non_space()
        if token and token.text != character:
            self._pending_tokens.append(token)
        return token is not None and token.text == character

    def _read_optional_argument(self) -> list[Token] | None:
        return self._read_group(Token("[", 0), "]") if self._skip_character("[") else None

    def _read_argument(self, command: Token) -> list[Token]:
        token = self._read_non_space()
        if token is None or token.text in ("}", "$$", r"\]") or token.text.startswith(r"\end{"):
            self._pending_tokens += [token] if token else []
            raise MacroError(f"{command.text} is missing an argument")
        return self._read_group(command, "}") if token.text == "{" else [token]

    def _read_group(self, command: Token, closing_text: str) -> list[Token]:
        """Return the tokens before the next `closing_text` outside braces. If there is none, consume nothing."""
        tokens: list[Token] = []
        brace_depth = 0
        while len(tokens) < MAX_EXPANDED_CHARACTERS and (token := self.read_token()):
            self._charge_budget(1, token)
            if token.text == closing_text and brace_depth == 0:
                return tokens
            brace_depth += (token.text == "{") - (token.text == "}")
            tokens.append(token)
        self._pending_tokens += reversed(tokens)
        raise MacroError(f"the argument after {command.text} has no closing '{closing_text}'")

    def _charge_budget(self, cost: int, token: Token) -> None:
        self._document_budget -= cost
        if self._document_budget < 0:
            raise FileFormatError(
                f"macro expansion exceeds {_BUDGET_PER_SOURCE_CHARACTER} times the length of the document",
                f"line {token.line}",
            )


def _move_to_line(tokens: Iterable[Token], line: int) -> list[Token]:
    return [token._replace(line=line) for token in tokens]


_DEFINITION_READERS = {
    f"\\{name}": reader
    for names, reader in {
        "newcommand renewcommand providecommand DeclareRobustCommand": MacroExpander._read_newcommand,
        "newenvironment renewenvironment": MacroExpander._read_newenvironment,
        "def gdef edef xdef": MacroExpander._read_def,
        "let": MacroExpander._read_let,
        "DeclareMathOperator": MacroExpander._read_operator,
        "DeclarePairedDelimiter": MacroExpander._read_paired_delimiter,
        "NewDocumentCommand RenewDocumentCommand": MacroExpander._read_document_command,
    }.items()
    for name in names.split()
}
DEFINITION_COMMANDS = frozenset(_DEFINITION_READERS)
