"""A fake of Zendesk Support's API v2."""

from indoubt_fakes.zendesk.service import Zendesk

__all__ = ["Zendesk"]
