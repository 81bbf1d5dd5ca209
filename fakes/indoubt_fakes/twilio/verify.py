"""Verify. A code stays the same for ten minutes, and each start sends it again. Once approved, it is gone."""

import re

from indoubt.service import Call, Failure, Object, iso_time, not_modelled, public, route
from indoubt_fakes.twilio import errors, params
from indoubt_fakes.twilio.account import Account

LIFETIME_S = 600
_MOST_TRIES = 5  # of sending, and of checking
_ALL = "/v2/Services/{service}/Verifications"
_SETTINGS = {
    "LookupEnabled": "lookup_enabled",
    "SkipSmsToLandlines": "skip_sms_to_landlines",
    "DtmfInputRequired": "dtmf_input_required",
    "DoNotShareWarningEnabled": "do_not_share_warning_enabled",
    "CustomCodeEnabled": "custom_code_enabled",
    "Psd2Enabled": "psd2_enabled",
}
_STARTS = """To Channel CustomCode Amount Payee -CustomFriendlyName -CustomMessage -SendDigits -Locale -AppHash
    -ChannelConfiguration -TemplateSid -TemplateCustomSubstitutions -Templates -DeviceIp -RiskCheck -Tags
    -Risk.TelemetryId"""


def _new(service: Account, sid: str, path: str) -> Object:
    now = iso_time(service.now())
    url = f"https://verify.twilio.com{path}/{sid}"
    return {"sid": sid, "account_sid": service._account, "date_created": now, "date_updated": now, "url": url}


def _service(service: Account, sid: str) -> Object:
    usual = {"friendly_name": "Verify", "code_length": 6, **dict.fromkeys(_SETTINGS.values(), False)}
    return service.store.get("verify_service", sid) or _new(service, sid, "/v2/Services") | usual


@route(
    "POST",
    "/v2/Services",
    "verify.services.create",
    status=201,
    effects=["verify_service.created"],
    without=[Failure.REFUSAL],
    takes=f"FriendlyName CodeLength {' '.join(_SETTINGS)} -TtsName -DefaultTemplateSid",
)
def create_service(service: Account, call: Call) -> Object:
    if not (name := call.args.get("FriendlyName")):
        raise errors.refusal(20001, "Missing required parameter FriendlyName in the post body")
    fields = {"friendly_name": name, "code_length": params.whole(call.args, "CodeLength", 6, 4, 10)}
    fields |= {field: params.flag(call.args, given) for given, field in _SETTINGS.items()}
    made = service.store.create("verify_service", _service(service, service._new_sid("VA")) | fields)
    service.effect("verify_service.created", id=made["sid"], friendly_name=name)
    return made


@route("GET", "/v2/Services/{id}", "verify.services.fetch", subject="verify_service", takes="")
def fetch_service(service: Account, call: Call) -> Object:
    """Any service is taken to be the account's."""
    return _service(service, call.params["id"])


def _address(given: str) -> str | None:
    return given.lower() if re.fullmatch(r"[^@\s]+@[^@\s]+", given) else params.e164(given)


def pending(service: Account, named: str, within: str | None = None) -> Object | None:
    """By its sid, or by whom it went to."""
    for each in reversed(service.store.all("verification")):
        is_named = named == each["sid"] or _address(named) == each["to"]
        if is_named and each["status"] == "pending" and within in (None, each["service_sid"]):
            return service.store.get("verification", each["sid"])
    return None


def _need(service: Account, call: Call, named: str) -> Object:
    if found := pending(service, named, call.params["service"]):
        return found
    raise errors.not_found(call.request)


@route(
    "POST",
    _ALL,
    "verifications.create",
    status=201,
    effects=["verification.sent"],
    takes=_STARTS,
    rejection=lambda service, call: errors.refusal(60410, "Verification delivery attempt blocked", 403).reply,
)
def start(service: Account, call: Call) -> Object:
    to, channel = _address(call.args.get("To", "")), call.args.get("Channel")
    if channel in ("sna", "auto"):
        raise not_modelled(f"Channel={channel}")
    if channel not in ("sms", "call", "whatsapp", "email", "rcs"):
        raise errors.refusal(60200, f"Invalid parameter `Channel`: {channel}")
    if to is None or ("@" in to) != (channel == "email"):
        raise errors.refusal(60200, f"Invalid parameter `To`: {call.args.get('To')}")
    found = pending(service, to, call.params["service"]) or _begin(service, call, to)
    if len(sent := found["send_code_attempts"]) >= _MOST_TRIES:
        raise errors.refusal(60203, "Max send attempts reached", 429)
    attempt = {"attempt_sid": service._new_sid("VL"), "channel": channel, "time": iso_time(service.now())}
    found = service.store.update("verification", found["sid"], channel=channel, send_code_attempts=[*sent, attempt])
    service.effect("verification.sent", id=found["sid"], to=to, channel=channel, service=found["service_sid"])
    return public(found)


def _begin(service: Account, call: Call, to: str) -> Object:
    owner, args = _service(service, call.params["service"]), call.args
    fields = {
        "service_sid": owner["sid"],
        "to": to,
        "status": "pending",
        "valid": False,
        "amount": args.get("Amount"),
        "payee": args.get("Payee"),
        "lookup": {},
        "sna": None,
        "send_code_attempts": [],
        "_code": args.get("CustomCode") or service.new_id("", owner["code_length"], "0123456789"),
        "_checks": 0,
    }
    return service.store.create("verification", _new(service, service._new_sid("VE"), call.request.path) | fields)


@route(
    "POST",
    "/v2/Services/{service}/VerificationCheck",
    "verification_checks.create",
    status=201,
    effects=["verification.approved"],
    without=[Failure.REFUSAL],
    takes="To VerificationSid Code Amount Payee",
)
def check(service: Account, call: Call) -> Object:
    args = call.args
    if not (named := args.get("VerificationSid") or args.get("To")):
        raise errors.refusal(60221, "No target verification specified")
    found = _need(service, call, named)
    if found["_checks"] >= _MOST_TRIES:
        raise errors.refusal(60202, "Max check attempts reached", 429)
    found = service.store.update("verification", found["sid"], _checks=found["_checks"] + 1)
    if (args.get("Code"), args.get("Amount"), args.get("Payee")) == (found["_code"], found["amount"], found["payee"]):
        found = _close(service, found, "approved")
    shown = "sid service_sid account_sid to channel status valid amount payee date_created date_updated"
    return {name: found[name] for name in shown.split()} | {"sna_attempts_error_codes": []}


def _close(service: Account, found: Object, status: str) -> Object:
    if status == "approved":
        service.effect("verification.approved", id=found["sid"], to=found["to"], service=found["service_sid"])
    changes = {"status": status, "valid": status == "approved", "date_updated": iso_time(service.now())}
    return service.store.update("verification", found["sid"], changes)


@route("GET", f"{_ALL}/{{id}}", "verifications.fetch", subject="verification", takes="")
def fetch(service: Account, call: Call) -> Object:
    return public(_need(service, call, call.params["id"]))


@route(
    "POST",
    f"{_ALL}/{{id}}",
    "verifications.update",
    subject="verification",
    effects=["verification.approved"],
    without=[Failure.REFUSAL],
    takes="Status",
)
def update(service: Account, call: Call) -> Object:
    if (status := call.args.get("Status")) not in ("approved", "canceled"):
        raise errors.refusal(60200, f"Invalid parameter `Status`: {status}")
    return public(_close(service, _need(service, call, call.params["id"]), status))
