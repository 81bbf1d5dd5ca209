"""Records approvals, and strikes them before the next job starts."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from indoubt.checks import approvals
from indoubt.checks.approvals import Terms
from indoubt.core.errors import UsageError, near_misses
from indoubt.core.history import Note
from indoubt.core.objects import Change, Ref
from indoubt.engine.point_server import PointServer
from indoubt.engine.run import Run
from indoubt.faults.approvals import ChangedAfterApproval
from indoubt.faults.nemesis import visit
from indoubt.points.moments import Approval
from indoubt.service import outsiders
from indoubt.service.driver import Driver
from indoubt.state.history_writer import Acting

_NAMES_SHOWN = 3


class Desk:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._reached = 0
        run.state.before_job.append(self._before_job)

    def watched(self, thing: Any) -> Ref:
        """Takes an id, or an object that has one."""
        id_ = str(thing.get("id") if isinstance(thing, Mapping) else getattr(thing, "id", thing))
        history = self._run.channel.ask(PointServer.snapshot)
        known: list[Ref] = list(dict.fromkeys(change.ref for change in history.of(Change)))
        found = [ref for ref in known if ref[1] == id_] or [ref for ref in known if ref[1].endswith(f"/{id_}")]
        if not found:
            hint = near_misses(id_, [ref[1] for ref in known])
            raise UsageError(f"world.approve: no fake has an object {id_!r} to watch. {hint}")
        return max(found, key=lambda ref: bool(getattr(self._run.state.rules.types.get(ref[0]), "edits", None)))

    def record(self, terms: Terms) -> None:
        by = f" by {terms.by}" if terms.by else ""
        ttl = f", good for {terms.ttl_s:,.0f} s" if terms.ttl_s is not None else ""
        note = Note(approvals.GIVEN, f"{terms.match}{by}{ttl}", {"terms": terms})
        if self._run.channel.parent:
            self._run.channel.ask(PointServer.note, note)
        else:
            self._run.state.writer.catch_up()
            self._run.state.writer.add(note)

    def _before_job(self) -> None:
        state, given = self._run.state, approvals.given(self._run.state.history)
        new, self._reached = given[self._reached :], len(given)
        for approval in new:
            n, terms = state.faults.reach("approval"), approvals.terms(approval)
            if approval in self._unspent():
                edits = {i: partial(self._change, ref) for i, ref in enumerate(terms.watch, 1) if self._can_change(ref)}
                visit(Approval(state, n, edits, None if terms.ttl_s is None else partial(self._expire, terms)))

    def _unspent(self) -> list[Note]:
        used = list(approvals.spent(self._run.judge.case()).values())
        return [a for a in approvals.given(self._run.state.history) if used.count(a) < approvals.terms(a).times]

    def _expire(self, terms: Terms) -> None:
        writer = self._run.state.writer
        # A whole limit from now, in case the application stamped the approval later than the test did.
        writer.clock.advance((terms.ttl_s or 0) + 1)
        writer.catch_up()
        ttls = {each: approvals.terms(each).ttl_s for each in self._unspent()}
        self._void([a for a, ttl_s in ttls.items() if ttl_s is not None and writer.now() > a.at + ttl_s], "it ran out")

    def _change(self, ref: Ref) -> None:
        writer = self._run.state.writer
        writer.clock.advance(1)  # so that a timestamp in whole seconds moves too
        writer.catch_up()
        driver, before = self._driver(ref), len(writer.history)
        names = list(outsiders.changes_to(driver, ref))[:_NAMES_SHOWN]
        writer.act(Acting("outsider"), partial(outsiders.change, driver, ref))
        changed = {entry.ref for entry in writer.history[before:] if isinstance(entry, Change)}
        watching = [each for each in self._unspent() if changed.intersection(approvals.terms(each).watch)]
        self._void(watching, f"someone changes {', '.join(names)} of {ref[0]} {ref[1]}")

    def _void(self, struck: list[Note], why: str) -> None:
        self._run.state.writer.note(approvals.VOIDED, why, approvals=[each.seq for each in struck])

    def _driver(self, ref: Ref) -> Driver:
        driver = self._run.state.services.owning(ref[0])
        assert driver is not None
        return driver

    def _can_change(self, ref: Ref) -> bool:
        driver = self._driver(ref)
        can_strike = driver.service.objects_can_be_edited and driver.can(ChangedAfterApproval.name)
        return can_strike and bool(outsiders.changes_to(driver, ref))
