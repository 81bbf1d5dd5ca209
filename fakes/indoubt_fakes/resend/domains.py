"""Sending domains. One that is asked to be verified is `pending` for a minute."""

import re

from indoubt.service import Call, Object, public, route
from indoubt_fakes.resend import errors, params, shapes
from indoubt_fakes.resend.account import Account
from indoubt_fakes.resend.lists import PAGED, listing

_SETTINGS = "~open_tracking ~click_tracking ~tracking_subdomain ~tls capabilities{sending receiving}"
_REGIONS = ("us-east-1", "eu-west-1", "sa-east-1", "ap-northeast-1")


def shown(domain: Object) -> Object:
    """Each record has the status of the domain."""
    path, region = domain["_return_path"], domain["region"]
    records: list[Object] = [
        {"record": "SPF", "name": path, "type": "MX", "value": f"feedback-smtp.{region}.amazonses.com", "priority": 10},
        {"record": "SPF", "name": path, "type": "TXT", "value": "v=spf1 include:amazonses.com ~all"},
        {"record": "DKIM", "name": "resend._domainkey", "type": "TXT", "value": f"p={domain['id'].replace('-', '')}"},
    ]
    return public(domain) | {"records": [{**each, "ttl": "Auto", "status": domain["status"]} for each in records]}


def _need(service: Account, call: Call) -> Object:
    if domain := service.store.get("domain", call.params["id"]):
        return domain
    raise errors.not_found("domain")


def _settings(service: Account, call: Call, capabilities: Object) -> Object:
    asked = params.mapping(call.args, "capabilities")
    return service.echoed(call) | ({"capabilities": {**capabilities, **asked}} if asked else {})


def _tell(service: Account, what: str, domain: Object) -> Object:
    made = service.effects_of(domain["id"], "domain.created") if what == "deleted" else ()
    service.effect(f"domain.{what}", undoes=made, id=domain["id"], name=domain["name"])
    service.announce(f"domain.{what}", domain)
    return {"object": "domain", "id": domain["id"]}


@route(
    "POST",
    "/domains",
    "domains.create",
    status=201,
    effects=["domain.created"],
    takes=f"name region custom_return_path {_SETTINGS}",
)
def create(service: Account, call: Call) -> Object:
    name, region = params.needed(call.args, "name").lower(), params.text(call.args, "region") or _REGIONS[0]
    if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", name):
        raise errors.invalid("name", "It must be a domain, such as `example.com`.")
    if region not in _REGIONS:
        raise errors.invalid("region", f"It must be one of {', '.join(_REGIONS)}.")
    if any(each["name"] == name for each in service.store.all("domain")):
        raise errors.refusal(403, "validation_error", f"The {name} domain has been registered already.")
    usual = {"sending": "enabled", "receiving": "disabled"}
    fields = {
        "name": name,
        "status": "not_started",
        "region": region,
        "capabilities": usual,
        "open_tracking": False,
        "click_tracking": False,
        "_return_path": params.text(call.args, "custom_return_path") or "send",
        **_settings(service, call, usual),
    }
    domain = service.store.create("domain", shapes.new(service, "domain") | fields)
    return _tell(service, "created", domain) | shown(domain)


@route("GET", "/domains/{id}", "domains.get", subject="domain", takes="")
def get(service: Account, call: Call) -> Object:
    return shown(_need(service, call))


@route(
    "PATCH", "/domains/{id}", "domains.update", subject="domain", effects=["domain.updated"], takes=f"{_SETTINGS} -id"
)
def update(service: Account, call: Call) -> Object:
    domain = _need(service, call)
    changes = _settings(service, call, domain["capabilities"])
    return _tell(service, "updated", service.store.update("domain", domain["id"], changes))


@route("POST", "/domains/{id}/verify", "domains.verify", subject="domain", takes="-scope")
def verify(service: Account, call: Call) -> Object:
    domain = _need(service, call)
    if domain["status"] != "verified":
        service.store.update("domain", domain["id"], status="pending")
    return {"object": "domain", "id": domain["id"]}


@route("DELETE", "/domains/{id}", "domains.remove", subject="domain", effects=["domain.deleted"], takes="")
def remove(service: Account, call: Call) -> Object:
    domain = _need(service, call)
    service.store.delete("domain", domain["id"])
    return _tell(service, "deleted", domain) | {"deleted": True}


@route("GET", "/domains", "domains.list", takes=PAGED)
def list_(service: Account, call: Call) -> Object:
    return listing(service, call, "domain")
