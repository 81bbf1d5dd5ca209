"""Ends the threads that a run started for an object that is gone, such as an exporter or a scheduler.

Set-up code runs again once memory is restored, so each run would leave another. But a library may keep the object in
its globals, or a fixture may, and then the thread must go on. Only a walk over all that is alive tells the two apart.
That is slow, so within a search its answer also goes for later threads that the same calls start: their site.
"""

import gc
import sys
import threading
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import takewhile

from indoubt.core.errors import HarnessError
from indoubt.runtime import foreign_threads, gates, heap, inboxes, sleepers, stacks, thread_kinds
from indoubt.runtime.scheduler import Scheduler, unscheduled
from indoubt.runtime.sleepers import Sleeper

_CALLERS_OF_USERS = ("indoubt.engine", "indoubt.process", "_pytest")
_MOST_UNENDED = 100


@dataclass(eq=False)
class _Record:
    site: Hashable
    run: int
    is_judged: bool = False
    is_doubtful: bool = False  # it is ownerless, and nothing holds it
    is_lasting: bool = False  # it was still needed when its site had started another


@dataclass
class _Search:
    run: int = 0
    first_run: int = 0
    keeps_latest: dict[Hashable, bool] = field(default_factory=dict)  # by site: whether a thread lasts until the next
    outlasts_a_crash: dict[Hashable, bool] = field(default_factory=dict)
    set_aside: list[tuple[Sleeper, inboxes.Idler]] = field(default_factory=list)  # of the first run


_records: dict[threading.Thread, _Record] = {}
_search = _Search()


def watch(thread: threading.Thread, *, by_a_job: bool) -> None:
    """For a thread that a run is about to start. A pool of the usual kinds ends its own."""
    if thread_kinds.is_pooled(thread) or thread_kinds.module_of(thread) == "multiprocessing.pool":
        return
    if not (by_a_job or thread_kinds.is_a_librarys(thread)) or thread_kinds.is_importing():
        return
    stack = stacks.stack(sys._getframe(1))
    frames = takewhile(lambda each: not stacks.module_at(each).startswith(_CALLERS_OF_USERS), stack)
    site = tuple((frame.f_code, frame.f_lasti) for frame in frames)
    # No global remembers those, or this one would not be started.
    if replaced := [each for each, its in _living().items() if its.is_doubtful and its.site == site]:
        _search.keeps_latest[site] = False
        with unscheduled():
            sleepers.await_ends(_condemn(sleepers.among(replaced)))
    _records[thread] = _Record(site, _search.run)


def forget(thread: threading.Thread) -> None:
    """For one that is about to end by itself."""
    _records.pop(thread, None)


def _living() -> dict[threading.Thread, _Record]:
    for thread in [each for each in _records.copy() if each.ident and not _can_run(each)]:
        forget(thread)
    return {thread: record for thread, record in _records.copy().items() if thread.ident}


def _can_run(thread: threading.Thread) -> bool:
    return thread.is_alive() and not foreign_threads.is_parked(thread)


def after_run(undo: object = None, *, is_last: bool = False) -> None:
    """`undo` could bring back the memory that the search's first run left, and so holds its objects."""
    if living := _living():
        with sleepers.cut_off():
            with gates.held_back(living):
                ending = _condemn(_orphans_among(sleepers.among(living), undo, is_last))
            sleepers.await_ends(ending)
        ending.clear()
        gc.collect(1)  # or a fork handler, which holds the object weakly, would start its thread in each fork
        if not is_last:
            _check_that_they_end()
    _search.run += 1


def _orphans_among(found: list[Sleeper], undo: object, is_last: bool) -> list[Sleeper]:
    sites = defaultdict[Hashable, list[Sleeper]](list)
    for each in found:
        sites[_records[each.thread].site].append(each)
    unknown = (each for site, each in sites.items() if site not in _search.keeps_latest)
    if not any(_is_worth_a_walk(each, is_last) for each in unknown):
        return [each for site in sites.keys() & _search.keeps_latest for each in _as_before(site, sites[site])]
    alive = heap.alive(without=_records, avoiding=[undo])
    return [each for site in sites for each in _learn(site, sites[site], alive)]


