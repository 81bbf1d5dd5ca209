"""Addresses, their verification, and end shippers."""

from indoubt.service import Call, Object, route
from indoubt_fakes.easypost import carriers, errors, params
from indoubt_fakes.easypost.account import Account
from indoubt_fakes.easypost.shapes import keep, need, new, touch

_POSTAL = ("name", "company", "street1", "street2", "city", "state", "zip", "country", "phone", "email")
_OTHER = ("carrier_facility", "federal_tax_id", "state_tax_id")
TAKES = f"""id {" ".join(_POSTAL + _OTHER)} residential verify verify_strict verify_carrier
    {params.READ_ONLY} -verifications"""
_CREATE = params.either_way("address", TAKES)


def build(service: Account, given: Object, options: Object | None = None) -> Object:
    """The address that `given` names or describes, not stored yet. `options` may ask for verification."""
    if given.get("id"):
        return need(service, "address", given["id"])
    fields: Object = {name: params.text(given, name) for name in (*_POSTAL, *_OTHER)}
    fields |= {"country": (fields["country"] or "US").upper(), "residential": params.flag(given, "residential")}
    address = new(service, "Address", {**fields, "verifications": {}})
    asked = given | (options or {})
    strict = params.flag(asked, "verify_strict")
    if strict or params.flag(asked, "verify"):
        address |= corrections(service, address, strict=bool(strict))
        if carrier := params.text(asked, "verify_carrier"):
            address["verifications"] = {**address["verifications"], "verify_carrier": carrier.lower()}
    return address


def corrections(service: Account, address: Object, *, strict: bool = False) -> Object:
    found = service._directory.get(carriers.place(address)) or carriers.default_lookup(address)
    delivery = found["verifications"].get("delivery", {})
    if delivery.get("success", True):
        return {name: address[name] and address[name].upper() for name in ("name", "company")} | found
    if strict:
        raise errors.refusal(422, "ADDRESS.VERIFY.FAILURE", "Unable to verify address.", *delivery.get("errors", ()))
    return found


def just_verified(address: Object) -> Object:
    """The reply that verifies an address has "" for a missing second line, where later reads have null."""
    verified = address["verifications"].get("delivery", {}).get("success")
    return {**address, "street2": address["street2"] or ""} if verified else address


@route("POST", "/v2/addresses", "addresses.create", status=201, takes=_CREATE)
def create(service: Account, call: Call) -> Object:
    return just_verified(keep(service, build(service, params.wrapped(call.args, "address"), call.args)))


@route("POST", "/v2/addresses/create_and_verify", "addresses.create_and_verify", takes=_CREATE)
def create_and_verify(service: Account, call: Call) -> Object:
    address = build(service, params.wrapped(call.args, "address"), {**call.args, "verify_strict": True})
    return {"address": just_verified(keep(service, address))}


@route("GET", "/v2/addresses/{id}/verify", "addresses.verify", subject="address", takes="")
def verify(service: Account, call: Call) -> Object:
    address = need(service, "address", call.params["id"])
    return {"address": just_verified(address | corrections(service, address, strict=True))}


def _end_shipper(service: Account, call: Call) -> Object:
    address = build(service, params.wrapped(call.args, "address"), {"verify_strict": True})
    return {name: address[name] for name in _POSTAL} | {"street2": address["street2"] or ""}


@route("POST", "/v2/end_shippers", "end_shippers.create", status=201, takes=_CREATE)
def create_end_shipper(service: Account, call: Call) -> Object:
    return keep(service, new(service, "EndShipper", _end_shipper(service, call)))


@route("PUT", "/v2/end_shippers/{id}", "end_shippers.update", subject="end_shipper", takes=_CREATE)
def update_end_shipper(service: Account, call: Call) -> Object:
    id_ = need(service, "end_shipper", call.params["id"])["id"]
    return touch(service, "end_shipper", id_, **_end_shipper(service, call))
