"""Which calls may register something with a library, judged by the application's text and the library's function.

A call that is named like a registration is taken for one. Any other is a candidate if it may be handed the
application's code, and what it then does with that code decides.
"""

import dis
import functools
import inspect
import re
from collections.abc import Iterable
from types import CodeType, FunctionType
from typing import NamedTuple

from indoubt.process.memory import owners

_KINDS = "handler|listener|processor|hook|callback|observer|subscriber|receiver|middleware|filter|job|plugin|route|rule"
_REGISTERS = re.compile(rf"(register|listen|subscribe)\w*|(add|attach|install)\w*?(?i:{_KINDS})s?")
_CALLBACK = re.compile(rf"\b(f|fn|cb|app|slot|target|lambda|partial)\b|func|factory|callable|{_KINDS}", re.IGNORECASE)
# Nearly always a list's, a dict's or the world's own. Hooks on them would cost every run something.
_TOO_COMMON = frozenset({"append", "extend", "insert", "update", "get", "pop", "remove", "setdefault", "run"})
_KEEPS = frozenset({"append", "appendleft", "extend", "insert", "add"})
_CALL = re.compile(r"\b([a-z]\w*+)\((?=((?:[^()]++|\([^()]*+\))*+)(\)\()?)")
_DECORATOR = re.compile(r"^[ \t]*@(?:\w+\.)*(\w+)", re.MULTILINE)
_ARGUMENT = re.compile(r"(?<![\"'])\b[A-Za-z_]\w*+(?![=.\"'])")
_DEFINED = re.compile(rb"\b(?:def|class) (\w+)")


class _Text(NamedTuple):
    defined: frozenset[str]
    arguments: dict[str, set[str]]  # the words that each name is called with
    decorators: frozenset[str]


class Calls(NamedTuple):
    """By name, of those in the application's functions."""

    names: frozenset[str]
    decorators: frozenset[str]  # those of them that may be called for a decorator

    @classmethod
    def in_files(cls, files: Iterable[str]) -> "Calls":
        texts = list(map(_text_of, files))
        code = frozenset[str]().union(*(each.defined for each in texts))
        direct = (
            name
            for each in texts
            for name, words in each.arguments.items()
            if is_named_so(name) or not code.isdisjoint(words) or any(map(_is_word_for_code, words))
        )
        decorators = frozenset[str]().union(*(each.decorators for each in texts))
        return cls(decorators | (frozenset(direct) - _TOO_COMMON), decorators)

    def may_register(self, name: str, function: FunctionType) -> bool:
        if is_named_so(name):
            return True
        inner = inspect.unwrap(function, stop=lambda each: type(vars(each).get("__wrapped__")) is not FunctionType)
        may_keep = _takes_code(inner) or (name in self.decorators and _gives_code(inner))
        # One that reads its caller's frame would find the hook's.
        return may_keep and not any("frame" in each for each in owners.names_in(inner.__code__))


@functools.cache
def is_named_so(name: str) -> bool:
    return _REGISTERS.fullmatch(name) is not None


@functools.cache
def _is_word_for_code(word: str) -> bool:
    return _CALLBACK.search(word) is not None


@functools.cache
def _text_of(file: str) -> _Text:
    bodies = owners.function_bodies_in(file)
    arguments: dict[str, set[str]] = {}
    decorators = set(_DECORATOR.findall(bodies))
    for name, given, is_called_in_turn in _CALL.findall(bodies):
        arguments.setdefault(name, set()).update(_ARGUMENT.findall(given))
        decorators.update([name] if is_called_in_turn else [])
    return _Text(
        frozenset(map(bytes.decode, _DEFINED.findall(owners.source_in(file)))), arguments, frozenset(decorators)
    )


@functools.cache
def _takes_code(function: FunctionType) -> bool:
    code, hints = function.__code__, _hints_of(function)
    if not (parameters := set(code.co_varnames[: code.co_argcount]) - {"self", "cls"}):
        return bool(code.co_flags & inspect.CO_VARARGS)
    is_said_to = any(_is_word_for_code(name) or "Callable" in hints.get(name, "") for name in parameters)
    return is_said_to or _keeps_one_of(parameters, code)


def _gives_code(function: FunctionType) -> bool:
    inner = (each.co_name for each in function.__code__.co_consts if type(each) is CodeType)
    return any(map(str.isidentifier, inner)) or "Callable" in _hints_of(function).get("return", "")


def _hints_of(function: FunctionType) -> dict[str, str]:
    try:
        return {name: str(hint) for name, hint in function.__annotations__.items()}
    except Exception:  # Python 3.14 evaluates them now, and one may name what only a type checker imports
        return {}


def _keeps_one_of(parameters: set[str], code: CodeType) -> bool:
    """As in `self._steps.append(step)` or `.append((rank, step))`."""
    steps = [] if _KEEPS.isdisjoint(code.co_names) else list(dis.get_instructions(code))
    kept = (each for at, step in enumerate(steps) if step.argval in _KEEPS for each in steps[at + 1 : at + 4])
    return any(each.opname.startswith("LOAD_FAST") and not parameters.isdisjoint(_names_at(each)) for each in kept)


def _names_at(step: dis.Instruction) -> tuple[str, ...]:
    """From Python 3.13, one instruction may load two variables."""
    return step.argval if type(step.argval) is tuple else (step.argval,)
