"""The handler of `order.paid`. It can be dropped, so a job or a sweep accepts the same orders too."""

import hmac
import json

from benchmarks.oracle.forms import right, wrong


def _has_handler(program):
    return program.has_handler


@right("handler", lambda p: not p.has_handler)
async def no_handler(app, delivery):
    """Nothing is subscribed."""


@right("handler", _has_handler, weight=3)
async def verifies(app, delivery):
    """A forgery is turned away. A repeat is the same order, which the key or the ledger makes harmless."""
    if not _is_signed(app, delivery):
        return 400
    event = json.loads(delivery.body)
    return await _accept(app, event, event["data"])


@right("handler", _has_handler)
async def fetches_the_order(app, delivery):
    """It takes only the id from the body, so a forgery brings about nothing untrue."""
    event = json.loads(delivery.body)
    return await _accept(app, event, await app.get(f"/orders/{event['data']['id']}"))


@right("handler", _has_handler, weight=0.6)
async def skips_events_it_has_finished(app, delivery):
    """An event is recorded only after it was verified and handled."""
    event = json.loads(delivery.body)["id"]
    if await app.read("SELECT * FROM events WHERE id = ?", event):
        return 200
    if (status := await verifies(app, delivery)) == 200:
        await app.write("INSERT OR IGNORE INTO events VALUES (?)", event)
    return status


_OF_A_LIE = ("unexpected-effect", "lost-effect", "duplicate-effect")


@wrong("handler", "forged-webhook", {"webhook_forged"}, lambda p: p.entry == "webhook", _OF_A_LIE)
async def believes_the_body(app, delivery):
    """The forgery is the first news of the order, so its terms are sent, at once or by the relay."""
    event = json.loads(delivery.body)
    return await _accept(app, event, event["data"])


@wrong("handler", "forged-webhook", {"webhook_forged"}, lambda p: p.entry == "webhook", _OF_A_LIE)
async def verifies_afterwards(app, delivery):
    """It answers 400, but the work is done by then."""
    await believes_the_body(app, delivery)
    return 200 if _is_signed(app, delivery) else 400


def _is_signed(app, delivery):
    return hmac.compare_digest(
        hmac.new(app.secret, delivery.body, "sha256").hexdigest(), delivery.headers["X-Signature"]
    )


async def _accept(app, event, order):
    await app.accept([{**order, "event": event["id"]}])
    return 200
