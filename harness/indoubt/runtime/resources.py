"""What the hooks on databases and files must do around attempts, forks and crashes."""

from contextlib import AbstractContextManager
from typing import Any, Protocol


class Resource(Protocol):
    def installed(self) -> AbstractContextManager[None]: ...

    def begin_round(self) -> None: ...

    def in_transaction(self) -> bool: ...

    def is_only_connection_held(self) -> bool:
        """Whether other work could not go on from here, only because of how the test is set up."""

    def attempt_failed(self, attempt: object) -> None: ...

    def end_round(self, *, crashed: bool) -> None:
        """Raises HarnessError if the round asked for something that its databases cannot do."""

    def before_fork(self) -> None:
        """In the parent."""

    def after_fork(self) -> None:
        """In the child."""

    def at_death(self) -> Any:
        """In the child. The parent's `restore` gets what this returns."""

    def restore(self, kept: Any) -> None: ...
