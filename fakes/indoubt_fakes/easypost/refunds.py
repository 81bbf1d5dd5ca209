"""Refunds of labels. A label counts as undone from the request on, and stands again if the carrier rejects that."""

from indoubt.service import Call, Object, Reply, route
from indoubt_fakes.easypost import errors, labels, params, shipments, webhooks
from indoubt_fakes.easypost.account import Account
from indoubt_fakes.easypost.shapes import keep, need, new, touch


def _submit(service: Account, shipment: Object) -> Object:
    rate = shipment["selected_rate"] or {}
    fields = {
        "tracking_code": shipment["tracking_code"],
        "confirmation_number": None,
        "status": "submitted",
        "carrier": rate.get("carrier"),
        "shipment_id": shipment["id"],
    }
    refund = keep(service, new(service, "Refund", fields, omit=("mode",)))
    touch(service, "shipment", shipment["id"], refund_status="submitted")
    service.effect(
        "label.refunded",
        undoes=service.effects_of(shipment["id"], "label.bought"),
        id=refund["id"],
        **labels.effect_fields(shipment, rate.get("rate", "0")),
    )
    return refund


def decided(service: Account, refund: Object) -> None:
    """The carrier has answered. Only a success is announced, so a rejection has to be polled for."""
    granted = refund["status"] == "refunded"
    if shipment := service.store.get("shipment", refund["shipment_id"]):
        fees = [{**fee, "refunded": granted and fee["type"] == "PostageFee"} for fee in shipment["fees"]]
        touch(service, "shipment", shipment["id"], refund_status=refund["status"], fees=fees)
    if granted:
        number = service.new_id("", 12, "0123456789")
        webhooks.publish(
            service, "refund.successful", touch(service, "refund", refund["id"], confirmation_number=number)
        )


def _refundable(shipment: Object) -> Object:
    if not shipment["postage_label"]:
        raise errors.refund_unavailable("The shipment has not been bought.")
    if not shipments.has_live_label(shipment):
        raise errors.refund_unavailable("A refund has already been requested.")
    return shipment


def _refuse(service: Account, call: Call) -> Reply:
    if "id" in call.params:
        _refundable(shipments.find(service, call.params["id"]))
    return errors.refund_unavailable("The parcel has been shipped.").reply


@route(
    "POST",
    "/v2/shipments/{id}/refund",
    "shipments.refund",
    subject="shipment",
    effects=["label.refunded"],
    rejection=_refuse,
    takes="",
)
def refund_shipment(service: Account, call: Call) -> Object:
    refund = _submit(service, _refundable(shipments.find(service, call.params["id"])))
    return shipments.show(service, need(service, "shipment", refund["shipment_id"]))


@route(
    "POST",
    "/v2/refunds",
    "refunds.create",
    status=201,
    effects=["label.refunded"],
    rejection=_refuse,
    takes=params.either_way("refund", "carrier tracking_codes"),
)
def create(service: Account, call: Call) -> list[Object]:
    given = params.wrapped(call.args, "refund")
    params.needed(given, "carrier")
    if not (codes := dict.fromkeys(params.texts(given, "tracking_codes"))):
        raise errors.required("tracking_codes")
    bought = [_refundable(need(service, "shipment", service._labels.get(code))) for code in codes]
    return [_submit(service, shipment) for shipment in bought]
