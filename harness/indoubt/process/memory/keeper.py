"""The application's memory during one run."""

import gc
import os
import sys
import warnings
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib.machinery import SourceFileLoader
from types import CellType, ModuleType
from typing import Any

from indoubt.core.errors import HarnessError
from indoubt.process.memory import generators, insides, owners, sparing
from indoubt.process.memory.ambient import Ambient
from indoubt.process.memory.insides import Mentions
from indoubt.process.memory.library_globals import LibraryGlobals
from indoubt.process.memory.nodes import Node, changeable
from indoubt.process.memory.registrations import CLOSURE, Registrations
from indoubt.process.memory.shapes import Namespace, Shape, Unrestorable
from indoubt.process.memory.snapshot import Snapshot, application_modules
from indoubt.process.memory.sparing import Outside, Spared
from indoubt.process.memory.startups import Startups
from indoubt.runtime.patching import Wrap, applied

_MOST_STRAY_FILES = 16
_MOST_NAMES = 3
_SETS_ENVIRONMENT = ("environ", "load_dotenv", "read_env", "chdir")
_Lost = list[tuple[Node, list[str]]]  # what was restored, with the names that differed if it has names


class _Process:
    """What lasts from one run to the next. A whole snapshot is slow to take, so each is made from the last."""

    def __init__(self) -> None:
        self.start = Snapshot({}, [])
        self.rewound_for: object = None  # the series whose next run can begin with no look at the memory
        self.open: Memory | None = None
        self.startups = Startups()
        self._modules: list[dict[str, Any]] = []
        self._modules_seen: tuple[int, Any] = 0, None
        self._mentions: tuple[int, Mentions] = 0, Mentions()
        self._open_files = 0

    def modules(self) -> list[dict[str, Any]]:
        count, last = len(sys.modules), next(reversed(sys.modules.values()))
        if count != self._modules_seen[0] or last is not self._modules_seen[1]:
            self._modules, self._modules_seen = application_modules(), (count, last)
        return self._modules

    def mentions(self) -> Mentions:
        if len(modules := self.modules()) != self._mentions[0]:
            self._mentions = len(modules), Mentions.of(modules)
        return self._mentions[1]

    def refresh(self) -> None:
        if (now := self.start.updated(self.modules())) is not self.start:
            self.start = now.entered(self.mentions()).pruned(self.modules())

    def close_stray_files(self) -> None:
        """An engine or a pool that was dropped is a cycle, and keeps its connections until the collector runs."""
        if os.path.isdir("/dev/fd") and len(os.listdir("/dev/fd")) > self._open_files + _MOST_STRAY_FILES:
            gc.collect()
            self._open_files = len(os.listdir("/dev/fd"))


_process = _Process()


