"""The workspace's channels. Until a test declares its own, any well-formed one exists from its first mention."""

import hashlib
import re

from indoubt.service import Object
from indoubt_fakes.slack import errors, shapes

_ID = re.compile(r"[CGD][A-Z0-9_]+")
USER_ID = re.compile(r"[UW][A-Z0-9_]+")
_NAME = re.compile(r"#?[\w.-]{1,80}")


def derived_id(letter: str, name: str) -> str:
    """The same in every run, whichever call mentions the name first."""
    return letter + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:10].upper()


class Channels:
    def __init__(self) -> None:
        self.by_id: dict[str, Object] = {}
        self.declared = False
        self.absent: set[str] = set()  # what a recording shows not to exist
        self._id_of_name: dict[str, str] = {}
        self._members: dict[str, list[str]] = {}

    def put(self, channel: Object) -> Object:
        self._id_of_name.pop(self.by_id.get(channel["id"], {}).get("name", ""), None)
        self.by_id[channel["id"]] = channel
        if "name" in channel:
            self._id_of_name[channel["name"]] = channel["id"]
        return channel

    def with_id(self, id_: str) -> Object:
        """Most methods take an id alone."""
        if id_ in self.by_id:
            return self.by_id[id_]
        if not self._implied(id_, _ID):
            raise errors.error("channel_not_found")
        return self.put(shapes.channel(id_, shapes.PERSON_ID if id_.startswith("D") else id_.lower()))

    def addressed(self, address: str) -> Object:
        """Posting also takes a channel's name, or a user for a direct message."""
        if address in self.by_id or _ID.fullmatch(address):
            return self.with_id(address)
        if USER_ID.fullmatch(address) or address.startswith("@"):
            return self.direct(address)
        name = address.removeprefix("#").lower()
        if name not in self._id_of_name and not self._implied(address, _NAME):
            raise errors.error("channel_not_found")
        return self.named(name)

    def has_name(self, name: str) -> bool:
        return name in self._id_of_name

    def id_of(self, name: str) -> str:
        id_ = self._id_of_name.get(name) or derived_id("C", name)
        while name not in self._id_of_name and id_ in self.by_id:  # a channel that had this name keeps its id
            id_ = derived_id("C", id_)
        return id_

    def members(self, channel: Object) -> list[str]:
        people = self._members.get(channel["id"], [channel.get("user", shapes.PERSON_ID)])
        return [shapes.BOT_USER_ID, *people] if channel.get("is_member", True) else people

    def seat(self, channel: Object, members: list[str]) -> Object:
        self._members[channel["id"]] = [each for each in members if each != shapes.BOT_USER_ID]
        return self.put(channel | {"is_member": shapes.BOT_USER_ID in members, "num_members": len(members)})

    def named(self, name: str) -> Object:
        return self.by_id.get(self.id_of(name)) or self.put(shapes.channel(self.id_of(name), name))

    def direct(self, user: str) -> Object:
        id_ = derived_id("D", user)
        return self.by_id.get(id_) or self.put(shapes.channel(id_, user))

    def _implied(self, address: str, form: re.Pattern[str]) -> bool:
        return not self.declared and address not in self.absent and form.fullmatch(address) is not None


def readable(channel: Object) -> Object:
    if not channel.get("is_member", True):
        raise errors.error("channel_not_found" if channel.get("is_private") else "not_in_channel")
    return channel


def writable(channel: Object) -> Object:
    if readable(channel).get("is_archived"):
        raise errors.error("is_archived")
    return channel
