"""Objects that are reached through their owner, which also shows them in a list of its own."""

from dataclasses import dataclass

from indoubt.service import Call, Object
from indoubt_fakes.stripe import blanks, errors
from indoubt_fakes.stripe.account import Account
from indoubt_fakes.stripe.paging import page


@dataclass(frozen=True, slots=True)
class Members:
    """For paths of the form `/owners/{owner}/field/{id}`."""

    owner: str
    field: str
    type: str

    def owner_of(self, stripe: Account, call: Call) -> Object:
        return stripe.need(self.owner, call.params["owner"])

    def page(self, stripe: Account, call: Call, args: Object) -> Object:
        answer = page(call, args, self.type, self.owner_of(stripe, call)[self.field]["data"])
        stripe.store.shown(self.type, answer["data"])
        return answer

    def need(self, stripe: Account, call: Call) -> Object:
        id_ = call.params["id"]
        if not any(each["id"] == id_ for each in self.owner_of(stripe, call)[self.field]["data"]):
            raise errors.no_such(self.type, id_, "id", 404)
        return stripe.need(self.type, id_)

    def change(self, stripe: Account, call: Call, found: Object, changes: Object, event: str | None = None) -> Object:
        owner, after = self.owner_of(stripe, call), stripe.change(found, changes, event)
        stripe.change(owner, {self.field: blanks.with_member(owner[self.field], after)})
        return after
