"""Whether a fake's answer to a read that was never recorded is a fact, or just the fake's ignorance."""

from collections.abc import Sequence
from typing import Any

from indoubt.core.history import History
from indoubt.core.http import Reply
from indoubt.core.objects import Change
from indoubt.replay.documents import key_of, tokens_in
from indoubt.replay.following import Follower, Step
from indoubt.service import Call
from indoubt.service.driver import Driver

_PAGING = ("limit", "page_size", "PageSize", "per_page", "first", "last", "account", "sort", "sort_by", "sort_order")


class Knowledge:
    def __init__(self, follower: Follower, shown: set[str], history: History, arranged: Sequence[Change]) -> None:
        self._follower, self._shown, self._history = follower, shown, history
        self._arranged = {change.ref[1] for change in arranged}

    def covers(self, driver: Driver, call: Call, answer: Reply, step: Step | None) -> bool:
        if step and (step.needs <= self._follower.done or not step.target):
            return True
        if call.target:
            editable = driver.editable(call)
            id_ = str(call.target[1])
            return editable is not None and (id_ in self._shown or id_ not in self._arranged)
        if not driver.service.succeeded(answer):
            return answer.status != 404
        fields = self._follower.fields_of(driver, call)
        return self._names_a_known_object(call) or self._narrows_a_recorded_list(driver, call, fields)

    def _names_a_known_object(self, call: Call) -> bool:
        """As the refunds of a recorded payment do: the recording is taken to show all that there were."""
        changes = self._history.of(Change)
        named = tokens_in(key_of([call.params, call.args])) | set(map(str, call.params.values()))
        by_test = {change.ref for change in changes if change.by == "test" and change.ref[1] not in self._arranged}
        return any(change.ref[1] in named for change in changes) or any(ref in by_test for ref in call.trace.reads)

    def _narrows_a_recorded_list(self, driver: Driver, call: Call, fields: dict[str, Any]) -> bool:
        steps = self._follower.score.by_point.get(f"{driver.service.name}.{call.operation.name}", ())
        return any(all(fields.get(k) == v for k, v in step.fields.items() if k not in _PAGING) for step in steps)
