"""The root fields of a mutation: what runs each, what it is aimed at, and how Shopify turns it down."""

from collections.abc import Callable
from dataclasses import dataclass

from indoubt.service import Object
from indoubt_fakes.shopify import (
    cancellations,
    customers,
    fulfillments,
    inventory,
    metafields,
    orders,
    payments,
    products,
    refunds,
    subscriptions,
    variants,
)
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import user_error
from indoubt_fakes.shopify.objects import find
from indoubt_fakes.shopify.order_creation import order_create

Aim = Callable[[Account, Object], str | None]


@dataclass(frozen=True, slots=True)
class Write:
    """`rejection` is its user error under `rejected`. `keyed` says that `@idempotent` covers it.

    The schema turns away an argument that is not modelled, so `takes` need only name those that have no bearing.
    """

    run: Callable[[Account, Object], Object]
    effects: tuple[str, ...]
    rejection: Object
    aim: Aim = lambda shop, args: None
    subject: str | None = "order"
    keyed: bool = False
    check: Callable[[Object, str], None] = lambda args, version: None
    without: tuple[str, ...] = ()
    takes: str | None = None


def _argument(name: str) -> Aim:
    return lambda shop, args: args[name]


def _input(name: str) -> Aim:
    return lambda shop, args: args["input"].get(name)


def _product(shop: Account, args: Object) -> str | None:
    return (args.get("product") or args.get("input") or {}).get("id")


def _order_of_work(shop: Account, args: Object) -> str | None:
    groups = args["fulfillment"]["lineItemsByFulfillmentOrder"]
    return (find(shop, groups[0]["fulfillmentOrderId"]) or {}).get("order") if groups else None


def _first_owner(shop: Account, args: Object) -> str | None:
    return next((each["ownerId"] for each in args["metafields"]), None)


def _first_level(shop: Account, args: Object) -> str | None:
    entries = args["input"].get("changes") or args["input"].get("quantities") or []
    return next((inventory.level_id(each["inventoryItemId"], each["locationId"]) for each in entries), None)


