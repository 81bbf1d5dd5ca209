"""What a recorded exchange shows to have been there before it."""

from indoubt.service import Call, Object, from_recording, order_with_page
from indoubt_fakes.twilio import params, shapes
from indoubt_fakes.twilio.account import Account

# What the carrier, not the caller, decides about a message.
_OUTCOME = ("status", "date_sent", "date_updated", "error_code", "error_message", "price", "price_unit", "num_segments")


@from_recording
def assume(service: Account, call: Call, status: int, body: Object) -> None:
    name = call.operation.name
    if not name.startswith("messages."):
        return
    if status >= 400:
        _before_refusal(service, call, body["code"])
    elif name == "messages.list":
        _adopt_page(service, call, body)
    elif name == "messages.delete":
        _adopt(service, _stand_in(service, call, "delivered"))
    elif name == "messages.update" and "Status" in call.args:
        _adopt(service, {**body, "sid": call.params["id"], "status": "scheduled"})
    elif name != "messages.create":
        _adopt(service, {**body, "sid": call.params["id"]})


def _before_refusal(service: Account, call: Call, code: int) -> None:
    if code == 21610 and (number := params.e164(call.args["To"])):
        service._unsubscribed.add(number)
    elif code in (20009, 30409) and not service.store.get("message", call.params["id"]):
        _adopt(service, _stand_in(service, call, "queued"))


def _stand_in(service: Account, call: Call, status: str) -> Object:
    fields = {"sid": call.params["id"], "to": None, "from": None, "status": status}
    return shapes.message(service, call.params["account"], "", 0, fields)


def _adopt(service: Account, message: Object) -> None:
    """One that the fake has already is only brought up to where the carrier had taken it."""
    ours = service.store.get("message", message["sid"])
    if ours is None:
        service._add({**message, "_recorded": True, "_any_account": True})
    elif ours["status"] != message["status"]:
        outcome = {name: message[name] for name in _OUTCOME}
        service.store.update(
            "message", ours["sid"], {**outcome, "from": ours["from"] or message["from"]}, _recorded=True
        )


def _adopt_page(service: Account, call: Call, body: Object) -> None:
    rows = body["messages"]
    for row in reversed(rows):
        _adopt(service, {**row, "_more_follow": True} if row is rows[-1] and body["next_page_uri"] else row)
    after = call.args.get("PageToken", "").removeprefix("PA")
    newest_first = order_with_page(service._sids[::-1], [row["sid"] for row in rows], after=after)
    service._sids = newest_first[::-1]
