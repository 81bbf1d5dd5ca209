"""What one EasyPost account holds beside its objects."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

from indoubt.service import Object, Service
from indoubt_fakes.easypost import carriers


@dataclass(slots=True)
class Order:
    """Where recorded objects stand in a list, since a recording shows them in another order than they were made in."""

    ids: list[str] = field(default_factory=list)  # newest first
    continued: set[str] = field(default_factory=set)  # those that older, unrecorded objects are known to follow


class Account(Service):
    mode = "test"
    parcels_move = True  # False leaves every parcel at `pre_transit` until `scan` moves it

    def __init__(self) -> None:
        self._references: defaultdict[str, list[str]] = defaultdict(list)  # shipment ids, oldest first
        self._labels: dict[str, str] = {}  # shipment ids by tracking code
        self._trackers: dict[str, str] = {}  # tracker ids by tracking code
        self._quotes: dict[str, carriers.Quote] = {}  # by lane; "" is for every lane
        self._directory: dict[tuple[str, str], Object] = {}
        self._orders: defaultdict[str, Order] = defaultdict(Order)
        self._requests = count(1)  # not from `random`, so that an extra read does not change later ids
