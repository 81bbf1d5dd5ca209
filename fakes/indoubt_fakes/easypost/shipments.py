"""Shipments and their rates. A shipment holds its parts whole, except the tracker, which lives on by itself."""

from indoubt.service import Call, Object, public, route
from indoubt_fakes.easypost import addresses, carriers, errors, params, parcels
from indoubt_fakes.easypost.account import Account
from indoubt_fakes.easypost.paging import PAGING, listing
from indoubt_fakes.easypost.shapes import keep, need, new, touch

ADDRESSES = ("to_address", "from_address", "return_address", "buyer_address")
TAKES = f"""{" ".join(f"{name}{{{addresses.TAKES}}}" for name in ADDRESSES)} parcel{{{parcels.TAKES}}}
    customs_info{{{parcels.CUSTOMS}}} reference is_return ~options ~tax_identifiers carrier_accounts{{id -*}}
    service carrier insurance ?carbon_offset=false"""
_BATCH = ("batch_id", "batch_status", "batch_message")
_UNBOUGHT = ("tracking_code", "insurance", "postage_label", "refund_status", "selected_rate", "tracker")
_STATUS_LAG_S = 20  # for so long after purchase a shipment reads `unknown`, though its tracker is `pre_transit`


def build(service: Account, given: Object) -> Object:
    """A rated shipment, validated and not stored yet."""
    parts: Object = dict.fromkeys((*ADDRESSES, "parcel", "customs_info"))
    for name in parts:
        if part := params.mapping(given, name):
            make = {"parcel": parcels.build, "customs_info": parcels.build_customs}.get(name, addresses.build)
            parts[name] = make(service, part)
    parts["return_address"] = parts["return_address"] or parts["from_address"]
    parts["buyer_address"] = parts["buyer_address"] or parts["to_address"]
    defaults = {"currency": "USD", "payment": {"type": "SENDER"}, "date_advance": 0}
    fields = {
        **dict.fromkeys((*_BATCH, *_UNBOUGHT, "order_id", "scan_form")),
        **parts,
        "status": "unknown",
        "reference": params.text(given, "reference") or None,
        "is_return": bool(params.flag(given, "is_return")),
        "options": defaults | params.mapping(given, "options"),
        "forms": [],
        "fees": [],
        "_accounts": params.texts(given, "carrier_accounts"),
    }
    if identifiers := params.mappings(given, "tax_identifiers"):
        fields["tax_identifiers"] = [{**each, "tax_id": "HIDDEN"} for each in identifiers]
    shipment = new(service, "Shipment", fields)
    return shipment | _rating(service, shipment)


def _rating(service: Account, shipment: Object) -> Object:
    quote = service._quotes.get(carriers.lane(shipment)) or service._quotes.get("") or carriers.default_quote(shipment)
    own = {"shipment_id": shipment["id"]}
    rates = [new(service, "Rate", {**offer, **own}) for offer in quote.rates]
    for rate in rates:
        # Any carrier account works: the first that the request names stands in for the default one.
        if shipment.get("_accounts") and rate["carrier_account_id"] == carriers.DEFAULT_ACCOUNT:
            rate["carrier_account_id"] = shipment["_accounts"][0]
    return {"rates": rates, "usps_zone": quote.usps_zone, "messages": quote.messages}


def save(service: Account, shipment: Object) -> Object:
    for part in (*(shipment[name] for name in (*ADDRESSES, "parcel")), *shipment["rates"]):
        if part:
            keep(service, part)
    if shipment["customs_info"]:
        parcels.keep_customs(service, shipment["customs_info"])
    if shipment["reference"]:
        service._references[shipment["reference"]].append(shipment["id"])
    return keep(service, shipment)


def find(service: Account, id_: str) -> Object:
    """By id or by reference. Of several with one reference: the newest with a live label, or else the newest."""
    if found := service.store.get("shipment", id_):
        return found
    named = [need(service, "shipment", each) for each in service._references.get(id_, ())]
    if not named:
        raise errors.not_found()
    return ([each for each in named if has_live_label(each)] or named)[-1]


def has_live_label(shipment: Object) -> bool:
    return bool(shipment["postage_label"]) and shipment["refund_status"] not in ("submitted", "refunded")


def show(service: Account, shipment: Object) -> Object:
    tracker = service.store.get("tracker", shipment.get("_tracker"))
    shown = {**public(shipment), "tracker": tracker and public(tracker)}
    if shipment["status"] == "pre_transit" and service.now() - shipment.get("_bought_at", 0) < _STATUS_LAG_S:
        shown["status"] = "unknown"
    return shown


@route("GET", "/v2/shipments/{id}", "shipments.retrieve", subject="shipment", takes="")
def retrieve(service: Account, call: Call) -> Object:
    return show(service, find(service, call.params["id"]))


@route("GET", "/v2/shipments", "shipments.list", takes=f"{PAGING} purchased -include_children")
def list_(service: Account, call: Call) -> Object:
    unbought_too = params.flag(call.args, "purchased") is False
    return listing(
        service,
        call,
        "shipment",
        "shipments",
        where=lambda shipment: unbought_too or bool(shipment["postage_label"]),
        show=lambda shipment: show(service, shipment),
    )


@route(
    "POST", "/v2/shipments/{id}/rerate", "shipments.regenerate_rates", subject="shipment", takes="?carbon_offset=false"
)
def regenerate_rates(service: Account, call: Call) -> Object:
    shipment = find(service, call.params["id"])
    rating = _rating(service, shipment)
    touch(service, "shipment", shipment["id"], **rating)
    return {"rates": [keep(service, rate) for rate in rating["rates"]]}
