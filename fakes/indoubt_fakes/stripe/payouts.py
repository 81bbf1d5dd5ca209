"""Payouts to a bank. One can read `paid` and fail afterwards, and its money then returns to the balance."""

from collections.abc import Callable

from indoubt.service import Call, Object, Step
from indoubt_fakes.stripe import balance, bank_accounts, errors, params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.balance import Money
from indoubt_fakes.stripe.endpoints import endpoint
from indoubt_fakes.stripe.paging import PAGED, listing, within

_STEP_S = 600  # days at a real bank; that would carry every `settle` past an idempotency key's life
_FIELDS = "amount currency description method source_type statement_descriptor"


def _short_of_funds(stripe: Account, call: Call, args: Object) -> Object:
    raise balance.insufficient()


@endpoint(
    "POST /v1/payouts",
    "payouts.create",
    "payout",
    f"{_FIELDS} amount! currency! destination metadata ?payout_method",
    checks={"method": params.one_of("instant standard")},
    rejected=_short_of_funds,
    effects=["payout.created"],
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    destination = bank_accounts.for_payout(stripe, args.get("destination"), args["currency"])
    balance.require_funds(stripe, args["amount"], args["currency"])
    terms = {name: value for name, value in params.changes({}, args, _FIELDS).items() if value}
    payout = _send(stripe, destination=destination, **terms)
    stripe.record("payout.created", payout, account=stripe.scope or None)
    return stripe.publish("payout.created", payout)


def _send(stripe: Account, **terms: object) -> Object:
    payout = stripe.new("payout", **terms)
    now, cost = payout["created"], Money(-payout["amount"], payout["currency"])
    entry = balance.book(stripe, payout["id"], "payout", cost, payout["description"], available_on=now)
    arrival = now if payout["method"] == "instant" else (now // balance.DAY_S + 1) * balance.DAY_S
    return stripe.store.create("payout", payout | {"arrival_date": arrival, "balance_transaction": entry["id"]})


@endpoint("GET /v1/payouts/{id}", "payouts.retrieve", "payout")
def retrieve(stripe: Account, call: Call, args: Object) -> Object:
    return stripe.need("payout", call.params["id"])


@endpoint("POST /v1/payouts/{id}", "payouts.update", "payout", "metadata")
def update(stripe: Account, call: Call, args: Object) -> Object:
    payout = stripe.need("payout", call.params["id"])
    return stripe.change(payout, params.changes(payout, args, ""), "payout.updated")


@endpoint(
    "GET /v1/payouts",
    "payouts.list",
    "[payout]",
    f"{PAGED} destination status",
    checks={"arrival_date": params.time_range},
)
def list_(stripe: Account, call: Call, args: Object) -> Object:
    def arrives(payout: Object) -> bool:
        return within(payout.get("arrival_date"), args.get("arrival_date"))

    return listing(stripe, call, args, "payout", "destination status", arrives)


@endpoint("POST /v1/payouts/{id}/cancel", "payouts.cancel", "payout", effects=["payout.canceled"])
def cancel(stripe: Account, call: Call, args: Object) -> Object:
    payout = stripe.need("payout", call.params["id"])
    if payout["status"] != "pending":
        raise errors.refused(
            f"Payouts can only be canceled while they are pending, and this one is {payout['status']}."
        )
    returned = {"failure_balance_transaction": _give_back(stripe, payout, "payout_cancel"), "status": "canceled"}
    payout = stripe.change(payout, returned)
    stripe.record("payout.canceled", payout, undoes=stripe.effects_of(payout["id"]), account=stripe.scope or None)
    return stripe.publish("payout.canceled", payout)


@endpoint("POST /v1/payouts/{id}/reverse", "payouts.reverse", "payout", "metadata", effects=["payout.reversed"])
def reverse(stripe: Account, call: Call, args: Object) -> Object:
    """A second payout, of the negative amount, debits the bank account."""
    payout = stripe.need("payout", call.params["id"])
    if not stripe.scope:
        raise errors.refused("Only the payouts of a connected account can be reversed.")
    if payout["status"] != "paid" or payout["reversed_by"] or payout["original_payout"]:
        raise errors.refused("Only a payout that is paid can be reversed, and only once. Cancel a pending one.")
    terms = {"amount": -payout["amount"], "currency": payout["currency"], "destination": payout["destination"]}
    debit = _send(stripe, original_payout=payout["id"], **terms, **params.changes({}, args, ""))
    stripe.change(payout, {"reversed_by": debit["id"]}, "payout.updated")
    undone = stripe.effects_of(payout["id"])
    stripe.record(
        "payout.reversed", debit, undoes=undone, account=stripe.scope, amount=payout["amount"], payout=payout["id"]
    )
    return stripe.publish("payout.created", debit)


def _give_back(stripe: Account, payout: Object, type_: str) -> str:
    money = Money(payout["amount"], payout["currency"])
    return str(balance.book(stripe, payout["id"], type_, money, available_on=int(stripe.now()))["id"])


def _arrived(stripe: Account, payout: Object) -> None:
    with stripe.beside(payout):
        stripe.publish("payout.updated", payout, {"status": "pending"})
        stripe.publish("payout.paid", payout)


def bounce(stripe: Account, payout: Object, code: str | None = None) -> Object:
    """The bank has sent the money back."""
    with stripe.beside(payout):
        stripe.fail(payout["id"])
        code = code or bank_accounts.failure_of(stripe, payout["destination"]) or "account_closed"
        changes = {
            "failure_balance_transaction": _give_back(stripe, payout, "payout_failure"),
            "failure_code": code,
            "failure_message": f"The bank returned the payout: {code.replace('_', ' ')}.",
            "status": "failed",
        }
        return stripe.publish("payout.failed", stripe.change(payout, changes, "payout.updated"))


def _arrive_doomed(stripe: Account, payout: Object) -> None:
    def come_back() -> None:
        if (current := stripe.store.anywhere("payout", payout["id"])) and current["status"] == "paid":
            bounce(stripe, current)

    _arrived(stripe, payout)
    stripe.later(_STEP_S, come_back)


def _after_paid(stripe: Account, payout: Object) -> Step | None:
    return Step("failed", _STEP_S, then=bounce) if bank_accounts.failure_of(stripe, payout["destination"]) else None


STEPS: dict[str, Step | Callable[[Account, Object], Step | None]] = {
    "pending": Step("paid", _STEP_S, then=_arrived),
    "paid": _after_paid,
}
FAILURES = {"pending": Step("paid", _STEP_S, then=_arrive_doomed)}
