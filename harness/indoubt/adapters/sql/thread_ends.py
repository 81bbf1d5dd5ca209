"""A thread's own connections close as it ends, which is a moment after it has passed the baton on."""

import threading

from indoubt.runtime.scheduler import Actor, local, unscheduled

_MOST_WAIT_S = 0.5  # a finalizer may need a lock that a waiting job holds


class ThreadEnds:
    def __init__(self) -> None:
        self._senders: set[Actor] = set()

    def note_sender(self) -> None:
        if actor := local.actor:
            self._senders.add(actor)

    def await_finished(self) -> None:
        """So that the machine's speed does not decide whether such a connection still has its locks."""
        for actor in list(self._senders):
            if actor.done and actor.thread is not threading.current_thread():
                self._senders.discard(actor)
                with unscheduled():
                    actor.thread.join(_MOST_WAIT_S)
