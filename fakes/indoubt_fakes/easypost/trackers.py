"""Trackers. As in EasyPost's test mode, a parcel is delivered within minutes, and a test code keeps its one status."""

from base64 import b64encode

from indoubt.service import Call, Object, Reply, Step, public, route
from indoubt_fakes.easypost import params, scans, webhooks
from indoubt_fakes.easypost.account import Account
from indoubt_fakes.easypost.paging import PAGING, listing
from indoubt_fakes.easypost.shapes import cents, fee, keep, need, new, touch

_REMEMBERED_S = 90 * 86_400
_PRICE = "0.02"  # of a tracker for a label that was bought elsewhere
_FILTERS = f"{PAGING} tracking_code tracking_codes carrier"
_JOURNEY = {
    "unknown": ("pre_transit", 0),
    "pre_transit": ("in_transit", 60),
    "in_transit": ("out_for_delivery", 60),
    "out_for_delivery": ("delivered", 60),
}
_TEST_CODES = {
    "EZ1000000001": "pre_transit",
    "EZ2000000002": "in_transit",
    "EZ3000000003": "out_for_delivery",
    "EZ4000000004": "delivered",
    "EZ5000000005": "return_to_sender",
    "EZ6000000006": "failure",
    "EZ7000000007": "unknown",
}


def start(service: Account, code: str, carrier: str, shipment: Object | None = None) -> Object:
    status = _TEST_CODES.get(code, "unknown")
    fields = {
        "tracking_code": code,
        "carrier": carrier,
        "shipment_id": shipment and shipment["id"],
        "weight": None,
        "fees": [] if shipment else [fee("TrackerFee", _PRICE)],
        "tracking_details": [],
        "_is_return": bool(shipment and shipment["is_return"]),
        "_held": code in _TEST_CODES,
    }
    if not shipment:
        fields["delivery_evidence"] = []
    tracker = new(service, "Tracker", fields)
    tracker["public_url"] = "https://track.easypost.com/" + b64encode(f"v1:{tracker['id']}".encode()).decode()
    tracker = keep(service, tracker | scans.progress(tracker, status, service.now()))
    service._trackers[code] = tracker["id"]
    if shipment:
        service._labels[code] = shipment["id"]
    webhooks.publish(service, "tracker.created", tracker)
    return tracker


def await_scan(service: Account, tracker: Object) -> Step | None:
    """Not a Step, since whether the parcel moves is known only when the time comes: its label may be voided by then."""
    status, delay_s = _JOURNEY[tracker["status"]]

    def scan() -> None:
        current = service.store.get("tracker", tracker["id"])
        if not current or current["status"] != tracker["status"] or current.get("_held"):
            return
        shipment = service.store.get("shipment", current["shipment_id"]) or {}
        voided = shipment.get("refund_status") in ("submitted", "refunded")
        if status == "pre_transit" or (service.parcels_move and not voided):
            move(service, current, status)

    if not tracker.get("_held"):
        service.later(delay_s, scan)
    return None


STEPS = dict.fromkeys(_JOURNEY, await_scan)


def move(service: Account, tracker: Object, status: str) -> Object:
    moved = touch(service, "tracker", tracker["id"], **scans.progress(tracker, status, service.now()))
    if service.store.get("shipment", moved["shipment_id"]):
        touch(service, "shipment", moved["shipment_id"], status=moved["status"])
    webhooks.publish(service, "tracker.updated", moved, {"status": tracker["status"]})
    return moved


def show_announced(tracker: Object) -> Object:
    """The form of a create's reply and of a webhook."""
    shown = {name: value for name, value in public(tracker).items() if name != "fees"}
    finalized = tracker["tracking_code"] in _TEST_CODES or tracker["status"] == "delivered"
    return shown | {"finalized": finalized, "is_return": tracker.get("_is_return", False)}


def _show_new(tracker: Object) -> Object:
    """A new tracker is shown before it is billed, and before its missing texts are stored as empty ones."""
    details = [{**detail, "description": None, "carrier_code": None} for detail in tracker["tracking_details"]]
    fees = [{**each, "charged": False} for each in tracker["fees"]]
    return show_announced(tracker) | {"tracking_details": details, "fees": fees}


def _remembered(service: Account, tracker: Object) -> bool:
    return "_recorded" in tracker or service.now() - (params.moment(tracker, "created_at") or 0) < _REMEMBERED_S


@route(
    "POST",
    "/v2/trackers",
    "trackers.create",
    status=201,
    effects=["tracker.created"],
    takes=params.either_way("tracker", "tracking_code carrier"),
)
def create(service: Account, call: Call) -> Object | Reply:
    given = params.wrapped(call.args, "tracker")
    code, carrier = params.needed(given, "tracking_code"), params.text(given, "carrier")
    known = service.store.get("tracker", service._trackers.get(code))
    if known and (carrier or known["carrier"]).lower() == known["carrier"].lower() and _remembered(service, known):
        return Reply.json(show_announced(known))
    tracker = start(service, code, carrier or "USPS")
    price: Object = {"amount": cents(_PRICE), "currency": "usd"}
    service.effect("tracker.created", id=tracker["id"], tracking_code=code, carrier=tracker["carrier"], **price)
    return _show_new(tracker)


@route("GET", "/v2/trackers", "trackers.list", takes=_FILTERS)
@route("POST", "/v2/trackers/batch", "trackers.retrieve_batch", writes=False, takes=_FILTERS)
def list_(service: Account, call: Call) -> Object:
    codes = {*params.texts(call.args, "tracking_codes"), *params.texts(call.args, "tracking_code")}
    carrier = (params.text(call.args, "carrier") or "").lower()

    def wanted(tracker: Object) -> bool:
        return (not codes or tracker["tracking_code"] in codes) and carrier in ("", tracker["carrier"].lower())

    return listing(service, call, "tracker", "trackers", where=wanted)


@route("DELETE", "/v2/trackers/{id}", "trackers.delete", subject="tracker", takes="")
def delete(service: Account, call: Call) -> Object:
    service.store.delete("tracker", need(service, "tracker", call.params["id"])["id"])
    return {"success": True}
