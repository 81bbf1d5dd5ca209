"""Programs that send mail. Each test's name ends in its verdict."""

import smtplib
import socket
import sqlite3
import time
from contextlib import closing, suppress
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import make_msgid

import aiosmtplib
import pytest
from django.conf import settings
from django.core import mail

ANN, BOB, SHOP = "ann@example.com", "bob@example.com", "shop@example.com"
once = pytest.mark.explore(max_faults=1)
settings.configure(EMAIL_HOST="smtp.shop.invalid", EMAIL_USE_TLS=True, EMAIL_HOST_USER="a", EMAIL_HOST_PASSWORD="b")


@pytest.fixture(autouse=True)
def no_look_ups(monkeypatch):
    for name in ("gethostbyaddr", "gethostbyname", "getaddrinfo"):
        monkeypatch.setattr(socket, name, lambda *args: pytest.fail(f"a look-up of {args}"))


@pytest.fixture
def at_most_once(world, tmp_path):
    """Claims the work, does it and records it. What breaks off is left for a person."""

    def sql(statement):
        with closing(sqlite3.connect(tmp_path / "ledger", isolation_level=None)) as db:
            cursor = db.execute(statement)
            return cursor.fetchall() or cursor.rowcount > 0

    def job(work):
        if sql("INSERT OR IGNORE INTO ledger VALUES ('receipt', 0)"):
            work()
            sql("UPDATE ledger SET done = 1")

    sql("CREATE TABLE ledger (key PRIMARY KEY, done)")
    world.escalates_to(lambda: sql("SELECT key FROM ledger WHERE NOT done") or [])
    return job


def invoice(pdf=b"%PDF", to=ANN):
    message = MIMEMultipart()
    message["From"], message["To"], message["Subject"], message["Message-ID"] = SHOP, to, "Invoice", make_msgid()
    message.attach(MIMEText("See the attachment."))
    message.attach(MIMEApplication(pdf, Name="invoice.pdf"))
    return message


def send(message):
    with smtplib.SMTP_SSL("smtp.shop.invalid") as server:
        return server.send_message(message)


@pytest.mark.explore(only=["error_after_commit"])
def test_retry_when_quit_fails__duplicate_effect(world):
    world.run(lambda: send(invoice()))


@pytest.mark.explore(only=["error_after_commit", "throttled", "server_error", "connect_failed"])
def test_quit_is_allowed_to_fail__clean(world):
    def job():
        server = smtplib.SMTP("smtp.shop.invalid", 587)
        try:
            server.sendmail(SHOP, [ANN], invoice().as_string())
        finally:
            with suppress(smtplib.SMTPException):
                server.quit()

    world.expect("smtp.email.sent", to=ANN, attachments="invoice.pdf")
    world.run(job)


@pytest.mark.explore(only=["reply_lost"])
def test_attachment_made_anew_with_the_time__duplicate_effect(world):
    world.run(lambda: send(invoice(f"%PDF made at {time.time()}".encode())))


@pytest.mark.filterwarnings("error")
@pytest.mark.explore(only=["slow"], max_faults=1)
def test_two_invoices_that_differ_in_their_attachments__clean(world):
    world.run(lambda: [send(invoice(pdf)) for pdf in (b"January", b"February")])


@pytest.mark.explore(only=["rejected"])
def test_refused_recipient_is_ignored__lost_effect(world):
    world.expect("smtp.email.sent", to=BOB)
    world.run(lambda: send(invoice(to=f"{ANN}, {BOB}")))


@pytest.mark.explore(only=["rejected"])
def test_all_are_sent_again_for_one_refused__duplicate_effect(world):
    def job():
        if refused := send(invoice(to=f"{ANN}, {BOB}")):
            raise smtplib.SMTPRecipientsRefused(refused)

    world.run(job)


@once
def test_refused_recipient_goes_to_a_person__clean(world, at_most_once):
    def work():
        if refused := send(invoice(to=f"{ANN}, {BOB}")):
            raise smtplib.SMTPRecipientsRefused(refused)

    world.expect("smtp.email.sent", to=BOB)
    world.run(at_most_once, work)


@pytest.mark.explore(only=["throttled"])
def test_temporary_error_is_taken_for_a_bounce__lost_effect(world):
    async def job():
        with suppress(aiosmtplib.SMTPResponseException):
            await aiosmtplib.send(invoice(), hostname="smtp.shop.invalid")

    world.expect("smtp.email.sent", to=ANN)
    world.run(job)


@pytest.mark.explore(only=["crash_after"])
def test_async_sender_is_killed__duplicate_effect(world):
    async def job():
        await aiosmtplib.send(invoice(), hostname="smtp.shop.invalid", use_tls=True)

    world.run(job)


@pytest.fixture(params=["smtp", "locmem"])
def receipt(request, world):
    def send_it(**options):
        backend = mail.get_connection(f"django.core.mail.backends.{request.param}.EmailBackend", **options)
        mail.send_mail("Receipt", "Thank you.", SHOP, [ANN], connection=backend, html_message="<p>Thank you.</p>")

    world.expect("smtp.email.sent", to=ANN, subject="Receipt", body="Thank you.")
    return send_it


@pytest.mark.explore(only=["server_error"])
def test_fail_silently__lost_effect(world, receipt):
    world.run(lambda: receipt(fail_silently=True))


@once
def test_djangos_receipt__clean(world, receipt, at_most_once):
    assert not getattr(mail, "outbox", None)
    world.run(at_most_once, receipt)


@pytest.mark.explore(only=["crash_*", "reply_lost", "request_lost", "late_commit"], max_faults=1)
def test_the_outbox_has_what_the_server_took__clean(world):
    backend = mail.get_connection("django.core.mail.backends.locmem.EmailBackend")
    world.allow_repeats("smtp.email.sent")
    world.run(lambda: mail.send_mass_mail([("Hi", "Hello", SHOP, [to]) for to in (ANN, BOB)], connection=backend))
    assert [each.to for each in mail.outbox] == [each["to"] for each in world.effects("smtp.email.sent")]
