"""The endpoints of a subscription's items. Each write is a change to the subscription."""

from indoubt.service import Call, Object
from indoubt_fakes.stripe import errors
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import fields, items, revisions, standing
from indoubt_fakes.stripe.billing.fields import endpoint
from indoubt_fakes.stripe.paging import CURSORS, page

_TYPE = "subscription_item"
_HOW = "off_session payment_behavior proration_behavior proration_date"
_OWN = ("discounts", "metadata", "plan", "price", "price_data", "quantity", "tax_rates")
_WRITING: Object = {"declinable": True, "effects": revisions.EFFECTS}


def _holder(stripe: Account, id_: str) -> Object:
    for subscription in stripe.store.all("subscription"):
        if any(item["id"] == id_ for item in subscription["items"]["data"]):
            return standing.need(stripe, subscription["id"])
    raise errors.no_such(_TYPE, id_, "id", 404)


def _within(subscription: Object, id_: str) -> Object:
    return dict(next(item for item in subscription["items"]["data"] if item["id"] == id_))


def _revise(stripe: Account, subscription: Object, args: Object, item: Object, decline: bool) -> tuple[Object, Object]:
    """The subscription as asked for, and as it is. They differ while the update is pending."""
    asked = fields.given(args, _HOW) | {"items": [item | {name: args[name] for name in _OWN if name in args}]}
    revision = revisions.planned(stripe, subscription, asked)
    return revision.after, revisions.make(stripe, revision, asked, decline)


@endpoint(
    "POST /v1/subscription_items",
    "subscription_items.create",
    _TYPE,
    f"subscription! {_HOW} {items.TAKES}",
    checks=items.CHECKS,
    **_WRITING,
)
def create(stripe: Account, call: Call, args: Object, decline: bool = False) -> Object:
    asked, _ = _revise(stripe, standing.need(stripe, args["subscription"], "subscription"), args, {}, decline)
    return dict(asked["items"]["data"][-1])


@endpoint("GET /v1/subscription_items/{id}", "subscription_items.retrieve", _TYPE, subject=None)
def retrieve(stripe: Account, call: Call, args: Object) -> Object:
    return _within(_holder(stripe, call.params["id"]), call.params["id"])


@endpoint(
    "POST /v1/subscription_items/{id}",
    "subscription_items.update",
    _TYPE,
    f"{_HOW} {items.TAKES}",
    checks=items.CHECKS,
    subject=None,
    **_WRITING,
)
def update(stripe: Account, call: Call, args: Object, decline: bool = False) -> Object:
    id_ = call.params["id"]
    return _within(_revise(stripe, _holder(stripe, id_), args, {"id": id_}, decline)[1], id_)


@endpoint(
    "DELETE /v1/subscription_items/{id}",
    "subscription_items.delete",
    _TYPE,
    f"{_HOW} ?clear_usage=false",
    subject=None,
    **_WRITING,
)
def delete(stripe: Account, call: Call, args: Object, decline: bool = False) -> Object:
    id_ = call.params["id"]
    _revise(stripe, _holder(stripe, id_), args, {"deleted": True, "id": id_}, decline)
    return {"id": id_, "object": _TYPE, "deleted": True}


@endpoint("GET /v1/subscription_items", "subscription_items.list", f"[{_TYPE}]", f"{CURSORS} subscription!")
def list_(stripe: Account, call: Call, args: Object) -> Object:
    return page(call, args, _TYPE, stripe.need("subscription", args["subscription"], "subscription")["items"]["data"])
