"""Customers. An e-mail address or a phone number belongs to one alone, which protects `customerCreate`."""

from collections.abc import Iterator

from indoubt.service import Object, without
from indoubt_fakes.shopify import metafields, orders
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import UserErrors, user_error
from indoubt_fakes.shopify.objects import create, find, get, new_gid
from indoubt_fakes.shopify.params import address_from, clean_tags
from indoubt_fakes.shopify.webhooks import announce

_NAMING = ("email", "phone", "firstName", "lastName")
_CONSENTS = {"emailMarketingConsent": "email", "smsMarketingConsent": "phone"}


def _holder_of(shop: Account, field: str, value: str | None) -> Object | None:
    everyone = shop.store.all("customer") if value else ()
    return next((each for each in everyone if (each.get(field) or "").lower() == str(value).lower()), None)


def index(shop: Account, gid: str) -> None:
    """Every order looks for its customer, which a scan would make slow in a large shop."""
    if email := get(shop, gid).get("email"):
        shop._customers[email.lower()] = gid


def with_address(shop: Account, email: str) -> str | None:
    found = find(shop, shop._customers.get(email.lower()))
    return found["id"] if found and (found.get("email") or "").lower() == email.lower() else None


def identified(shop: Account, identifier: Object) -> Object | None:
    named = _holder_of(shop, "email", identifier.get("emailAddress"))
    named = named or _holder_of(shop, "phone", identifier.get("phoneNumber"))
    return find(shop, (named or identifier).get("id"), "Customer")


def _problems(shop: Account, before: Object, given: Object) -> Iterator[Object]:
    yield from orders.contact_problems(given)
    if not any((before | given).get(name) for name in _NAMING):
        yield user_error(None, "Customer must have a name, phone number or email address")
    for name in ("email", "phone"):
        if (holder := _holder_of(shop, name, given.get(name))) and holder["id"] != before.get("id"):
            yield user_error(name, f"{name.title()} has already been taken")
    for consent, name in _CONSENTS.items():
        if given.get(consent) and before:
            yield user_error(consent, f"To update {consent}, use customer{consent[0].upper()}{consent[1:]}Update")
        elif given.get(consent) and not given.get(name):
            yield user_error(consent, f"The customer's {name} is required to set the consent state.")


def _changes(shop: Account, owner: Object, given: Object) -> Object:
    changes = metafields.with_inline(shop, owner, without(given, "id"))
    if "tags" in given:
        changes["tags"] = clean_tags(given["tags"])
    if "addresses" in given:
        changes["addresses"] = [address_from(each) for each in given["addresses"] or ()]
        changes["defaultAddress"] = next(iter(changes["addresses"]), None)
    return changes


def customer_create(shop: Account, args: Object) -> Object:
    given = args["input"]
    if given.get("id"):
        raise UserErrors(user_error("id", "Cannot specify ID on creation"))
    if errors := list(_problems(shop, {}, given)):
        raise UserErrors(*errors)
    gid = new_gid(shop, "Customer")
    customer = create(shop, "Customer", id=gid, **{"tags": [], "locale": "en"} | _changes(shop, {"id": gid}, given))
    naming: Object = {name: customer.get(name) for name in _NAMING}
    shop.effect("customer.created", id=gid, customer=gid, **naming)
    index(shop, gid)
    announce(shop, "customers/create", customer)
    return {"customer": gid}


def customer_update(shop: Account, args: Object) -> Object:
    given = args["input"]
    if (customer := find(shop, given.get("id"), "Customer")) is None:
        raise UserErrors(user_error("id", "Customer does not exist"))
    if errors := list(_problems(shop, customer, given)):
        raise UserErrors(*errors)
    index(shop, orders.edit(shop, customer["id"], **_changes(shop, customer, given)))
    return {"customer": customer["id"]}


def customer_delete(shop: Account, args: Object) -> Object:
    if (customer := find(shop, gid := args["input"]["id"], "Customer")) is None:
        raise UserErrors(user_error("id", "Customer can't be found"))
    if customer.get("orders") or shop._orders_of.get(gid):
        raise UserErrors(user_error("id", "Customer can't be deleted because they have associated orders"))
    shop.effect("customer.deleted", undoes=shop.effects_of(gid, "customer.created"), id=gid, customer=gid)
    announce(shop, "customers/delete", customer)
    shop.store.delete("customer", gid)
    return {"deletedCustomerId": gid}