class Memory:
    """The runs of one search are a `series`: any object that they share."""

    def __init__(self, series: object = None) -> None:
        if series is None or series is not _process.rewound_for:
            _process.refresh()
        _process.rewound_for, self._series = None, series
        self.start = _process.start
        self.outside = Outside()
        self.unrestored: str | None = None  # the name of something that `rewind` had to leave
        self.outlived: list[str] = []  # the names of the test's locals that have kept what a killed attempt wrote
        self._arranged: Snapshot | None = None  # what a crash goes back to
        self._left_by_jobs: Snapshot | None = None
        self._locals: list[Any] = []
        self._lost: _Lost = []
        self.ambient, self._lost_ambient = Ambient(lambda each: id(each) in self.start.nodes), list[str]()
        self.registrations = Registrations()
        self._of_fixtures = Snapshot({}, [])  # goes back between runs, though not in a crash
        self._stores: list[Any] = []
        self._is_adopting = False

    @contextmanager
    def installed(self) -> Iterator[None]:
        _process.open = self
        try:
            with applied(_IMPORTS):
                yield
        finally:
            _process.open = None

    @contextmanager
    def adopting(self, *modules: dict[str, Any]) -> Iterator[None]:
        """For what happens once in a process, such as an import. It counts as done before the run."""
        if self._is_adopting:
            yield
            return
        before, self._is_adopting = (self._arranged or self.start).updated(), True
        try:
            with self.ambient.overlooking():
                yield
        finally:
            self._is_adopting = False
        after = before.updated([*_process.modules(), *modules]).entered(_process.mentions())
        self.start = self.start.amended(before, after)
        _process.start = _process.start.amended(before, after) if self._stores else self.start
        self._arranged = self._arranged and self._arranged.amended(before, after)
        self._left_by_jobs = self._left_by_jobs and self._left_by_jobs.amended(before, after)

    def adopt_wider_fixtures(self) -> None:
        """An application that one has built lasts from run to run, and would pass on what jobs left in it."""
        if roots := sparing.applications_in_wider_fixtures(self.outside):
            known = self.start.nodes.keys() | sparing.stores_of_test(self.outside).objects.keys()
            nodes = self.start.updated(roots).nodes
            self._of_fixtures = Snapshot({}, []).including({key: nodes[key] for key in nodes.keys() - known})

    def undo_startups(self, clients: Sequence[Any]) -> None:
        """Of apps that are older than the run, and are about to start again."""
        _restore(_process.startups.taken_out_of(self.now_with([]), clients).changed(), Spared(), [])
        _process.startups.undo_in_libraries(clients)

    def adopt_store(self, store: Any) -> None:
        """Until the run ends. A job is about to write to it."""
        if self._arranged and not any(each is store for each in self._stores):
            self._stores.append(store)
            nodes = insides.store_entered(store, self._arranged.nodes)
            self.start, self._arranged = self.start.including(nodes), self._arranged.including(nodes)

    @contextmanager
    def jobs_at_work(self, *, may_crash: bool) -> Iterator[None]:
        """What changes outside these blocks is the test's arranging, which a crash leaves in place."""
        if may_crash or self._arranged is None:
            self._locals = sparing.locals_of_test() or self._locals
        if self._arranged is None:
            _reseed(self.start, if_unsure=False)  # or the run would not repeat in another process
            self._arranged = self.start.updated()
        elif left := self._left_by_jobs:
            self._arranged = self._arranged.amended(left, left.updated())
        if may_crash and self._arranged is not self.start:
            self._arranged = self._arranged.entered(_process.mentions())
        self._left_by_jobs = None
        counted = self.ambient.count(True)
        try:
            yield
        finally:
            self.ambient.count(counted)
            self._left_by_jobs = self._arranged.updated() if may_crash else None

    def held_by_test(self) -> list[Any]:
        """Its locals and its fixtures."""
        return [*sparing.locals_of_test(), *self._locals, *(value for _, value in self.outside.fixtures())]

    def doubles(self) -> list[Any]:
        """What the test has patched into the application."""
        return list(sparing.doubles(_process.start, self._arranged or self.start))

    def stores_of_test(self) -> list[Any]:
        """What is older than the run or is read by a loader, and yet is the test's."""
        spared = sparing.stores_of_test(self.outside)
        return [each for key, each in spared.objects.items() if key in self.start.nodes]

    def now_with(self, others: list[Any]) -> Snapshot:
        return (self._arranged or self.start).updated(changeable(others))

    def holds_work_of_jobs(self) -> bool:
        """Whether a restart would take anything from a module that is not a test's."""
        if self.ambient.changed():
            return True
        if self._arranged is None or not (changed := self._outside_tests(self._arranged.changed(), self._arranged)):
            return False
        spared = sparing.in_a_crash(self.outside, self._locals, _process.start, self._arranged)
        return any(_would_write(node, spared) for node in changed)

    def _outside_tests(self, changed: list[Node], arranged: Snapshot) -> list[Node]:
        return sparing.outside_tests(changed, arranged, [*_process.modules(), *self._stores]) if changed else []

    def reset(self, *, is_rebuilt: bool, spares_tests: bool = False, clients: Sequence[Any] = ()) -> None:
        """After a crash or a restart. `is_rebuilt` says that an `on_restart` can replace what cannot be restored.

        The `clients` will start their apps again, so what their first startups wrote goes too.
        """
        if self._arranged is not None:
            self._go_back_to(
                arranged := _process.startups.taken_out_of(self._arranged, clients), is_rebuilt, spares_tests
            )
            _process.startups.undo_in_libraries(clients)
            _reseed(arranged, if_unsure=True)

    def _go_back_to(self, arranged: Snapshot, is_rebuilt: bool, spares_tests: bool) -> None:
        all_changed = arranged.changed()
        changed = self._outside_tests(all_changed, arranged) if spares_tests else all_changed
        if not ((changed_ambient := self.ambient.changed()) or changed or self.ambient.globals.changes):
            return
        spared = sparing.in_a_crash(self.outside, self._locals, _process.start, arranged)
        if not is_rebuilt:
            sparing.add_remembered_set_up(spared, arranged, self._locals, left=set(all_changed).difference(changed))
        self.ambient.globals.undo(but=spared.set_up)
        if spared.set_up.isdisjoint(_SETS_ENVIRONMENT):
            self._lost_ambient += changed_ambient
            self.ambient.undo()
        lost: _Lost = []
        failed = _restore(changed, spared, lost)
        self._lost += lost
        self._unregister(lost, arranged, Spared if is_rebuilt else lambda: spared)
        if failed and not is_rebuilt:
            raise HarnessError(
                f"a crash loses the application's memory, and {arranged.name_of(failed[0])} cannot be put back "
                "as it was. Make it anew in a function given to world.on_restart, or keep it in a fixture."
            )

    def _unregister(self, lost: _Lost, snapshot: Snapshot, spared: Callable[[], Spared]) -> Callable[[], object]:
        """Undoes each registration whose code names something that was restored, unless its object was spared."""
        if not (lost and self.registrations.made):
            return lambda: None
        gone = {name for node, names in lost for name in names or _names_leading_to(node, snapshot)}
        covers = spared().covers
        with _quiet_finalizers():
            return self.registrations.undo(lambda each: gone.isdisjoint(each.names) or any(map(covers, each.makers)))

    def lost(self) -> list[str]:
        """The names of the first few things that a reset took from earlier jobs."""
        snapshot = self._arranged or self.start
        lost = [(node, name) for node, names in self._lost for name in names or [""]][:_MOST_NAMES]
        names = [*(snapshot.name_of(node, name) for node, name in lost), *self._lost_ambient]
        return list(dict.fromkeys(names))[:_MOST_NAMES]

    def rewind(self) -> Callable[[], object]:
        """Puts back what the run started from, and returns what undoes that."""
        self._arranged, self._left_by_jobs, self._locals, self._lost = None, None, [], []
        if changed := self.start.changed():
            self.start.set_apart(changed)
            changed = [node for node in changed if node.may_be_restored()]
        changed += self._of_fixtures.changed()
        left = [node.again() for node in changed]
        redo: list[Callable[[], object]] = [self.ambient.undo(), self.ambient.globals.undo()]
        if changed:
            lost: _Lost = []
            if failed := _restore(changed, sparing.between_runs(self.outside), lost):
                self.unrestored = self.start.name_of(failed[0])
            restored = ChainMap(self.start.nodes, self._of_fixtures.nodes)
            redo.append(self._unregister(lost, self.start, partial(sparing.wider_fixtures, self.outside, restored)))
            with _quiet_finalizers():
                _process.close_stray_files()
        _process.rewound_for = self._series
        return lambda: (_restore(left, Spared(), []), [each() for each in reversed(redo)])


