"""The one check on other libraries' private names.

Where a library offers no public way to do something, the module that uses a private name declares it with `require`.
A release that has dropped the name then fails at once, and not as a wrong verdict in the middle of a search.
"""

import inspect
import sys
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

from indoubt.core.errors import HarnessError


class UnsupportedVersion(HarnessError):
    def __init__(self, module: str, name: str) -> None:
        super().__init__(module, name)

    def __str__(self) -> str:
        module, name = self.args
        library, version = _release_of(module.partition(".")[0])
        return (
            f"pytest-indoubt does not work with {library} {version}: it needs {module}.{name}, which that version "
            f"lacks. Upgrade pytest-indoubt, or install another version of {library}."
        )


def require(module: ModuleType, *paths: str) -> None:
    """Each path leads from the module, as in "Pool._size". Its last name may be one that only instances have.

    After a function, the last name is an attribute that the function uses.
    """
    for path in paths:
        *steps, name = path.split(".")
        owner: Any = module
        for step in steps:
            owner = getattr(owner, step, None)
        if not (hasattr(owner, name) or any(name in code.co_names for code in _code_of(owner))):
            raise UnsupportedVersion(module.__name__, path)


def _code_of(owner: Any) -> Iterator[CodeType]:
    """An instance's attributes show on its class only as names that the methods use."""
    members = [member for cls in getattr(owner, "__mro__", ()) for member in vars(cls).values()]
    for member in (owner, *members):
        function = member.fget if isinstance(member, property) else member
        while inspect.isfunction(function):
            yield function.__code__
            function = getattr(function, "__wrapped__", None) or getattr(function, "_indoubt_original", None)


def _release_of(package: str) -> tuple[str, str]:
    from importlib import metadata

    if package in sys.stdlib_module_names:
        return "Python", sys.version.split()[0]
    for distribution in metadata.packages_distributions().get(package, ()):
        return distribution, metadata.version(distribution)
    return package, str(getattr(sys.modules.get(package), "__version__", "(version unknown)"))
