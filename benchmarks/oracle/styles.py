"""How a program runs. Each part is written once, as a coroutine; only under an async style does it ever suspend."""

import asyncio
import http.client
import json
import ssl
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx

from benchmarks.oracle.vendor import HOST

TIMEOUT_S = 10
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # made once: loading certificates costs more than a run


class Unsure(Exception):
    """The request may or may not have been carried out."""


class Refused(Exception):
    """It was not carried out, and never will be."""


class Sync:
    is_async = False

    def callable(self, work):
        def job(*args):
            try:
                work(*args).send(None)
            except StopIteration as stop:
                return stop.value
            raise AssertionError("a part suspended")

        job.__name__ = work.__name__
        return job

    async def request(self, *request):
        return self._request(*request)

    async def sql(self, action):
        return action()

    def _request(self, *request):
        try:
            return _decoded(*self._send(*request))
        except (OSError, http.client.HTTPException) as error:
            raise Unsure(error) from error

    def _send(self, method, path, body, headers):
        with closing(http.client.HTTPSConnection(HOST, timeout=TIMEOUT_S, context=_TLS)) as connection:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()


class Urllib(Sync):
    def _send(self, method, path, body, headers):
        request = urllib.request.Request(f"https://{HOST}{path}", body, headers, method=method)
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.HTTPSHandler(context=_TLS))
        with opener.open(request, timeout=TIMEOUT_S) as reply:
            return reply.status, reply.read()


class OnAThread(Sync):
    """All the work is on another thread, for which the caller waits."""

    def callable(self, work):
        inner = super().callable(work)

        def job(*args):
            return _on_a_thread(inner, *args)

        job.__name__ = work.__name__
        return job


class CallsOnThreads(Sync):
    async def request(self, *request):
        return _on_a_thread(self._request, *request)


class Async:
    """Its SQL blocks the loop, so no other task runs between two statements."""

    is_async = True

    def callable(self, work):
        return work

    async def request(self, method, path, body, headers):
        try:
            async with httpx.AsyncClient(verify=_TLS, trust_env=False, timeout=TIMEOUT_S) as client:
                reply = await client.request(method, f"https://{HOST}{path}", content=body, headers=headers)
        except httpx.TransportError as error:
            raise Unsure(error) from error
        return _decoded(reply.status_code, reply.content)

    async def sql(self, action):
        return action()


class AsyncWithSqlOnThreads(Async):
    async def sql(self, action):
        return await asyncio.to_thread(action)


STYLES = {each.__name__: each() for each in (Sync, Urllib, OnAThread, CallsOnThreads, Async, AsyncWithSqlOnThreads)}


def _on_a_thread(function, *args):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args).result()


def _decoded(status, body):
    if status >= 400:
        raise (Unsure if status in (409, 429) or status >= 500 else Refused)(status)
    return json.loads(body)
