"""Validation of the arguments of public functions against their type annotations.

Annotations are compiled on a function's first call, so decorating costs no start-up time.
"""

from __future__ import annotations

import functools
import operator
import os
import reprlib
import sys
from collections import abc
from collections.abc import Callable, Collection, Iterable, Mapping
from types import NoneType, UnionType
from typing import Any, ClassVar, NamedTuple, NoReturn, TypeVar, Union, cast, get_args, get_origin, overload

from .errors import InputError

Target = TypeVar("Target", bound=Callable[..., Any])
Parser = Callable[[object], Any]
_LIST_TYPES = (list, set, frozenset, tuple, abc.Sequence, abc.Collection, abc.Iterable)
_DESCRIPTIONS = {NoneType: "None", str: "a string", os.PathLike: "a path", type: "a class", abc.Callable: "a function"}
_TREE_DESCRIPTION = "text, a SymPy object or an EquationTree"


class Parsable:
    """Base class of EquationTree. A parameter annotated with a subclass also accepts text or a SymPy object."""

    __slots__ = ()
    _parser: ClassVar[Parser]


def register_tree_parser(parser: Parser) -> None:
    """Make `parser` the default conversion of tree arguments.

    The parser depends on the modules whose arguments it converts, so the package's `__init__.py` injects it.
    """
    Parsable._parser = parser


@overload
def validate_arguments(target: Target, /) -> Target: ...
@overload
def validate_arguments(
    *, on_error: bool = False, parser: Parser | None = None, **annotations: Any
) -> Callable[[Target], Target]: ...
def validate_arguments(
    target: Any = None, /, *, on_error: bool = False, parser: Parser | None = None, **annotations: Any
) -> Any:
    """Make a function, or the constructor of a class, raise an InputError that names an invalid argument.

    Text for an EquationTree is parsed, with `parser` if given. NumPy integers become `int`. With `on_error`, for hot
    paths that raise on every invalid argument, validation runs only after the call has raised. `annotations` replace
    those of the named parameters: `object` marks one that the function validates itself.
    """
    if target is None:
        return functools.partial(validate_arguments, on_error=on_error, parser=parser, **annotations)
    if isinstance(target, type):
        name = "__new__" if issubclass(target, tuple) else "__init__"
        validator = _CallValidator(getattr(target, name), annotations, parser, target)
        setattr(target, name, _wrap_function(validator, on_error))
        return target
    return _wrap_function(_CallValidator(target, annotations, parser), on_error)


def validate_call(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], **annotations: Any
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the converted `args` and `kwargs` for a `function` that cannot be decorated, or raise an InputError."""
    validator = _CallValidator(function, annotations)
    validator.check_binding(args, kwargs)
    return validator.convert_arguments(args, kwargs)


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise an InputError unless `value`, the argument `name`, is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        hint = format_suggestion(value, choices)
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {_format_value(value)}{hint}")


def parse_argument(name: str, value: object, parser: Parser | None = None) -> Any:
    """Parse `value`, the argument `name`, with `parser` or the registered one. An InputError names the argument."""
    _require_parsable(name, value)
    try:
        return (parser or Parsable._parser)(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _require_parsable(name: str, value: object) -> None:
    """Raise an InputError unless `value`, the argument `name`, is of a type that the parsers accept."""
    if not (isinstance(value, str) or _is_tree_or_sympy(value)):
        raise InputError(f"{name} must be {_TREE_DESCRIPTION}, not {_format_value(value)}") from None


def format_suggestion(value: object, choices: Iterable[str]) -> str:
    """Return a did-you-mean suffix with the choice closest to `value`, or "" if none is close."""
    from difflib import get_close_matches

    matches = get_close_matches(str(value), list(choices), n=1)
    return f": did you mean {matches[0]!r}?" if matches else ""


def _wrap_function(validator: _CallValidator, on_error: bool) -> Callable[..., Any]:
    function = validator.function

    def validate_before(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = validator.convert_arguments(args, kwargs)
        try:
            return function(*args, **kwargs)
        except (TypeError, InputError):
            validator.check_binding(args, kwargs)
            validator.check_sources(args, kwargs)
            raise

    def validate_after(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception:
            validator.check_binding(args, kwargs)
            validator.check_sources(args, kwargs)
            validator.convert_arguments(args, kwargs)
            raise

    return functools.wraps(function)(validate_after if on_error else validate_before)


class _TypeMismatchError(Exception):
    """A value is not of a rule's type. An invalid item inside a value of that type is an InputError."""


class _Rule(NamedTuple):
    description: str
    valid_types: frozenset[type]  # exact types that need no call of `convert`
    convert: Callable[[Any, str], Any]  # takes the value and its name

    def convert_argument(self, value: Any, name: str) -> Any:
        if type(value) in self.valid_types:
            return value
        try:
            return self.convert(value, name)
        except _TypeMismatchError:
            raise InputError(f"{name} must be {self.description}, not {_format_value(value)}") from None


