import smtplib
import socket
from pathlib import Path

import pytest

from indoubt import World
from indoubt.core.errors import HarnessError, UsageError
from indoubt.state.unknown_hosts import stopped
from searching import wrong_verdicts
from wire.outside import another_machine


def test_verdicts(tmp_path):
    wrong = wrong_verdicts(Path(__file__).parent / "programs" / "senders.py", tmp_path)
    assert not wrong, "\n".join(f"{name}\n{text}" for name, text in wrong.items())


@pytest.mark.parametrize(
    ("data", "subject", "body"),
    [
        (b"no headers at all", "", "no headers at all"),
        (b"Subject: one\r\n two\r\n\r\n.", "one two", "."),
        (b"Subject: \xff =?nonsense?b?!?=\r\nContent-Type: text/plain; charset=x\r\n\r\n\xff", "\ufffd ", "\ufffd"),
        ("Subject: =?utf-8?q?=C3=A9?= é\r\n\r\né".encode(), "é é", "é"),
        (b"", "", ""),
    ],
)
def test_any_message_is_read(world, data, subject, body):
    with smtplib.SMTP("mail.invalid") as client:
        client.sendmail("", ["ann@example.com", "ann@example.com"], data)
    [sent] = world.effects("smtp.email.sent")
    assert (sent["to"], sent["body"]) == (["ann@example.com"], body) and sent["subject"].startswith(subject)


def test_a_mailbox_can_be_full(world):
    world.smtp.refuse("Ann@example.com", 452)
    with smtplib.SMTP("mail.invalid") as client:
        assert client.sendmail("", ["ann@example.com", "bob@example.com"], "Hi")["ann@example.com"][0] == 452
    with pytest.raises(UsageError, match="4xx or 5xx"):
        world.smtp.refuse("ann@example.com", 250)


def test_another_machine_is_never_reached():
    with another_machine() as outside, World() as world:
        with smtplib.SMTP(*outside.address) as client:
            client.sendmail("", "ann@example.com", "Hi")
        assert len(world.effects("smtp.email.sent")) == 1 and not outside.was_reached


def test_a_connection_older_than_the_world_is_stopped():
    with another_machine() as outside, socket.create_connection(outside.address, 0.1) as older:
        client = smtplib.SMTP(local_hostname="shop.invalid")
        client.sock = older
        with pytest.raises(HarnessError, match=f"smtplib tried to connect to {outside.target}"), World() as world:
            world.run(client.noop)


def test_another_client_of_a_mail_port_is_pointed_to_those_that_are_answered():
    assert "world.smtp answers smtplib" in stopped("mail.invalid", 587, "twisted", None)
