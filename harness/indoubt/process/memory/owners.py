"""Whose a module, a class or an attribute is: the application's, or an installed library's.

Nothing here runs the object's own code. A lazy proxy would evaluate itself if it were asked for anything.
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, wraps
from pathlib import Path, PurePath
from types import CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any, TypeVar

from indoubt.core.places import is_users

_Answer = TypeVar("_Answer")
_MOST_CLASSES = 50_000  # each Mock has a class of its own
_TOOLS = ("sitecustomize", "usercustomize", "debugpy", "pydev", "_pydev", "_jb_", "teamcity", "vscode_pytest")
_IN_A_FUNCTION = re.compile(r"^(?:[ \t]*(?:async )?def .*?:(?=\s)|[ \t](?![ \t]*#)|.*?lambda)(.*)", re.MULTILINE)

# A library's object is left alone, since it may be tied to a socket, a thread or the library's own globals. These
# are the exceptions. The first kind is where a library keeps the application's data, even inside another object.
_DATA_OF_THE_APPLICATION = (
    *("starlette.datastructures.State.", "flask.config.", "litestar.datastructures.state."),
    *("langgraph.checkpoint.memory.", "langgraph.store.memory."),
)
_DATA = (
    *_DATA_OF_THE_APPLICATION,
    *("collections.", "types.SimpleNamespace.", "argparse.Namespace.", "unittest.mock."),
    *("queue.", "threading.Event.", "threading.Semaphore.", "threading.BoundedSemaphore."),
    *("asyncio.queues.", "asyncio.locks."),
    *("cachetools.", "async_lru.", "expiringdict.", "sortedcontainers.", "pybreaker.", "circuitbreaker."),
    # Containers of dependencies, which keep the application's singletons.
    *("dependency_injector.containers.", "injector.", "punq.", "dishka.", "svcs.", "kink.", "rodi.", "wireup."),
)
# These hold the application's handlers, whose closures nothing else may lead to after a `create_app()`.
_ROUTERS = ("fastapi.", "starlette.applications.", "starlette.routing.", "flask.app.", "slack_bolt.")
# Bases that keep nothing of their own in an instance.
_NEUTRAL = ("builtins.", "abc.", "typing.", "contextlib.", "_thread._local.", "pydantic.", "pydantic_settings.")


def per_class(ask: Callable[[type], _Answer]) -> Callable[[type], _Answer]:
    """A cache by identity, since a metaclass may make its classes unhashable."""
    answers: dict[int, tuple[type, _Answer]] = {}

    @wraps(ask)
    def cached(cls: type) -> _Answer:
        if id(cls) not in answers:
            if len(answers) > _MOST_CLASSES:
                answers.clear()
            answers[id(cls)] = cls, ask(cls)
        return answers[id(cls)][1]

    return cached


def is_application_namespace(namespace: dict[str, Any]) -> bool:
    file, name = namespace.get("__file__"), str(namespace.get("__name__"))
    return type(file) is str and file.endswith((".py", ".pyc")) and is_users(file) and not name.startswith(_TOOLS)


def is_library(module: object) -> bool:
    return not is_application_namespace(attributes_of(module))


def is_installed(namespace: dict[str, Any]) -> bool:
    """A library's module, but neither Python's nor ours."""
    package = str(namespace.get("__name__")).partition(".")[0]
    is_known = package in sys.stdlib_module_names or package in ("indoubt", "indoubt_fakes")
    return "__file__" in namespace and not (is_known or is_application_namespace(namespace))


def is_test_namespace(namespace: dict[str, Any]) -> bool:
    return is_application_namespace(namespace) and _is_test_file(namespace["__file__"])


@lru_cache(maxsize=4096)
def _is_test_file(file: str) -> bool:
    path = PurePath(file)
    is_named_so = path.stem.startswith(("test", "conftest", "fake")) or path.stem.endswith("_test")
    return is_named_so or path.parent.name in ("test", "tests", "testing")


def is_application_function(function: FunctionType) -> bool:
    return is_application_namespace(function.__globals__)


def module_namespaces() -> Iterator[dict[str, Any]]:
    return (attributes_of(each) for each in list(sys.modules.values()) if issubclass(type(each), ModuleType))


@cache
def source_in(file: str) -> bytes:
    try:
        return Path(file).read_bytes()
    except OSError:
        return b""


@cache
def function_bodies_in(file: str) -> str:
    """Roughly, the lines that may run after the import."""
    return "\n".join(_IN_A_FUNCTION.findall(source_in(file).decode(errors="replace")))


def module_name_of(cls: type) -> str:
    try:
        return str(vars(type)["__module__"].__get__(cls))
    except AttributeError:  # a class made in C, or by `type` in code with no module
        return ""


@per_class
def dotted_name(cls: type) -> str:
    """It ends in a dot, so that a prefix matches whole names."""
    return f"{module_name_of(cls)}.{cls.__name__}."


@per_class
def is_application_class(cls: type) -> bool:
    return is_application_namespace(namespace_of(cls))


@per_class
def is_test_class(cls: type) -> bool:
    return is_test_namespace(namespace_of(cls))


def namespace_of(cls: type) -> dict[str, Any]:
    return attributes_of(sys.modules.get(module_name_of(cls)))


def is_data(cls: type) -> bool:
    return dotted_name(cls).startswith(_DATA)


def is_provider(cls: type) -> bool:
    return dotted_name(cls).startswith("dependency_injector.providers.")


def holds_handlers(cls: type) -> bool:
    return dotted_name(cls).startswith(_ROUTERS)


def holds_application_data(cls: type) -> bool:
    return is_application_class(cls) or dotted_name(cls).startswith(_DATA_OF_THE_APPLICATION)


@per_class
def library_bases(cls: type) -> list[type]:
    """The bases that may keep state of their own in an instance, as a client, a thread or a database row does."""
    harmless = (*_NEUTRAL, *_DATA)
    return [each for each in cls.__mro__ if not (is_application_class(each) or dotted_name(each).startswith(harmless))]


def is_library_descriptor(value: object) -> bool:
    """Such as a column or a relationship, which its library adds to a class once and relies on from then on."""
    cls = type(value)
    is_standard = dotted_name(cls).partition(".")[0] in sys.stdlib_module_names
    return not (is_standard or is_application_class(cls) or is_data(cls)) and hasattr(cls, "__get__")


@per_class
def _dict_reader(cls: type) -> Callable[[Any], Any] | None:
    if issubclass(cls, type):
        return None
    for base in cls.__mro__:
        if dotted_name(base) == "_thread._local.":
            return lambda local: vars(base)["__getattribute__"](local, "__dict__")
    found: Iterator[Any] = (vars(base).get("__dict__") for base in cls.__mro__)
    return next((each.__get__ for each in found if type(each) in (GetSetDescriptorType, MemberDescriptorType)), None)


def attributes_of(subject: object) -> dict[str, Any]:
    """The object's own `__dict__`, or an empty one."""
    read = _dict_reader(type(subject))
    try:
        found = read(subject) if read else None
    except Exception:  # a proxy written in C, with nothing behind it yet
        return {}
    return found if isinstance(found, dict) else {}


def has_attributes(cls: type) -> bool:
    return _dict_reader(cls) is not None


def names_in(code: CodeType) -> set[str]:
    """The globals and attributes that a function names, with those of the functions inside it."""
    inner = (names_in(each) for each in code.co_consts if type(each) is CodeType)
    return set(code.co_names).union(*inner)


@per_class
def names_used_by(cls: type) -> frozenset[str]:
    """What the class itself defines, and what its own methods name."""
    names = set(vars(cls))
    for member in vars(cls).values():
        if type(member) is property:
            member = member.fget
        elif type(member) in (classmethod, staticmethod):
            member = member.__func__
        if type(member) is FunctionType:
            names |= names_in(member.__code__)
    return frozenset(names)
