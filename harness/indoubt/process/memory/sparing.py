"""What the application's modules lead to, and yet is not its memory: the test's own objects, and the outside's."""

import logging
import sys
import threading
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from indoubt.core.places import is_users
from indoubt.process.memory import library_globals, owners, set_up, shapes
from indoubt.process.memory.nodes import Node, changeable, is_atom, is_code, is_globals
from indoubt.process.memory.reach import Reach
from indoubt.process.memory.snapshot import Snapshot
from indoubt.runtime import stacks

_SERVERS = ("socketserver.BaseServer.", "uvicorn.server.Server.")


@dataclass
class Outside:
    """The test's code that stands for something beyond the application's process."""

    services: list[Any] = field(default_factory=list)  # its own fakes, mounted apps and scripted models
    sinks: list[Any] = field(default_factory=list)  # loaders of what people were told
    stores: list[Any] = field(default_factory=list)  # loaders of the application's records
    fixtures: Callable[[], Iterable[tuple[str, Any]]] = tuple  # the scope and the value of each
    teardowns: Callable[[], Iterable[Any]] = tuple  # the fixtures whose code goes on after the test
    plugins: Callable[[], Iterable[Any]] = tuple


@dataclass
class Spared:
    objects: dict[int, Any] = field(default_factory=dict)  # by id
    bindings: set[tuple[int, str]] = field(default_factory=set)  # the id of a namespace's owner, and a name
    set_up: set[str] = field(default_factory=set)  # the names used by code that will not run again

    def add_data(self, values: Iterable[Any], *, but: Container[int] = ()) -> None:
        """These objects and all that they hold, short of code and of the ids in `but`."""
        pending = changeable(value for value in values if not is_code(value))
        while pending:
            value = pending.pop()
            if not (id(value) in self.objects or id(value) in but or is_code(value)):
                self.objects[id(value)] = value
                pending += Node.of(value).children

    def add(self, other: "Reach | Spared") -> None:
        self.objects |= other.objects
        self.bindings |= other.bindings

    def add_insides(self, values: list[Any], snapshot: Snapshot) -> None:
        """What is inside the libraries' objects among these, or among those spared already."""
        nodes = (snapshot.nodes.get(id(each)) for each in (*values, *self.objects.values()))
        roots = [node.subject for node in nodes if node and node.is_librarys]
        self.objects |= {
            id(node.subject): node.subject for node, _ in snapshot.walk(roots, lambda each: not is_code(each))
        }

    def covers(self, subject: Any) -> bool:
        return id(subject) in self.objects or id(subject) in library_globals.of_libraries(len(sys.modules))


def between_runs(outside: Outside) -> Spared:
    """The globals in which the hooks of a conftest.py keep what they hear."""
    spared = Spared()
    namespaces = filter(owners.is_application_namespace, map(owners.attributes_of, outside.plugins()))
    spared.add(Reach(hook for each in namespaces for name, hook in each.items() if name.startswith("pytest_runtest_")))
    return spared


def wider_fixtures(outside: Outside, restored: Container[int]) -> Spared:
    """What they hold that lasts from one run to the next."""
    spared = Spared()
    spared.add_data((value for scope, value in outside.fixtures() if scope != "function"), but=restored)
    return spared


def applications_in_wider_fixtures(outside: Outside) -> list[Any]:
    """The objects of the application's classes among them, and what their web apps and clients' apps lead to."""
    values = [value for scope, value in outside.fixtures() if scope != "function"]
    held = (each for value in values for each in (value, *owners.attributes_of(value).values()))
    own = [each for each in values if owners.is_application_class(type(each)) and not _is_tests_own(each)]
    return changeable([*own, *(each for each in held if owners.holds_handlers(type(each)))])


def stores_of_test(outside: Outside) -> Spared:
    spared = Spared()
    # A wider fixture is older than the run, so only its class can tell whether it merely points at the application.
    spared.add_data(value for scope, value in outside.fixtures() if scope != "function" and _is_tests_own(value))
    # In a test's module, what a loader reads stands in for a database. In the application's, it really is memory.
    spared.add(Reach(outside.stores, within=owners.is_test_namespace))
    return spared


