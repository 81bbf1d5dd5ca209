"""Batches. Their labels are committed by the call that buys them, and the batch reports them a moment later."""

from collections import Counter

from indoubt.service import Call, Object, public, route
from indoubt_fakes.easypost import labels, params, shipments, webhooks
from indoubt_fakes.easypost.account import Account
from indoubt_fakes.easypost.shapes import keep, need, new, touch

SETTLED = {"creating": "created", "purchasing": "purchased"}  # where a batch at work ends up
_COUNTED = ("created", "queued_for_purchase", "creation_failed", "postage_purchased", "postage_purchase_failed")


def _summary(members: list[Object]) -> Object:
    counts = Counter(each["batch_status"] for each in members)
    rows = [
        {name: each[name] for name in ("batch_status", "batch_message", "reference", "tracking_code", "id")}
        for each in members
    ]
    return {"shipments": rows, "status": {status: counts[status] for status in _COUNTED}}


def _members(service: Account, batch: Object) -> list[Object]:
    return [found for id_ in batch["_members"] if (found := service.store.get("shipment", id_))]


def report(service: Account, batch: Object) -> None:
    summary = _summary(_members(service, batch))
    if summary["status"]["postage_purchase_failed"]:
        summary["state"] = "purchase_failed"
    webhooks.publish(service, "batch.updated", touch(service, "batch", batch["id"], **summary))


def _member(service: Account, given: Object) -> Object:
    if given.get("id"):
        return need(service, "shipment", given["id"])
    return shipments.build(service, given) | {"_wanted": [params.text(given, name) for name in ("service", "carrier")]}


@route("POST", "/v2/batches", "batches.create")
def create(service: Account, call: Call) -> Object:
    given = params.mapping(call.args, "batch")
    members = [_member(service, each) for each in params.mappings(given, "shipments")]
    fields = {
        "state": "creating",
        "num_shipments": len(members),
        "reference": params.text(given, "reference"),
        **dict.fromkeys(("scan_form", "pickup", "label_url")),
        **_summary([]),
        "_members": list(dict.fromkeys(each["id"] for each in members)),
    }
    batch = keep(service, new(service, "Batch", fields))
    for each in members:
        if not service.store.get("shipment", each["id"]):
            shipments.save(service, each)
        status = "postage_purchased" if each["postage_label"] else "created"
        touch(service, "shipment", each["id"], batch_id=batch["id"], batch_status=status)
    webhooks.publish(service, "batch.created", batch)
    return public(batch)


@route("POST", "/v2/batches/{id}/buy", "batches.buy", subject="batch", effects=["label.bought"])
def buy(service: Account, call: Call) -> Object:
    batch = need(service, "batch", call.params["id"])
    members = _members(service, batch)
    queued = [each if each["postage_label"] else {**each, "batch_status": "queued_for_purchase"} for each in members]
    for each in members:
        if not each["postage_label"]:
            _buy_member(service, each)
    touch(service, "batch", batch["id"], state="purchasing")
    # The reply has the state and the counts from before the purchase, beside rows that are already queued.
    before = {"state": "created" if batch["state"] == "creating" else batch["state"], **_summary(members)}
    return public(batch) | before | {"shipments": _summary(queued)["shipments"]}


def _buy_member(service: Account, shipment: Object) -> None:
    if rate := labels.named_rate(shipment, *shipment.get("_wanted", (None, None))):
        labels.purchase(service, shipment, rate)
        touch(service, "shipment", shipment["id"], batch_status="postage_purchased")
    else:
        message = "No rate was found for that carrier and service."
        touch(service, "shipment", shipment["id"], batch_status="postage_purchase_failed", batch_message=message)
