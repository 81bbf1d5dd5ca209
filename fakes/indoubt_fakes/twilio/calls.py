"""Outgoing calls. Like a message, each create that arrives rings once more."""

from collections.abc import Callable
from email.utils import parsedate_to_datetime

from indoubt.service import Call, Failure, Object, Step, public, route
from indoubt_fakes.twilio import errors, paging, params, shapes, twiml
from indoubt_fakes.twilio.account import Account

_ALL = f"/{shapes.VERSION}/Accounts/{{account}}/Calls.json"
_ONE = f"/{shapes.VERSION}/Accounts/{{account}}/Calls/{{id}}.json"
_DIRECTS = "Url Twiml StatusCallback StatusCallbackMethod TimeLimit -Method -FallbackUrl -FallbackMethod"
_CREATES = f"""{_DIRECTS} To From ApplicationSid StatusCallbackEvent MachineDetection Timeout Record
    RecordingStatusCallback RecordingStatusCallbackMethod -RecordingStatusCallbackEvent -RecordingChannels
    -RecordingTrack -RecordingConfigurationId -Trim -SendDigits -SipAuthUsername -SipAuthPassword -CallerId
    -CallerDisplayName -MachineDetectionTimeout -MachineDetectionSpeechThreshold -MachineDetectionSpeechEndThreshold
    -MachineDetectionSilenceTimeout -AsyncAmd -AsyncAmdStatusCallbackMethod -Passports -Byoc -CallReason -CallToken"""
_EVENT_OF = {"queued": "initiated", "ringing": "ringing", "in-progress": "answered"}  # any other status is the end
_TALKS_S = 30
_MINUTE_USD = 0.014


@route("POST", _ALL, "calls.create", status=201, effects=["call.placed"], takes=_CREATES, rejection=errors.unreachable)
def create(service: Account, call: Call) -> Object:
    args = call.args
    to, caller = params.party(args, "To", 21201, 21211), params.party(args, "From", 21213, 21212)
    if not any([args.get("Url"), args.get("Twiml"), args.get("ApplicationSid")]):
        raise errors.refusal(21205, "Url parameter is required.")
    onward = twiml.dialled(args.get("Twiml", ""))
    records = params.flag(args, "Record")
    fields = {
        "_events": " ".join(args.get("StatusCallbackEvent") or ["completed"]).split(),
        "_rings_s": params.whole(args, "Timeout", 60, 0, 600),
        "_detects": bool(args.get("MachineDetection")),
        "_recording": _address(args, "RecordingStatusCallback") if records else None,
        "_callback": None,
        "_talks_s": _TALKS_S,
        **_directions(args),
    }
    placed = service._add(shapes.call(service, call.params["account"], to, caller) | fields, "call")
    _commit(service, placed, [to, *onward], args)
    _call_back(service, placed)
    return public(placed)


def _address(args: Object, name: str) -> Object | None:
    url = params.callback(args, name)
    return {"url": url, "method": args.get(f"{name}Method", "POST").upper()} if url else None


def _directions(args: Object) -> Object:
    changes: Object = {"_callback": address} if (address := _address(args, "StatusCallback")) else {}
    if args.get("TimeLimit"):
        changes["_talks_s"] = min(params.whole(args, "TimeLimit", 0, 1, 86_400), _TALKS_S)
    return changes


def _commit(service: Account, placed: Object, parties: list[str], args: Object) -> None:
    said = {"from": placed["from"], "url": args.get("Url") or args.get("ApplicationSid"), "twiml": args.get("Twiml")}
    for to in parties:
        service.effect("call.placed", id=placed["sid"], to=to, **said)


@route("GET", _ONE, "calls.fetch", subject="call", takes="")
def fetch(service: Account, call: Call) -> Object:
    return public(paging.need(service, call, "call"))


