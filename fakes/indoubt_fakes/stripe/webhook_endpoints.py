"""Registered endpoints. They are only kept: `world.webhooks` says where events go, and all share one secret."""

from indoubt.service import Call, Object
from indoubt_fakes.stripe import params
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.connect_shapes import APPLICATION
from indoubt_fakes.stripe.endpoints import endpoint
from indoubt_fakes.stripe.paging import CURSORS, listing

_TYPE, _FIELDS = "webhook_endpoint", "description enabled_events url"
_CHECKS = {"enabled_events": params.array(params.text)}


@endpoint(
    "POST /v1/webhook_endpoints",
    "webhook_endpoints.create",
    _TYPE,
    "~url! ~enabled_events! ~api_version ~description metadata",
    checks=_CHECKS | {"connect": params.boolean},
    effects=["webhook_endpoint.created"],
)
def create(stripe: Account, call: Call, args: Object) -> Object:
    fields = params.changes({}, args, f"{_FIELDS} api_version")
    made = stripe.store.create(
        _TYPE, stripe.new(_TYPE, application=APPLICATION if args.get("connect") else None, **fields)
    )
    stripe.record("webhook_endpoint.created", made)
    return made | {"secret": stripe.webhook_secret}


@endpoint("GET /v1/webhook_endpoints/{id}", "webhook_endpoints.retrieve", _TYPE)
def retrieve(stripe: Account, call: Call, args: Object) -> Object:
    return stripe.need(_TYPE, call.params["id"])


@endpoint(
    "POST /v1/webhook_endpoints/{id}",
    "webhook_endpoints.update",
    _TYPE,
    f"{_FIELDS} metadata",
    checks=_CHECKS | {"disabled": params.boolean},
)
def update(stripe: Account, call: Call, args: Object) -> Object:
    found = stripe.need(_TYPE, call.params["id"])
    status = {"status": "disabled" if args["disabled"] else "enabled"} if "disabled" in args else {}
    return stripe.change(found, params.changes(found, args, _FIELDS) | status)


@endpoint("GET /v1/webhook_endpoints", "webhook_endpoints.list", f"[{_TYPE}]", CURSORS)
def list_(stripe: Account, call: Call, args: Object) -> Object:
    return listing(stripe, call, args, _TYPE)


@endpoint("DELETE /v1/webhook_endpoints/{id}", "webhook_endpoints.delete", _TYPE, effects=["webhook_endpoint.deleted"])
def delete(stripe: Account, call: Call, args: Object) -> Object:
    found = stripe.need(_TYPE, call.params["id"])
    stripe.record("webhook_endpoint.deleted", found, undoes=stripe.effects_of(found["id"]))
    return stripe.remove(found)
