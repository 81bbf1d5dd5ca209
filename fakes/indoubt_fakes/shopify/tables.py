"""Kinds of effect, types of object and their lifecycles."""

from indoubt.service import Kind, ObjectType, Step
from indoubt_fakes.shopify import cancellations, refunds, shapes
from indoubt_fakes.shopify.params import clean_tags

_UNKNOWN = "UNDER_REVIEW"
_ORDER_EDITS = ("email", "phone", "note", "poNumber", "tags", "customAttributes", "shippingAddress", "metafields")

_CUSTOMER_EDITS = "email phone firstName lastName note tags locale taxExempt addresses defaultAddress metafields"
_PRODUCT_EDITS = "title handle vendor productType descriptionHtml status tags seo templateSuffix media metafields"
_VARIANT_EDITS = "title selectedOptions sku price compareAtPrice barcode taxable inventoryPolicy metafields"


def _edits(type_: str, what: str, names: str = "") -> Kind:
    return Kind(f"{type_}.{what}", "rewritable", fields=(type_, *names.split()), identity=(type_,))


KINDS = (
    Kind(
        "order.created",
        "reversible",
        fields=("order", "email", "items", "amount", "currency"),
        identity=("email", "items"),
    ),
    Kind("order.updated", "rewritable", fields=("order", *_ORDER_EDITS, "closed", "closedAt"), identity=("order",)),
    Kind("order.cancelled", "external", fields=("order", "reason"), identity=("order",)),
    Kind("payment.captured", "financial", fields=("order", "amount", "currency"), identity=("order",)),
    Kind("refund.created", "financial", fields=("order", "amount", "currency", "note"), identity=("order",)),
    Kind(
        "fulfillment.created", "reversible", fields=("order", "items", "tracking_numbers"), identity=("order", "items")
    ),
    Kind("fulfillment.updated", "rewritable", fields=("order", "tracking_numbers"), identity=("order",)),
    # Shopify cancels a fulfilment only once, so two of these are always about two fulfilments.
    Kind("fulfillment.cancelled", "rewritable", fields=("order", "fulfillment"), identity=("fulfillment",)),
    Kind(
        "inventory.adjusted",
        "reversible",
        fields=("item", "location", "name", "delta", "reason", "order"),
        identity=("item", "location", "name", "delta", "order"),
    ),
    Kind("notification.sent", "external", fields=("order", "to", "topic"), identity=("order", "to", "topic")),
    Kind("metafield.set", "rewritable", fields=("owner", "namespace", "key", "value"), identity=("owner", "key")),
    Kind(
        "customer.created",
        "reversible",
        fields=("customer", "email", "phone", "firstName", "lastName"),
        identity=("email", "phone", "firstName", "lastName"),
    ),
    _edits("customer", "updated", _CUSTOMER_EDITS),
    _edits("customer", "deleted"),
    Kind("product.created", "reversible", fields=("title",), identity=("title",)),
    _edits("product", "updated", _PRODUCT_EDITS),
    _edits("product", "deleted"),
    Kind(
        "product_variant.created",
        "reversible",
        fields=("product", "title", "sku", "price"),
        identity=("product", "title"),
    ),
    _edits("product_variant", "updated", _VARIANT_EDITS),
    _edits("product_variant", "deleted"),
    Kind("webhook_subscription.created", "reversible", fields=("topic", "uri"), identity=("topic", "uri")),
    Kind("webhook_subscription.updated", "rewritable", fields=("topic", "uri"), identity=("topic",)),
    Kind("webhook_subscription.deleted", "rewritable", fields=("topic", "uri"), identity=("topic", "uri")),
)


def _tagged_by_staff(tags: list[str] | None) -> list[str]:
    return clean_tags([*(tags or ()), f"added-by-staff-{len(tags or ()) + 1}"])


_PARTS = """line_item refund_line_item fulfillment_order fulfillment_order_line_item fulfillment_line_item job metafield
    customer product product_variant inventory_item inventory_adjustment_group location return shop
    webhook_subscription"""

TYPES = (
    ObjectType(
        "order",
        status_field="displayFulfillmentStatus",
        unknown_status=_UNKNOWN,
        identity=("email", "items"),
        edits={"tags": _tagged_by_staff},  # the only field with a narrower write
        view=shapes.order_view,
    ),
    ObjectType("refund", unknown_status=None, identity=("order",)),
    ObjectType("fulfillment", unknown_status=_UNKNOWN, identity=("order",)),
    ObjectType(
        "order_transaction",
        steps={"PENDING": lambda shop, each: Step("SUCCESS", 60, then=refunds.settled) if "refund" in each else None},
        failures={"PENDING": Step("FAILURE", 60, then=refunds.bounced)},
        unknown_status=_UNKNOWN,
        identity=("order", "kind"),
    ),
    ObjectType(
        "order_cancel_job_result",
        steps={
            "STARTED": lambda shop, each: (
                Step("SUCCEEDED", 1, then=cancellations.carry_out) if "asked" in each else None
            )
        },
        failures={"STARTED": Step("FAILED", 1, then=cancellations.give_up)},
        unknown_status=None,
        identity=("order",),
    ),
    ObjectType(
        "inventory_level",
        unknown_status=None,
        edits={"countedAvailable": lambda old: (old or 0) + 1},
        precondition=True,
    ),
    *(ObjectType(name, unknown_status=None) for name in _PARTS.split()),
)

NOT_MODELLED = (
    "The REST Admin API, bulk operations, collections, publishing, `productSet`, and the rest of the schema.",
    "Returns, order edits, draft orders, discounts, duties, store credit and a second currency on one order.",
    "Holding, moving and splitting fulfilment orders.",
    "An order commits no stock, and takes it only under `inventoryBehaviour`.",
    "A webhook subscription is only kept: its topic, `filter` and `includeFields` do not shape deliveries.",
    "Access scopes. All shop domains share one set of objects.",
    "A request with several root fields is one point, named after the first.",
    "Query costs are an approximation, because Shopify does not publish its formula.",
)
