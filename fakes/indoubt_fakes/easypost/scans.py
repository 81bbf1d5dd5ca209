"""The scans that a tracker shows for each status. Test mode sends every parcel from Houston to Charleston."""

from indoubt.service import Object, iso_time

_Place = tuple[str | None, str | None, str | None]
_NOWHERE, _ORIGIN, _DESTINATION = (None, None, None), ("HOUSTON", "TX", "77063"), ("CHARLESTON", "SC", "29407")

# For each status: the message, the status detail and the place of its scans.
SCANS: dict[str, tuple[tuple[str, str, _Place], ...]] = {
    "unknown": (),
    "pre_transit": (
        ("Pre-Shipment Info Sent to USPS", "status_update", _NOWHERE),
        ("Shipping Label Created", "status_update", _ORIGIN),
    ),
    "in_transit": (("Arrived at USPS Facility", "arrived_at_facility", _ORIGIN),),
    "out_for_delivery": (("Out for Delivery", "out_for_delivery", _DESTINATION),),
    "delivered": (("Delivered", "arrived_at_destination", _DESTINATION),),
    "available_for_pickup": (("Available for Pickup", "arrived_at_pickup_location", _DESTINATION),),
    "return_to_sender": (("Returned to Sender", "return", _DESTINATION),),
    "failure": (("Undeliverable", "failure", _DESTINATION),),
    "cancelled": (("Label Cancelled", "cancelled", _NOWHERE),),
    "error": (("Tracking Error", "error", _NOWHERE),),
}


def progress(tracker: Object, status: str, now: float) -> Object:
    """The fields of `tracker` once it has moved to `status`."""
    added = [
        {
            "object": "TrackingDetail",
            "message": message,
            "description": "",
            "status": status,
            "status_detail": detail,
            "datetime": iso_time(now),
            "source": tracker["carrier"],
            "carrier_code": "",
            "tracking_location": _location(place),
            # EasyPost added these two fields together, and recordings show them on standalone trackers alone.
            **({"est_delivery_date": None} if "delivery_evidence" in tracker else {}),
        }
        for message, detail, place in SCANS[status]
    ]
    return {
        "status": status,
        "status_detail": added[-1]["status_detail"] if added else "unknown",
        "tracking_details": [*tracker["tracking_details"], *added],
        "signed_by": "John Tester" if status == "delivered" else None,
        "est_delivery_date": iso_time(now) if added else None,
        "carrier_detail": _carrier_detail(status == "delivered") if added else None,
    }


def _location(place: _Place) -> Object:
    return {"object": "TrackingLocation", "city": place[0], "state": place[1], "country": None, "zip": place[2]}


def _carrier_detail(arrived: bool) -> Object:
    return {
        "object": "CarrierDetail",
        "service": "First-Class Package Service",
        "origin_location": "HOUSTON TX, 77001",
        "origin_tracking_location": _location(_ORIGIN),
        "destination_location": "CHARLESTON SC, 29401",
        "destination_tracking_location": _location(_DESTINATION) if arrived else None,
        **dict.fromkeys(("container_type", "est_delivery_date_local", "est_delivery_time_local")),
        **dict.fromkeys(("guaranteed_delivery_date", "alternate_identifier", "initial_delivery_attempt")),
    }
