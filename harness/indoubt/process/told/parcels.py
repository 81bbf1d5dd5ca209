"""Carries a value from a forked child to its parent, as nearly as it can: the same object, a copy, or its text."""

import gc
import inspect
import logging
import pickle
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from indoubt.process.memory import owners
from indoubt.process.memory.nodes import is_atom

_DEEPEST = 12


class Address(NamedTuple):
    """An object older than the fork has the same address in both processes."""

    subject: int
    cls: int

    @classmethod
    def of(cls, subject: object) -> "Address":
        return cls(id(subject), id(type(subject)))


class Parcel(NamedTuple):
    address: Address | None = None  # where a copy would not equal the original
    pickled: bytes | None = None
    cls: "Parcel | None" = None  # with `parts`, for an object that can be put together from its attributes
    parts: Any = None
    text: str = ""


def pack(value: Any, depth: int = 0) -> Any:
    cls = type(value)
    if is_atom(value):
        return value
    if depth > _DEEPEST:
        return "..."
    if cls in (list, tuple):
        return cls(pack(each, depth + 1) for each in value)
    if cls is dict:
        return {key if is_atom(key) else pack(key, depth + 1): pack(each, depth + 1) for key, each in value.items()}
    if issubclass(cls, logging.LogRecord):
        return Parcel(cls=pack(cls), parts=pack(_fields_of(value), depth + 1))
    copy = pickled(value)
    address = Address.of(value) if copy is None or equals_only_itself(value) else None
    if copy is None and _is_made_of_attributes(value):
        return Parcel(address, None, pack(cls), pack(owners.attributes_of(value), depth + 1), _text(value))
    return Parcel(address, copy, text=_text(value) if copy is None else "")


def is_portable(value: Any) -> bool:
    """False for a library's handle, such as a connection, which its text could not stand in for."""
    is_plain = isinstance(value, list | tuple | dict | str | logging.LogRecord | BaseException)
    return is_plain or _is_made_of_attributes(value) or pickled(value) is not None


def _fields_of(record: logging.LogRecord) -> dict[str, Any]:
    fields = dict(vars(record))
    if not (type(record.args) is tuple and all(map(is_atom, record.args))):
        with suppress(Exception):  # an argument may not travel, or may not read the same once it has
            fields.update(msg=record.getMessage() if record.args else record.msg, args=())
    if record.exc_info:
        fields["exc_info"] = (*record.exc_info[:2], None)
    return fields


def equals_only_itself(value: Any) -> bool:
    return inspect.getattr_static(type(value), "__eq__") is vars(object)["__eq__"] and not isinstance(
        value, BaseException
    )


def _is_made_of_attributes(value: Any) -> bool:
    return owners.is_application_class(type(value)) and not owners.library_bases(type(value))


def pickled(value: Any) -> bytes | None:
    try:
        pickle.loads(copy := pickle.dumps(value))
    except Exception:
        return None
    return copy


def _text(value: Any) -> str:
    try:
        return str.__str__(value) if isinstance(value, str) else repr(value)
    except Exception:
        return f"<{type(value).__name__}>"


class Unpacker:
    @cached_property
    def _everything(self) -> dict[int, Any]:
        objects = gc.get_objects()
        return dict(zip(map(id, objects), objects, strict=True))

    def find(self, address: Address | None) -> Any:
        found = address and self._everything.get(address.subject)
        return found if address and id(type(found)) == address.cls else None

    def unpack(self, packed: Any) -> Any:
        cls = type(packed)
        if cls in (list, tuple):
            return cls(map(self.unpack, packed))
        if cls is dict:
            return {self.unpack(key): self.unpack(each) for key, each in packed.items()}
        return self._open(packed) if cls is Parcel else packed

    def _open(self, parcel: Parcel) -> Any:
        if (found := self.find(parcel.address)) is not None:
            return found
        with suppress(Exception):  # its class may exist only in the child
            if parcel.pickled is not None:
                return pickle.loads(parcel.pickled)
            cls = self.unpack(parcel.cls)
            made = cls.__new__(cls)
            vars(made).update(self.unpack(parcel.parts))
            return made
        return parcel.text
