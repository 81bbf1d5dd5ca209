"""A polling thread that the test or a lifespan has started is handed no work, so nothing else would bring it in."""

import threading
from collections.abc import Callable, Collection
from functools import partial
from types import FrameType
from typing import NamedTuple

from indoubt.runtime import blocking, borrowing, foreign_threads, inboxes, sleepers, stacks, thread_kinds


class Poller(NamedTuple):
    thread: threading.Thread
    wake: Callable[[], object]

    def bring_in(self) -> None:
        """In a round. It takes its next turn at once, and then goes by the world's clock."""
        borrowing.adopt(self.thread)
        self.wake()


def among_strangers(known: Collection[threading.Thread]) -> list[Poller]:
    """Those that go round in the user's code, and are now waiting for their next turn."""
    strangers = list(filter(thread_kinds.can_be_borrowed, foreign_threads.strangers(known)))
    tops = stacks.current_frames() if strangers else {}
    looping = [each for each in strangers if stacks.is_in_a_loop(stacks.stack(tops.get(each.ident)))]
    found = [each for each in sleepers.among(looping) if not each.is_inert] if looping else []
    tops = stacks.current_frames() if found else {}
    return list(filter(None, (_poller(each, tops.get(each.thread.ident)) for each in found)))


def _poller(sleeper: sleepers.Sleeper, top: FrameType | None) -> Poller | None:
    frames = list(stacks.stack(top))
    if sleeper.wake and any(frame.f_code is sleepers.sleep.__code__ for frame in frames):
        return Poller(sleeper.thread, sleeper.wake)
    idler = inboxes.idler_at(sleeper.thread, top)
    if idler is None or not isinstance(idler.inbox, threading.Condition):
        return None
    waiter = next(frame.f_locals["waiter"] for frame in frames if frame.f_code is threading.Condition.wait.__code__)
    return Poller(sleeper.thread, partial(blocking.time_out, waiter))
