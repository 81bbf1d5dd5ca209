"""The types of billing's parameters, which add to those in `params`."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

from indoubt.service import Check, Object
from indoubt_fakes.stripe import endpoints, errors, params, versions
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.params import array, at_least, boolean, one_of, text

_Handler = TypeVar("_Handler", bound=endpoints.Handler)
_TYPES: dict[str, Check] = {}  # filled at the end
_LATEST = 4_102_444_800  # the year 2100


def _typed(names: str, special: dict[str, Check]) -> dict[str, Check]:
    listed = (name.strip("~-!") for name in names.split())
    return {name: _TYPES[name] for name in listed if name in _TYPES} | special


def hash_of(names: str, /, **special: Check) -> Check:
    return params.hash_of(names, **_typed(names, special))


def filled(names: str, /, **special: Check) -> Check:
    """A hash that Stripe answers in full, with null for what was left out."""
    check = hash_of(names, **special)
    blank = dict.fromkeys([*(name.strip("~!") for name in names.split() if name[0] not in "?-"), *special])
    return lambda value, name: blank | check(value, name)


def endpoint(
    line: str, name: str, returns: str, takes: str = "", *, checks: dict[str, Check] | None = None, **options: Any
) -> Callable[[_Handler], _Handler]:
    return endpoints.endpoint(line, name, returns, takes, checks=_typed(takes, checks or {}), **options)


def by_currency(check: Check) -> Check:
    def each(value: Any, name: str) -> Object:
        given = params.any_hash(value, name)
        return {params.currency(code, name): check(given[code], f"{name}[{code}]") for code in given}

    return each


def exact(value: Any, name: str) -> Decimal:
    if not isinstance(value, str) or not re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]{1,12})?", value):
        raise errors.invalid(f"Invalid decimal: {value}", name)
    return Decimal(value)


def percent(value: Any, name: str) -> float:
    if (number := params.decimal(value, name)) > 100:
        raise errors.invalid("This value must be less than or equal to 100.", name)
    return number


def between(least: int, most: int) -> Check:
    def check(value: Any, name: str) -> int:
        if not least <= (number := params.integer(value, name)) <= most:
            raise errors.invalid(f"This value must be between {least} and {most}.", name, "parameter_invalid_integer")
        return number

    return check


moment = between(0, _LATEST)


def word_or(words: str, check: Check) -> Check:
    return lambda value, name: value if value in words.split() else check(value, name)


def given(args: Object, names: str) -> Object:
    """The fields among `names` to which a request gives a value. For those that cannot be null."""
    return {name: args[name] for name in names.split() if args.get(name) is not None}


def at_most_one(args: Object, names: str) -> None:
    if len(both := sorted(given(args, names))) > 1:
        raise errors.invalid(f"You may only specify one of these parameters: {', '.join(both)}.", both[0])


def retired(stripe: Account, args: Object, names: str, since: str = versions.BASIL) -> None:
    """Parameters that only older API versions take."""
    for name in names.split() if stripe.version >= since else ():
        if name in args:
            raise errors.invalid(f"Received unknown parameter: {name}", name, "parameter_unknown")


def _all(check: Check, names: str) -> dict[str, Check]:
    return dict.fromkeys(names.split(), check)


_ANCHOR = hash_of("", type=one_of("now unchanged"))


def anchor_reset(value: Any, name: str) -> bool:
    """A word in older versions, and now a hash."""
    return bool(_ANCHOR(value if isinstance(value, dict) else {"type": value}, name).get("type") == "now")


_TYPES |= {
    **_all(boolean, "active allow_promotion_codes cancel_at_period_end cancel_now clear_usage deleted inclusive"),
    **_all(boolean, "first_time_transaction invoice_now optional prorate shippable transfer_lookup_key"),
    **_all(boolean, "trial_from_plan"),
    **_all(at_least(0), "credit_amount flat_amount maximum minimum minimum_amount out_of_band_amount preset"),
    **_all(at_least(0), "amount_refunded refund_amount unit_amount"),
    **_all(at_least(1), "amount_off divide_by max_redemptions"),
    **_all(moment, "backdate_start_date end_time expires_at proration_date redeem_by resumes_at start_time timestamp"),
    **_all(exact, "amount_decimal flat_amount_decimal unit_amount_decimal"),
    **_all(percent, "amount_percent application_fee_percent percent_off percentage"),
    **_all(array(text), "default_tax_rates ids images lookup_keys products tax_rates"),
    **_all(between(1, 1095), "duration_in_months interval_count"),
    "cancel_at": word_or("max_period_end min_period_end", moment),
    "interval": one_of("day month week year"),
    "payment_behavior": one_of("allow_incomplete default_incomplete error_if_incomplete pending_if_incomplete"),
    "proration_behavior": one_of("always_invoice create_prorations none"),
    "tax_behavior": one_of("exclusive inclusive unspecified"),
    "trial_end": word_or("now", moment),
    "trial_period_days": between(0, 730),
    "usage_type": one_of("licensed metered"),
}
_PARTY = hash_of("type! account")
_TYPES |= {
    "automatic_tax": hash_of("enabled! -address_collection_precision", liability=_PARTY),
    "cancellation_details": hash_of("comment feedback feedback_option"),
    "discounts": array(hash_of("coupon discount promotion_code")),
    "issuer": _PARTY,
    "tax_details": filled("performance_location tax_code"),
}
