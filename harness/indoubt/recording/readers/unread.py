"""Content under a key that a reader does not know. It is never dropped in silence."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from indoubt.redact.keys import is_field_name

_MOST_NAMED = 10


class Unread:
    def __init__(self) -> None:
        self._places: Counter[str] = Counter()

    def note(self, members: Mapping[str, Any], known: Collection[str], where: str) -> bool:
        """Whether there is any. If a message has no body, it may well have been there, and that is a gap."""
        unknown = [key for key, value in members.items() if key not in known and _is_content(value)]
        # A warning is printed in logs, and a key can be private too.
        self._places.update(f"{where}.{key if is_field_name(key) else '...'}" for key in unknown)
        return bool(unknown)

    def warnings(self) -> list[str]:
        named = [f"{place} ({count})" for place, count in self._places.most_common(_MOST_NAMED)]
        more = f" and {len(self._places) - _MOST_NAMED} more" if len(self._places) > _MOST_NAMED else ""
        return [f"left out, because these keys are not known: {', '.join(named)}{more}"] if named else []


def _is_content(value: Any) -> bool:
    """A size, a time or a flag is not."""
    return isinstance(value, str | bytes | dict | list) and bool(value)
