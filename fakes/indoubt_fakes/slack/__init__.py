"""A fake of Slack's Web API, Events API and button clicks."""

from indoubt_fakes.slack.service import Slack

__all__ = ["Slack"]
