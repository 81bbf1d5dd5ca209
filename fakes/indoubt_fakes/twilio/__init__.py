"""A fake of Twilio's messages, calls, Verify and Lookup."""

from indoubt_fakes.twilio.service import Twilio

__all__ = ["Twilio"]
