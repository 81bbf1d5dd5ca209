"""What the readers of each encoding ask of the redactor, which in turn calls them for what its strings hold."""

from collections.abc import Mapping
from typing import Any, Protocol

from indoubt.redact.allow_list import AllowList
from indoubt.redact.deny_list import DenyList
from indoubt.redact.field_names import Path
from indoubt.redact.ledger import Ledger

NO_SIBLINGS: Mapping[str, Any] = {}


class Values(Protocol):
    ledger: Ledger
    policy: AllowList | DenyList

    def walk(self, value: Any, path: Path) -> Any: ...

    def string(self, value: str, path: Path, siblings: Mapping[str, Any] = NO_SIBLINGS) -> str: ...

    def key(self, name: str, path: Path) -> str: ...

    def prose(self, text: str) -> str: ...