class _CallValidator:
    def __init__(
        self,
        function: Callable[..., Any],
        annotations: dict[str, Any],
        parser: Parser | None = None,
        owner: type | None = None,
    ) -> None:
        self.function, self._annotations, self._parser, self._owner = function, annotations, parser, owner

    @functools.cached_property
    def _signature(self) -> Any:
        import inspect

        return inspect.signature(self.function)

    @functools.cached_property
    def _types(self) -> dict[str, Any]:
        """The evaluated annotation of each parameter."""
        module_name = (self._owner or self.function).__module__
        return {
            name: self._annotations.get(name) or _evaluate_annotation(parameter.annotation, module_name)
            for name, parameter in self._signature.parameters.items()
            if parameter.annotation is not parameter.empty or name in self._annotations
        }

    @functools.cached_property
    def _rules(self) -> tuple[dict[str, _Rule], list[tuple[int, str, _Rule]], tuple[int, str, _Rule] | None]:
        """The rules by keyword, those of the positional parameters with their indices, and that of `*args`."""
        by_keyword, positional, variadic = {}, [], None
        for index, (name, parameter) in enumerate(self._signature.parameters.items()):
            if parameter.kind is parameter.VAR_KEYWORD or name in ("self", "cls"):
                continue
            if (rule := _compile_rule(self._types.get(name, Any), self._parser)) is None:
                continue
            if parameter.kind is parameter.VAR_POSITIONAL:
                variadic = index, name, rule
                continue
            by_keyword[name] = rule
            if parameter.kind is not parameter.KEYWORD_ONLY:
                positional.append((index, name, rule))
        return by_keyword, positional, variadic

    def convert_arguments(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        by_keyword, positional, variadic = self._rules
        for index, name, rule in positional:
            if index >= len(args):
                break
            if type(args[index]) not in rule.valid_types:
                args = (*args[:index], rule.convert_argument(args[index], name), *args[index + 1 :])
        if variadic:
            start, name, rule = variadic
            args = (*args[:start], *(rule.convert_argument(value, f"each of {name}") for value in args[start:]))
        for name, value in kwargs.items():
            if name in by_keyword and type(value) not in by_keyword[name].valid_types:
                kwargs[name] = by_keyword[name].convert_argument(value, name)
        return args, kwargs

    def check_binding(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """Raise an InputError for an unknown, missing, repeated or surplus argument."""
        title = (self._owner or self.function).__qualname__.removesuffix(".__init__")
        parameters = self._signature.parameters
        variadic = {name: p.kind is p.VAR_KEYWORD for name, p in parameters.items() if p.kind.name.startswith("VAR")}
        if not any(is_keyword and self._types.get(name) is not NoReturn for name, is_keyword in variadic.items()):
            names = [name for name in parameters if name not in ("self", "cls", "_cls", *variadic)]
            for keyword in kwargs:
                if keyword not in names:
                    hint = format_suggestion(keyword, names) or f": it takes {', '.join([*names] or variadic)}"
                    raise InputError(f"{title}() has no argument {keyword!r}{hint}") from None
        try:
            self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise InputError(f"{title}(): {error}") from None

    def check_sources(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """After a failed call, raise an InputError for a parameter annotated `object` that no parser accepts."""
        for name, value in self._signature.bind(*args, **kwargs).arguments.items():
            if self._types.get(name) is object and name not in self._annotations and not isinstance(value, Mapping):
                _require_parsable(name, value)


def _evaluate_annotation(annotation: Any, module_name: str) -> Any:
    """Evaluate a postponed annotation. A name imported only for type checking is a package export, or else Any."""
    if not isinstance(annotation, str):
        return annotation
    code, module = compile(annotation, "<annotation>", "eval"), sys.modules[module_name]
    package = sys.modules[module_name.partition(".")[0]]
    missing_names = set(code.co_names) - vars(module).keys() - vars(sys.modules["builtins"]).keys()
    try:
        return eval(code, vars(module), {name: getattr(package, name, Any) for name in missing_names})
    except TypeError:  # Any was subscripted
        return Any


def _compile_rule(annotation: Any, parser: Parser | None) -> _Rule | None:
    """Return the rule for an evaluated annotation, or None if it admits every value."""
    if isinstance(annotation, TypeVar):
        return _compile_rule(annotation.__bound__ or Any, parser)
    origin, parameters = get_origin(annotation) or annotation, get_args(annotation)
    if hasattr(origin, "__value__"):  # a `type` alias, as NDArray is in NumPy 2.5
        return _compile_rule(origin.__value__, parser)
    if origin in (Union, UnionType):
        rules = [_compile_rule(parameter, parser) for parameter in parameters]
        return None if None in rules else _compile_union(cast("list[_Rule]", rules))
    if origin in (Any, object) or not isinstance(origin, type):
        return None
    if origin in _SCALAR_RULES:
        return _SCALAR_RULES[origin]
    if origin in _LIST_TYPES:
        is_uniform = origin is not tuple or ... in parameters or len(set(parameters)) == 1
        return _compile_list(origin, _compile_rule(parameters[0], parser) if parameters and is_uniform else None)
    if origin in (dict, abc.Mapping):
        return _compile_mapping(_compile_rule(parameters[1], parser) if parameters else None)
    if issubclass(origin, Parsable):
        return _compile_tree(origin, parser)
    if origin.__name__ == "ndarray":
        return _compile_predicate("an array", origin, lambda value: hasattr(value, "shape") or type(value) is list)
    description = _DESCRIPTIONS.get(origin, f"an instance of {origin.__name__}")
    exact_type = type if origin is abc.Callable else origin
    return _compile_predicate(description, exact_type, lambda value: isinstance(value, origin))


def _compile_predicate(description: str, exact_type: type, is_valid: Callable[[Any], bool]) -> _Rule:
    def convert_value(value: Any, name: str) -> Any:
        if not is_valid(value):
            raise _TypeMismatchError
        return value

    return _Rule(description, frozenset({exact_type}), convert_value)


def _compile_union(rules: list[_Rule]) -> _Rule:
    def convert_value(value: Any, name: str) -> Any:
        for rule in rules:
            try:
                return rule.convert(value, name)
            except _TypeMismatchError:
                continue
        raise _TypeMismatchError

    descriptions = dict.fromkeys(rule.description for rule in rules)
    if _TREE_DESCRIPTION in descriptions or "a path" in descriptions:
        descriptions.pop("a string", None)
    return _Rule(" or ".join(descriptions), frozenset().union(*(rule.valid_types for rule in rules)), convert_value)


def _compile_list(origin: type, item_rule: _Rule | None) -> _Rule:
    def convert_value(values: Any, name: str) -> Any:
        is_scalar = isinstance(values, str | bytes) or getattr(values, "ndim", None) == 0
        if is_scalar or not isinstance(values, Iterable) or (isinstance(values, Mapping) and origin is abc.Sequence):
            raise _TypeMismatchError
        is_collection = isinstance(values, Collection)
        if item_rule is None:
            return values if is_collection or origin is abc.Iterable else list(values)
        if is_collection and item_rule.valid_types.issuperset(map(type, values)):
            return values
        if not is_collection and origin is abc.Iterable:  # a stream stays lazy
            return (item_rule.convert_argument(item, f"{name}[{index}]") for index, item in enumerate(values))
        items = list(values)
        converted = [item_rule.convert_argument(item, f"{name}[{index}]") for index, item in enumerate(items)]
        if is_collection and all(map(operator.is_, items, converted)):
            return values
        return tuple(converted) if origin is tuple else converted

    return _Rule("a list", frozenset(), convert_value)


def _compile_mapping(value_rule: _Rule | None) -> _Rule:
    def convert_value(mapping: Any, name: str) -> Any:
        if not isinstance(mapping, Mapping):
            raise _TypeMismatchError
        if value_rule is None or value_rule.valid_types.issuperset(map(type, mapping.values())):
            return mapping
        converted = {key: value_rule.convert_argument(value, f"{name}[{key!r}]") for key, value in mapping.items()}
        return mapping if all(map(operator.is_, mapping.values(), converted.values())) else converted

    return _Rule("a dict", frozenset(), convert_value)


def _compile_tree(tree_class: type, parser: Parser | None) -> _Rule:
    def convert_value(value: Any, name: str) -> Any:
        if not (isinstance(value, str) or _is_tree_or_sympy(value)):
            raise _TypeMismatchError
        return parse_argument(name, value, parser)

    return _Rule(_TREE_DESCRIPTION, frozenset({tree_class}), convert_value)


def _is_tree_or_sympy(value: object) -> bool:
    return isinstance(value, Parsable) or hasattr(value, "free_symbols")


def _convert_integer(value: Any, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise _TypeMismatchError from None


def _is_number(value: Any) -> bool:
    if isinstance(value, str | bytes) or getattr(value, "ndim", 0) > 0:
        return False
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _format_value(value: object) -> str:
    is_builtin = type(value).__module__ == "builtins"
    return reprlib.repr(value) if is_builtin else f"a value of type {type(value).__name__}"


_SCALAR_RULES = {
    int: _Rule("an integer", frozenset({int}), _convert_integer),
    float: _compile_predicate("a number", float, _is_number)._replace(valid_types=frozenset({float, int})),
    complex: _compile_predicate("a number", complex, lambda value: hasattr(value, "imag") or _is_number(value)),
    bool: _compile_predicate("True or False", bool, lambda value: _is_number(value) and value in (0, 1)),
}
