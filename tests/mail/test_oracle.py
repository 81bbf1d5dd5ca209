"""The same senders meet the same failures at aiosmtpd, on loopback, and in a world. They must see the same thing."""

import asyncio
import smtplib
import socket
import ssl
from email import message_from_bytes, policy
from email.message import EmailMessage

import aiosmtplib
import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from indoubt import World

ANN, BOB = "ann@example.com", "bob@example.com"
TIMEOUT_S = 0.3  # where the server stays silent
CODES = {"server_error": 451, "throttled": 450, "rejected": 554, "connect_failed": 421, "outage": 421}
FAILURES = [
    *(None, "reply_lost", "request_lost", "reply_cut", "reply_cut=short", "error_after_commit", *CODES),
    *("one refused", "all refused", "bad password"),
]


class Actor:
    """Acts one failure out."""

    failure = None

    def __init__(self):
        self.taken = []

    def authenticate(self, server, session, envelope, mechanism, login):
        return AuthResult(success=self.failure != "bad password", handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.failure == "all refused" or (self.failure == "one refused" and address == BOB):
            return "550 No"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.failure in CODES:
            if CODES[self.failure] == 421:
                server.loop.call_soon(server.transport.close)
            return f"{CODES[self.failure]} No"
        if self.failure != "request_lost":
            message = message_from_bytes(envelope.content, policy=policy.default)
            self.taken.append((envelope.rcpt_tos, message["subject"], message.get_content().splitlines()))
        if self.failure == "reply_cut=short":
            server.transport.write(b"250 2.0.0 ")
            server.transport.close()
        elif self.failure == "reply_cut":
            server.transport.abort()
        if self.failure in ("reply_lost", "request_lost", "reply_cut", "reply_cut=short"):
            await asyncio.Future()
        return "250 OK"

    async def handle_QUIT(self, server, session, envelope):
        return "421 Closing" if self.failure == "error_after_commit" else "221 Bye"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="module")
def aiosmtpd():
    """The actor, the ports for STARTTLS and for implicit TLS, and a context that trusts them."""
    authority, actor = trustme.CA(), Actor()
    serving, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert("127.0.0.1").configure_cert(serving)
    authority.configure_trust(trusting)
    shared = {"server_hostname": "mail.invalid", "authenticator": actor.authenticate, "auth_require_tls": False}
    servers = [
        Controller(actor, "127.0.0.1", free_port(), **{how: serving}, **shared)
        for how in ("tls_context", "ssl_context")
    ]
    for server in servers:
        server.start()
    yield actor, [server.port for server in servers], trusting
    for server in servers:
        server.stop()


def receipt():
    message = EmailMessage()
    message["From"], message["To"], message["Cc"], message["Subject"] = "shop@example.com", ANN, BOB, "Reçu n° 7"
    message.set_content("Merci à vous\n.\n..two dots")
    return message


def with_starttls(host, ports, context, timeout):
    with smtplib.SMTP(host, ports[0], "shop.invalid", timeout) as client:
        client.starttls(context=context)
        client.login("shop", "secret")
        return {address: code for address, (code, _) in client.send_message(receipt()).items()}


def with_implicit_tls(host, ports, context, timeout):
    client = smtplib.SMTP_SSL(host, ports[1], "shop.invalid", timeout=timeout, context=context)
    try:
        client.ehlo()
        client.user, client.password = "shop", "secret"
        client.auth("LOGIN", client.auth_login, initial_response_ok=False)
        return list(client.send_message(receipt())), client.quit()[0]
    finally:
        client.close()


def with_aiosmtplib(host, ports, context, timeout, use_tls=False):
    options = {"hostname": host, "port": ports[use_tls], "use_tls": use_tls, "tls_context": context, "timeout": timeout}
    sending = aiosmtplib.send(receipt(), username="shop", password="secret", local_hostname="shop.invalid", **options)
    return {address: reply.code for address, reply in asyncio.run(sending)[0].items()}


def with_aiosmtplib_over_tls(*where):
    return with_aiosmtplib(*where, use_tls=True)


def seen_by(sender, *where):
    try:
        return sender(*where)
    except (OSError, aiosmtplib.SMTPException) as error:
        return type(error), getattr(error, "smtp_code", None) or getattr(error, "code", None)


def arrange(world, failure):
    if failure == "one refused":
        world.inject("smtp.recipient#1:rejected")
    elif failure == "all refused":
        world.smtp.refuse(ANN)
        world.smtp.refuse(BOB)
    elif failure == "bad password":
        world.smtp.accept("another")
    elif failure:
        world.inject(f"smtp.send#1:{failure}")


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("sender", [with_starttls, with_implicit_tls, with_aiosmtplib, with_aiosmtplib_over_tls])
def test_the_world_agrees_with_aiosmtpd(aiosmtpd, sender, failure):
    actor, ports, context = aiosmtpd
    actor.failure, timeouts = failure, (TIMEOUT_S, 3, 10) if failure in ("reply_lost", "request_lost") else (30,)
    with World() as world:
        arrange(world, failure)
        seen = world.run(seen_by, sender, "mail.invalid", (587, 465), context, timeouts[0])
        taken = [(each["to"], each["subject"], each["body"].splitlines()) for each in world.effects("smtp.email.sent")]
    for timeout_s in timeouts:  # a busy machine can miss the short one in the handshake
        actor.taken.clear()
        if (real := (seen_by(sender, "127.0.0.1", ports, context, timeout_s), actor.taken)) == (seen, taken):
            break
    assert (seen, taken) == real


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("sender", [with_starttls, with_implicit_tls, with_aiosmtplib])
def test_a_loopback_port_is_the_worlds_only_if_nothing_listens(aiosmtpd, world, sender):
    actor, ports, context = aiosmtpd
    actor.failure, actor.taken = None, []
    world.run(sender, "127.0.0.1", ports, context, 30)
    assert (len(actor.taken), len(world.effects("smtp.email.sent"))) == (1, 0)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        world.run(sender, "127.0.0.1", [unheard.getsockname()[1]] * 2, context, 30)
    assert (len(actor.taken), len(world.effects("smtp.email.sent"))) == (1, 1)
