"""Puts recorded objects into the store, in the form in which the fake keeps its own.

An object that a recording only names gets a sketch: enough for the request to work. A sketch stays out of lists, and is
filled in when the recording shows the whole object.
"""

from typing import Any

from indoubt.service import Event, Object
from indoubt_fakes.stripe import cards, expansion, versions
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.shapes import SHAPES, embedded_list

UNKNOWN_AMOUNT = 99_999_999  # of a charge that is known only from a partial refund: it covers any other
_ON_REQUEST = {"customer": ("tax", "invoice_credit_balance"), "invoice": ("confirmation_secret",)}
_UNMETERED = {"meter": None, "trial_period_days": None, "usage_type": "licensed"}
MONTHLY = {"recurring": {"interval": "month", "interval_count": 1, **_UNMETERED}, "type": "recurring"}
_EXPANDED_ONLY = {
    "checkout.session": ("line_items",),
    "coupon": ("applies_to",),
    "price": ("currency_options", "tiers"),
}
_EMBEDDED_LISTS = {"charge": "refunds", "payment_intent": "charges", "invoice": "payments"}
_KEPT_LISTS = {"account": "external_accounts", "application_fee": "refunds", "transfer": "reversals"}


def is_object(node: Any) -> bool:
    return isinstance(node, dict) and isinstance(node.get("id"), str) and isinstance(node.get("object"), str)


def folded(node: Any, paths: list[list[str]], taken: list[Object]) -> Any:
    """The inverse of `expand`. The objects that are turned back into ids go into `taken`."""
    if isinstance(node, list):
        return [folded(item, paths, taken) for item in node]
    if not isinstance(node, dict):
        return node
    node = dict(node)
    for name, rest in expansion.by_first_step(paths).items():
        if name in node:
            child = folded(node[name], rest, taken)
            node[name] = child if name in ("balance_transactions", "data", "lines") else _as_id(child, taken)
    return node


def _as_id(node: Any, taken: list[Object]) -> Any:
    if isinstance(node, list):
        return [_as_id(item, taken) for item in node]
    if is_object(node):
        taken.append(node)
        return node["id"]
    return node


def adopt(stripe: Account, found: Object) -> None:
    type_, id_, books = found["object"], found["id"], stripe.books
    found = _without_extras(stripe, found)
    if type_ == "event":
        _adopt_event(stripe, found)
    elif type_ not in SHAPES:
        books.foreign.setdefault(id_, found)
    elif found.get("deleted"):
        if type_ == "customer" and not stripe.store.get(type_, id_) and id_ not in books.made_later:
            books.deleted_customers.add(id_)
    elif id_ in books.sketches or not _is_known(stripe, type_, id_):
        whole = _rewound_refunds(stripe, SHAPES[type_] | found) if type_ == "charge" else SHAPES[type_] | found
        books.lacking[id_] = (whole.keys() | versions.removed_in_basil(stripe, whole).keys()) - found.keys()
        if id_ in books.sketches:
            books.sketches.remove(id_)
            stripe.store.update(type_, id_, whole)
        else:
            stripe.store.create(type_, whole)
        _sketch_related(stripe, whole)
        _adopt_terms(stripe, whole)
        _index(stripe, whole)


def sketch(stripe: Account, type_: str, id_: object, **fields: Any) -> None:
    if not isinstance(id_, str) or id_.startswith("pm_card_") or type_ == "account" or _is_known(stripe, type_, id_):
        return
    found = _blank(stripe, type_, id_, fields.pop("last4", "4242"))
    found |= {name: value for name, value in fields.items() if value is not None}
    if type_ == "charge" and "captured" not in fields:
        found |= {"amount_captured": found["amount"], "captured": True}
    stripe.books.sketches.add(id_)
    stripe.store.create(type_, found)


def _blank(stripe: Account, type_: str, id_: str, last4: str) -> Object:
    found = SHAPES[type_] | {"id": id_, "date" if type_ == "invoiceitem" else "created": int(stripe.now())}
    if members := _KEPT_LISTS.get(type_):
        found[members] = embedded_list(f"/v1/{type_}s/{id_}/{members}", [])
    if type_ == "payment_method":
        found["card"] = cards.describe(f"424242424242{last4}", 12, stripe.today().year + 1)
    elif type_ == "customer":
        found["invoice_prefix"] = id_[-8:].upper()
    else:
        found |= _billing_terms(stripe, found)
    if "currency" in found and type_ not in ("coupon", "customer"):
        found["currency"] = "usd"
    if "amount" in found:
        found["amount"] = UNKNOWN_AMOUNT
    return found


def _billing_terms(stripe: Account, found: Object) -> Object:
    """Stand-ins for what the recording has not shown."""
    id_, now = found["id"], int(stripe.now())
    match found["object"]:
        case "invoice":
            return {"lines": embedded_list(f"/v1/invoices/{id_}/lines", [])}
        case "coupon":
            return {"percent_off": 0.0}
        case "tax_rate":
            return {"inclusive": False, "percentage": 0.0}
        case "price":
            sketch(stripe, "product", product := stripe.new_id("prod_"))
            return {"product": product, "unit_amount": 1000, "unit_amount_decimal": "1000"}
        case "subscription":
            sketch(stripe, "price", price := stripe.new_id("price_", 24), **MONTHLY)
            period = {"current_period_end": now + 30 * 86_400, "current_period_start": now}
            item = stripe.new(
                "subscription_item", price=stripe.find("price", price), quantity=1, subscription=id_, **period
            )
            return {"billing_cycle_anchor": now, "items": embedded_list("", [item]), "status": "active"}
    return {}


