"""Notes which parameters a handler reads. Only `check_service` watches, so a call in a world pays nothing for it."""

from collections.abc import Iterable, Iterator
from typing import Any

from indoubt.core.objects import Object
from indoubt.service.takes import ECHOED, NO_BEARING, NOT_MODELLED, Takes, parts_of

Path = tuple[str, ...]
_WHOLE = "*"


class Watched(dict[str, Any]):
    """To copy it, or go through it, is to read every member."""

    def __init__(self, members: Object, path: Path, read: set[Path]) -> None:
        super().__init__(members)
        self._path, self._read = path, read

    def checked_as(self, checked: Object, takes: Takes) -> "Watched":
        """The copy that a check of its types has made, which is no reading of it."""
        excuse(self, takes)
        return Watched(checked, self._path, self._read)

    def __getitem__(self, name: str) -> Any:
        self._note([name])
        return super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        self._note([str(name)])
        return super().__contains__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self._note([name])
        return super().get(name, default)

    def pop(self, name: str, *default: Any) -> Any:
        self._note([name])
        return super().pop(name, *default)

    def setdefault(self, name: str, default: Any = None) -> Any:
        self._note([name])
        return super().setdefault(name, default)

    def __iter__(self) -> Iterator[str]:
        self._note(super().keys())
        return super().__iter__()

    def items(self) -> Any:
        self._note(super().keys())
        return super().items()

    def values(self) -> Any:
        self._note(super().keys())
        return super().values()

    def __deepcopy__(self, memo: object) -> Object:
        return {name: plain(value) for name, value in self.items()}

    def _note(self, names: Iterable[str]) -> None:
        self._read.update((*self._path, name) for name in names)


def watched(value: Any, read: set[Path], path: Path = ()) -> Any:
    if isinstance(value, dict):
        return Watched({name: watched(each, read, (*path, name)) for name, each in dict.items(value)}, path, read)
    return [watched(each, read, path) for each in value] if isinstance(value, list) else value


def plain(value: Any) -> Any:
    """A copy that is not watched. Making it reads all of the value."""
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list | tuple) else value


def excuse(given: Watched, takes: Takes) -> None:
    """What has no bearing need not be read, and nor need the inside of what is only echoed."""
    for name, value in dict.items(given):
        taken, path = takes[name], (*given._path, name)
        if taken.mark == NO_BEARING or (taken.mark == NOT_MODELLED and taken.harmless):
            given._read.update([path, (*path, _WHOLE)])
        elif taken.mark == ECHOED and not taken.members:
            given._read.add((*path, _WHOLE))
        elif taken.members:
            for part in parts_of(value):
                if isinstance(part, Watched):
                    excuse(part, taken.members)


def unread(value: Any, read: set[Path], path: Path = ()) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from unread(each, read, path)
    elif isinstance(value, dict) and (*path, _WHOLE) not in read:
        for name, each in dict.items(value):
            here = (*path, name)
            if here in read:
                yield from unread(each, read, here)
            elif each not in (None, "", [], {}):
                yield here[0] + "".join(f"[{step}]" for step in here[1:])
