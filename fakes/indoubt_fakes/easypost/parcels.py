"""Parcels, and what customs is told about them. Each `build` validates and stores nothing."""

from indoubt.service import Call, Object, route
from indoubt_fakes.easypost import errors, params
from indoubt_fakes.easypost.account import Account
from indoubt_fakes.easypost.shapes import keep, need, new

_ITEM = ("description", "hs_tariff_number", "origin_country", "code", "manufacturer", "currency", "eccn")
_CONTENTS = ("contents_explanation", "contents_type", "customs_signer", "eel_pfc", "declaration")
_RESTRICTIONS = ("non_delivery_option", "restriction_comments", "restriction_type")
TAKES = f"id length width height weight predefined_package {params.READ_ONLY}"
_ITEM_TAKES = f"id {' '.join(_ITEM)} printed_commodity_identifier value quantity weight {params.READ_ONLY}"
CUSTOMS = f"id {' '.join(_CONTENTS + _RESTRICTIONS)} customs_certify customs_items{{{_ITEM_TAKES}}} {params.READ_ONLY}"


def build(service: Account, given: Object) -> Object:
    if given.get("id"):
        return need(service, "parcel", given["id"])
    sizes = {name: params.number(given, name) for name in ("length", "width", "height", "weight")}
    if not sizes["weight"]:
        raise errors.invalid("weight", "greater than 0")
    return new(service, "Parcel", {**sizes, "predefined_package": params.text(given, "predefined_package")})


def build_customs(service: Account, given: Object) -> Object:
    if given.get("id"):
        return need(service, "customs_info", given["id"])
    fields: Object = {name: params.text(given, name) for name in (*_CONTENTS, *_RESTRICTIONS)}
    fields["customs_certify"] = params.flag(given, "customs_certify")
    fields["customs_items"] = [_build_item(service, item) for item in params.mappings(given, "customs_items")]
    return new(service, "CustomsInfo", fields)


def _build_item(service: Account, given: Object) -> Object:
    if given.get("id"):
        return need(service, "customs_item", given["id"])
    fields: Object = {name: params.text(given, name) for name in (*_ITEM, "printed_commodity_identifier")}
    value = params.number(given, "value")
    fields["value"] = None if value is None else str(value)
    fields["quantity"] = int(params.number(given, "quantity") or 1)
    return new(service, "CustomsItem", {**fields, "weight": params.number(given, "weight")})


def keep_customs(service: Account, customs: Object) -> Object:
    for item in customs["customs_items"]:
        keep(service, item)
    return keep(service, customs)


@route("POST", "/v2/parcels", "parcels.create", status=201, takes=params.either_way("parcel", TAKES))
def create(service: Account, call: Call) -> Object:
    return keep(service, build(service, params.wrapped(call.args, "parcel")))


@route(
    "POST", "/v2/customs_infos", "customs_infos.create", status=201, takes=params.either_way("customs_info", CUSTOMS)
)
def create_customs(service: Account, call: Call) -> Object:
    return keep_customs(service, build_customs(service, params.wrapped(call.args, "customs_info")))


@route(
    "POST",
    "/v2/customs_items",
    "customs_items.create",
    status=201,
    takes=params.either_way("customs_item", _ITEM_TAKES),
)
def create_item(service: Account, call: Call) -> Object:
    return keep(service, _build_item(service, params.wrapped(call.args, "customs_item")))
