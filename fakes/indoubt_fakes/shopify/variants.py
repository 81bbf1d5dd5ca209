"""A product's variants. No two have the same options, which protects `productVariantsBulkCreate` from a repeat."""

from collections.abc import Iterator
from decimal import Decimal

from indoubt.service import Object, not_modelled
from indoubt_fakes.shopify import inventory, metafields, money, orders
from indoubt_fakes.shopify.account import Account
from indoubt_fakes.shopify.errors import UserErrors, user_error
from indoubt_fakes.shopify.objects import change, create, each_of, find, get, new_gid
from indoubt_fakes.shopify.params import number_in, picked
from indoubt_fakes.shopify.webhooks import announce

Choice = dict[str, str]  # a value for each of the product's options
STANDALONE: Choice = {"Title": "Default Title"}


def options(product: str, offered: dict[str, list[str]], chosen: list[Choice]) -> list[Object]:
    """A value that a variant names is added to its option."""

    def option(position: int, name: str) -> Object:
        number, used = f"{number_in(product)}{position}", [each[name] for each in chosen if name in each]
        values = [
            {"id": f"gid://shopify/ProductOptionValue/{number}{at:03}", "name": value, "hasVariants": value in used}
            for at, value in enumerate(dict.fromkeys([*offered[name], *used]))
        ]
        shown = {"optionValues": values, "values": list(dict.fromkeys(used))}
        return {"id": f"gid://shopify/ProductOption/{number}", "name": name, "position": position, **shown}

    return [option(position, name) for position, name in enumerate(offered, 1)]


def options_of(product: Object) -> list[Object]:
    """A recording may not have shown them."""
    return product.get("options") or options(product["id"], {"Title": []}, [STANDALONE])


def choice_of(variant: Object) -> Choice:
    selected = variant.get("selectedOptions") or [{"name": "Title", "value": variant.get("title")}]
    return {each.get("name"): each.get("value") for each in selected}


def _chosen(product: Object, given: Object, before: Choice) -> Choice | None:
    """None unless it comes to one value for each option."""
    known, choice = options_of(product), dict(before)
    for each in given.get("optionValues") or ():
        named = each.get("optionId"), each.get("optionName")
        if (option := next((one for one in known if one.get("id") in named or one["name"] in named), None)) is None:
            return None
        by_id = {value.get("id"): value.get("name") for value in option.get("optionValues", ())}
        choice[option["name"]] = by_id.get(each.get("id")) or each.get("name", "")
    whole = {option["name"]: choice.get(option["name"], "") for option in known}
    return whole if all(whole.values()) else None


def _fields(shop: Account, given: Object, choice: Choice) -> Object:
    fields = picked(given, "barcode", "taxable", "inventoryPolicy", "compareAtPrice", "metafields")
    for name in ("price", "compareAtPrice"):
        if given.get(name) is not None:
            fields[name] = money.fixed(Decimal(str(given[name])), shop.currency)
    selected = [{"name": name, "value": value} for name, value in choice.items()]
    named = {"title": " / ".join(choice.values()), "selectedOptions": selected}
    return fields | named | picked(given.get("inventoryItem") or {}, "sku")


def _item_fields(shop: Account, given: Object) -> Object:
    fields = {**(given.get("inventoryItem") or {})}
    if (cost := fields.pop("cost", None)) is not None:
        fields["unitCost"] = money.bag(Decimal(str(cost)), shop.currency)["shopMoney"]
    return fields


def add(shop: Account, product: str, choice: Choice, given: Object) -> Object:
    """It is stocked at the primary location. The caller adds it to the product."""
    gid = new_gid(shop, "ProductVariant")
    usual = {"sku": None, "tracked": bool(given.get("inventoryQuantities")), "requiresShipping": True}
    item = create(shop, "InventoryItem", variant=gid, **usual | _item_fields(shop, given))
    inventory.need_level(shop, item["id"], inventory.primary_location(shop)["id"])
    fields = {"price": "0.00", "taxable": True} | metafields.with_inline(
        shop, {"id": gid}, _fields(shop, given, choice)
    )
    return create(shop, "ProductVariant", id=gid, product=product, inventoryItem=item["id"], **fields)


def remove(shop: Account, variant: Object) -> None:
    item = find(shop, variant.get("inventoryItem")) or {}
    parts = [("inventory_level", level) for level in item.get("inventoryLevels", ())]
    for type_, gid in (*parts, ("inventory_item", item.get("id")), ("product_variant", variant["id"])):
        if find(shop, gid):
            shop.store.delete(type_, gid)


def _need(shop: Account, args: Object) -> Object:
    if args.get("media"):
        raise not_modelled("media")
    if (product := find(shop, args["productId"], "Product")) is None:
        raise UserErrors(user_error("productId", "Product does not exist", "PRODUCT_DOES_NOT_EXIST"))
    return product


def _problems(shop: Account, field: str, given: Object, choice: Choice | None, taken: list[Choice]) -> Iterator[Object]:
    if choice is None:
        yield user_error(f"{field}.optionValues", "You need to add option values", "NEED_TO_ADD_OPTION_VALUES")
    elif choice in taken:
        yield user_error(
            field, f"The variant '{' / '.join(choice.values())}' already exists.", "VARIANT_ALREADY_EXISTS"
        )
    if Decimal(str(given.get("price") or 0)) < 0:
        yield user_error(f"{field}.price", "Price must be greater than or equal to 0", "GREATER_THAN_OR_EQUAL_TO")
    if not all(find(shop, each["locationId"], "Location") for each in given.get("inventoryQuantities") or ()):
        yield user_error(f"{field}.inventoryQuantities", "Location does not exist", "INVALID_INPUT")


