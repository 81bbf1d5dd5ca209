"""Products. Each has at least one variant, and no key or unique name protects `productCreate`."""

import re

from indoubt.service import Object, not_modelled, without
from indoubt_fakes.shopify import metafields, orders, variants
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import UserErrors, user_error
from indoubt_fakes.shopify.objects import create, each_of, find, get, new_gid
from indoubt_fakes.shopify.params import clean_tags
from indoubt_fakes.shopify.webhooks import announce

_MEDIA_TYPES = {"IMAGE": "MediaImage", "EXTERNAL_VIDEO": "ExternalVideo"}


def product_create(shop: Account, args: Object) -> Object:
    given = args.get("product") or args.get("input") or {}
    if given.get("id"):
        raise UserErrors(user_error(None, "id cannot be specified during creation"))
    if not (given.get("title") or "").strip():
        raise UserErrors(user_error("title", "Title can't be blank"))
    metafields.validate_inline(shop, {}, given.get("metafields") or [])
    product = get(shop, add_product(shop, {**given, "media": _media(shop, args)})["product"])
    shop.effect("product.created", id=product["id"], title=product["title"])
    announce(shop, "products/create", product)
    return {"product": product["id"]}


def add_product(shop: Account, given: Object, sku: str | None = None, price: str = "0.00") -> Object:
    """A product with one variant, which has the first value of each option. Returns the variant."""
    offered = _offered(given.get("productOptions") or [])
    gid, first = new_gid(shop, "Product"), {name: values[0] for name, values in offered.items()}
    variant = variants.add(
        shop, gid, first, {"price": price, "inventoryItem": {"sku": sku, "tracked": sku is not None}}
    )
    fields = {
        **without(given, "id", "productOptions", "giftCard"),
        "status": given.get("status") or "ACTIVE",
        "handle": _free_handle(shop, given.get("handle") or given["title"]),
        "isGiftCard": bool(given.get("giftCard")),
        "tags": clean_tags(given.get("tags")),
        "metafields": metafields.put_all(shop, {"id": gid}, given.get("metafields") or []),
        "options": variants.options(gid, offered, [first]),
    }
    create(shop, "Product", id=gid, variants=[variant["id"]], **fields)
    return variant


def _offered(options: list[Object]) -> dict[str, list[str]]:
    ordered = sorted(options, key=lambda each: each.get("position") or 0)
    offered = {each.get("name", ""): [value.get("name") for value in each.get("values") or ()] for each in ordered}
    if len(offered) < len(options) or not all(name and values and all(values) for name, values in offered.items()):
        raise UserErrors(user_error("productOptions", "Each option needs a name of its own, and at least one value."))
    return offered or {name: [value] for name, value in variants.STANDALONE.items()}


def _free_handle(shop: Account, wanted: str, own: str | None = None) -> str:
    taken = {each.get("handle") for each in shop.store.all("product") if each["id"] != own}
    stem = handle = re.sub(r"\W+", "-", wanted.lower()).strip("-")
    for number in range(1, len(taken) + 1):
        if handle in taken:
            handle = f"{stem}-{number}"
    return handle


def _media(shop: Account, args: Object) -> list[Object]:
    def kept(given: Object) -> Object:
        type_, alt = given["mediaContentType"], given.get("alt")
        image = {"url": given["originalSource"], "altText": alt}
        shown = {"image": image, "preview": {"status": "READY", "image": image}, "status": "READY"}
        return {"id": new_gid(shop, _MEDIA_TYPES[type_]), "mediaContentType": type_, "alt": alt, **shown}

    return [kept(each) for each in args.get("media") or ()]


def _need(shop: Account, gid: str | None) -> Object:
    if (product := find(shop, gid, "Product")) is None:
        raise UserErrors(user_error("id", "Product does not exist"))
    return product


def product_update(shop: Account, args: Object) -> Object:
    given = args.get("product") or args.get("input") or {}
    for name in ("productOptions", "giftCard"):
        if given.get(name):
            raise not_modelled(f"input[{name}]")
    product = _need(shop, (identified(shop, args["identifier"]) or {} if args.get("identifier") else given).get("id"))
    if "title" in given and not (given["title"] or "").strip():
        raise UserErrors(user_error("title", "Title can't be blank"), product=product["id"])
    changes = metafields.with_inline(shop, product, without(given, "id", "redirectNewHandle", "handle", "status"))
    if "tags" in given:
        changes["tags"] = clean_tags(given["tags"])
    if given.get("status"):
        changes["status"] = given["status"]
    if given.get("handle"):
        changes["handle"] = _free_handle(shop, given["handle"], product["id"])
    if media := _media(shop, args):
        changes["media"] = [*product.get("media", ()), *media]
    return {"product": orders.edit(shop, product["id"], **changes)}


def product_delete(shop: Account, args: Object) -> Object:
    if args.get("synchronous") is False:
        raise not_modelled("synchronous: false")
    product = _need(shop, args["input"]["id"])
    shop.effect("product.deleted", undoes=shop.effects_of(gid := product["id"], "product.created"), id=gid, product=gid)
    announce(shop, "products/delete", product)
    for variant in each_of(shop, product.get("variants")):
        variants.remove(shop, variant)
    shop.store.delete("product", gid)
    return {"deletedProductId": gid}


def identified(shop: Account, identifier: Object) -> Object | None:
    if identifier.get("id"):
        return find(shop, identifier["id"], "Product")
    named = (each["id"] for each in shop.store.all("product") if each.get("handle") == identifier.get("handle"))
    return find(shop, next(named, None))
