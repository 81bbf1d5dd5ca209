"""Declarations about approvals, sagas, permissions and audit logs. `World` inherits these methods."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any, Literal

from indoubt.audit.chain import AuditChain
from indoubt.checks.approvals import Terms
from indoubt.core import places
from indoubt.core.effect import Match
from indoubt.core.errors import UsageError
from indoubt.state import safeguard_rules as rules
from indoubt.world import scopes
from indoubt.world.approvals import Desk
from indoubt.world.audit_logs import LogReader
from indoubt.world.declarations import Declarations, need_callable, need_count, several

Credentials = str | Iterable[str] | Mapping[str, str | Iterable[str]]


class Safeguards(Declarations):
    def _declare(self, name: str) -> tuple[rules.SafeguardRules, str | None]:
        return self._run.state.rules.safeguards, self._run.declare(name)

    def _scope(self, name: str | Match) -> Match:
        scope = Match.of(name)
        if not scope.fields and scopes.is_operation(self._run, scope.kind):
            return scope
        if scope.fields:
            return self._match(scope)
        self._run.judge.checks.append(partial(scopes.check_spelling, self._run, scope))
        return scope

    @property
    def _desk(self) -> Desk:
        hooks = (getattr(hook, "__self__", None) for hook in self._run.state.before_job)
        return next((each for each in hooks if isinstance(each, Desk)), None) or Desk(self._run)

    # Sagas.

    def require(
        self, kind: str | Match, /, after: str | Match, on: str | Iterable[str] | Mapping[str, str] | None = None
    ) -> None:
        """An `after` effect stands when a job commits `kind`, and the two agree on the fields in `on`.

        A mapping in `on` pairs a field of `kind` with one of `after`. A field may be a path: `metadata.order`.
        """
        fields = dict(on) if isinstance(on, Mapping) else {name: name for name in several(on or ())}
        _need_texts([*fields, *fields.values()], "each field in `on`")
        for match, names in ((kind, fields.keys()), (after, fields.values())):
            self._match(match, dict.fromkeys(name.partition(".")[0] for name in names))
        declared, where = self._declare("require")
        declared.prerequisites.append(rules.Prerequisite(self._match(kind), self._match(after), fields, where))

    def all_or_undone(self, *kinds: str | Match) -> None:
        """At the end all of these stand, or none does, or there is an escalation."""
        if len(kinds) < 2:
            raise UsageError("world.all_or_undone takes two or more kinds, each as an argument of its own")
        declared, where = self._declare("all_or_undone")
        declared.groups.append(rules.Group(tuple(map(self._match, kinds)), where))

    # Approvals.

    def require_approval(self, kind: str | Match, /, **fields: Any) -> None:
        """Each such effect of a job spends an earlier `approve`."""
        declared, where = self._declare("require_approval")
        declared.approvals.append(rules.NeedsApproval(self._match(kind, fields), where))
        _ = self._desk  # made here, because one made by a job that crashes would be lost

    def approve(
        self,
        kind: str | Match,
        /,
        *,
        by: str | None = None,
        ttl: float | timedelta | None = None,
        watch: Iterable[Any] = (),
        times: int = 1,
        **fields: Any,
    ) -> None:
        """A person approves `times` effects with these fields, for `ttl` seconds and while `watch` is left alone.

        This tells the world alone. The test gives the application its approval as a person would.
        """
        need_count(times, "times", least=1)
        ttl_s = need_amount(in_seconds(ttl), "ttl")
        watched = tuple(map(self._desk.watched, _things(watch or ())))
        approver = None if by is None else str(by)
        self._desk.record(Terms(self._match(kind, fields), approver, ttl_s, watched, times, places.caller()))

    # Permissions.

    def tenant(self, name: str, credentials: Credentials, read_only: Credentials = ()) -> None:
        """These credentials are the tenant's. Give a list, or a mapping from each service's name to its own."""
        _need_texts([name], "a tenant's name")
        declared, where = self._declare("tenant")
        given = [(False, *each) for each in self._credentials(credentials)]
        given += [(True, *each) for each in self._credentials(read_only)]
        if not given:
            raise UsageError(f"world.tenant({name!r}) needs at least one credential")
        for only_reads, service, value in given:
            if (owner := self._run.state.writer.accounts.setdefault(value, name)) != name:
                raise UsageError(f"{name} and {owner} are given the same credential, so nothing can tell them apart")
            declared.credentials[value] = rules.Credential(name, only_reads, service, where)

    def _credentials(self, given: Credentials) -> Iterator[tuple[str | None, str]]:
        for service, values in given.items() if isinstance(given, Mapping) else [(None, given)]:
            _need_texts(listed := several(values or ()), "a credential")
            name = (
                None
                if service is None
                else self._run.state.services.named(getattr(service, "name", service)).service.name
            )
            yield from ((name, value) for value in listed)

    def permit(
        self, operation: str | Match, /, ids: Iterable[Any] | None = None, writes: Iterable[str] | None = None
    ) -> None:
        """Jobs may send this operation, aimed at these objects and setting these fields. Other writes are refused."""
        fields = None if writes is None else several(writes)
        _need_texts(fields or (), "each field in `writes`")
        objects = None if ids is None else frozenset(map(_id_of, _things(ids)))
        declared, where = self._declare("permit")
        declared.permits.append(rules.Permit(self._scope(operation), objects, fields, where))

    def limit(
        self,
        kind_or_operation: str | Match,
        /,
        count: int | None = None,
        total: float | None = None,
        per_s: float | timedelta | None = None,
        rows: int | None = None,
    ) -> None:
        """Caps how many, their total `amount`, or the rows read: in all, or within any `per_s` seconds.

        Alone, `per_s` is a rate: that many a second.
        """
        need_count(count, "count")
        need_count(rows, "rows")
        total, window_s = need_amount(total, "total"), need_amount(in_seconds(per_s), "per_s")
        if window_s == 0:
            raise UsageError("per_s must be more than 0")
        if count is None and total is None and rows is None:
            if window_s is None:
                raise UsageError("world.limit needs at least one of count, total, per_s and rows")
            count, window_s = max(int(window_s), 1), max(int(window_s), 1) / window_s
        scope = self._scope(kind_or_operation)
        if rows is not None and scope.kind in self._run.state.rules.kinds:
            raise UsageError(f"rows caps an operation that reads, and {scope.kind} is a kind of effect")
        declared, where = self._declare("limit")
        declared.limits.append(rules.Limit(scope, count, total, window_s, rows, where))

    def secret(self, value: str | int) -> None:
        """The value reaches neither a model request nor the audit log. Reports mask it."""
        if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
            raise UsageError(f"a secret is text or a number, and not empty; this is a {type(value).__name__}")
        declared, where = self._declare("secret")
        declared.secrets.append(rules.Secret(str(value), where))
        self._run.state.secrets.append(str(value))

    # The audit log.

    def audit(
        self,
        load: Callable[[], Any],
        chain: AuditChain | Literal[False] | None = None,
        covers: Callable[[Any], Any] | None = None,
        anchors: Any = None,
    ) -> None:
        """`load()` returns the stored records, oldest first. They verify and only grow.

        `covers(record)` returns None or `{"kind":, "reference":, "state":}`, with any of `request`, `before`, `actor`
        and `approval`. `anchors` are hashes kept elsewhere, or a function that loads them. `chain=False` is for a log
        without hashes.
        """
        need_callable(load, "load")
        need_callable(covers or bool, "covers")
        if chain is not None and chain is not False and not isinstance(chain, AuditChain):
            raise UsageError(f"chain must be an indoubt.AuditChain, not {repr(chain)[:80]}")
        if chain is False and anchors is not None:
            raise UsageError("anchors are hashes of a chain, so they cannot go with chain=False")
        declared, where = self._declare("audit")
        log = rules.AuditLog(None if chain is False else chain or AuditChain(), covers is not None, where)
        declared.logs.append(log)
        self._run.memory.outside.stores += [load, anchors]
        self._run.state.observer.watch(
            "audit", LogReader(self._run, log, load, covers, anchors).read, lambda nothing: None
        )


def _things(given: Any) -> tuple[Any, ...]:
    """Ids, or objects that have one. A lone object may itself be iterable."""
    return (given,) if isinstance(given, Mapping) or hasattr(given, "id") else several(given)


def _id_of(thing: Any) -> str:
    id_ = thing.get("id") if isinstance(thing, Mapping) else getattr(thing, "id", thing)
    if id_ is None:
        raise UsageError(f"`ids` takes ids or objects that have one, not {repr(thing)[:80]}")
    return str(id_)


def in_seconds(span: float | timedelta | None) -> float | None:
    return span.total_seconds() if isinstance(span, timedelta) else span


def _need_texts(values: Iterable[Any], what: str) -> None:
    for value in values:
        if not isinstance(value, str) or not value:
            raise UsageError(f"{what} must be text that is not empty, not {repr(value)[:80]}")


def need_amount(value: Any, what: str) -> float | None:
    if value is not None and (
        isinstance(value, bool) or not isinstance(value, int | float | Decimal) or not value >= 0
    ):
        raise UsageError(f"{what} must be a number of at least 0, not {value!r}")
    return None if value is None else float(value)