def _is_known(stripe: Account, type_: str, id_: str) -> bool:
    if type_ == "account":
        return id_ in stripe.books.made_later or stripe.store.get(type_, id_) is not None
    return id_ in stripe.books.made_later or stripe.find(type_, id_) is not None


def _without_extras(stripe: Account, found: Object) -> Object:
    """Takes out what the fake works out afresh for each reply."""
    kept = (found.get(_KEPT_LISTS.get(found["object"], "")) or {}).get("data", ())
    for member in filter(is_object, [*kept, found.get("individual") or {}]):
        adopt(stripe, member)
    embedded = _EMBEDDED_LISTS.get(found["object"], "")
    members = [each for each in (found.get(embedded) or {}).get("data", ()) if is_object(each)]
    for member in reversed(members):
        adopt(stripe, member)
    if embedded == "charges" and members:
        found = {"latest_charge": members[0]["id"]} | found
    hidden = {name: found[name] for name in _EXPANDED_ONLY.get(found["object"], ()) if name in found}
    if hidden:
        stripe.books.on_request.setdefault((found["object"], found["id"]), hidden)
    extras = (embedded, *hidden, *_ON_REQUEST.get(found["object"], ()))
    return {name: value for name, value in found.items() if name not in extras}


def _rewound_refunds(stripe: Account, charge: Object) -> Object:
    """The recording's own refunds count only once they have been played."""
    recorded = stripe.books.refunded_later.get(charge["id"], 0)
    if not recorded:
        return charge
    played = (stripe.store.get("charge", charge["id"]) or {}).get("amount_refunded", 0)
    refunded = max(charge["amount_refunded"] - recorded, 0) + played
    return charge | {
        "amount_refunded": refunded,
        "refunded": refunded == (charge["amount_captured"] or charge["amount"]),
    }


def _index(stripe: Account, found: Object) -> None:
    """Links an object to those that it names."""
    id_, books = found["id"], stripe.books
    match found["object"]:
        case "refund":
            if id_ not in books.refunds.setdefault(found["charge"], []):
                books.refunds[found["charge"]].append(id_)
        case "invoiceitem" if not found["invoice"]:
            books.pending_items.setdefault(found["customer"], []).append(id_)
        case "invoice_payment" if intent := found["payment"].get("payment_intent"):
            books.link(found["invoice"], intent, id_)


def _sketch_related(stripe: Account, found: Object) -> None:
    """Sketches the objects that a write to this one would need."""
    id_, customer = found["id"], found.get("customer")
    sketch(stripe, "customer", customer, **{name: found.get(f"customer_{name}") for name in ("email", "name", "phone")})
    match found["object"]:
        case "customer":
            for method in (found["invoice_settings"].get("default_payment_method"), found["default_source"]):
                sketch(stripe, "payment_method", method, customer=id_)
        case "setup_intent":
            sketch(stripe, "payment_method", found["payment_method"], customer=customer)
        case "payment_intent":
            sketch(stripe, "payment_method", found["payment_method"], customer=customer)
            paid = {"captured": False} if found["status"] == "requires_capture" else {}
            paid = {"captured": False, "paid": False} if found["status"] == "requires_payment_method" else paid
            money = {name: found[name] for name in ("amount", "currency", "customer", "payment_method")}
            sketch(stripe, "charge", found["latest_charge"], payment_intent=id_, **money, **paid)
        case "charge":
            moved = {"amount": (found["transfer_data"] or {}).get("amount") or found["amount"]}
            sketch(stripe, "transfer", found.get("transfer"), currency=found["currency"], **moved)
            money = {name: found[name] for name in ("amount", "currency", "customer")}
            status = "succeeded" if found["captured"] else "requires_capture"
            if found["paid"]:
                sketch(stripe, "payment_intent", found["payment_intent"], latest_charge=id_, status=status, **money)


def _adopt_terms(stripe: Account, found: Object) -> None:
    """What billing needs in order to price this object again."""
    match found["object"]:
        case "price":
            sketch(stripe, "product", found["product"])
        case "discount":
            holder = found["source"] or found
            if is_object(holder["coupon"]):
                adopt(stripe, holder["coupon"])
            sketch(stripe, "coupon", holder["coupon"])
        case "subscription":
            sketch(stripe, "payment_method", found["default_payment_method"], customer=found["customer"])
            for item in found["items"]["data"]:
                adopt(stripe, item["price"])


def _adopt_event(stripe: Account, found: Object) -> None:
    extra = {"recorded": found}
    event = Event(stripe.name, found["type"], found["id"], found["data"]["object"], found["created"], extra=extra)
    stripe.books.events.setdefault(event.id, event)
