"""Watches HTTP clients without changing what they do.

vcrpy is not used here: it swaps connection classes for the whole process, buffers streams, and cannot tell one task's
calls from another's. Each tap sits below its library's retries, so a resend is a call of its own. Taps are installed
once and stay; outside a `record` block each costs one look at a context variable.
"""

from indoubt.recording.taps.call import Listener, TappedCall, leave, listen

__all__ = ["TappedCall", "enter", "leave"]


def enter(recorder: Listener) -> None:
    from indoubt.recording.taps import aiohttp_client, http_client, httpx_client

    listen(recorder, [http_client.install, httpx_client.install, aiohttp_client.install])
