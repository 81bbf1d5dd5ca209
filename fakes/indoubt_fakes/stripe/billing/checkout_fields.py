"""The parameters of a Checkout Session. Those that only shape the page are kept and shown again."""

from typing import Any

from indoubt.service import Check, Object
from indoubt_fakes.stripe import intents, params
from indoubt_fakes.stripe.billing import fields, prices, rates, settings, signup
from indoubt_fakes.stripe.billing.fields import filled, hash_of
from indoubt_fakes.stripe.params import array, one_of, text

_MESSAGE = hash_of("message!")
_ADJUSTABLE = filled("enabled! maximum minimum")
_NAME = hash_of("enabled! optional")
_TYPED = filled("default_value", maximum_length=params.integer, minimum_length=params.integer)
_CUSTOM_FIELD = hash_of(
    "key! label! type! optional",
    dropdown=filled("default_value", options=array(hash_of("label! value!"))),
    label=hash_of("custom! type!"),
    numeric=_TYPED,
    text=_TYPED,
)


def _custom_field(value: Any, name: str) -> Object:
    field: Object = _CUSTOM_FIELD(value, name)
    return {"optional": False} | field | {field["type"]: (field.get(field["type"]) or {}) | {"value": None}}


SHOWN: dict[str, Check] = {
    "adaptive_pricing": hash_of("enabled"),
    "allow_promotion_codes": params.boolean,
    "allowed_payment_method_types": array(text),
    "billing_address_collection": one_of("auto required"),
    "branding_settings": params.any_hash,
    "consent_collection": filled("promotions terms_of_service", payment_method_reuse_agreement=hash_of("position!")),
    "custom_fields": array(_custom_field),
    "custom_text": filled(
        "", **dict.fromkeys(("after_submit", "shipping_address", "submit", "terms_of_service_acceptance"), _MESSAGE)
    ),
    "excluded_payment_method_types": array(text),
    "integration_identifier": text,
    "locale": text,
    "name_collection": hash_of("", business=_NAME, individual=_NAME),
    "optional_items": array(filled("price! quantity!", adjustable_quantity=_ADJUSTABLE)),
    "origin_context": text,
    "permissions": hash_of("update_shipping_details"),
    "phone_number_collection": hash_of("enabled!"),
    "redirect_on_completion": one_of("always if_required never"),
    "saved_payment_method_options": filled(
        "payment_method_remove payment_method_save", allow_redisplay_filters=array(text)
    ),
    "shipping_address_collection": hash_of("allowed_countries!", allowed_countries=array(text)),
    "submit_type": one_of("auto book donate pay subscribe"),
    "tax_id_collection": hash_of("enabled! required"),
    "wallet_options": hash_of("", link=hash_of("display")),
}
_LINE = "metadata price quantity tax_rates"
_LINE_CHECKS = {"adjustable_quantity": _ADJUSTABLE, "price_data": prices.DATA, "quantity": params.at_least(1)}
_INTENT = "description metadata setup_future_usage statement_descriptor statement_descriptor_suffix"
_INVOICE_DATA = filled(
    "custom_fields description footer issuer metadata ?account_tax_ids",
    rendering_options=filled("amount_tax_display template"),
)
ACTED_ON: dict[str, Check] = {
    "after_expiration": hash_of("", recovery=hash_of("enabled! allow_promotion_codes")),
    "customer_creation": one_of("always if_required"),
    "customer_update": hash_of("", **dict.fromkeys(("address", "name", "shipping"), one_of("auto never"))),
    "invoice_creation": hash_of("enabled!", invoice_data=_INVOICE_DATA),
    "line_items": array(hash_of(f"{_LINE} ?dynamic_tax_rates", **_LINE_CHECKS)),
    "managed_payments": hash_of("?enabled=false"),
    "mode": one_of("payment setup subscription"),
    "payment_intent_data": hash_of(
        f"""{_INTENT} application_fee_amount capture_method on_behalf_of receipt_email shipping transfer_data
        transfer_group"""
    ),
    "payment_method_collection": one_of("always if_required"),
    "payment_method_data": hash_of("allow_redisplay"),
    "payment_method_options": intents.OPTIONS,
    "setup_intent_data": hash_of("description metadata on_behalf_of"),
    "shipping_options": array(rates.SHIPPING_OPTION),
    "subscription_data": hash_of(
        """application_fee_percent coupon default_tax_rates description metadata on_behalf_of proration_behavior
        trial_end trial_from_plan trial_period_days ?items ?pending_invoice_item_interval""",
        **signup.CHECKS,
        **{name: settings.CHECKS[name] for name in ("invoice_settings", "transfer_data", "trial_settings")},
        trial_period_days=fields.between(1, 730),
    ),
    "ui_mode": one_of("custom elements embedded embedded_page form hosted hosted_page"),
}
PLAIN = "cancel_url client_reference_id customer customer_email return_url success_url"
TAKES = f"""{PLAIN} automatic_tax currency discounts expires_at metadata payment_method_configuration
    payment_method_types {" ".join(f"~{name}" for name in SHOWN)} ?customer_account"""
CHANGES: dict[str, Check] = {
    "line_items": array(hash_of(f"{_LINE} id", **_LINE_CHECKS)),
    "payment_intent_data": hash_of(_INTENT),
    "shipping_options": ACTED_ON["shipping_options"],
}