def done_once() -> AbstractContextManager[None]:
    return _process.open.adopting() if _process.open else nullcontext()


def keep_as_memory(store: Any) -> None:
    """For a library's cache that no global of the application's need lead to, as Django's."""
    if _process.open:
        _process.open.adopt_store(store)


def registrations_of_jobs() -> Registrations | None:
    """None during an import, whose registrations stay."""
    memory = _process.open
    return memory.registrations if memory and memory.ambient.counts else None


@contextmanager
def starting_up(client: Any) -> Iterator[None]:
    """Around a startup, in a run or in a wider fixture. One that the test does not run itself is a job's work."""
    if (memory := _process.open) is None:
        _process.refresh()
    elif memory.ambient.counts:
        yield
        return
    before, written = (memory.now_with([]), memory.ambient.globals) if memory else (_process.start, LibraryGlobals())
    with _process.startups.noting(client, before, written):
        yield


def _reseed(snapshot: Snapshot, *, if_unsure: bool) -> None:
    for generator in snapshot.generators:
        if not Spared().covers(generator):
            generators.reseed(generator, if_unsure=if_unsure)


def _names_leading_to(node: Node, snapshot: Snapshot) -> list[str]:
    """Code may name only a container of dependencies, which then makes the singleton that is inside."""
    return [CLOSURE] if type(node.subject) is CellType else snapshot.name_of(node).split(".")[-2:]


def _restore(nodes: list[Node], spared: Spared, written: _Lost) -> list[Node]:
    """Returns those that could not be restored."""
    failed = []
    with _quiet_finalizers():
        for node in nodes:
            try:
                if _is_restored(node, spared):
                    written += [(node, names) for names in _write(node, spared)]
            except (Unrestorable, TypeError):  # the second from a metaclass written in C
                failed.append(node)
    return failed


def _would_write(node: Node, spared: Spared) -> bool:
    return _is_restored(node, spared) and any(_differences(node, spared))


def _is_restored(node: Node, spared: Spared) -> bool:
    return not spared.covers(node.subject) and node.may_be_restored()


def _differences(node: Node, spared: Spared) -> Iterator[tuple[Shape, Any, list[str]]]:
    """Each state that is no longer the object's, with the names that differ if it has names."""
    for shape, state in node.states:
        now = shape.read(node.subject)
        if not isinstance(shape, Namespace):
            yield from [] if shape.same(state, now) else [(shape, state, [])]
        elif names := [name for name in shape.differing(state, now) if (id(node.subject), name) not in spared.bindings]:
            yield shape, state, names


def _write(node: Node, spared: Spared) -> Iterator[list[str]]:
    """Yields for each state that it writes, with the names that differed if it has names."""
    for shape, state, names in _differences(node, spared):
        if isinstance(shape, Namespace):
            shape.write_names(node.subject, state, names)
        else:
            shape.write(node.subject, state)
        yield names


@contextmanager
def _quiet_finalizers() -> Iterator[None]:
    """A process that ends does not close its files either."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)
        yield


def _adopting_imports(original: Callable[..., None]) -> Callable[..., None]:
    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        memory, namespace = _process.open, owners.attributes_of(module)
        if memory is None:
            return original(loader, module)
        is_new = id(namespace) not in memory.start.nodes and owners.is_application_namespace(namespace)
        with memory.adopting(namespace) if is_new else memory.ambient.overlooking():
            return original(loader, module)

    return exec_module


_IMPORTS = [Wrap(SourceFileLoader, "exec_module", _adopting_imports)]
