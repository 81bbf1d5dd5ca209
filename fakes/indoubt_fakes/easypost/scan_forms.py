"""Scan forms, which tell a carrier of a day's parcels. A shipment can be on only one."""

from indoubt.service import Call, Object, Refusal, public, route
from indoubt_fakes.easypost import batches, carriers, errors, labels, params, shipments, webhooks
from indoubt_fakes.easypost.account import Account
from indoubt_fakes.easypost.shapes import keep, need, new, touch

_EFFECTS = ("scan_form.created",)


@route(
    "POST",
    "/v2/scan_forms",
    "scan_forms.create",
    status=201,
    effects=_EFFECTS,
    takes=params.either_way("scan_form", batches.BY_ID),
)
def create(service: Account, call: Call) -> Object:
    members = _checked(batches.named_shipments(service, params.wrapped(call.args, "scan_form")))
    return _manifest(service, members, batches.start(service, members))


@route("POST", "/v2/batches/{id}/scan_form", "batches.create_scan_form", subject="batch", effects=_EFFECTS, takes="")
def create_for_batch(service: Account, call: Call) -> Object:
    batch = need(service, "batch", call.params["id"])
    _manifest(service, _checked(batches.members_of(service, batch)), batch)
    return public(need(service, "batch", batch["id"]))


def _checked(members: list[Object]) -> list[Object]:
    if not members or not all(map(shipments.has_live_label, members)):
        raise _refusal("Every shipment must have a label that has not been refunded.")
    if taken := [each["id"] for each in members if each["scan_form"]]:
        raise _refusal(f"These shipments have already been manifested: {', '.join(taken)}.")
    if len({(carriers.place(each["from_address"] or {}), each["selected_rate"]["carrier"]) for each in members}) > 1:
        raise _refusal("Every shipment must have the same origin and carrier.")
    return members


def _refusal(message: str) -> Refusal:
    return errors.refusal(422, "SCAN_FORM.CREATE.BAD_REQUEST", message)


def _manifest(service: Account, members: list[Object], batch: Object) -> Object:
    fields = {
        "tracking_codes": [each["tracking_code"] for each in members],
        "address": members[0]["from_address"],
        "status": "created",
        "form_url": labels.file_url(service, "pdf", "scan_form"),
        "batch_id": batch["id"],
        **dict.fromkeys(("message", "form_file_type", "confirmation")),
    }
    form = keep(service, new(service, "ScanForm", fields, omit=("mode",)))
    for each in members:
        touch(service, "shipment", each["id"], scan_form=form)
    touch(service, "batch", batch["id"], scan_form=form)
    service.effect("scan_form.created", id=form["id"], batch=batch["id"], tracking_codes=form["tracking_codes"])
    webhooks.publish(service, "scan_form.created", form)
    return form
