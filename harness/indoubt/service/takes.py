"""What an operation does with each of its parameters, so that none is ignored in silence."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from indoubt.core.errors import UsageError
from indoubt.core.objects import Object
from indoubt.service.call import not_modelled

ECHOED, NO_BEARING, NOT_MODELLED = "~", "-", "?"
_WORD = re.compile(r"[{}]|[^\s{}]+")
_EMPTY: tuple[Any, ...] = (None, "", [], {})


@dataclass(frozen=True, slots=True)
class Taken:
    mark: str = ""  # none if it is acted on
    members: "Takes | None" = None
    harmless: frozenset[str] = frozenset()  # the values of one that is not modelled which ask for nothing

    def is_missed(self, value: Any) -> bool:
        return self.mark == NOT_MODELLED and value not in _EMPTY and str(value).lower() not in self.harmless


_UNDECLARED = Taken(NOT_MODELLED)


class Takes:
    """The parameters of an operation, or the members of one of them.

    | `amount`            | is acted on. If it holds an object, or a list of them, braces must name the members |
    | `card{number ~name}`| is acted on, and these are its members                                              |
    | `~description`      | is only kept and shown again, with all that it holds                                |
    | `-locale`           | has no bearing on anything that the fake shows                                      |
    | `?coupon`           | is not modelled, as is any name that is left out                                    |
    | `?async=false|0`    | is not modelled, unless it has one of these values                                  |
    | `*`                 | stands for any other name, and for all that it holds: `metadata{*}`                 |

    A parameter that is null or empty asks for nothing, and so is never missed.
    """

    def __init__(self, names: Mapping[str, Taken]) -> None:
        self._names, self._other = names, names.get("*", _UNDECLARED)
        self._plain = {name for name, taken in names.items() if taken == Taken()}
        self._echoed = [name for name, taken in names.items() if taken.mark == ECHOED]

    @staticmethod
    @cache
    def of(text: str) -> "Takes":
        """Of a name that is written twice, the later counts."""
        depths = [0]
        for brace in re.findall("[{}]", text):
            depths.append(depths[-1] + (1 if brace == "{" else -1))
        if min(depths) < 0 or depths[-1] or re.search(r"(^|[\s{}]){", text):
            raise UsageError(f"each {{ in `takes` must follow a name and be closed: {text!r}")
        return _parsed(iter(_WORD.findall(text)))

    def __getitem__(self, name: str) -> Taken:
        return self._names.get(name, self._other)

    def known(self) -> set[str]:
        return {name for name, taken in self._names.items() if taken.mark != NOT_MODELLED}

    def lists(self, name: str) -> bool:
        return name in self._names

    def check(self, given: Object, outer: str = "") -> str | None:
        """Fails the test on a parameter that is not modelled.

        It returns the name of a member that turned up inside a plain value. The vendor may refuse that as a wrong
        type, so it is not modelled only if the request is accepted.
        """
        stray = None
        for name, value in dict.items(given):
            if name in self._plain and not isinstance(value, dict | list):
                continue
            taken, full = self[name], f"{outer}[{name}]" if outer else name
            if taken.is_missed(value):
                raise not_modelled(full)
            if taken.members or (not taken.mark and name in self._names):
                for part in parts_of(value):
                    inside = (
                        taken.members.check(part, full) if taken.members else f"{full}[{next(iter(dict.keys(part)))}]"
                    )
                    stray = stray or inside
        return stray

    def echoed(self, given: Object) -> Object:
        return {name: given[name] for name in self._echoed if name in given}


def parts_of(value: Any) -> Iterator[Object]:
    """The objects that a value is or lists. A form's array is a dict that is keyed by position."""
    if isinstance(value, dict) and not all(str(key).isdecimal() for key in dict.keys(value)):
        yield value
    elif isinstance(value, dict | list):
        for item in dict.values(value) if isinstance(value, dict) else value:
            yield from parts_of(item)


def left_out(value: Any, parameter: str) -> Any:
    """A copy without that parameter, in every item of a list on the way to it."""
    if isinstance(value, list):
        return [left_out(each, parameter) for each in value]
    if not isinstance(value, dict):
        return value
    name, _, inside = re.sub(r"\[\d*\]", "", parameter).replace("]", "", 1).partition("[")
    return {
        key: left_out(each, inside if key == name else parameter) if key == name or key.isdecimal() else each
        for key, each in value.items()
        if inside or key != name
    }


def _split_mark(word: str) -> tuple[str, Taken]:
    mark = word[0] if word[0] in (ECHOED, NO_BEARING, NOT_MODELLED) else ""
    name, values = word.removeprefix(mark), ""
    if mark == NOT_MODELLED:
        name, _, values = name.partition("=")
    return name.removesuffix("!"), Taken(mark, harmless=frozenset(values.lower().split("|")) - {""})


def _parsed(words: Iterator[str]) -> Takes:
    names: dict[str, Taken] = {}
    name = ""
    for word in words:
        if word == "}":
            break
        if word == "{":
            names[name] = Taken(names[name].mark, _parsed(words))
        else:
            name, taken = _split_mark(word)
            names[name] = taken
    return Takes(names)
