"""What one EasyPost account holds beside its objects."""

from collections import defaultdict
from itertools import count

from indoubt.service import Object, Service
from indoubt_fakes.easypost import carriers


class Account(Service):
    mode = "test"
    parcels_move = True  # False leaves every parcel at `pre_transit` until `scan` moves it

    def __init__(self) -> None:
        self._references: defaultdict[str, list[str]] = defaultdict(list)  # shipment ids, oldest first
        self._labels: dict[str, str] = {}  # shipment ids by tracking code
        self._trackers: dict[str, str] = {}  # tracker ids by tracking code
        self._quotes: dict[str, carriers.Quote] = {}  # by lane; "" is for every lane
        self._directory: dict[tuple[str, str], Object] = {}
        self._recorded_order: dict[str, list[str]] = {}  # ids by type, newest first
        self._continued: set[str] = set()  # the ids that older, unrecorded objects are known to follow
        self._requests = count(1)  # not from `random`, so that an extra read does not change later ids
