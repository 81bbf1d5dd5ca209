"""`--indoubt-shards`: an item for each shard, and its line to the session's ledger.

Under xdist the ledger is in the controller, and each worker has a channel of xdist's own gateway to it.
"""

import itertools
import os
from collections.abc import Generator
from functools import partial
from typing import Any

import pytest

from indoubt.plugin import internals
from indoubt.plugin.names import SHARD_FIXTURE
from indoubt.search.ledger import Ledger
from indoubt.search.pool import Ask

PLUGIN = "indoubt-shards"
_CHANNEL = "indoubt_ledger"


class Shards:
    def __init__(self, config: pytest.Config, count: int) -> None:
        self._config, self._count = config, count
        self._ledger = Ledger()
        self._numbers = itertools.count()
        self._pid = os.getpid()

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, None, None]:
        """After all other parameters, since one of them can bring a marker."""
        yield
        own = {mark.name for mark in metafunc.definition.iter_markers()}
        with internals.only_cases(metafunc, lambda marks: _is_divided(own | marks)) as any_case:
            if any_case:
                metafunc.fixturenames.append(SHARD_FIXTURE)
                shards = [(index, self._count) for index in range(self._count)]
                ids = [f"shard{index + 1}of{count}" for index, count in shards]
                metafunc.parametrize(SHARD_FIXTURE, shards, indirect=True, ids=ids)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if self._config.getoption("dist") == "each":  # every worker is to run everything, each in its own environment
            return
        channel = node.workerinput[_CHANNEL] = node.gateway.newchannel()

        def answer(message: tuple[Any, ...] | None) -> None:
            if message is None:  # the worker has gone, perhaps in the middle of a run
                self._ledger.answer(channel, "release")
            else:
                channel.send((message[0], self._ledger.answer(channel, *message[1:])))

        channel.setcallback(answer, endmarker=None)

    def line_to_ledger(self) -> Ask:
        channel = getattr(self._config, "workerinput", {}).get(_CHANNEL)
        if channel is None or os.getpid() != self._pid:  # a fork lacks the thread that reads the channel
            return partial(self._ledger.answer, None)

        def ask(*message: Any) -> Any:
            channel.send((number := next(self._numbers), *message))
            while (reply := channel.receive())[0] != number:
                pass  # the answer to a question that a timeout broke off
            return reply[1]

        return ask


def _is_divided(marks: set[str]) -> bool:
    """An expected failure falls to one shard, and the others would pass unexpectedly."""
    return "explore" in marks and "xfail" not in marks


def line_to_ledger(config: pytest.Config) -> Ask | None:
    shards: Shards | None = config.pluginmanager.get_plugin(PLUGIN)
    return shards.line_to_ledger() if shards else None
