"""The calls that a child makes on mocks, entered again in the parent's. No side effect runs a second time."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from indoubt.core.private_names import require
from indoubt.process.told.parcels import Address, Unpacker, pack
from indoubt.runtime.patching import Wrap


class _Call(NamedTuple):
    lineage: list[tuple[Address, str]]  # the mock and its ancestors, each with its name in the next
    arguments: Any


class MockCalls:
    def __init__(self) -> None:
        self._calls: list[_Call] = []

    def listen(self) -> None:
        """Never undone: the child is killed."""
        if mock := sys.modules.get("unittest.mock"):
            require(mock, "NonCallableMock._mock_new_parent", "NonCallableMock._mock_new_name")
            Wrap(mock.CallableMixin, "_increment_mock_call", self._noting).apply()

    def _noting(self, original: Callable[..., None]) -> Callable[..., None]:
        def increment(mock: Any, /, *args: Any, **kwargs: Any) -> None:
            self._calls.append(
                _Call([(Address.of(each), each._mock_new_name) for each in lineage(mock)], (args, kwargs))
            )
            original(mock, *args, **kwargs)

        return increment

    def gather(self) -> list[_Call]:
        # Packing may call a mock's special methods, which is no call of the job's.
        return [_Call(call.lineage, pack(call.arguments)) for call in self._calls.copy()]

    def keep(self, calls: list[_Call], unpacker: Unpacker) -> None:
        for call in calls:
            if (mock := _counterpart(call.lineage, unpacker)) is not None:
                _enter(mock, *unpacker.unpack(call.arguments))


def lineage(mock: Any) -> Iterator[Any]:
    seen = set()
    while mock is not None and id(mock) not in seen:
        seen.add(id(mock))
        yield mock
        mock = mock._mock_new_parent


def _counterpart(addresses: list[tuple[Address, str]], unpacker: Unpacker) -> Any:
    """A mock makes its children when they are first asked for, so the parent may have only an ancestor."""
    for generations, (address, _) in enumerate(addresses):
        if (mock := unpacker.find(address)) is not None:
            for _, name in reversed(addresses[:generations]):
                mock = getattr(mock, "return_value" if name == "()" else name, None)
            return mock if isinstance(mock, sys.modules["unittest.mock"].CallableMixin) else None
    return None


def _enter(mock: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    mock._increment_mock_call(*args, **kwargs)
    if isinstance(mock, sys.modules["unittest.mock"].AsyncMockMixin):
        mock.await_count += 1
        mock.await_args = mock.call_args
        mock.await_args_list.append(mock.call_args)
    if isinstance(mock.side_effect, Iterator) and not callable(mock.side_effect):
        next(mock.side_effect, None)  # the child has used that answer up
