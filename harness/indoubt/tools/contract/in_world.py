"""What contracts add to a world: a check of the application's requests, and real statuses for `enum_drift`."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from indoubt.core.history import History
from indoubt.core.http import Request
from indoubt.core.verdict import Violation
from indoubt.formats.shapes import Shape, sequence
from indoubt.formats.values import ITEM, Place, last_name
from indoubt.service import ObjectType, Service, Step
from indoubt.tools.contract import pending
from indoubt.tools.contract.model import Contract, Operation
from indoubt.tools.contract.replies import object_names
from indoubt.tools.contract.sending import faults_in

_MOST_STATUSES = 3  # each one multiplies the runs of a search
_MOST_REMEMBERED = 2000
# Under `enum_drift` the effect stands. A status that says otherwise would make correct code look wrong.
_SAYS_FAILED = re.compile(r"fail|error|cancel|declin|void|reject|undeliver|bounce|expire|revers|denied", re.IGNORECASE)
_Discovery = tuple[tuple[str, ...], str, object]  # the object's names, the field and the value


class Contracts:
    def __init__(self, contracts: list[Contract]) -> None:
        self._contracts = contracts
        self._discoveries = {contract: list(_discoveries(contract)) for contract in contracts}
        self._judged: dict[tuple[str, str, bytes], list[str]] = {}  # a search sends the same requests in every run

    def violations(self, history: History) -> list[Violation]:
        """Only a job's calls are the application's. The test's own arrange the world."""
        broken = {fault: call.where for call in history.calls if call.attempt for fault in self._faults(call.request)}
        return [Violation("contract", fault, where=where) for fault, where in broken.items()]

    def _faults(self, request: Request) -> list[str]:
        key = request.method, request.url, request.body
        if key not in self._judged:
            if len(self._judged) > _MOST_REMEMBERED:
                self._judged.clear()
            self._judged[key] = [
                f"{fault} ({contract.path.name})"
                for contract in self._contracts
                if contract.covers(request.host) and (found := contract.find(request))
                for fault in faults_in(found[1], found[0])
            ]
        return self._judged[key]

    def statuses(self, service: Service, type_: ObjectType) -> list[str]:
        """Statuses that checks have found, that the application does not handle and that the fake does not model."""
        found = [
            value
            for contract, discoveries in self._discoveries.items()
            if discoveries and any(fnmatchcase(contract.host, pattern) for pattern in service.hosts)
            for names, field, value in discoveries
            if field == type_.status_field and _type_named(service, names) == type_.name and isinstance(value, str)
        ]
        modelled = _modelled(type_)
        usable = [each for each in found if each not in modelled and re.fullmatch(r"[^\s,]+", each)]
        return [each for each in dict.fromkeys(usable) if not _SAYS_FAILED.search(each)][:_MOST_STATUSES]


def _modelled(type_: ObjectType) -> set[str]:
    steps = [each for each in (*type_.steps.values(), *type_.failures.values()) if isinstance(each, Step)]
    return {*type_.steps, *type_.failures, *(step.to for step in steps)}


def _type_named(service: Service, names: tuple[str, ...]) -> str | None:
    types = [each.name for each in service.types]
    exact = (name for name in names if name in types)
    return next(exact, None) or next((each for name in names for each in types if each.endswith(f"_{name}")), None)


def _discoveries(contract: Contract) -> Iterator[_Discovery]:
    """The newest first: those of the latest check, and then those that were accepted."""
    latest = pending.path_for(contract.path)
    for finding in pending.read(latest)[1] if latest.is_file() else ():
        operation = contract.named(finding.operation)
        shape = operation.reply.at(finding.place) if operation and finding.kind.startswith("enum-") else None
        if shape and finding.value not in sequence(shape.mark("x-handled")):
            yield finding.objects, last_name(finding.place), finding.value
    for operation in contract.operations:
        yield from _accepted(operation, operation.reply, (), set())


def _accepted(operation: Operation, shape: Shape, place: Place, above: set[int]) -> Iterator[_Discovery]:
    own = set(map(id, shape.parts))
    if not own or own & above:
        return
    for value in reversed(sequence(shape.mark("x-discovered"))):
        if value not in sequence(shape.mark("x-handled")):
            yield object_names(operation, place), last_name(place), value
    for step, inner in {**shape.properties, ITEM: shape.items}.items():
        yield from _accepted(operation, inner, (*place, step), above | own)
