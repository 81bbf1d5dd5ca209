"""All that the application's modules lead to, at one moment.

Nearly nothing changes in a run, so finding what did must cost little. Nodes are kept in batches, and a batch has a
fingerprint that a few calls into C compute. Only a batch whose fingerprint differs is read node by node.
"""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from types import FunctionType
from typing import Any

from indoubt.process.memory import cpython, generators, insides, owners, shapes
from indoubt.process.memory.insides import Mentions
from indoubt.process.memory.nodes import Node, is_globals

_BATCH = 32
_SEPARATOR = (None,)  # so that an item cannot move unseen from the end of one list to the start of the next


class _Batch:
    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.polled = [node for node in nodes if any(shape.is_polled for shape, _ in node.states)]
        holders = [node.subject for node in nodes if not _changes_only_in_its_dict(node.subject)]
        self._holders = [each for holder in holders for each in (holder, _SEPARATOR)]
        self._dicts: list[dict[Any, Any]] = []
        self._versions: list[Any] = []
        self._referents: list[Any] | None = None  # until the nodes are known to match
        self._version = b""

    def remember_fingerprint(self) -> None:
        self._dicts = [each for node in self.nodes for shape, _ in node.states for each in shape.dicts(node.subject)]
        self._versions = list(map(cpython.version_of, self._dicts))
        self._version, self._referents = b"".join(self._versions), self._referents_now()

    def _referents_now(self) -> list[Any]:
        referents = gc.get_referents(*self._holders)
        if not cpython.DICTS_HAVE_VERSIONS:
            referents += chain(*map(dict.values, self._dicts), *map(dict.keys, self._dicts))
        return referents

    def changed(self) -> list[Node]:
        same_dicts = not cpython.DICTS_HAVE_VERSIONS or self._version == b"".join(self._versions)
        if same_dicts and self._referents is not None and shapes.identical(self._referents, self._referents_now()):
            return [node for node in self.polled if node.has_changed()]
        changed = [node for node in self.nodes if node.has_changed()]
        if not changed:
            self.remember_fingerprint()
        return changed


def _changes_only_in_its_dict(subject: Any) -> bool:
    return type(subject) in (dict, FunctionType) or issubclass(type(subject), type)


def _batches(nodes: list[Node], *, just_read: bool) -> list[_Batch]:
    # A library writes to its objects all the time, which must not make the application's modules be read again.
    kinds = ([node for node in nodes if node.states and node.is_librarys is theirs] for theirs in (False, True))
    batches = [_Batch(kind[at : at + _BATCH]) for kind in kinds for at in range(0, len(kind), _BATCH)]
    for batch in batches if just_read else ():
        batch.remember_fingerprint()
    return batches


