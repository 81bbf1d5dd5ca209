"""The root fields of a query."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from indoubt.service import Object, UnknownRoute
from indoubt_fakes.shopify import customers, inventory, products, subscriptions
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.objects import each_of, find, store_type
from indoubt_fakes.shopify.paging import connection
from indoubt_fakes.shopify.params import number_in, picked, snake, type_in
from indoubt_fakes.shopify.search import matcher

_SORTED_BY = {
    "CREATED_AT": "createdAt",
    "UPDATED_AT": "updatedAt",
    "PROCESSED_AT": "processedAt",
    "NAME": "name",
    "TITLE": "title",
    "VENDOR": "vendor",
    "PRODUCT_TYPE": "productType",
}


@dataclass(frozen=True, slots=True)
class Read:
    answer: Callable[[Account, Object], Any]
    subject: str | None = None


def _by_id(type_: str) -> Read:
    return Read(lambda shop, args: find(shop, args["id"], type_), snake(type_))


def _matching(shop: Account, type_: str, args: Object) -> list[Object]:
    """A search goes through an index that can lag; a plain list does not."""
    if not args.get("query"):
        return shop.store.all(type_)
    matches, indexed = matcher(args["query"]), shop.store.indexed(type_)
    if type_ != "product":
        return list(filter(matches, indexed))
    return [each for each in indexed if any(map(matches, _with_each_variant(shop, each)))]


def _with_each_variant(shop: Account, product: Object) -> list[Object]:
    """A product is found by the SKU or the barcode of any of its variants."""
    return [product | picked(each, "sku", "barcode") for each in each_of(shop, product.get("variants"))] or [product]


def page_of(shop: Account, type_: str, found: list[Object], args: Object) -> Object:
    field = _SORTED_BY.get(args.get("sortKey") or "", "")
    page = connection(found, args, lambda each: ((each.get(field) or "").lower(), number_in(each["id"])), shop.call)
    shop.store.shown(type_, page["nodes"])
    return page


def _list(type_: str) -> Read:
    return Read(lambda shop, args: page_of(shop, type_, _matching(shop, type_, args), args))


def _locations(shop: Account, args: Object) -> Object:
    inventory.primary_location(shop)  # every shop has one
    return page_of(shop, "location", _matching(shop, "location", args), {**args, "sortKey": "NAME"})


def _location(shop: Account, args: Object) -> Object | None:
    return find(shop, args["id"], "Location") if args.get("id") else inventory.primary_location(shop)


def _node(shop: Account, gid: str) -> Object | None:
    if all(each.name != store_type(gid) for each in shop.types):
        raise UnknownRoute(f"Objects of the type {type_in(gid)} are not modelled.")
    return None if type_in(gid) in ("Job", "RefundLineItem") else find(shop, gid)  # those two are not nodes


def _job(shop: Account, args: Object) -> Object:
    """Shopify reports a job that it does not know as done."""
    return find(shop, args["id"], "Job") or {"id": args["id"]}


def _count(type_: str) -> Read:
    def answer(shop: Account, args: Object) -> Object:
        count, limit = len(_matching(shop, type_, args)), args.get("limit")
        return {"count": count} if limit is None or count <= limit else {"count": limit, "precision": "AT_LEAST"}

    return Read(answer)


def _shop(shop: Account, args: Object) -> Object:
    domain = shop._domain()
    return {
        "id": "gid://shopify/Shop/1",
        "name": domain.split(".")[0],
        "email": "owner@example.com",
        "myshopifyDomain": domain,
        "url": f"https://{domain}",
        "ianaTimezone": "Etc/UTC",
        "timezoneAbbreviation": "UTC",
        "timezoneOffset": "+0000",
        "contactEmail": "owner@example.com",
        "shopOwnerName": "Shop Owner",
        "primaryDomain": {
            "id": "gid://shopify/Domain/1",
            "host": domain,
            "url": f"https://{domain}",
            "sslEnabled": True,
        },
        "plan": {"displayName": "Basic", "publicDisplayName": "Basic"},
        "weightUnit": "KILOGRAMS",
        "enabledPresentmentCurrencies": [shop.currency],
        "currencyFormats": {"moneyFormat": "{{amount}}", "moneyWithCurrencyFormat": f"{{{{amount}}}} {shop.currency}"},
    }


READS = {
    "node": Read(lambda shop, args: _node(shop, args["id"])),
    "nodes": Read(lambda shop, args: [_node(shop, gid) for gid in args["ids"]]),
    "shop": Read(_shop),
    "job": Read(_job, "job"),
    "order": _by_id("Order"),
    "orders": _list("order"),
    "ordersCount": _count("order"),
    "refund": _by_id("Refund"),
    "fulfillment": _by_id("Fulfillment"),
    "fulfillmentOrder": _by_id("FulfillmentOrder"),
    "customer": _by_id("Customer"),
    "customers": _list("customer"),
    "customersCount": _count("customer"),
    "customerByIdentifier": Read(lambda shop, args: customers.identified(shop, args["identifier"])),
    "productsCount": _count("product"),
    "productByHandle": Read(products.identified),
    "productByIdentifier": Read(lambda shop, args: products.identified(shop, args["identifier"])),
    "webhookSubscription": _by_id("WebhookSubscription"),
    "webhookSubscriptions": Read(
        lambda shop, args: page_of(shop, "webhook_subscription", subscriptions.matching(shop, args), args)
    ),
    "product": _by_id("Product"),
    "products": _list("product"),
    "productVariant": _by_id("ProductVariant"),
    "productVariants": _list("product_variant"),
    "inventoryItem": _by_id("InventoryItem"),
    "inventoryItems": _list("inventory_item"),
    "inventoryLevel": _by_id("InventoryLevel"),
    "location": Read(_location, "location"),
    "locations": Read(_locations),
}
