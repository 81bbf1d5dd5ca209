"""In each test the attempt that speaks is killed, and the next says nothing."""

import logging
import threading
from unittest import mock

import pytest
import stripe
from loguru import logger

log = logging.getLogger("shop")


@pytest.fixture
def killed_after(world):
    def run(speak):
        def job():
            if not world.faults:
                speak()
            stripe.Customer.list(api_key="sk_test_example")

        world.inject("stripe.customers.list#1:crash_after")
        world.run(job)
        assert [attempt.how for attempt in world.history.attempts] == ["crashed", "ok"]

    return run


def test_log_records(killed_after, caplog):
    def speak():
        log.error("order %s needs a person", "o1", extra={"order": "o1", "lock": threading.Lock()})
        try:
            raise ValueError("declined")
        except ValueError:
            log.exception("holding %r", threading.Lock())

    killed_after(speak)
    first, second = caplog.records
    assert (first.getMessage(), first.order, first.levelname) == ("order o1 needs a person", "o1", "ERROR")
    assert second.getMessage().startswith("holding <unlocked")
    assert str(second.exc_info[1]) == "declined"
    assert caplog.text.count("needs a person") == 1


def test_a_handler_of_the_tests_and_one_on_a_file(killed_after, tmp_path, request):
    class Listing(logging.Handler):
        def emit(self, record):
            heard.append(self.format(record))

    heard = []
    for handler in (Listing(), logging.FileHandler(tmp_path / "log")):
        log.addHandler(handler)
        request.addfinalizer(handler.close)
        request.addfinalizer(lambda handler=handler: log.removeHandler(handler))
    killed_after(lambda: log.error("once"))
    assert (heard, (tmp_path / "log").read_text()) == (["once"], "once\n")


def test_loguru(killed_after, caplog):
    heard = []
    sinks = [logger.add(heard.append, format="{message}"), logger.add(caplog.handler, format="{message}")]
    killed_after(lambda: logger.bind(order="o1").error("needs a person"))
    for sink in sinks:
        logger.remove(sink)
    assert (heard, heard[0].record["extra"]) == (["needs a person\n"], {"order": "o1"})
    assert caplog.messages == ["needs a person"]


@pytest.mark.parametrize("capture", ["capsys", "capfd"])
def test_output(killed_after, capture, request):
    captured = request.getfixturevalue(capture)
    print("before")
    killed_after(lambda: print("last words", end=""))
    assert captured.readouterr().out == "before\nlast words"


def test_mocks(killed_after):
    class Order:
        pass

    order, pager, ids = Order(), mock.MagicMock(), mock.Mock(side_effect=[1, 2])
    specced = mock.create_autospec(lambda text: None)

    def speak():
        pager.team("billing").page(order, reason={"code": ids()})
        specced("hello")

    killed_after(speak)
    pager.team.assert_called_once_with("billing")
    pager.team.return_value.page.assert_called_once_with(order, reason={"code": 1})
    specced.assert_called_once_with("hello")
    assert ids() == 2


def test_a_mock_as_escalation_sink(world, killed_after):
    pager = mock.Mock()
    world.escalates_to(lambda: [call.kwargs for call in pager.call_args_list])
    killed_after(lambda: pager(order="o1"))
    assert pager.call_args_list == [mock.call(order="o1")]
    assert world.told


def test_buffered_write(killed_after, tmp_path):
    with open(tmp_path / "journal", "w") as journal:
        journal.write("before\n")
        killed_after(lambda: print("killed", file=journal, flush=True))
    assert (tmp_path / "journal").read_text() == "before\nkilled\n"
