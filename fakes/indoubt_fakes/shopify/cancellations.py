"""`orderCancel` answers at once with a job. The order changes when the job ends."""

from indoubt.service import Object, iso_time
from indoubt_fakes.shopify import books, fulfillments, money, refunds
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import UserErrors, user_error
from indoubt_fakes.shopify.objects import change, create, each_of, get, notify
from indoubt_fakes.shopify.webhooks import announce

_NOTE_LIMIT = 255


def order_cancel(shop: Account, args: Object) -> Object:
    order = books.need_order(shop, args["orderId"], "orderId", "NOT_FOUND")
    if problem := _problem(shop, order, args):
        raise UserErrors(user_error(*problem, "INVALID"))
    result = create(shop, "OrderCancelJobResult", status="STARTED", order=order["id"], asked=args)
    job = create(shop, "Job", id=f"gid://shopify/Job/{shop.event_id()}", result=result["id"])
    shop._cancellations[order["id"]] = result["id"]
    placed = shop.effects_of(order["id"], "order.created")
    shop.effect("order.cancelled", id=result["id"], order=order["id"], reason=args["reason"], undoes=placed)
    if args.get("notifyCustomer"):
        notify(shop, order, "order_cancelled", result["id"])
    return {"job": job["id"], "jobResult": result["id"]}


def _problem(shop: Account, order: Object, args: Object) -> tuple[str | None, str] | None:
    if len(args.get("staffNote") or "") > _NOTE_LIMIT:
        return "staffNote", f"Staff note is too long. Maximum length is {_NOTE_LIMIT} characters."
    if args.get("refund") is not None and args.get("refundMethod") is not None:
        return "refund", "Only one of the arguments `refund` or `refund_method` is allowed."
    if order.get("cancelledAt"):
        return "orderId", "Cannot cancel an order that has already been canceled"
    if order["id"] in shop._cancellations and not is_done(get(shop, shop._cancellations[order["id"]])):
        return None, "Cancellation is already in progress"
    if any(each.get("status") != "CANCELLED" for each in each_of(shop, order.get("fulfillments"))):
        return "orderId", "Cannot cancel an order that has outstanding fulfillments"
    return None


def is_done(result: Object) -> bool:
    return result.get("status") != "STARTED"


def carry_out(shop: Account, result: Object) -> None:
    order, asked, now = get(shop, result["order"]), result["asked"], iso_time(shop.now())
    given = refunds.everything(shop, order)
    changes: Object = {}
    for line in given["refundLineItems"]:
        line["restockType"] = "CANCEL" if asked["restock"] else "NO_RESTOCK"
    if asked.get("refund") or (asked.get("refundMethod") or {}).get("originalPaymentMethodsRefund"):
        shares = refunds.spread(shop, order, books.net_payment(order))
        given["transactions"] = [{"parentId": payment["id"], "amount": share} for payment, share in shares]
    if given.get("transactions"):
        _, changes = refunds.issue(shop, order, given)
    else:
        refunds.drop_items(shop, order, given["refundLineItems"])
    for work in order.get("fulfillmentOrders", ()):
        fulfillments.close_work(shop, work)
    emptied = ("currentTotalPriceSet", "currentSubtotalPriceSet", "currentTotalTaxSet", "totalCapturableSet")
    changes |= dict.fromkeys(emptied, money.bag(money.ZERO, shop.currency_of(order)))
    changes |= {"cancelReason": asked["reason"], "cancellation": {"staffNote": asked.get("staffNote")}}
    if order.get("displayFinancialStatus") in ("AUTHORIZED", "PENDING"):
        changes["displayFinancialStatus"] = "VOIDED"
    cancelled = books.restate(shop, order["id"], cancelledAt=now, closedAt=now, closed=True, **changes)
    announce(shop, "orders/cancelled", cancelled)


def give_up(shop: Account, result: Object) -> None:
    change(shop, result["id"], errors=[user_error(None, "The order could not be canceled.", "INTERNAL_ERROR")])
