"""Lookup. A number is valid if it is well formed, and is a mobile unless the test says otherwise."""

import re

from indoubt.service import Call, Object, UnknownRoute, not_modelled, route
from indoubt_fakes.twilio import errors, params
from indoubt_fakes.twilio.account import Account

# Of countries that share a calling code, a number is taken to be the first's.
_CODES = """US1 CA1 RU7 EG20 ZA27 GR30 NL31 BE32 FR33 ES34 HU36 IT39 RO40 CH41 AT43 GB44 DK45 SE46 NO47 PL48 DE49 PE51
    MX52 AR54 BR55 CL56 CO57 MY60 AU61 ID62 PH63 NZ64 SG65 TH66 JP81 KR82 VN84 CN86 TR90 IN91 PK92 NG234 KE254 PT351
    IE353 FI358 UA380 CZ420 HK852 BD880 TW886 SA966 AE971 IL972"""
_CALLING_CODE = {each[:2]: each[2:] for each in _CODES.split()}
_PACKAGES = """caller_name sim_swap call_forwarding line_type_intelligence line_status identity_match reassigned_number
    sms_pumping_risk phone_number_quality_score pre_fill"""
_NO_NAME = {"caller_name": None, "caller_type": "UNDETERMINED", "error_code": None}
_LANDLINE = 30006


def _identified(call: Call) -> Object | None:
    given, country = re.sub(r"[ ().-]", "", call.params["number"]), call.args.get("CountryCode", "").upper()
    if country and country not in _CALLING_CODE:
        raise not_modelled(f"CountryCode={country}")
    if _CALLING_CODE.get(country, "1") != "1" and not given.startswith("+"):
        given = f"+{_CALLING_CODE[country]}{given.removeprefix('0')}"
    number = params.e164(given) or ""
    if not re.fullmatch(r"\+(1[2-9]\d{9}|[2-9]\d{7,14})", number):
        return None
    found = next(
        (each for each in (country, *_CALLING_CODE) if each and number[1:].startswith(_CALLING_CODE[each])), ""
    )
    if not found:
        raise UnknownRoute(f"The country of {number} is not modelled.")
    rest = number[1 + len(_CALLING_CODE[found]) :]
    national = f"({rest[:3]}) {rest[3:6]}-{rest[6:]}" if _CALLING_CODE[found] == "1" else f"0{rest}"
    return {"phone_number": number, "country_code": found, "national_format": national}


def _line(service: Account, number: str, name_field: str) -> Object:
    is_landline = number == "+15005550009" or service._unreachable.get(number) == _LANDLINE
    unknown = dict.fromkeys(("mobile_country_code", "mobile_network_code", "error_code"))
    return {name_field: "Example Wireless", "type": "landline" if is_landline else "mobile", **unknown}


def _url(call: Call) -> str:
    return f"https://{call.request.host}{call.request.path}"


@route("GET", "/v2/PhoneNumbers/{number}", "lookups.fetch", takes="Fields CountryCode -PartnerSubId")
def fetch(service: Account, call: Call) -> Object:
    asked = set(re.findall(r"\w+", call.args.get("Fields", "")))
    if lacking := sorted(asked - {"validation", "caller_name", "line_type_intelligence"}):
        raise not_modelled(f"Fields={lacking[0]}")
    answer: Object = {**dict.fromkeys(_PACKAGES.split()), "url": _url(call)}
    if (found := _identified(call)) is None:
        digits = re.sub(r"\D", "", call.params["number"])
        why = "NOT_A_NUMBER" if not digits else "TOO_SHORT" if len(digits) < 11 else "TOO_LONG"
        blank = dict.fromkeys(("calling_country_code", "country_code", "national_format"))
        return answer | blank | {"phone_number": call.params["number"], "valid": False, "validation_errors": [why]}
    packages = {
        "caller_name": _NO_NAME,
        "line_type_intelligence": _line(service, found["phone_number"], "carrier_name"),
    }
    answer |= found | {"calling_country_code": _CALLING_CODE[found["country_code"]], "valid": True}
    return answer | {"validation_errors": []} | {name: packages[name] for name in sorted(asked & packages.keys())}


@route("GET", "/v1/PhoneNumbers/{number}", "lookups.v1.fetch", takes="Type CountryCode")
def fetch_v1(service: Account, call: Call) -> Object:
    if (found := _identified(call)) is None:
        raise errors.not_found(call.request)
    asked = call.args.get("Type", ())
    return found | {
        "carrier": _line(service, found["phone_number"], "name") if "carrier" in asked else None,
        "caller_name": _NO_NAME if "caller-name" in asked else None,
        "add_ons": None,
        "url": _url(call),
    }
