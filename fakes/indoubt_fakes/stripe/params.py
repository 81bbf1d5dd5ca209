"""Checks a request's parameters and gives them their types.

A parameter has one type wherever it appears, so an endpoint lists only names: `amount!` is required, and `?discounts`
is real but not modelled. An empty value unsets a field, and becomes None.
"""

import re
from functools import cache
from typing import Any

from indoubt.service import Check, Object, Params
from indoubt_fakes.stripe.errors import invalid, missing_param

_INTEGER = re.compile(r"-?[0-9]{1,18}")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_CURRENCY_CODES = """
    usd aed afn all amd ang aoa ars aud awg azn bam bbd bdt bgn bhd bif bmd bnd bob brl bsd bwp byn bzd cad cdf chf
    clp cny cop crc cve czk djf dkk dop dzd egp etb eur fjd fkp gbp gel gip gmd gnf gtq gyd hkd hnl hrk htg huf idr ils
    inr isk jmd jod jpy kes kgs khr kmf krw kwd kyd kzt lak lbp lkr lrd lsl mad mdl mga mkd mmk mnt mop mur mvr mwk mxn
    myr mzn nad ngn nio nok npr nzd omr pab pen pgk php pkr pln pyg qar ron rsd rub rwf sar sbd scr sek sgd shp sle sos
    srd std szl thb tjs tnd top try ttd twd tzs uah ugx uyu uzs vnd vuv wst xaf xcd xcg xof xpf yer zar zmw"""
_CURRENCIES = frozenset(_CURRENCY_CODES.split())
_MOST_KEYS = 50  # of metadata
# Stripe refuses an empty value for these.
_CANNOT_UNSET = ("amount", "charge", "currency", "customer", "invoice", "limit", "payment_intent", "quantity")


def text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise invalid(f"Invalid string: {value}", name)
    if len(value) > 5000:
        raise invalid(f"Invalid string: {value[:4]}...; must be at most 5000 characters", name)
    return value


def integer(value: Any, name: str) -> int:
    if not isinstance(value, str) or not _INTEGER.fullmatch(value):
        raise invalid(f"Invalid integer: {value}", name, "parameter_invalid_integer")
    return int(value)


def decimal(value: Any, name: str) -> float:
    if not isinstance(value, str) or not re.fullmatch(r"[0-9]{1,18}(\.[0-9]{1,12})?", value):
        raise invalid(f"Invalid decimal: {value}", name)
    return float(value)


def at_least(least: int) -> Check:
    def check(value: Any, name: str) -> int:
        if (number := integer(value, name)) < least:
            raise invalid(f"This value must be greater than or equal to {least}.", name, "parameter_invalid_integer")
        return number

    return check


def boolean(value: Any, name: str) -> bool:
    if value not in ("true", "false", "True", "False"):
        raise invalid(f"Invalid boolean: {value}", name)
    return value in ("true", "True")


def one_of(choices: str) -> Check:
    allowed = choices.split()

    def check(value: Any, name: str) -> Any:
        if value not in allowed:
            raise invalid(f"Invalid {name}: must be one of {', '.join(allowed)}", name)
        return value

    return check


def array(item: Check) -> Check:
    def check(value: Any, name: str) -> list[Any]:
        if not isinstance(value, dict) or not all(map(_INTEGER.fullmatch, value)):
            raise invalid("Invalid array", name)
        return [item(value[index], f"{name}[{index}]") for index in sorted(value, key=int)]

    return check


def _unset(name: str, required: bool) -> None:
    if required or name.rstrip("]").rpartition("[")[2] in _CANNOT_UNSET:
        raise invalid(
            f"You passed an empty string for '{name}', which cannot be unset.", name, "parameter_invalid_empty"
        )


_TYPES: dict[str, Check] = {}  # filled at the end, as most of them are made with `hash_of`
_PARAMS = Params(
    "Stripe",
    invalid=lambda name, wanted, value: invalid(f"Invalid {wanted.partition(' ')[2]}", name),
    missing=missing_param,
    types=_TYPES,
    untyped=text,
    unknown=lambda name: invalid(f"Received unknown parameter: {name}", name, "parameter_unknown"),
    emptied=_unset,
)
any_hash, hash_of = _PARAMS.as_mapping, _PARAMS.fields


def merged(old: Object | None, new: Object | None) -> Object:
    """Metadata after an update: keys are merged, an empty value deletes its key, and None deletes them all."""
    if new is None:
        return {}
    result = {key: value for key, value in {**(old or {}), **new}.items() if value != ""}
    if len(result) > _MOST_KEYS:
        raise invalid(f"Metadata can have up to {_MOST_KEYS} keys, but you've set {len(result)}.", "metadata")
    return result


@cache
def _words(names: str) -> list[str]:
    return names.split()


