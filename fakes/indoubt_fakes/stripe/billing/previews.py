"""The invoice that a customer would get next, if a change were made."""

from indoubt.service import Call, Object
from indoubt_fakes.stripe import errors, params, versions
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.billing import (
    cycle,
    discounts,
    drafts,
    fields,
    invoice_items,
    items,
    revisions,
    signup,
    standing,
    totals,
)
from indoubt_fakes.stripe.billing.fields import endpoint

_CHANGES = "cancel_at cancel_at_period_end default_tax_rates metadata proration_behavior proration_date trial_end"
_DETAILS = fields.hash_of(
    f"{_CHANGES} ?billing_schedules ?cancel_now=false ?pause ?resume_at ?start_date",
    billing_cycle_anchor=fields.anchor_reset,
    billing_mode=signup.CHECKS["billing_mode"],
    items=items.CHANGED,
)
_TAKES = """automatic_tax currency customer discounts subscription ?customer_account ?customer_details ?issuer
    ?on_behalf_of ?preview_mode=next ?schedule ?schedule_details"""
_CHECKS = {
    "invoice_items": params.array(
        fields.hash_of(f"{invoice_items.TAKES} ?invoiceitem currency", **invoice_items.CHECKS)
    ),
    "subscription_details": _DETAILS,
}
_OLDER = {
    "subscription_billing_cycle_anchor": fields.anchor_reset,
    "subscription_cancel_at_period_end": params.boolean,
    "subscription_items": items.CHANGED,
    "subscription_proration_behavior": params.one_of("always_invoice create_prorations none"),
    "subscription_proration_date": fields.moment,
    "subscription_trial_end": fields.word_or("now", fields.moment),
}


@endpoint("GET /v1/invoices/upcoming", "invoices.upcoming", "invoice", f"{_TAKES} coupon", checks=_CHECKS | _OLDER)
def upcoming(stripe: Account, call: Call, args: Object) -> Object:
    if stripe.version >= versions.BASIL:
        raise errors.refused("The Upcoming Invoice API has been replaced by Create Preview Invoice.", status=404)
    older = {name.removeprefix("subscription_"): args[name] for name in _OLDER if name in args}
    coupon = {"discounts": [{"coupon": args["coupon"]}]} if args.get("coupon") else {}
    return create_preview(stripe, call, {"subscription_details": older, **args, **coupon})


@endpoint(
    "POST /v1/invoices/create_preview", "invoices.create_preview", "invoice", _TAKES, checks=_CHECKS, writes=False
)
def create_preview(stripe: Account, call: Call, args: Object) -> Object:
    asked = dict(args.get("subscription_details") or {})
    asked |= {name: args[name] for name in ("automatic_tax", "discounts") if name in args}
    subscription = _subscription(stripe, args, asked)
    if not (named := (subscription or args).get("customer")):
        raise errors.missing_param("customer")
    customer = stripe.need("customer", named, "customer")
    if subscription:
        revision = revisions.planned(stripe, subscription, asked)
        invoice = revision.invoice or cycle.next_invoice(stripe, revision.after, revision.added)[1]
    elif asked.get("items"):
        asked |= fields.given(args, "currency customer") | {"billing_cycle_anchor": None}
        new = signup.planned(stripe, asked | {"items": _new_items(stripe, asked["items"])})
        invoice = cycle.invoice_for(stripe, new, "upcoming", items.lines_ahead(stripe, new))
    else:
        invoice = _of_pending_items(stripe, customer, args)
    more = [drafts.new_item(stripe, named, invoice["currency"], each) for each in args.get("invoice_items") or ()]
    if not (lines := [*(drafts.line_of(stripe, item) for item in more), *invoice["lines"]["data"]]):
        raise errors.refused(f"No upcoming invoices for customer: {named}", status=404, code="invoice_upcoming_none")
    return cycle.preview(stripe, invoice | totals.totalled(stripe, invoice, lines))


def _new_items(stripe: Account, given: list[Object]) -> list[Object]:
    if any(each.get("id") for each in given):
        raise errors.missing_param("subscription")
    return items.priced(stripe, given)


def _subscription(stripe: Account, args: Object, asked: Object) -> Object | None:
    if id_ := args.get("subscription"):
        if (found := standing.need(stripe, id_, "subscription"))["status"] in standing.ENDED:
            raise errors.refused(
                f"No upcoming invoices for subscription: {id_}", status=404, code="invoice_upcoming_none"
            )
        return found
    return None if asked.get("items") else next(iter(standing.of_customer(stripe, args.get("customer", ""))), None)


def _of_pending_items(stripe: Account, customer: Object, args: Object) -> Object:
    currency = args.get("currency") or customer["currency"] or "usd"
    invoice = drafts.new_invoice(stripe, customer, currency)
    invoice["discounts"] = discounts.offered(stripe, args.get("discounts"), currency, customer=customer["id"])
    lines = [drafts.line_of(stripe, item) for item in drafts.pending(stripe, customer["id"], currency)]
    return invoice | totals.totalled(stripe, invoice, lines)
