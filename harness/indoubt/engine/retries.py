"""The jobs of one `world.run` or `world.race` as a source of work: attempt, wait, attempt again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from indoubt.core.history import Abandoned, Attempt, Judgement
from indoubt.engine.agenda import Source, Worker
from indoubt.engine.protocol import Launch
from indoubt.faults.nemesis import visit
from indoubt.points.moments import Succeeded, Wait
from indoubt.state.run_state import RunState

__tracebackhide__ = True  # a job's own exception passes through here
_WAITS_S = (30, 300, 1800)
_QUIET_FAILURES = 3


@dataclass(frozen=True, slots=True)
class Policy:
    attempts: int | None = None
    ok: Callable[[Any], object] | None = None
    must_finish: bool = True
    settle: bool = True
    deadline_s: float | None = None
    tenant: str | None = None
    caller_waits: bool = False

    def judge(self, result: Any) -> Judgement:
        return None if self.ok is None or self.ok(result) else f"returned {repr(result)[:200]}, which is not ok", None


@dataclass(eq=False)
class Job:
    label: str
    call: Callable[[], Any]
    resume: Callable[[], Any]
    n: int = 0
    tries: int = 0
    quiet_failures: int = 0  # in a row, with no fault in force
    succeeded: bool = False
    just_redelivered: bool = False
    result: Any = None
    abandoned: Attempt | None = None
    error: BaseException | None = None


class RetryLoop(Source):
    def __init__(self, state: RunState, jobs: list[Job], policy: Policy) -> None:
        self.active = jobs
        self._state, self._jobs, self._policy = state, jobs, policy
        self._started_at, self._due_ns = state.writer.now(), 0
        self._launches: dict[Attempt, Launch] = {}

    def take(self) -> list[Launch]:
        return list(map(self._begin, self.active)) if self._state.clock.elapsed_ns >= self._due_ns else []

    def next_due_ns(self) -> int | None:
        return self._due_ns

    def worker(self, launch: Launch) -> Worker:
        index, resumes = launch.payload
        job = self._jobs[index]
        return Worker(launch.attempt, job.resume if resumes else job.call, self._policy.judge)

    def copy(self, attempt: Attempt) -> Launch:
        return replace(self._launches[attempt], attempt=self._state.begin(replace(attempt, copy=True)))

    def played(self, workers: list[Worker]) -> None:
        attempts = list(self._launches)[-len(workers) :]
        if len(self._jobs) == 1 and workers[0].error and self._is_the_tests_to_catch(attempts[0]):
            raise workers[0].error
        outcomes = zip(self.active, attempts, workers, strict=True)
        self.active = [job for job, attempt, worker in outcomes if self._goes_on(job, attempt, worker)]
        self._due_ns = self._state.clock.elapsed_ns + round(max(map(self._wait_s, self.active), default=0) * 1e9)

    def _begin(self, job: Job) -> Launch:
        policy = self._policy
        job.tries += 1
        attempt = Attempt(f"job#{job.n}", "job", job.label, job.tries, tenant=policy.tenant, copy=job.succeeded)
        attempt.last = job.tries == policy.attempts and not job.succeeded
        attempt.in_force, attempt.caller_waits = job.just_redelivered, policy.caller_waits
        attempt.deadline_at = None if policy.deadline_s is None else self._started_at + policy.deadline_s
        payload = self._jobs.index(job), job.tries > 1 and not job.just_redelivered
        launch = self._launches[attempt] = Launch(self._state.begin(attempt), "job", payload)
        return launch

    def _is_the_tests_to_catch(self, attempt: Attempt) -> bool:
        """With no fault, or if the baseline's job raises the same, as under `pytest.raises`."""
        if not self._state.faults.any_fired:
            return True
        baseline = self._state.plan.baseline
        usual = [each for each in baseline.of(Attempt) if each.job == attempt.job] if baseline else []
        if attempt.in_force or len(usual) != 1 or usual[0].error is None or attempt.error is None:
            return False
        return usual[0].error.partition(":")[0] == attempt.error.partition(":")[0]

    def _goes_on(self, job: Job, attempt: Attempt, worker: Worker) -> bool:
        job.just_redelivered = False
        if attempt.how == "ok":
            if job.succeeded:
                return False
            job.succeeded, job.result, job.quiet_failures = True, worker.result, 0
            job.just_redelivered = not attempt.last and bool(visit(Succeeded(self._state, job.n)))
            return job.just_redelivered
        job.quiet_failures = 0 if attempt.in_force else job.quiet_failures + 1
        if job.tries < self._policy.attempts if self._policy.attempts else job.quiet_failures < _QUIET_FAILURES:
            return True
        # A redelivered job that refuses to run twice has finished all the same.
        if not job.succeeded:
            job.abandoned, job.error = attempt, worker.error
            self._state.writer.add(Abandoned(attempt, self._policy.must_finish))
        return False

    def _wait_s(self, job: Job) -> float:
        point = Wait(self._state, "job", job.n)
        if job.tries == 1:
            visit(point)
        return max(point.wait_s, _WAITS_S[min(job.tries, len(_WAITS_S)) - 1])
