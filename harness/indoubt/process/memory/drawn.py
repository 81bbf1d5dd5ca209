"""Values drawn at import. A real restart draws them anew, and a restore cannot."""

import linecache
import os
import re
import uuid
from collections.abc import Iterator
from typing import Any

from indoubt.core import blind_spots
from indoubt.process.memory import owners
from indoubt.process.memory.nodes import Node, is_globals
from indoubt.process.memory.snapshot import Snapshot

_DRAW = r"\b(uuid[1467]|ULID|token_\w+|urandom|getrandbits|randint|choices?|random|time|time_ns|now|utcnow|getpid)\("
_RANDOM_UUID = re.compile(r"[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}")
_SHORTEST = 4
_REMEDY = "A real restart draws another, and here a crash keeps it. Build the key from business facts, or store it."


def record_any_in(keys: list[str], memory: Snapshot) -> None:
    """`keys` are the idempotency keys that jobs sent."""
    sent = "\n".join(keys).replace("-", "")
    for node in memory.nodes.values() if keys else ():
        for name, value in node.names().items():
            if type(value) not in (str, int, float, uuid.UUID) or (type(value) is int and value.bit_length() > 256):
                continue
            text = str(value)
            if len(text) >= _SHORTEST and text.replace("-", "") in sent and _was_drawn(node, name, text):
                what = f"an idempotency key holds {memory.name_of(node, name)}, which was drawn at import"
                blind_spots.record("import", what, _REMEDY)


def _was_drawn(node: Node, name: str, text: str) -> bool:
    assignment = re.compile(rf"\b{re.escape(name)}\s*(:[^=\n]+)?=[^#\n]*{_DRAW}")
    source = "".join(_source_of(node.subject))
    is_given = text in source or text in os.environ.values()
    return not is_given and bool(assignment.search(source) or _RANDOM_UUID.search(text))


def _source_of(subject: Any) -> Iterator[str]:
    cls = subject if issubclass(type(subject), type) else type(subject)
    namespace = subject if is_globals(subject) else owners.namespace_of(cls)
    yield from linecache.getlines(namespace.get("__file__") or "")