class Snapshot:
    """It never changes. Those made from it share its nodes."""

    def __init__(self, nodes: dict[int, Node], batches: list[_Batch]) -> None:
        self.nodes, self._batches = nodes, batches

    @cached_property
    def generators(self) -> list[Any]:
        """The random ones."""
        polled = (node.subject for batch in self._batches for node in batch.polled)
        found = {id(each) for each in polled if generators.is_generator(type(each))}
        return [node.subject for key, node in self.nodes.items() if key in found] if found else []

    def changed(self) -> list[Node]:
        """The nodes whose objects are no longer as they were."""
        return [node for batch in self._batches for node in batch.changed()]

    def set_apart(self, nodes: list[Node]) -> None:
        """Gives each of these a batch of its own. What one run changed, the next is likely to."""
        apart = set(nodes)
        mixed = [batch for batch in self._batches if len(batch.nodes) > 1 and not apart.isdisjoint(batch.nodes)]
        for batch in mixed:
            rest = [node for node in batch.nodes if node not in apart]
            self._batches.remove(batch)
            self._batches += [_Batch(rest), *(_Batch([node]) for node in batch.nodes if node in apart)]

    def updated(self, modules: Sequence[dict[str, Any]] = ()) -> "Snapshot":
        """The memory as it is now, with these modules too."""
        fresh = {id(node.subject): node.again() for node in self.changed()}
        if not (fresh or modules):
            return self
        pending = [*modules, *(child for node in fresh.values() for child in node.children)]
        while pending:
            subject = pending.pop()
            if id(subject) not in fresh and id(subject) not in self.nodes:
                node = fresh[id(subject)] = Node.of(subject)
                pending += node.children
        return self._with(fresh, just_read=True)

    def entered(self, mentions: Mentions) -> "Snapshot":
        """With the application's data inside the libraries' objects that it holds. It must be up to date."""
        unread = [node for node in self.nodes.values() if not node.is_entered]
        return self.including(insides.entered(unread, self.nodes, mentions))

    def including(self, nodes: dict[int, Node]) -> "Snapshot":
        """Those that it lacks must be as their objects are now."""
        return self._with({key: node for key, node in nodes.items() if key not in self.nodes}, just_read=True)

    def amended(self, before: "Snapshot", after: "Snapshot") -> "Snapshot":
        """This one, with the changes from `before` to `after` made to it."""
        fresh = {}
        for key, new in () if after is before else after.nodes.items():
            old, mine = before.nodes.get(key), self.nodes.get(key)
            if old is None:
                fresh[key] = new
            elif old is not new and mine is not None:
                fresh[key] = mine.merged(old, new)
        return self._with(fresh, just_read=False)

    def _with(self, fresh: dict[int, Node], *, just_read: bool) -> "Snapshot":
        if not fresh:
            return self
        stale = {self.nodes[key] for key in fresh if key in self.nodes}
        kept, loose = [], list(fresh.values())
        for batch in self._batches:
            if stale.isdisjoint(batch.nodes):
                kept.append(batch)
            else:
                loose += [node for node in batch.nodes if node not in stale]
        return Snapshot(self.nodes | fresh, kept + _batches(loose, just_read=just_read))

    def pruned(self, modules: Iterable[dict[str, Any]]) -> "Snapshot":
        """Without what these modules no longer lead to. It must be up to date."""
        kept = {id(node.subject): node for node, _ in self.walk(modules)}
        if len(kept) == len(self.nodes):
            return self
        whole = [batch for batch in self._batches if all(id(node.subject) in kept for node in batch.nodes)]
        placed = {node for batch in whole for node in batch.nodes}
        return Snapshot(kept, whole + _batches([node for node in kept.values() if node not in placed], just_read=True))

    def walk(
        self, roots: Iterable[Any], enters: Callable[[Any], bool] = lambda subject: True
    ) -> Iterator[tuple[Node, Node | None]]:
        """Each node with the one that led to it, nearest first."""
        queue: list[tuple[Any, Node | None]] = [(each, None) for each in roots]
        seen = set()
        for subject, parent in queue:
            if id(subject) not in seen and (node := self.nodes.get(id(subject))) and enters(subject):
                seen.add(id(subject))
                yield node, parent
                queue += [(child, node) for child in (*node.children, *node.insides)]

    def name_of(self, node: Node, attribute: str = "") -> str:
        """Such as `shop.ids.NEXT`. For an item of a container, it is the container's name."""
        parents = dict(self.walk(application_modules()))
        kind, steps = type(node.subject).__name__, [attribute] if attribute else []
        while parent := parents.get(node):
            names = owners.attributes_of(parent.subject) if parent.is_librarys else parent.names()
            steps += [name for name, value in names.items() if value is node.subject][:1]
            node = parent
        module = [node.subject["__name__"]] if is_globals(node.subject) else []
        return ".".join([*module, *reversed(steps)]) if steps else " in ".join([f"a {kind}", *module])


def application_modules() -> list[dict[str, Any]]:
    return list(filter(owners.is_application_namespace, owners.module_namespaces()))
