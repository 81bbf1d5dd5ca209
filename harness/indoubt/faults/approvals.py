"""An approval stops being good before it is used."""

from indoubt.faults.kind import Arg, Args, FaultKind, once_if, ordinal
from indoubt.points.moments import Approval


class _OnApproval(FaultKind):
    at, needs = (Approval,), "no approval"
    lasts = True

    def can_strike(self, point: Approval, arg: Arg) -> bool:
        return arg in self.offers(point)


class ChangedAfterApproval(_OnApproval):
    """before the next job, a watched object's amounts and parties change (`=K`: the Kth)"""

    name, rank = "changed_after_approval", 390
    argument = "which watched object, from 1"
    advice = {
        "unapproved-effect": "Store the facts that the person saw with the approval. Read the object again before "
        "acting, and ask again if they have moved."
    }

    def apply(self, point: Approval, arg: Arg) -> None:
        point.edits[int(arg or 1)]()

    def offers(self, point: Approval) -> Args:
        return map(ordinal, point.edits)


class ApprovalExpired(_OnApproval):
    """before the next job, the approval's time limit passes"""

    name, rank = "approval_expired", 400
    advice = {"unapproved-effect": "Store a time limit with the approval, and check it just before the first send."}

    def apply(self, point: Approval, arg: Arg) -> None:
        assert point.expire is not None
        point.expire()

    def offers(self, point: Approval) -> Args:
        return once_if(point.expire)
