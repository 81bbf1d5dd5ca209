"""Batches. Their labels are committed by the call that buys them, and the batch reports them a moment later."""

from collections import Counter
from decimal import Decimal

from indoubt.service import Call, Object, public, route
from indoubt_fakes.easypost import errors, labels, params, shipments, webhooks
from indoubt_fakes.easypost.account import Account
from indoubt_fakes.easypost.shapes import keep, need, new, touch

# Where a batch at work ends up.
SETTLED = {"creating": "created", "purchasing": "purchased", "label_generating": "label_generated"}
BY_ID = "shipments{id -*}"  # for `takes`
_COUNTED = ("created", "queued_for_purchase", "creation_failed", "postage_purchased", "postage_purchase_failed")


def _summary(members: list[Object]) -> Object:
    counts = Counter(each["batch_status"] for each in members)
    rows = [
        {name: each[name] for name in ("batch_status", "batch_message", "reference", "tracking_code", "id")}
        for each in members
    ]
    return {"shipments": rows, "status": {status: counts[status] for status in _COUNTED}}


def members_of(service: Account, batch: Object) -> list[Object]:
    return [found for id_ in batch["_members"] if (found := service.store.get("shipment", id_))]


def report(service: Account, batch: Object) -> None:
    summary = _summary(members_of(service, batch))
    if summary["status"]["postage_purchase_failed"]:
        summary["state"] = "purchase_failed"
    elif batch["state"] == "label_generated":
        summary["label_url"] = labels.file_url(service, batch.get("_file_format", "pdf"), "batch_label")
    webhooks.publish(service, "batch.updated", touch(service, "batch", batch["id"], **summary))


def _member(service: Account, given: Object) -> Object:
    if given.get("id"):
        return need(service, "shipment", given["id"])
    wanted = [params.text(given, name) for name in ("service", "carrier")]
    insurance = str(params.decimal(given, "insurance") or 0)
    return shipments.build(service, given) | {"_wanted": wanted, "_insurance": insurance}


@route(
    "POST",
    "/v2/batches",
    "batches.create",
    takes=params.either_way("batch", f"reference shipments{{id {shipments.TAKES}}}"),
)
def create(service: Account, call: Call) -> Object:
    given = params.mapping(call.args, "batch") or call.args
    members = [_member(service, each) for each in params.mappings(given, "shipments")]
    return public(start(service, members, params.text(given, "reference")))


def start(service: Account, members: list[Object], reference: str | None = None) -> Object:
    fields = {
        "state": "creating",
        "num_shipments": len(members),
        "reference": reference,
        **dict.fromkeys(("scan_form", "pickup", "label_url")),
        **_summary([]),
        "_members": list(dict.fromkeys(each["id"] for each in members)),
    }
    batch = keep(service, new(service, "Batch", fields))
    _enrol(service, batch, members)
    webhooks.publish(service, "batch.created", batch)
    return batch


def _enrol(service: Account, batch: Object, members: list[Object]) -> None:
    for each in members:
        if not service.store.get("shipment", each["id"]):
            shipments.save(service, each)
        status = "postage_purchased" if each["postage_label"] else "created"
        touch(service, "shipment", each["id"], batch_id=batch["id"], batch_status=status)


@route("POST", "/v2/batches/{id}/add_shipments", "batches.add_shipments", subject="batch", takes=BY_ID)
def add_shipments(service: Account, call: Call) -> Object:
    batch, added = need(service, "batch", call.params["id"]), named_shipments(service, call.args)
    _enrol(service, batch, [each for each in added if each["id"] not in batch["_members"]])
    return _regrouped(service, batch, [*batch["_members"], *(each["id"] for each in added)])


@route("POST", "/v2/batches/{id}/remove_shipments", "batches.remove_shipments", subject="batch", takes=BY_ID)
def remove_shipments(service: Account, call: Call) -> Object:
    batch = need(service, "batch", call.params["id"])
    removed = [each["id"] for each in named_shipments(service, call.args) if each["id"] in batch["_members"]]
    for id_ in removed:
        touch(service, "shipment", id_, batch_id=None, batch_status=None, batch_message=None)
    return _regrouped(service, batch, [id_ for id_ in batch["_members"] if id_ not in removed])


def named_shipments(service: Account, given: Object) -> list[Object]:
    if not (ids := params.texts(given, "shipments")):
        raise errors.required("shipments")
    return [need(service, "shipment", id_) for id_ in dict.fromkeys(ids)]


def _regrouped(service: Account, batch: Object, ids: list[str]) -> Object:
    members = members_of(service, {"_members": list(dict.fromkeys(ids))})
    changes = {"_members": [each["id"] for each in members], "num_shipments": len(members), **_summary(members)}
    if batch["state"] not in SETTLED and not changes["status"]["postage_purchase_failed"]:
        changes["state"] = "purchased" if _all_bought(members) else "created"
    return public(touch(service, "batch", batch["id"], **changes))


def _all_bought(members: list[Object]) -> bool:
    return bool(members) and all(each["postage_label"] for each in members)


@route("POST", "/v2/batches/{id}/label", "batches.label", subject="batch", takes="file_format")
def label(service: Account, call: Call) -> Object:
    """One file with every label. Its link comes a moment later."""
    batch, file_format = need(service, "batch", call.params["id"]), params.needed(call.args, "file_format").lower()
    if file_format not in ("pdf", "zpl", "epl2"):
        raise errors.invalid("file_format", "PDF, ZPL or EPL2")
    if not _all_bought(members := members_of(service, batch)):
        raise errors.refusal(422, "BATCH.LABEL.NOT_PURCHASED", "Every shipment of the batch must be bought first.")
    changes = {"state": "label_generating", "label_url": None, "_file_format": file_format, **_summary(members)}
    return public(touch(service, "batch", batch["id"], **changes))


@route("POST", "/v2/batches/{id}/buy", "batches.buy", subject="batch", effects=labels.EFFECTS, takes="")
def buy(service: Account, call: Call) -> Object:
    batch = need(service, "batch", call.params["id"])
    members = members_of(service, batch)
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
        labels.purchase(service, shipment, rate, Decimal(shipment.get("_insurance", 0)))
        touch(service, "shipment", shipment["id"], batch_status="postage_purchased")
    else:
        message = "No rate was found for that carrier and service."
        touch(service, "shipment", shipment["id"], batch_status="postage_purchase_failed", batch_message=message)