def in_a_crash(outside: Outside, locals_: list[Any], start: Snapshot, arranged: Snapshot) -> Spared:
    spared = Spared()
    held = [*locals_, *(value for _, value in outside.fixtures()), *doubles(start, arranged)]
    spared.add_data(held, but=start.nodes)
    # A mock holds the arguments that it was called with, and they do not become the outside's by that.
    subjects = [node.subject for node in arranged.nodes.values()]
    if mocks := [each for each in subjects if owners.dotted_name(type(each)).startswith("unittest.mock.")]:
        spared.add_data(mocks, but={id(each) for each in subjects if owners.is_application_class(type(each))})
    spared.add(Reach([*outside.services, *_servers()], through_libraries=True))
    spared.add(Reach([*outside.sinks, *log_sinks()]))
    spared.add(between_runs(outside))
    spared.add(stores_of_test(outside))
    spared.add_insides([each for each in held if id(each) not in start.nodes], arranged)
    return spared


def add_remembered_set_up(spared: Spared, arranged: Snapshot, locals_: list[Any], left: Iterable[Node]) -> None:
    """Such as what it put in the environment or in a client's headers."""
    functions = (each for each in locals_ if is_code(each) and id(each) not in arranged.nodes)
    reach = set_up.remembered([*spared.objects.values(), *functions], left)
    spared.add_insides(list(reach.objects.values()), arranged)
    spared.set_up = reach.names


def outside_tests(nodes: list[Node], snapshot: Snapshot, roots: list[Any]) -> list[Node]:
    """Those that the roots lead to without passing through a test's module, class or object."""
    unseen = set(nodes)
    for node, _ in snapshot.walk(roots, lambda subject: not _is_defined_by_tests(subject)):
        unseen.discard(node)
        if not unseen:
            break
    return [node for node in nodes if node not in unseen]


def _is_defined_by_tests(subject: Any) -> bool:
    if is_globals(subject):
        return owners.is_test_namespace(subject)
    return owners.is_test_class(subject if issubclass(type(subject), type) else type(subject))


def locals_of_test() -> list[Any]:
    """Call it on the test's thread, outside any job."""
    found: list[Any] = []
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "pytest_pyfunc_call":  # the rest of the stack is pytest's
        if is_users(frame.f_code.co_filename) and (names := frame.f_locals) is not frame.f_globals:
            found += names.values()
        frame = frame.f_back
    return found


def _servers() -> list[Any]:
    """Those that serve on a thread of this process. No crash reaches them."""
    others = (frame for thread, frame in sys._current_frames().items() if thread != threading.get_ident())
    serving = (
        frame for top in others for frame in stacks.stack(top) if frame.f_code.co_name in ("serve_forever", "run")
    )
    found = (frame.f_locals.get("self") for frame in serving)
    return [each for each in found if any(owners.dotted_name(base) in _SERVERS for base in type(each).__mro__)]


def log_sinks() -> list[Any]:
    """What the handlers of logging and loguru, and structlog's processors, write to."""
    loggers = (logging.root, *logging.root.manager.loggerDict.values())
    handlers: list[Any] = [handler for logger in loggers for handler in getattr(logger, "handlers", ())]
    handlers += [handler for listener in _queue_listeners() for handler in listener.handlers]
    core = getattr(getattr(sys.modules.get("loguru"), "logger", None), "_core", None)
    handlers += [getattr(each, "_sink", None) for each in getattr(core, "handlers", {}).values()]
    if get_config := getattr(sys.modules.get("structlog"), "get_config", None):
        handlers += get_config()["processors"]
    held = [value for handler in handlers for value in owners.attributes_of(handler).values()]
    nested = [each for each in held if issubclass(type(each), logging.Handler)]
    return [*handlers, *held, *(value for handler in nested for value in vars(handler).values())]


def _queue_listeners() -> list[Any]:
    """Those that are running. No logger leads to them."""
    kind = getattr(sys.modules.get("logging.handlers"), "QueueListener", ())
    running = (getattr(vars(thread).get("_target"), "__self__", None) for thread in threading.enumerate())
    return [each for each in running if issubclass(type(each), kind)]


def _is_tests_own(value: Any) -> bool:
    cls = type(value)
    return owners.is_test_class(cls) if owners.is_application_class(cls) else bool(shapes.shapes_of(cls))


def doubles(start: Snapshot, arranged: Snapshot) -> Iterator[Any]:
    """What the test has put in place of something of another kind, such as a dict in place of a database."""
    for key, node in () if start is arranged else start.nodes.items():
        if (now := arranged.nodes.get(key, node)) is node:
            continue
        before, is_applications = node.names(), is_globals(node.subject) and not owners.is_test_namespace(node.subject)
        for name, new in now.names().items():
            old = before.get(name)
            was_real = not is_atom(old) and (owners.is_application_class(type(old)) or not shapes.shapes_of(type(old)))
            if type(old) is not type(new) and (was_real or (is_applications and owners.is_test_class(type(new)))):
                yield new
