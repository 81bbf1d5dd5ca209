"""The state at each point where a run offered a fault, and what its libraries made of its last one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from indoubt.core.history import AnyEntry, CallRecord, Ended, History, Local, Strike, all_steps
from indoubt.core.schedule import Fault
from indoubt.core.trail import Call, Reaction, Spot, digest
from indoubt.engine.states.chain import Chain
from indoubt.faults.catalog import kind_of
from indoubt.faults.network import Outage
from indoubt.state.sightings import Moment

SHORT_WAIT_S = 10  # of a library that gives up on an outage


@dataclass
class Spots:
    history: History
    moments: list[Moment]

    def __post_init__(self) -> None:
        self.reaction: Reaction | None = None
        self._resends: set[int] = set()
        # Until its last strike, a fault that repeats is part of the state.
        last_struck = max((step.seq for step in all_steps(self.history) if step.fault), default=-1)
        self._at: defaultdict[int, list[Moment]] = defaultdict(list)
        for moment in self.moments:
            if moment.position > last_struck:
                self._at[moment.position].append(moment)

    def take(self, exact: Chain, loose: Chain | None) -> dict[Fault | str, Spot]:
        sequels = self._sequels(exact)
        exactly = {moment: digest(exact.state(), moment.late, moment.ms) for moment in self._walk(exact)}
        loosely, calls = self._take_loosely(loose) if loose else ({}, {})
        spots: dict[Fault | str, Spot] = {}
        for position, moments in self._at.items():
            for turn, moment in enumerate(moments):
                where = sequels[position], turn, moment.point
                state = digest(loosely[moment], where) if moment in loosely else None
                spot = Spot(digest(exactly[moment], where), state, calls.get(moment))
                for name in moment.names:
                    spots.setdefault(name, spot)
        return spots

    def _walk(self, chain: Chain) -> Iterator[Moment]:
        """Yields each moment as the chain comes to it."""
        for entry in self.history:
            moments = self._at.get(entry.seq, ())
            yield from (each for each in moments if not each.is_step)
            if chain.is_resend(entry):
                self._resends.add(entry.seq)
            elif not self.reaction:
                self.reaction = self._reaction(chain, entry)
            chain.approach(entry)
            yield from (each for each in moments if each.is_step)
            chain.take(entry)
        yield from self._at.get(len(self.history), ())

    def _sequels(self, chain: Chain) -> list[int]:
        """What the run went on to do from each position. It would show a difference that the witness had missed."""
        sequels = [0]
        for entry in reversed(self.history):
            if isinstance(entry, CallRecord) and entry.heard:
                sequels.append(digest(sequels[-1], chain.request_of(entry), entry.where))
            else:
                sequels.append(digest(sequels[-1], entry.attempt.how) if isinstance(entry, Ended) else sequels[-1])
        return sequels[::-1]

    def _take_loosely(self, chain: Chain) -> tuple[dict[Moment, int], dict[Moment, Call]]:
        states, calls = {}, {}
        for moment in self._walk(chain):
            if moment.is_calm:
                states[moment] = chain.state()
                entry = self.history[moment.position] if moment.is_step else None
                if isinstance(entry, CallRecord) and (call := self._call(chain, entry, moment)):
                    calls[moment] = call
        # Until the end was known, `if_hidden` held only the attempt.
        return states, {
            at: call._replace(if_hidden=digest(chain.state(), call.if_hidden)) for at, call in calls.items()
        }

    def _call(self, chain: Chain, send: CallRecord, moment: Moment) -> Call | None:
        glimpse, attempt = chain.terms.glimpse(send), send.attempt
        earlier = tuple((each.fault.name, each.fault.arg) for each in chain.sends if each.fault)
        is_midway = glimpse.was_unaware and not chain.sends  # through a call that makes several requests
        if attempt is None or send.answer is None or is_midway or len(earlier) < len(chain.sends):
            return None
        following = next((each for each in self.history.of(CallRecord) if each.seq > send.seq), None)
        status = None if following and following.seq in self._resends else send.answer.status
        dropped, is_idle = digest(chain.between_attempts(unanswered=send), attempt.job), chain.terms.is_idle(send)
        served = dropped if is_idle else digest(dropped, chain.change_by(send))
        site, hidden = _site(chain, send), digest(attempt.job, attempt.number, attempt.copy)
        return Call(
            site,
            earlier,
            glimpse.is_bare,
            chain.is_crash_like_failure(attempt),
            is_idle,
            status,
            dropped,
            served,
            hidden,
            moment.is_aside,
        )

    def _reaction(self, chain: Chain, entry: AnyEntry) -> Reaction | None:
        """If this entry is the end of the call that the run's only fault struck."""
        sends, strikes = chain.sends, self.history.of(Strike)
        if not (sends and isinstance(entry, CallRecord | Local | Ended) and len(strikes) == 1):
            return None
        fault, first, glimpse = strikes[0].fault, sends[0], chain.terms.glimpse(entry)
        struck = sum(bool(each.fault) for each in sends)
        if not first.fault or struck != fault.times:
            return None
        gave_up = isinstance(entry, Ended) and glimpse.was_unaware and not glimpse.left_mark
        if isinstance(kind_of(fault), Outage):
            is_known = gave_up and entry.at - first.at < SHORT_WAIT_S
        elif sends[-1].heard:
            is_known, gave_up = kind_of(fault).is_momentary and len(sends) <= struck + 1, False
        else:
            is_known = kind_of(fault).is_momentary and gave_up and len(sends) == struck
        status = next((each.answer.status for each in sends if each.answer), None)
        served = sum(not chain.terms.is_idle(each) for each in sends)
        return Reaction(_site(chain, first), gave_up, struck, served, status) if is_known else None


def _site(chain: Chain, send: CallRecord) -> int:
    return digest(chain.terms.glimpse(send).stack, send.point, send.fingerprint, send.key is None)
