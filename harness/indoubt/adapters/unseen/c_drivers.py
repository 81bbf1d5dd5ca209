"""Drivers written in C, whose sockets and files Python never sees. They are known by the names of their methods."""

import sys
from functools import cache, lru_cache, partial
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader
from types import FunctionType, ModuleType
from typing import Any

from indoubt.adapters.unseen import stores
from indoubt.adapters.unseen.watching import watched, watchers
from indoubt.process.memory import owners
from indoubt.runtime.patching import Patch, SetMethod, Wrap, applied

_HOOKED = ("sqlite3", "psycopg2", "psycopg_binary", "psycopg_c", "asyncpg", "MySQLdb")
_CLASSES, _METHODS = ("Cursor", "Connection", "Producer"), {"execute", "executemany", "produce"}
_EXTENSIONS = tuple(EXTENSION_SUFFIXES)


def patches() -> list[Patch]:
    return [_LOADING, *_patches_of_those_imported(len(sys.modules))]


@lru_cache(maxsize=1)
def _patches_of_those_imported(module_count: int) -> list[Patch]:
    """The count only tells when to look again."""
    extensions = (each for each in owners.module_namespaces() if str(each.get("__file__")).endswith(_EXTENSIONS))
    return list(dict.fromkeys(patch for each in extensions for patch in _patches(each)))


def _patches(namespace: dict[str, Any]) -> list[Patch]:
    library = _package(str(namespace.get("__name__")))
    named = (each for name, each in list(namespace.items()) if name.endswith(_CLASSES))
    return [_patch(each, library) for each in named if issubclass(type(each), type) and _is_unhooked(each)]


def _is_unhooked(cls: type) -> bool:
    """A compiled module may have imported a class that is written in Python, or one of a driver that has points."""
    is_compiled = any(type(vars(cls)[name]) is not FunctionType for name in _METHODS & vars(cls).keys())
    return is_compiled and _package(owners.module_name_of(cls)) not in _HOOKED


def _package(module: str) -> str:
    return module.partition(".")[0].lstrip("_")


@cache
def _patch(cls: type, library: str) -> Patch:
    note = partial(stores.note, library)
    return SetMethod(cls, **{name: watched(getattr(cls, name), note) for name in _METHODS & vars(cls).keys()})


def _loading(original: Any) -> Any:
    def exec_module(loader: ExtensionFileLoader, module: ModuleType) -> None:
        original(loader, module)
        if watchers:
            watchers[-1].undo.enter_context(applied(_patches(owners.attributes_of(module))))

    return exec_module


_LOADING = Wrap(ExtensionFileLoader, "exec_module", _loading)
