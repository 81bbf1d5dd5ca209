"""The reads that only show what is stored."""

from indoubt.service import Call, Object, public, route
from indoubt_fakes.easypost.account import Account
from indoubt_fakes.easypost.paging import listing
from indoubt_fakes.easypost.shapes import need

_SINGULAR = {"addresses": "address", "batches": "batch", "end_shippers": "end_shipper", "refunds": "refund"}


@route("GET", "/v2/addresses/{id}", "addresses.retrieve", subject="address")
@route("GET", "/v2/batches/{id}", "batches.retrieve", subject="batch")
@route("GET", "/v2/customs_infos/{id}", "customs_infos.retrieve", subject="customs_info")
@route("GET", "/v2/customs_items/{id}", "customs_items.retrieve", subject="customs_item")
@route("GET", "/v2/end_shippers/{id}", "end_shippers.retrieve", subject="end_shipper")
@route("GET", "/v2/events/{id}", "events.retrieve", subject="event")
@route("GET", "/v2/parcels/{id}", "parcels.retrieve", subject="parcel")
@route("GET", "/v2/rates/{id}", "rates.retrieve", subject="rate")
@route("GET", "/v2/refunds/{id}", "refunds.retrieve", subject="refund")
@route("GET", "/v2/trackers/{id}", "trackers.retrieve", subject="tracker")
@route("GET", "/v2/webhooks/{id}", "webhooks.retrieve", subject="webhook")
def retrieve(service: Account, call: Call) -> Object:
    assert call.target is not None
    return public(need(service, *call.target))


@route("GET", "/v2/addresses", "addresses.list")
@route("GET", "/v2/batches", "batches.list")
@route("GET", "/v2/end_shippers", "end_shippers.list")
@route("GET", "/v2/refunds", "refunds.list")
def list_(service: Account, call: Call) -> Object:
    plural = call.operation.name.removesuffix(".list")
    return listing(service, call, _SINGULAR[plural], plural)
