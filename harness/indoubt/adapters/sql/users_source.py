"""The text of the user's modules, for what they did to a database before any world could see it."""

from functools import cache

from indoubt.process.memory import owners


def texts() -> list[str]:
    """In lower case."""
    return [_text(each["__file__"]) for each in owners.module_namespaces() if owners.is_application_namespace(each)]


@cache
def _text(file: str) -> str:
    return owners.source_in(file).decode(errors="replace").lower()
