"""One run's replay: it arranges the world, stands between the job and the services, and judges the end."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from indoubt.checks.case import Case
from indoubt.checks.stakes import stake
from indoubt.core import history
from indoubt.core.errors import HarnessError
from indoubt.core.http import Reply, Request, port_of
from indoubt.core.objects import Change
from indoubt.core.verdict import Violation
from indoubt.engine.run import Run
from indoubt.llm.model import Model
from indoubt.recording.model import Recording
from indoubt.replay.actions import Deed, deed_of_request, deeds_of_call
from indoubt.replay.analysis import Study, spelt
from indoubt.replay.comparing import Comparison, Finding
from indoubt.replay.events import Announcer, is_recorded
from indoubt.replay.following import Follower
from indoubt.replay.hosts import Hosts
from indoubt.replay.knowledge import Knowledge
from indoubt.replay.options import any_matches
from indoubt.replay.scripting import script
from indoubt.replay.sends import is_read, origin_of, route_of
from indoubt.replay.strange_ids import must_not_be_refused
from indoubt.replay.tape import WRITTEN, Player, Taped, taped_call
from indoubt.service import Call, Service
from indoubt.service.driver import Driver
from indoubt.state.services import installed, installed_class

_MOST_REPORTED = 20


def is_own(service: Service) -> bool:
    """Whether the test supplied it, or must arrange its objects."""
    shipped = service.name in installed() and isinstance(service, installed_class(service.name))
    return not (shipped and service.replays) and not isinstance(service, Taped)


def session_of(run: Run) -> "Session | None":
    return cast("Session | None", run.state.services.replay)


class Session:
    requests = 0  # that all replays in this process have been sent

    def __init__(self, run: Run, name: str, study: Study, ids: dict[str, str], hosts: Hosts) -> None:
        self.name, self.study, self._run, self._hosts = name, study, run, hosts
        self._follower = Follower(study.score, study.business, run.state.writer, run.state.services, run.state.rules)
        for recorded, ours in ids.items():
            self._follower.pairing.ids.pair(recorded, ours)
        self._back = self._follower.pairing.back
        self._constants = self._follower.constants
        self._players = {origin: Player(tape, self._back, self._constants) for origin, tape in study.tapes.items()}
        self._own = {origin_of(sent.request) for sent in study.own}
        self._watched: set[Driver] = set()
        self._taped: set[int] = set()  # the `seq` of each write that a tape answered
        self.reported: list[Violation] = []
        self._began = len(run.state.history)
        self._arrange()
        run.state.services.replay = self
        run.judge.checks.append(self.violations)
        run.state.sightings.was_history_read = True  # so no two runs are merged

    def recording(self) -> Recording:
        """With an input of its own, which the job is free to change: the next run gets the same recording."""
        return replace(self.study.recording, input=copy.deepcopy(self.study.recording.input))

    # Arranging.

    def _arrange(self) -> None:
        run, study = self._run, self.study
        changes = len(run.state.history.of(Change))
        self._follower.arrange()
        self._arrange_own()
        arranged = run.state.history.of(Change)[changes:]
        self._knowledge = Knowledge(self._follower, study.shown, run.state.history, arranged)
        if study.recording.turns:
            model = cast(Model, run.state.services.named("llm").service)
            script(model, study.recording, self._follower.pairing, run.state.history)
        for host, port in study.tapes:
            found = run.state.services.at(self._hosts.real(host), port)
            if found is None or not (found.service.replays or (host, port) in self._own):
                is_plain = port in (80, 443) and not run.state.services.has(host) and "." in host
                run.state.services.add(Taped(host if is_plain else f"{host}:{port}", (host,), port))
        if study.inbound:
            announcer = Announcer(study.inbound, self._follower, run.state.writer, run.state.services)
            self._follower.on_write = partial(announcer.release, study.recording.started_at)
            self._follower.on_write()

    def _arrange_own(self) -> None:
        """Without a rehearsal, all that is sure to have existed is what came before the host's first write."""
        written = set()
        for sent in self.study.own:
            driver = self._run.state.services.at(self._hosts.real(sent.request.host), port_of(sent.request))
            if driver and sent.reply and not sent.unresolved and driver not in written:
                driver.service.assume(sent.request, sent.reply)
            if not is_read(sent.request, self.study.options):
                written.add(driver)

    # Answering.

    def _addressed(self, request: Request) -> Request:
        """A hidden host goes by its real name at the test's own fake, and elsewhere by its pseudonym."""
        recorded = self._hosts.recorded(request.host)
        if (real := self._hosts.real(recorded)) == recorded:
            return request
        return replace(request, host=real if (recorded, port_of(request)) in self._own else recorded)

    def __call__(self, request: Request) -> tuple[Driver, Call]:
        """Who answers the request: a fake, or a tape."""
        Session.requests += 1
        request = self._addressed(request)
        player, found = self._players.get(origin := origin_of(request)), self._run.state.services.at(*origin)
        if player and found and isinstance(found.service, Taped):
            return self._from_tape(found, player, request)
        try:
            driver, call = self._run.state.services.resolve_by_host(request)
        except HarnessError as error:
            if player and found and not is_own(found.service):
                return self._from_tape(found, player, request)
            if is_read(request, self.study.options):
                raise HarnessError(f"{self._unanswerable(request)}\n{error}") from None
            raise
        if driver.service.name == "llm" and player and route_of(request) in self.study.routes:
            return self._from_tape(driver, player, request)  # its answers were not stored as turns
        if is_own(driver.service) or driver.service.name == "llm":
            return driver, call
        if player and (route_of(request) in self.study.routes or player.has(request)):
            return self._from_tape(driver, player, request)
        self._watch(driver)
        if rerouted := self._follower.rerouted(driver, call):
            driver, call = self._run.state.services.resolve_by_host(rerouted)
        recorded = self._follower.as_recorded(driver, call)
        return self._run.state.services.resolve_by_host(recorded) if recorded else (driver, call)

    def _watch(self, driver: Driver) -> None:
        if driver not in self._watched:
            self._watched.add(driver)
            vars(driver)["serve"] = partial(self._serve, driver, driver.serve)

    def _from_tape(self, driver: Driver, player: Player, request: Request) -> tuple[Driver, Call]:
        if WRITTEN not in driver.service.kinds:
            driver.service.kinds = (*driver.service.kinds, WRITTEN)
            self._run.state.services.publish(driver.service)
        return driver, taped_call(
            driver.service, request, _TapeHandler(partial(self._play, player)), self.study.options
        )

    def _play(self, player: Player, service: Service, call: Call) -> Reply:
        request, step = call.request, self._run.state.writer.acting.step
        reply = player.write(call) if call.operation.writes else player.read(request)
        if reply is None:
            return self._cannot_answer(player, request)
        if call.operation.writes and step:
            self._taped.add(step.seq)
            if service.succeeded(reply) and not call.trace.replayed:
                service.effect(
                    WRITTEN.name, **{**call.args, "method": request.method, "path": request.path, "undoes": ()}
                )
        reply = self._constants.restore(reply)
        return self._follower.pairing.ids.translate(reply) if self._follower.pairing.forward else reply

    def _cannot_answer(self, player: Player, request: Request) -> Reply:
        if not self._run.state.faults.any_fired:
            raise HarnessError(self._unanswerable(request))
        # The job is right to look after a fault. Nothing that follows from the lack of an answer is held against it.
        player.misled = True
        warning = f"some runs are inconclusive: after a fault, {self.name} cannot answer {route_of(request)}"
        self._warn(f"{warning}. Give that host a fake, with world.mount or world.add.")
        self._run.state.writer.note("inconclusive", f"the recording cannot answer {route_of(request)}")
        return Reply.json({"error": "the recording cannot answer this request"}, 503)

    def _serve(self, driver: Driver, serve: Callable[[Call], Reply], call: Call) -> Reply:
        acting = self._run.state.writer.acting.step
        if acting is None or acting.attempt is None or isinstance(call.operation.handler, _TapeHandler):
            return serve(call)
        if not call.operation.writes and (player := self._players.get(origin_of(call.request))):
            player.note_read_elsewhere()
        answer, step = self._follower.serve(driver, call, serve)
        is_judged = self.study.options.compare and self.study.sends and not self._run.state.faults.any_fired
        is_judged = (
            is_judged and not call.operation.writes and not call.trace.is_bent and self._in_scope(acting.attempt)
        )
        if is_judged and not self._knowledge.covers(driver, call, answer, step):
            raise HarnessError(self._unanswerable(call.request))
        return self._constants.restore(answer)

    def _unanswerable(self, request: Request) -> str:
        return f"inconclusive: {self.name} cannot answer {spelt(request)}\n{self.study.nearest(request)}"

    def _warn(self, text: str) -> None:
        if text not in self._run.state.warnings:
            self._run.state.warnings.append(text)

    # Judging.

    def violations(self, case: Case) -> list[Violation]:
        if self.study.recording.turns and not case.faulted:
            must_not_be_refused(self.name, self.study.recording, case.history)
        findings = self.findings(case)
        if not case.faulted and self.study.options.compare:
            for description in self.recorded_duplicates():
                self._warn(f"duplicate-effect: {self.name} itself holds {description}. The replay expects it once.")
        self.reported = list(self.as_violations(findings))
        return self.reported

    def as_violations(self, findings: Sequence[Finding]) -> Iterator[Violation]:
        for finding in findings[:_MOST_REPORTED]:
            effects = tuple(deed.effect for deed in finding.deeds if deed.effect)
            at_stake = stake(effects[finding.code == "duplicate-effect" :])
            where = next((deed.call.where for deed in reversed(finding.deeds) if deed.call), None)
            more = f" (and {len(findings) - _MOST_REPORTED:,} more)" if finding is findings[:_MOST_REPORTED][-1] else ""
            message = finding.message + (more if len(findings) > _MOST_REPORTED else "")
            yield Violation(finding.code, message, effects, at_stake, where)

    def fails_as_recorded(self) -> bool:
        """A declined card ended the recorded task with an exception too."""
        calls = self._run.state.history.of(history.CallRecord)
        return any(call.attempt and not call.accepted for call in calls) and self.study.holds_a_refusal

    def recorded_duplicates(self) -> list[str]:
        return [
            text
            for kind, text in self.study.recorded_duplicates
            if not self._is_meant_twice(kind) and self._counts(kind)
        ]

    def findings(self, case: Case) -> list[Finding]:
        """Raises a HarnessError where the recording cannot decide."""
        study = self.study
        if not self._can_compare():
            return []
        expected = [deed for deed in study.expected if self._is_expected(deed)]
        done = [deed for deed in self._deeds(case) if self._counts(deed.kind)]
        comparison = Comparison(expected, done, study.business, case)
        found = list(comparison.findings(partial(self._may_repeat, case), self._is_judged))
        if case.faulted:
            return [each for each in found if each.code != "lost-effect" or not self._was_misled(each.kind)]
        self._must_be_conclusive(found, expected, case)
        return [
            replace(each, message=each.message + self._hint(case)) if each.code == "lost-effect" else each
            for each in found
        ]

    def _can_compare(self) -> bool:
        study = self.study
        if study.options.compare and not study.sends and not study.inbound:
            self._warn(f"{self.name} holds no calls, so it scripts the model and no effect is compared with it")
        return study.options.compare and (bool(study.sends) or study.recording.provenance.format == "recorder")

    def _is_expected(self, deed: Deed) -> bool:
        return self._counts(deed.kind) and (not deed.repeat_of or self._is_meant_twice(deed.kind))

    def _deeds(self, case: Case) -> Iterator[Deed]:
        for call in case.history.of(history.CallRecord):
            if call.seq < self._began or not (call.attempt and call.writes and call.accepted) or call.replayed:
                continue
            if call.seq in self._taped or self._is_to_own(call):
                request = replace(call.request, host=self._hosts.recorded(call.request.host))
                if not is_read(request, self.study.options):
                    deed = deed_of_request(request, self.study.business, self._back)
                    yield replace(deed, call=call, effect=next(iter(call.effects), None))
            else:
                yield from deeds_of_call(call, case.rules, self.study.business, self._back)

    def _is_to_own(self, call: history.CallRecord) -> bool:
        driver = self._run.state.services.owning(call.point)
        return driver is None or is_own(driver.service)

    def _counts(self, kind: str) -> bool:
        return not any_matches(self.study.options.ignore, kind)

    def _is_meant_twice(self, kind: str) -> bool:
        rules = self._run.state.rules
        declared = [*rules.repeats, *(each.match for each in rules.expectations if each.most > 1)]
        return any_matches(self.study.options.repeats, kind) or any(match.kind == kind for match in declared)

    def _may_repeat(self, case: Case, deed: Deed) -> bool:
        if deed.effect and any(match.matches(deed.effect) for match in case.rules.repeats):
            return True
        if not case.faulted or deed.call is None:
            return False
        if deed.call.seq not in self._taped:
            # A fake knows better than a request what is a duplicate, and the search asks it.
            return case.baseline is not None or self._is_to_own(deed.call)
        if self._was_misled(deed.kind):
            self._run.state.writer.note("inconclusive", f"the recording cannot tell whether {deed.kind} is a repeat")
            self._warn(
                f"some runs are inconclusive: {deed.kind} was sent again after {self.name} had answered a read as "
                "it did before the first send. Give that host a fake, with world.mount or world.add."
            )
            return True
        return any_matches(self.study.options.repeats, deed.kind)

    def _was_misled(self, kind: str) -> bool:
        return any(player.misled and kind.startswith(f"{host}.") for (host, _), player in self._players.items())

    def _is_judged(self, deed: Deed) -> bool:
        return deed.call is None or deed.call.attempt is None or self._in_scope(deed.call.attempt)

    def _in_scope(self, attempt: history.Attempt) -> bool:
        """A fake announces all that happens. In production, other tasks handled the events that this one lacks."""
        delivery = self._run.state.webhooks.in_hand.get(attempt)
        if delivery is None or is_recorded(event := delivery.event):
            return True
        return any(
            each.echo and (each.service, each.type) == (event.service, event.type) for each in self.study.inbound
        )

    def _must_be_conclusive(self, found: list[Finding], expected: list[Deed], case: Case) -> None:
        if any(each.differences or each.code == "duplicate-effect" for each in found):
            return
        if (sent := self.study.cut_short) and found:
            lost = {each.kind for each in found if each.code == "lost-effect"}
            if not any(each.kind in lost and each.number <= sent.number for each in expected):
                raise HarnessError(
                    f"inconclusive: call {sent.number} of {self.name} ({route_of(sent.request)}) never got through, "
                    f"and in the replay it does. After that: {found[0].message}"
                )
        if case.complete and (opaque := next((each for each in expected if each.opaque), None)):
            raise HarnessError(
                f"inconclusive: {self.name} lacks the body of call {opaque.number}, so {opaque.kind} cannot be "
                f"compared. Record it with its body, or leave it out with ignore=[{opaque.kind!r}]."
            )

    def _hint(self, case: Case) -> str:
        webhooks = self._run.state.webhooks
        if unheard := next(
            (each.service for each in self.study.inbound if not webhooks.listens_to(each.service)), None
        ):
            return f". The recording holds webhooks, which need world.webhooks({unheard!r}, handler)"
        return "" if case.history.of(history.Attempt) else ". No job has run: call world.run(job, recording.input)"


class _TapeHandler:
    """Marks an operation as one that a tape answers."""

    def __init__(self, play: Callable[[Service, Call], Reply]) -> None:
        self._play = play

    def __call__(self, service: Service, call: Call) -> Reply:
        return self._play(service, call)