def _restate(shop: Account, product: Object, gids: list[str]) -> None:
    offered = {each["name"]: [value["name"] for value in each.get("optionValues", ())] for each in options_of(product)}
    listed = options(product["id"], offered, [choice_of(each) for each in each_of(shop, gids)])
    announce(shop, "products/update", change(shop, product["id"], variants=gids, options=listed))


def bulk_create(shop: Account, args: Object) -> Object:
    product, strategy = _need(shop, args), args.get("strategy") or "DEFAULT"
    kept, replaced = each_of(shop, product.get("variants")), list[Object]()
    if len(kept) == 1 and args["variants"] and strategy != "PRESERVE_STANDALONE_VARIANT":
        is_replaced = strategy == "REMOVE_STANDALONE_VARIANT" or choice_of(kept[0]) == STANDALONE
        kept, replaced = ([], kept) if is_replaced else (kept, [])
    choices = [choice_of(each) for each in kept]
    for index, given in enumerate(args["variants"]):
        choice = _chosen(product, given, {})
        if errors := list(_problems(shop, f"variants.{index}", given, choice, choices)):
            raise UserErrors(*errors, product=product["id"], productVariants=[])
        metafields.validate_inline(shop, {}, given.get("metafields") or [])
        choices.append(choice or {})
    for variant in replaced:
        _delete(shop, variant)
    made = [_create(shop, product, *pair) for pair in zip(choices[len(kept) :], args["variants"], strict=True)]
    _restate(shop, product, [*(each["id"] for each in kept), *made])
    return {"product": product["id"], "productVariants": made}


def _create(shop: Account, product: Object, choice: Choice, given: Object) -> str:
    variant = add(shop, product["id"], choice, given)
    facts = picked(variant, "id", "product", "title", "price")
    shop.effect("product_variant.created", sku=variant.get("sku"), **facts)
    for each in given.get("inventoryQuantities") or ():
        inventory.adjust(shop, variant["inventoryItem"], each["locationId"], each["availableQuantity"], "correction")
    return str(variant["id"])


def _delete(shop: Account, variant: Object) -> None:
    undone = shop.effects_of(gid := variant["id"], "product_variant.created")
    shop.effect("product_variant.deleted", undoes=undone, id=gid, product_variant=gid)
    remove(shop, variant)


def bulk_update(shop: Account, args: Object) -> Object:
    product, errors, valid = _need(shop, args), list[Object](), list[tuple[Object, Choice]]()
    choices = {each["id"]: choice_of(each) for each in each_of(shop, product.get("variants"))}
    for index, given in enumerate(args["variants"]):
        choice = _chosen(product, given, choices.get(given.get("id"), {}))
        if found := list(_update_problems(shop, f"variants.{index}", given, choice, choices)):
            errors += found
        elif choice:
            metafields.validate_inline(shop, get(shop, given["id"]), given.get("metafields") or [])
            choices[given["id"]] = choice
            valid.append((given, choice))
    if not args.get("allowPartialUpdates") and errors:
        raise UserErrors(*errors, product=product["id"])
    before = each_of(shop, choices)
    for given, choice in valid:
        variant = get(shop, given["id"])
        if (item := _item_fields(shop, given)) and variant.get("inventoryItem"):
            change(shop, variant["inventoryItem"], **item)
        orders.edit(shop, variant["id"], **metafields.with_inline(shop, variant, _fields(shop, given, choice)))
    if each_of(shop, choices) != before:
        _restate(shop, product, list(choices))
    return {"product": product["id"], "productVariants": [given["id"] for given, _ in valid], "userErrors": errors}


def _update_problems(
    shop: Account, field: str, given: Object, choice: Choice | None, choices: dict[str, Choice]
) -> Iterator[Object]:
    if given.get("id") not in choices:
        yield user_error(f"{field}.id", "Product variant does not exist", "PRODUCT_VARIANT_DOES_NOT_EXIST")
    elif given.get("inventoryQuantities"):
        message = "Inventory quantities can only be provided during create."
        yield user_error(f"{field}.inventoryQuantities", message, "NO_INVENTORY_QUANTITIES_ON_VARIANTS_UPDATE")
    else:
        yield from _problems(shop, field, given, choice, [each for gid, each in choices.items() if gid != given["id"]])


def bulk_delete(shop: Account, args: Object) -> Object:
    product, unwanted = _need(shop, args), list(dict.fromkeys(args["variantsIds"]))
    if not set(unwanted) <= set(product.get("variants", ())):
        message = "At least one variant does not belong to the product"
        raise UserErrors(user_error("variantsIds", message, "AT_LEAST_ONE_VARIANT_DOES_NOT_BELONG_TO_THE_PRODUCT"))
    for variant in each_of(shop, unwanted):
        _delete(shop, variant)
    if not (left := [gid for gid in product.get("variants", ()) if gid not in unwanted]):
        product, left = {**product, "options": None}, [add(shop, product["id"], STANDALONE, {})["id"]]
    _restate(shop, product, left)
    return {"product": product["id"]}
