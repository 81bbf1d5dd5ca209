"""Mocks that answer a job's request before it reaches the wire, where the faults are."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FunctionType, ModuleType
from typing import Any

from indoubt.adapters.unseen.watching import Watcher, watch, watched, watchers
from indoubt.core import blind_spots
from indoubt.core.private_names import require
from indoubt.process.memory import owners
from indoubt.process.told.mock_calls import lineage
from indoubt.runtime.patching import Patch, Wrap

_ANSWERING = {
    "responses": "RequestsMock._on_request",
    "requests_mock.adapter": "Adapter.send",
    "respx.router": "Router.handler Router.async_handler",
    "pytest_httpx": "HTTPXMock._handle_request HTTPXMock._handle_async_request",
    "httpx": "MockTransport.handle_request MockTransport.handle_async_request",
    "aioresponses.core": "aioresponses.match",
    "vcr.cassette": "Cassette.play_response",
}
LIBRARIES = (*_ANSWERING, "unittest.mock", "_pytest.monkeypatch")
_CLIENTS = {
    *("requests", "httpx", "httpx2", "aiohttp", "urllib3", "httplib2", "smtplib", "aiosmtplib", "stripe", "shopify"),
    *("slack_sdk", "twilio", "resend", "easypost", "zenpy", "openai", "anthropic", "litellm", "boto3", "botocore"),
    *("github", "googleapiclient", "jira", "atlassian", "simple_salesforce", "hubspot", "sendgrid", "notion_client"),
}
_NOT_REQUESTS = ("construct_event", "verify", "valid", "sleep", "log", "time", "random", "uuid")
_REMEDY = "No fault could strike that call. Remove the mock so that a fake answers, or serve the host with world.mount."


def patches(name: str, library: ModuleType) -> list[Patch]:
    if name == "unittest.mock":
        require(library, "_patch.temp_original", "_patch._active_patches", "CallableMixin._mock_call")
        return [
            Wrap(library._patch, "__enter__", _noting_patch),
            *watch(library, "CallableMixin._mock_call", _mock_call),
        ]
    if name == "_pytest.monkeypatch":
        require(library, "MonkeyPatch._setattr")
        return [Wrap(library.MonkeyPatch, "setattr", _noting_setattr)]
    who = "httpx.MockTransport" if name == "httpx" else name.partition(".")[0]
    return watch(library, _ANSWERING[name], lambda watcher, *_: _answered_by(watcher, who))


def note_those_in_place() -> None:
    """Those that a wider fixture has started."""
    patcher = getattr(sys.modules.get("unittest.mock"), "_patch", None)
    for patch in getattr(patcher, "_active_patches", ()):
        if hasattr(patch, "temp_original"):
            _note(patch.target, patch.attribute, patch.temp_original, wraps_functions=False)


def _noting_patch(original: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def enter(patch: Any) -> Any:
        new = original(patch)
        _note(patch.target, patch.attribute, patch.temp_original)
        return new

    return enter


def _noting_setattr(original: Callable[..., None]) -> Callable[..., None]:
    def setattr_(monkeypatch: Any, *args: Any, **kwargs: Any) -> None:
        __tracebackhide__ = True
        original(monkeypatch, *args, **kwargs)
        _note(*monkeypatch._setattr[-1])

    return setattr_


def _note(target: Any, name: str, old: Any, *, wraps_functions: bool = True) -> None:
    is_request = not name.startswith("_") and not any(word in name.lower() for word in _NOT_REQUESTS)
    if not (watchers and is_request and (_is_clients(old) or _is_clients(target) or name == "urlopen")):
        return
    new = (vars(target) if isinstance(target, type) else owners.attributes_of(target)).get(name)
    who = f"a mock of {target.__name__ if isinstance(target, type | ModuleType) else type(target).__name__}.{name}"
    mock = vars(new).get("mock", new) if type(new) is FunctionType else new  # autospec makes a function with a mock
    if type(mock) is not FunctionType:
        watchers[-1].doubles[id(mock)] = mock, who
    elif wraps_functions and owners.is_application_function(mock):
        setattr(target, name, watched(mock, lambda watcher, *_: _answered_by(watcher, who)))


def _is_clients(value: Any) -> bool:
    if issubclass(type(value), ModuleType):
        module = value.__name__
    elif type(value) is FunctionType:
        module = value.__module__
    else:
        module = owners.module_name_of(value if issubclass(type(value), type) else type(value))
    return str(module).partition(".")[0] in _CLIENTS


def _mock_call(watcher: Watcher, args: tuple[Any, ...], kwargs: dict[str, Any]) -> AbstractContextManager[None] | None:
    for mock in lineage(args[0]) if args[0]._mock_wraps is None else ():
        if id(mock) in watcher.doubles:
            return _answered_by(watcher, watcher.doubles[id(mock)][1])
        if _is_clients(mock._spec_class) and mock._spec_class.__name__.endswith(("Client", "Session")):
            return _answered_by(watcher, f"a mock of {mock._spec_class.__name__}")
    return None


@contextmanager
def _answered_by(watcher: Watcher, who: str) -> Iterator[None]:
    """A spy, or a route that passes through, lets the call reach the world."""
    before = watcher.progress()
    try:
        yield
    finally:
        if watcher.is_in_job() and watcher.progress() == before:
            blind_spots.record("mock", f"{who} answered a job's call above the wire", _REMEDY)
