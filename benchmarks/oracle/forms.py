"""What a form of a part is, and the groups of faults in which its reasoning is put."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

COMMITTED_UNHEARD = frozenset({"reply_lost", "reply_cut", "error_after_commit", "late_commit"})
NOT_COMMITTED = frozenset({"connect_failed", "request_lost", "server_error", "throttled", "outage", "stored_error"})
CRASHES = frozenset({"crash_before", "crash_after"})
CUT_SHORT = CRASHES | {"store_error"}
ANY_FAILURE = COMMITTED_UNHEARD | NOT_COMMITTED | CUT_SHORT
OVERLAPS = frozenset({"switch", "webhook_overlap"})


@dataclass(frozen=True)
class Bug:
    code: str
    needs: frozenset[str]  # any one of these may show it, and no other fault can
    also: tuple[str, ...] = ()  # codes that may truly come with it


@dataclass(frozen=True, repr=False)
class Form:
    part: str
    run: Callable
    fits: Callable
    weight: float  # among the right forms of its part; lower for those that make a search long
    bug: Bug | None

    @property
    def name(self):
        return self.run.__name__

    def __call__(self, *args):
        return self.run(*args)

    def __repr__(self):
        return self.name


FORMS: dict[str, list[Form]] = defaultdict(list)


def right(part, fits=lambda program: True, weight=1):
    return lambda run: _added(Form(part, run, fits, weight, None))


def wrong(part, code, needs, fits=lambda program: True, also=()):
    return lambda run: _added(Form(part, run, fits, 0, Bug(code, frozenset(needs), also)))


def _added(form):
    FORMS[form.part].append(form)
    return form