def _is_worth_a_walk(of_site: list[Sleeper], is_last: bool) -> bool:
    """Where a library keeps every one, the walks grow rarer."""
    new = [each for each in of_site if not _records[each.thread].is_judged]
    is_urgent = len(of_site) > 1 or not all(each.is_inert for each in new)
    return bool(new) and (is_last or (is_urgent and 2 * len(new) + 1 >= len(of_site)))


def _latest(of_site: list[Sleeper]) -> list[Sleeper]:
    run = max(_records[each.thread].run for each in of_site)
    return [each for each in of_site if _records[each.thread].run == run]


def _as_before(site: Hashable, of_site: list[Sleeper]) -> list[Sleeper]:
    spared = [each.thread for each in _latest(of_site) if _search.keeps_latest[site]]
    return [each for each in of_site if not (each.thread in spared or _records[each.thread].is_lasting)]


def _learn(site: Hashable, of_site: list[Sleeper], alive: set[int]) -> list[Sleeper]:
    latest, orphans = {each.thread for each in _latest(of_site)}, []
    for each in of_site:
        record, is_held = _records[each.thread], not alive.isdisjoint(map(id, each.serves))
        record.is_judged, record.is_lasting = True, is_held and each.thread not in latest
        record.is_doubtful = each.is_ownerless and not is_held and site not in _search.keeps_latest
        orphans += [] if is_held or record.is_doubtful else [each]
    gone = {each.thread for each in orphans}
    if latest <= gone or gone - latest:
        _search.keeps_latest[site] = not latest <= gone
    return orphans


def _condemn(orphans: list[Sleeper]) -> list[Sleeper]:
    """Returns those that are now ending. The first run's may be wanted again, so one that is inert can wait."""
    firsts = {each.thread: each for each in orphans if _records.pop(each.thread).run == _search.first_run}
    _search.set_aside += [(each, inboxes.Idler(each.thread, None)) for each in firsts.values()]
    sleepers.condemn(ending := [each for each in orphans if not (each.thread in firsts and each.is_inert)])
    heap.drop_exit_handlers([each for orphan in orphans if orphan.thread not in firsts for each in orphan.serves])
    return ending


def _check_that_they_end() -> None:
    if len(unended := foreign_threads.written_off()) > _MOST_UNENDED or (unended := sleepers.defiant(unended)):
        raise HarnessError(
            f"the thread {unended[-1].name!r}, which each run starts, cannot be ended, and they would pile up. Start "
            "it once, at import or in a fixture of a wider scope, or use explore(isolate=True)."
        )


def bring_back() -> None:
    """For when the memory that the first run left is put back. Its threads start again from the top."""
    for sleeper, start in _search.set_aside:
        if not sleeper.thread.is_alive():
            foreign_threads.reinstate(sleeper.thread)
            start.renewed().start()
    _begin_anew()


def after_search() -> None:
    after_run(is_last=True)
    if orphans := [sleeper for sleeper, _ in _search.set_aside]:
        with sleepers.cut_off():
            sleepers.condemn(inert := [each for each in orphans if each.is_inert and each.thread.is_alive()])
            sleepers.await_ends(inert)
        heap.drop_exit_handlers([each for orphan in orphans for each in orphan.serves])
    _begin_anew()
    _search.first_run = _search.run


def _begin_anew() -> None:
    for known in (_search.keeps_latest, _search.outlasts_a_crash, _search.set_aside):
        known.clear()


def of_a_crash(scheduler: Scheduler) -> list[threading.Thread]:
    """The threads of this run's jobs that would go on working for what a crash has taken from the memory."""
    living, known = _living(), _search.outlasts_a_crash
    started = [each.thread for each in scheduler.actors if each.thread in living and each.inbox is None]
    found = [each for each in sleepers.among(started) if not (each.is_inert or each.is_ownerless)]
    if any(living[each.thread].site not in known for each in found):
        alive = heap.alive(without=started, avoiding=scheduler.actors)
        known |= {living[each.thread].site: False for each in found}
        known |= {living[each.thread].site: True for each in found if not alive.isdisjoint(map(id, each.serves))}
    return [each.thread for each in found if not known[living[each.thread].site]]
