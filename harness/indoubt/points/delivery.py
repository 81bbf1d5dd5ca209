"""A webhook, as it comes due."""

from indoubt.points.base import Point
from indoubt.state.run_state import RunState
from indoubt.state.webhooks import Delivery


class Arrival(Point):
    def __init__(self, state: RunState, delivery: Delivery, *, faultable: bool) -> None:
        delivery.n = state.faults.reach(delivery.point)
        super().__init__(state, delivery.point, delivery.n)
        self.delivery, self.driver, self.is_offered = delivery, delivery.to.driver, faultable
        self.arrives: Delivery | None = delivery  # what the handler gets now

    def allows(self, fault: str, family: str) -> bool:
        return self.driver.can(fault, None, family)


class Announcement(Point):
    """An event that a call has just set off."""

    is_offered = False
