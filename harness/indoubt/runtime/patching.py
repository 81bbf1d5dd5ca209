"""Every way in which the plugin replaces something. `unittest.mock.patch` costs too much to enter once per schedule.

`Wrap` and `SetAttribute` replace an attribute. The others reach every reference to a function, however it was imported.

`from time import sleep` and `def retry(sleep=time.sleep)` bind the function object early, so replacing the module's
attribute misses them. A built-in function is a C function and a `self` to call it with. `Redirect` swaps both: the C
function becomes the interpreter's own "call this object", and `self` becomes the replacement. Exceptions and keyword
arguments pass through, and undoing it is one write. `SetMethod` replaces a method of a built-in type, which reaches
locks and connections that were made before the world opened.
"""

import ctypes
import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType, FunctionType, ModuleType
from typing import Any, Protocol, TypeVar, cast

from indoubt.core.private_names import UnsupportedVersion

_INHERITED, _UNSET = object(), object()
_Function = TypeVar("_Function", bound=Callable[..., Any])
_api = ctypes.PyDLL(None, handle=ctypes.pythonapi._handle)  # our own, so that our prototypes disturb nobody's
_api.PyCFunction_NewEx.restype = ctypes.py_object
_api.PyCFunction_NewEx.argtypes = [ctypes.c_void_p] * 3
_api.PyType_Modified.restype = None
_api.PyType_Modified.argtypes = [ctypes.py_object]

# The function of the C API whose signature matches each calling convention.
_CALLERS = {
    0x04: "PyObject_CallObject",
    0x08: "PyObject_CallOneArg",
    0x03: "PyObject_Call",
    0x82: "PyObject_Vectorcall",
}


class _MethodDef(ctypes.Structure):
    _fields_ = [("name", ctypes.c_void_p), ("meth", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_void_p)]


class Patch(Protocol):
    def apply(self) -> None: ...

    def undo(self) -> None: ...


def _slots(builtin: object) -> Any:
    """The method definition, `self` and module of a built-in function."""
    return (ctypes.c_void_p * 3).from_address(id(builtin) + object.__basicsize__)


def clone(builtin: _Function) -> _Function:
    """A copy of a built-in function that no redirect affects."""
    if type(builtin) is not type(len):
        return builtin
    return cast(_Function, _api.PyCFunction_NewEx(*_slots(builtin)))


class Redirect:
    def __init__(self, builtin: Callable[..., Any], replacement: Callable[..., Any]) -> None:
        if type(builtin) is not type(len):
            raise TypeError(f"{builtin!r} was replaced before the first world opened, so it cannot be made virtual")
        self._slots = _slots(builtin)
        original = _MethodDef.from_address(self._slots[0])
        caller = ctypes.cast(getattr(_api, _CALLERS[original.flags]), ctypes.c_void_p)
        self._definition = _MethodDef(original.name, caller, original.flags, original.doc)
        # The collector follows `self`, so the replacement needs a reference for the built-in to hold.
        _api.Py_IncRef(ctypes.py_object(replacement))
        self._off = self._slots[:2]
        self._on = [ctypes.addressof(self._definition), id(replacement)]

    def apply(self) -> None:
        self._slots[:2] = self._on  # one assignment, so that no thread sees half of it

    def undo(self) -> None:
        self._slots[:2] = self._off


class RedirectFastCall:
    """`Redirect` needs a built-in that takes keywords, so this one borrows the way in which `sorted` is called."""

    def __init__(self, builtin: Any, replacement: Callable[..., Any]) -> None:
        self._model = clone(sorted)
        self._redirect = Redirect(self._model, replacement)
        self._redirect.apply()
        self._fields, on = (
            (ctypes.c_void_p * 5).from_address(id(each) + object.__basicsize__) for each in (builtin, self._model)
        )
        self._off, self._on = self._fields[:], on[:]

    def apply(self) -> None:
        self._become(self._on)

    def undo(self) -> None:
        self._become(self._off)

    def _become(self, fields: list[Any]) -> None:
        """Its definition, its `self` and its caller. Its module and its weak references stay."""
        self._fields[:] = [*fields[:2], *self._fields[2:4], fields[4]]