@route(
    "POST",
    _ONE,
    "calls.update",
    subject="call",
    effects=["call.placed", "call.ended", "call.redirected"],
    without=[Failure.REFUSAL],
    takes=f"{_DIRECTS} Status",
)
def update(service: Account, call: Call) -> Object:
    found, args = paging.need(service, call, "call"), call.args
    sid, status, changes = found["sid"], args.get("Status"), _directions(args)
    if status not in (None, "canceled", "completed"):
        raise errors.invalid("Status", status)
    if any([args.get("Url"), args.get("Twiml")]):
        if found["status"] != "in-progress":
            raise errors.refusal(21220, "Call is not in-progress. Cannot redirect.")
        _commit(service, found, twiml.dialled(args.get("Twiml", "")), args)
        service.effect("call.redirected", id=sid, call=sid, url=args.get("Url"), twiml=args.get("Twiml"))
    service.store.update("call", sid, changes)
    if status and found["status"] in ("queued", "ringing"):
        _end(service, found, "canceled")
    elif status == "completed" and found["status"] == "in-progress":
        _end(service, found, "completed")
    return fetch(service, call)


def _end(service: Account, found: Object, status: str) -> None:
    """Only a call that has not rung yet has reached nobody."""
    sid = found["sid"]
    undone = service.effects_of(sid, "call.placed") if found["status"] == "queued" else ()
    service.effect("call.ended", undoes=undone, id=sid, call=sid, to=found["to"])
    _moved(service, service.store.update("call", sid, status=status))


@route("DELETE", _ONE, "calls.delete", subject="call", status=204, without=[Failure.REFUSAL], takes="")
def delete(service: Account, call: Call) -> None:
    found = paging.need(service, call, "call")
    if found["status"] in _EVENT_OF:
        raise errors.refusal(20009, "Cannot delete a call that is not complete.", 409)
    service.store.delete("call", found["sid"])


@route(
    "GET",
    _ALL,
    "calls.list",
    takes=f"{paging.PAGED} Status StartTime StartTime< StartTime> EndTime EndTime< EndTime>",
)
def list_(service: Account, call: Call) -> Object:
    status = call.args.get("Status") or None
    dates = paging.by_date(call.args, "StartTime", "start_time"), paging.by_date(call.args, "EndTime", "end_time")
    return paging.listing(service, call, "call", lambda each: status in (None, each["status"]), *dates)


def _moved(service: Account, found: Object) -> None:
    status, now = found["status"], shapes.rfc2822(service.now())
    changes: Object = {"date_updated": now, "start_time": found["start_time"] or now}
    if status == "in-progress":
        changes |= {"start_time": now, "answered_by": "human" if found["_detects"] else None}
    elif status == "completed":
        seconds = int(service.now() - parsedate_to_datetime(changes["start_time"]).timestamp())
        changes |= {"end_time": now, "duration": str(seconds), "price": f"-{_MINUTE_USD * (seconds // 60 + 1):.5f}"}
    elif status not in _EVENT_OF:
        changes |= {"end_time": now, "duration": "0"}
    found = service.store.update("call", found["sid"], changes)
    _call_back(service, found)
    if status == "completed" and found["_recording"]:
        service.announce("recording.completed", found, **found["_recording"])


def _call_back(service: Account, found: Object) -> None:
    event = _EVENT_OF.get(found["status"], "completed")
    if found["_callback"] and event in found["_events"]:
        service.announce(f"call.{event}", found, **found["_callback"])


def _picked_up(service: Account, found: Object) -> Step:
    if found["to"] in service._unreachable:
        return Step("no-answer", found["_rings_s"], then=_moved, fails=True)
    return Step("in-progress", 3, then=_moved)


STEPS: dict[str, Step | Callable[[Account, Object], Step | None]] = {
    "queued": Step("ringing", 1, then=_moved),
    "ringing": _picked_up,
    "in-progress": lambda service, found: Step("completed", found["_talks_s"], then=_moved),
}
FAILURES = {"queued": Step("failed", 4, then=_moved)}
