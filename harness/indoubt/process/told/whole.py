"""Carries a value from a forked child to its parent, for the application to go on using.

All of it arrives but the *handles*, such as a connection or a running thread, which died with the child.
"""

import gc
import io
import pickle
from functools import cached_property
from types import FunctionType
from typing import Any, NamedTuple, NoReturn

from indoubt.core import blind_spots
from indoubt.process.memory import owners
from indoubt.process.memory.nodes import is_atom
from indoubt.process.told import parcels, remaking
from indoubt.process.told.parcels import Address, Parcel, Unpacker

# These only hold what they are given. Any other library's object travels as a whole, or is a handle.
_HOLDERS = ("builtins.", "collections.", "dataclasses.", "functools.partial.", "types.", "queue.", "threading.Event.")


class Dumped(NamedTuple):
    pickled: bytes
    handles: list[Any]


class Dead:
    """In place of a handle."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_"):
            what = "something was used that died with a killed attempt, and that a record of the test's still holds"
            blind_spots.record("store", what, "Keep plain data in the record, or make it anew in world.on_restart.")
        raise AttributeError(f"{name}: the object died with the killed attempt that made it")


class Packer:
    """For a child at its death. `old` has objects that are older than the fork, by id. They stay themselves."""

    def __init__(self, old: dict[int, Any]) -> None:
        self.old = old

    @cached_property
    def _young(self) -> set[int]:
        return set(map(id, gc.get_objects()))  # the collector lists only what is younger than the fork

    def is_older(self, part: Any) -> bool:
        return gc.is_tracked(part) and id(part) not in self._young

    def dumps(self, value: Any) -> Dumped | None:
        pickler = _Lenient(file := io.BytesIO(), self)
        return Dumped(file.getvalue(), pickler.handles) if pickler.tries(value) else None


class _Strict(pickle.Pickler):
    def __init__(self, file: io.BytesIO, packer: Packer) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._packer = packer

    def tries(self, value: Any) -> bool:
        try:
            self.dump(value)
        except Exception:
            return False
        return True

    def persistent_id(self, part: Any) -> Any:
        if id(part) in self._packer.old:
            return str(id(part))
        return Parcel(Address.of(part)) if _is_nameless(part) and self._packer.is_older(part) else None


class _Lenient(_Strict):
    def __init__(self, file: io.BytesIO, packer: Packer) -> None:
        super().__init__(file, packer)
        self.handles: list[Any] = []

    def persistent_id(self, part: Any) -> Any:
        if (key := super().persistent_id(part)) or not _is_librarys(part):
            return key
        if self._packer.is_older(part) and (parcels.equals_only_itself(part) or self._is_handle(part)):
            return parcels.pack(part)._replace(address=Address.of(part))
        if not self._is_handle(part):
            return None
        parcel = parcels.pack(part)._replace(address=None)
        self.handles += [] if parcel.parts else [part]
        return parcel

    def _is_handle(self, part: Any) -> bool:
        if remaking.has_recipe(type(part)):
            return False
        if not owners.dotted_name(type(part)).startswith(_HOLDERS):
            return not _Strict(io.BytesIO(), self._packer).tries(part)
        try:
            part.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        except Exception:  # a generator, say
            return True
        return False

    def reducer_override(self, part: Any) -> Any:
        is_named = issubclass(type(part), type | FunctionType) and not _is_nameless(part)
        return NotImplemented if is_named else remaking.recipe_for(part) or NotImplemented


def _is_nameless(part: Any) -> bool:
    """A class or a function that cannot be imported."""
    return issubclass(type(part), type | FunctionType) and parcels.pickled(part) is None


def _is_librarys(part: Any) -> bool:
    cls = type(part)
    is_plain = (
        is_atom(part) or cls is list or cls is dict or issubclass(cls, (tuple, type, FunctionType, BaseException))
    )
    return not (is_plain or owners.is_application_class(cls))


def loads(pickled: bytes, old: dict[int, Any], unpacker: Unpacker) -> Any:
    """None if it cannot be put together."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: Any) -> Any:
            if isinstance(key, str):
                return old[int(key)]
            found = unpacker.unpack(key)
            return Dead(found) if found is key.text else found

    try:
        return Unpickler(io.BytesIO(pickled)).load()
    except Exception:
        return None