class SetMethod:
    def __init__(self, type_: type, **methods: Callable[..., Any]) -> None:
        self._type = type_
        self._namespace: dict[str, Any] = gc.get_referents(type_.__dict__)[0]
        self._on = methods
        self._off = {name: self._namespace[name] for name in methods}

    def apply(self) -> None:
        self._namespace.update(self._on)
        _api.PyType_Modified(self._type)

    def undo(self) -> None:
        self._namespace.update(self._off)
        _api.PyType_Modified(self._type)


class Wrap:
    """`wrap` takes an attribute's value and gives its stand-in, which must act as the original outside a world.

    Someone else may wrap the stand-in in turn, as `sentry_sdk.init()` does. Their patch is then left in place, and is
    wrapped anew by the next `apply`, so a call may pass through two stand-ins.
    """

    def __init__(self, owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
        self._owner, self._name, self._wrap = owner, name, wrap
        self._saved: Any = _UNSET  # the owner's own entry, as opposed to what it inherits
        self._stand_in: Any = _UNSET
        self.original: Any = _UNSET

    def apply(self) -> None:
        found = vars(self._owner).get(self._name, _INHERITED)
        if found is self._stand_in:
            return  # someone who patched over it has put it back
        is_as_before = found is self.original  # then no descriptor stands between the entry and the attribute
        self._saved, original = found, found if is_as_before else _attribute(self._owner, self._name)
        if original is not self.original:
            self.original, self._stand_in = original, self._wrap(original)
            if self._stand_in is not original and type(self._stand_in) is FunctionType:
                vars(self._stand_in)["_indoubt_original"] = original
        setattr(self._owner, self._name, self._stand_in)

    def undo(self) -> None:
        if vars(self._owner).get(self._name) is self._stand_in:
            self._restore()

    def _restore(self) -> None:
        if self._saved is _INHERITED:
            delattr(self._owner, self._name)
        else:
            setattr(self._owner, self._name, self._saved)


class Reroute:
    """As `Wrap`, for a Python function with no closure, however it was imported. Its code is swapped."""

    def __init__(self, function: FunctionType, wrap: Callable[[Any], Any]) -> None:
        self._function, self._own = function, (function.__code__, function.__kwdefaults__)
        self._copy = FunctionType(function.__code__, function.__globals__, function.__name__, function.__defaults__)
        self._copy.__kwdefaults__, self._copy.__annotations__ = function.__kwdefaults__, function.__annotations__
        self._stand_in = wrap(self._copy)

    def apply(self) -> None:
        self._function.__code__, self._function.__kwdefaults__ = _pass_on.__code__, {"_stand_in": self._stand_in}
        vars(self._function).setdefault("__wrapped__", self._copy)  # for its signature

    def undo(self) -> None:
        self._function.__code__, self._function.__kwdefaults__ = self._own
        if vars(self._function).get("__wrapped__") is self._copy:
            del vars(self._function)["__wrapped__"]

    @staticmethod
    def passes_through(frame: FrameType) -> bool:
        """Such a frame has the function's globals, and so seems to be its module's."""
        return frame.f_code is _pass_on.__code__


def _pass_on(*args: Any, _stand_in: Callable[..., Any], **kwargs: Any) -> Any:
    __tracebackhide__ = True
    return _stand_in(*args, **kwargs)


class SetAttribute(Wrap):
    """A stand-in that is always the same value. It cannot wrap a patch that wraps it, so it is always undone."""

    def __init__(self, owner: Any, name: str, value: Any) -> None:
        super().__init__(owner, name, lambda original: value)

    def undo(self) -> None:
        self._restore()


def original_of(stand_in: FunctionType) -> Any:
    return vars(stand_in).get("_indoubt_original")


def _attribute(owner: Any, name: str) -> Any:
    if hasattr(owner, name):
        return getattr(owner, name)
    if isinstance(owner, ModuleType):
        raise UnsupportedVersion(owner.__name__, name)
    raise UnsupportedVersion(owner.__module__, f"{owner.__name__}.{name}")


@contextmanager
def applied(patches: Sequence[Patch]) -> Iterator[None]:
    done = 0
    try:
        for patch in patches:
            patch.apply()
            done += 1
        yield
    finally:
        for patch in reversed(patches[:done]):
            patch.undo()