def changes(current: Object, args: Object, names: str) -> Object:
    """The fields among `names` that a request sets, and its metadata."""
    found = {name: args[name] for name in _words(names) if name in args}
    if "metadata" in args:
        found["metadata"] = merged(current.get("metadata"), args["metadata"])
    return found


def _metadata(value: Any, name: str) -> Object:
    for key, item in any_hash(value, name).items():
        if len(key) > 40:
            raise invalid(f"Metadata keys can have up to 40 characters, but you passed in {len(key)}.", name)
        if not isinstance(item, str):
            raise invalid(f"Invalid value type: {item} must be a string", name)
        if len(item) > 500:
            raise invalid(f"Metadata values can have up to 500 characters, but you passed in {len(item)}.", name)
    if len(value) > _MOST_KEYS:
        merged(None, value)  # which counts only the keys that stay
    return dict(value)


def _currency(value: Any, name: str) -> str:
    if (code := text(value, name).lower()) not in _CURRENCIES:
        raise invalid(f"Invalid currency: {code}.", name)
    return code


def _email(value: Any, name: str) -> str:
    if not _EMAIL.fullmatch(address := text(value, name).strip()):
        raise invalid(f"Invalid email address: {value}", name, "email_invalid")
    return address


def _filled(names: str, **special: Check) -> Check:
    """A hash that Stripe answers in full, with null for what was left out."""
    check, blank = hash_of(names, **special), dict.fromkeys(name.rstrip("!") for name in names.split())
    return lambda value, name: blank | check(value, name)


def _range(value: Any, name: str) -> Object:
    bounds: Object = _BOUNDS(value if isinstance(value, dict) else {"gte": value, "lte": value}, name)
    return bounds


def _off_session(value: Any, name: str) -> bool:
    return value in ("one_off", "recurring") or boolean(value, name)


def _all(check: Check, names: str) -> dict[str, Check]:
    return dict.fromkeys(names.split(), check)


_BOUNDS = hash_of("", gt=integer, gte=integer, lt=integer, lte=integer)
time_range: Check = _range
currency: Check = _currency
_TRANSFERRED = "description metadata"
_TRANSFER_CHECKS = {"amount": at_least(0), "payment_data": hash_of("description metadata")}
transfer_changes = hash_of(_TRANSFERRED, **_TRANSFER_CHECKS)
transfer_amount = hash_of("", amount=at_least(0))
_TYPES |= {
    **_all(at_least(1), "amount amount_to_confirm next_invoice_sequence"),
    **_all(at_least(0), "amount_to_capture application_fee application_fee_amount days_until_due quantity"),
    **_all(integer, "balance due_date effective_at end exp_month exp_year interval_count limit start"),
    **_all(integer, "automatically_finalizes_at end_date start_date"),
    **_all(boolean, "attach_to_self auto_advance capture confirm delivery_success discountable enabled forgive"),
    **_all(boolean, "error_on_requires_action final_capture paid_out_of_band pending refund_application_fee"),
    **_all(boolean, "default_for_currency reverse_transfer use_stripe_sdk validate"),
    **_all(any_hash, "amount_details cash_balance mandate_data payment_details"),
    **_all(any_hash, "issuer payment_settings rendering single_use tax"),
    **_all(array(text), "allowed_payment_method_types excluded_payment_method_types expand flow_directions"),
    **_all(array(text), "payment_method_types preferred_locales supported_types types"),
    **_all(_email, "email receipt_email"),
    "address": _filled("city country line1 line2 postal_code state"),
    "allow_redisplay": one_of("always limited unspecified"),
    "automatic_payment_methods": hash_of("enabled!", allow_redirects=one_of("always never")),
    "billing_details": hash_of("address email name phone tax_id"),
    "capture_method": one_of("automatic automatic_async manual"),
    "collection_method": one_of("charge_automatically send_invoice"),
    "confirmation_method": one_of("automatic manual"),
    "created": _range,
    "currency": _currency,
    "custom_fields": array(hash_of("name! value!")),
    "fraud_details": hash_of("", user_report=one_of("fraudulent safe")),
    "invoice_settings": hash_of(
        "custom_fields default_payment_method footer", rendering_options=_filled("amount_tax_display template")
    ),
    "mandate_options": _filled(
        "amount amount_type description end_date interval interval_count reference start_date supported_types",
        currency=_currency,
    ),
    "metadata": _metadata,
    "off_session": _off_session,
    "payment_method_options": any_hash,
    "period": hash_of("end! start!"),
    "radar_options": hash_of("session"),
    "setup_future_usage": one_of("off_session on_session"),
    "shipping": _filled("address! carrier name! phone tracking_number"),
    "source_type": one_of("bank_account card fpx"),
    "tax_exempt": one_of("exempt none reverse"),
    "transfer_data": hash_of(f"{_TRANSFERRED} destination", **_TRANSFER_CHECKS),
    "usage": one_of("off_session on_session"),
}
mandate_options = _TYPES["mandate_options"]
