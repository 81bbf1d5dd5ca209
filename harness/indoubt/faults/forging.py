"""Somebody who is not the vendor posts to the webhook's address."""

from dataclasses import dataclass, replace

from indoubt.core.objects import Event
from indoubt.faults.kind import Arg, Args
from indoubt.faults.webhooks import OnArrival
from indoubt.points.delivery import Arrival
from indoubt.service.terms import differences, with_other_terms
from indoubt.state.webhooks import Delivery

FORGERY = "forgery"  # the topic of a note
_EXACT = "exact"


@dataclass(frozen=True, slots=True)
class Forgery:
    event: Event  # the one that it imitates
    lies: tuple[tuple[str, object], ...] = ()  # each field and its untrue value
    stands_alone: bool = False  # it comes once the sweeps are at rest, and they run again before any real event


class Forged(OnArrival):
    """a badly signed copy, with other amounts and parties, comes before the real one. `=exact`: only its signature is
    wrong, and any sweeps run between the two"""

    name, rank = "webhook_forged", 180
    argument, arguments = _EXACT, (_EXACT,)

    def apply(self, point: Arrival, arg: Arg) -> None:
        state, real = point.state, point.delivery
        exact = replace(real, forged=True)
        if arg and state.recoveries and not state.running:
            point.arrives = None
            state.webhooks.hold_for_sweeps(exact, real)
            text = "a copy comes between two sweeps, and real events wait until after them"
            state.writer.note(FORGERY, text, forgery=Forgery(real.event, stands_alone=True))
            return
        state.webhooks.pending.insert(0, real)
        point.arrives = exact
        if arg:
            state.writer.note(FORGERY, "only its signature is wrong", forgery=Forgery(real.event))
        else:
            point.arrives = self._lying(point, exact)

    def offers(self, point: Arrival) -> Args:
        return None, _EXACT

    def _lying(self, point: Arrival, exact: Delivery) -> Delivery:
        """Ids stay, so that the handler finds its own records. One that checks the amount gets the exact copy next."""
        truth = exact.copy_of_body()
        body = with_other_terms(truth, _unlikely)
        told = list(differences(truth, body))
        text = next(
            (f"its body says that {name} is {new!r}, not {old!r}" for name, old, new in told), "a bad signature"
        )
        lies = tuple((name, new) for name, _, new in told)
        point.state.writer.note(FORGERY, text, forgery=Forgery(exact.event, lies))
        return replace(exact, altered_body=body, then=exact) if lies else exact


def _unlikely(amount: int) -> int:
    """Smaller, so that a vendor would still refund it, and odd, so that it is known wherever it turns up."""
    lower = (amount * 83 // 100 - 2) | 1
    return lower if lower > 0 else amount + 2