_NOTICE = "notification.sent"
_STOCK = "inventory.adjusted"
_UPDATED = ("order.updated",)
_TAGGED = (*_UPDATED, "customer.updated", "product.updated")
_NOT_SAVED = user_error(None, "The changes could not be saved.", "INVALID_VALUE")
_DECLINED = user_error(None, "The payment gateway could not process the transaction.")
_NOT_MUTABLE = user_error(
    "input", "The specified inventory item is not allowed to be adjusted via API.", "NON_MUTABLE_INVENTORY_ITEM"
)
_FULFIL = Write(
    fulfillments.fulfillment_create,
    ("fulfillment.created", _NOTICE),
    user_error("fulfillment", "The fulfillment could not be created."),
    _order_of_work,
    takes="* -message",
)
_TRACK = Write(
    fulfillments.tracking_update,
    ("fulfillment.updated", _NOTICE),
    _NOT_SAVED,
    _argument("fulfillmentId"),
    "fulfillment",
)
WRITES = {
    "orderCreate": Write(
        order_create,
        ("order.created", "customer.updated", _STOCK, _NOTICE),
        user_error("order", "Order is invalid", "INVALID"),
        subject=None,
    ),
    "orderUpdate": Write(orders.order_update, _UPDATED, _NOT_SAVED, _input("id")),
    "orderClose": Write(orders.order_close, _UPDATED, _NOT_SAVED, _input("id")),
    "orderOpen": Write(orders.order_open, _UPDATED, _NOT_SAVED, _input("id")),
    "orderCancel": Write(
        cancellations.order_cancel,
        ("order.cancelled", "refund.created", _STOCK, _NOTICE),
        user_error("orderId", "Cannot cancel an order that has outstanding fulfillments", "INVALID"),
        _argument("orderId"),
    ),
    "orderCapture": Write(payments.order_capture, ("payment.captured",), _DECLINED, _input("id")),
    "orderMarkAsPaid": Write(
        payments.order_mark_as_paid,
        ("payment.captured",),
        user_error("id", "Order cannot be marked as paid."),
        _input("id"),
    ),
    "tagsAdd": Write(orders.tags_add, _TAGGED, _NOT_SAVED, _argument("id")),
    "tagsRemove": Write(orders.tags_remove, _TAGGED, _NOT_SAVED, _argument("id")),
    "metafieldsSet": Write(metafields.metafields_set, ("metafield.set",), _NOT_SAVED, _first_owner),
    "refundCreate": Write(
        refunds.refund_create,
        ("refund.created", _STOCK, _NOTICE),
        _DECLINED,
        _input("orderId"),
        keyed=True,
        # A refund goes back through the gateway of its parent, and the recorded shop refuses too much in any case.
        takes="input{* -discrepancyReason -allowOverRefunding transactions{* -gateway -orderId}}",
    ),
    "fulfillmentCreate": _FULFIL,
    "fulfillmentCreateV2": _FULFIL,
    "fulfillmentCancel": Write(
        fulfillments.fulfillment_cancel,
        ("fulfillment.cancelled",),
        user_error("id", "The fulfillment could not be canceled."),
        _argument("id"),
        "fulfillment",
    ),
    "fulfillmentTrackingInfoUpdate": _TRACK,
    "fulfillmentTrackingInfoUpdateV2": _TRACK,
    "inventoryAdjustQuantities": Write(
        inventory.adjust_quantities,
        ("inventory.adjusted",),
        _NOT_MUTABLE,
        _first_level,
        "inventory_level",
        keyed=True,
        check=inventory.demand_comparison,
        without=("outside_edit",),  # a delta keeps whatever someone else did
    ),
    "inventorySetQuantities": Write(
        inventory.set_quantities,
        ("inventory.adjusted",),
        _NOT_MUTABLE,
        _first_level,
        "inventory_level",
        keyed=True,
        check=inventory.demand_comparison,
    ),
    "productCreate": Write(products.product_create, ("product.created",), _NOT_SAVED, subject=None),
    "productUpdate": Write(
        products.product_update,
        ("product.updated",),
        _NOT_SAVED,
        _product,
        "product",
        takes="* product{* -redirectNewHandle} input{* -redirectNewHandle}",
    ),
    "productDelete": Write(products.product_delete, ("product.deleted",), _NOT_SAVED, _product, "product"),
    "productVariantsBulkCreate": Write(
        variants.bulk_create,
        ("product_variant.created", "product_variant.deleted", _STOCK),
        _NOT_SAVED,
        _argument("productId"),
        "product",
        takes="* variants{* -id}",
    ),
    "productVariantsBulkUpdate": Write(
        variants.bulk_update, ("product_variant.updated",), _NOT_SAVED, _argument("productId"), "product"
    ),
    "productVariantsBulkDelete": Write(
        variants.bulk_delete, ("product_variant.deleted",), _NOT_SAVED, _argument("productId"), "product"
    ),
    "customerCreate": Write(customers.customer_create, ("customer.created",), _NOT_SAVED, subject=None),
    "customerUpdate": Write(customers.customer_update, ("customer.updated",), _NOT_SAVED, _input("id"), "customer"),
    "customerDelete": Write(customers.customer_delete, ("customer.deleted",), _NOT_SAVED, _input("id"), "customer"),
    "webhookSubscriptionCreate": Write(
        subscriptions.subscription_create, ("webhook_subscription.created",), _NOT_SAVED, subject=None
    ),
    "webhookSubscriptionUpdate": Write(
        subscriptions.subscription_update,
        ("webhook_subscription.updated",),
        _NOT_SAVED,
        _argument("id"),
        "webhook_subscription",
    ),
    "webhookSubscriptionDelete": Write(
        subscriptions.subscription_delete,
        ("webhook_subscription.deleted",),
        _NOT_SAVED,
        _argument("id"),
        "webhook_subscription",
    ),
}
