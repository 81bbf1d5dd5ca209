import _socket
import http.client
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import certifi
import httpcore
import httpx
import pytest
import requests
import responses
import respx
import trustme
import urllib3
import vcr

from indoubt.adapters.http import intercept
from indoubt.adapters.http.install import _patches_of
from indoubt.core.http import Outcome
from wire.server import serving
from wire.stacks import OK, STACKS, Script

URL = "https://api.vendor.invalid/v1"
either_order = pytest.mark.parametrize("order", [list, reversed], ids=["mock outside", "mock inside"])


def snapshot():
    owners = [socket, _socket, socket.socket, ssl.SSLContext, requests.utils, httpcore.ConnectionPool]
    owners += [http.client.HTTPConnection, urllib3.connection.HTTPSConnection, aiohttp.TCPConnector]
    return [dict(vars(owner)) for owner in owners], list(sys.meta_path)


def test_no_patch_is_left_behind():
    before = snapshot()
    with pytest.raises(KeyboardInterrupt), intercept(Script()):
        assert snapshot() != before
        raise KeyboardInterrupt
    assert snapshot() == before


def test_the_innermost_handler_answers():
    outer, inner = Script(), Script()
    with intercept(outer):
        with intercept(inner):
            requests.get(f"{URL}/inner")
        requests.get(f"{URL}/outer")
    assert [[r.path for r in script.requests] for script in (inner, outer)] == [["/v1/inner"], ["/v1/outer"]]


LATE_IMPORTS = """
import sys
from indoubt.core.http import Outcome, Reply
from indoubt.adapters.http import intercept

class Handler:
    def intercepts(self, host, port): return True
    def send(self, request, timeout_s): return Outcome("reply", Reply(200, {}, b"fake"))
    async def asend(self, request, timeout_s): return self.send(request, timeout_s)

with intercept(Handler()):
    assert not {"ssl", "http.client", "urllib3", "httpcore", "httpcore2", "aiohttp", "asyncio"} & set(sys.modules)
    import asyncio, aiohttp, httpx, httpx2, requests, urllib.request
    async def get(url):
        async with aiohttp.ClientSession() as session:
            return await (await session.get(url)).text()
    url = "https://api.vendor.invalid/"
    print(*(library.get(url).text for library in (requests, httpx, httpx2)), end=" ")
    print(urllib.request.urlopen(url).read().decode(), asyncio.run(get(url)))
assert aiohttp.ClientResponse.start.__module__.startswith("aiohttp")
assert "indoubt" not in repr((requests.__loader__, requests.__spec__.loader, sys.meta_path))
"""


def test_libraries_are_patched_on_import_and_never_imported():
    done = subprocess.run([sys.executable, "-c", LATE_IMPORTS], capture_output=True, text=True)
    assert (done.stderr, done.stdout) == ("", "fake fake fake fake fake\n")


def entered(managers):
    stack = ExitStack()
    for manager in managers:
        stack.enter_context(manager)
    return stack


@either_order
@pytest.mark.parametrize("stack", ["httpx", "httpx-async"])
def test_respx_has_first_say(order, stack):
    router = respx.mock()
    router.get(f"{URL}/mocked").respond(text="respx")
    router.get(URL).pass_through()
    with entered(order([router, intercept(Script())])):
        assert [STACKS[stack]("GET", url)[2] for url in (f"{URL}/mocked", URL)] == [b"respx", OK.reply.body]


@either_order
def test_responses_has_first_say(order):
    mock = responses.RequestsMock(passthru_prefixes=(URL,))
    mock.get(f"{URL}/mocked", "responses")
    with entered(order([mock, intercept(Script())])):
        assert [requests.get(url).content for url in (f"{URL}/mocked", URL)] == [b"responses", OK.reply.body]


@either_order
@pytest.mark.parametrize("stack", ["requests", "urllib", "httpx", "httpx2", "aiohttp"])
def test_vcrpy_records_the_handler_and_then_has_first_say(order, stack, tmp_path):
    recording, replaying = Script(), Script(Outcome("reset"))
    for script in (recording, replaying):
        with entered(order([vcr.use_cassette(str(tmp_path / "cassette.yaml")), intercept(script)])):
            assert STACKS[stack]("POST", URL, b"x")[2] == OK.reply.body
    assert (len(recording.requests), len(replaying.requests)) == (1, 0)


@pytest.fixture
def bundle(tmp_path):
    """A full-size CA bundle with one root of ours, and a server context for a certificate under that root."""
    authority, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    path = tmp_path / "bundle.pem"
    path.write_bytes(Path(certifi.where()).read_bytes() + authority.cert_pem.bytes())
    return str(path), server


@pytest.mark.parametrize("by_default", [False, True])
def test_roots_load_late_and_tls_still_verifies(bundle, by_default, monkeypatch):
    path, tls = bundle

    def context_for(cafile):
        monkeypatch.setenv("SSL_CERT_FILE", cafile)
        return ssl.create_default_context(cafile=None if by_default else cafile)

    with serving(OK, tls) as server:
        with intercept(Script()):
            _, inside, outliving, _, stranger = map(context_for, [path] * 3 + [certifi.where()] * 2)
            assert ssl.SSLContext.cert_store_stats(inside)["x509"] == 0
            assert httpx.get(server.url, verify=inside).status_code == 200
            with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
                httpx.get(server.url, verify=stranger)
        assert httpx.get(server.url, verify=outliving).status_code == 200


def test_a_bad_bundle_still_fails_at_once(tmp_path):
    (tmp_path / "bad.pem").write_text("x" * 100_000)
    with intercept(Script()):
        for name, error in [("bad.pem", ssl.SSLError), ("bad.pem", ssl.SSLError), ("absent.pem", FileNotFoundError)]:
            with pytest.raises(error):
                ssl.create_default_context(cafile=tmp_path / name)


@pytest.mark.parametrize("first_in", ["mock", "world"])
def test_respx_and_a_world_may_overlap_without_nesting(first_in):
    router, world = respx.mock(assert_all_called=False), intercept(Script())
    first, second = (router, world) if first_in == "mock" else (world, router)
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
    with serving(OK) as server:
        assert STACKS["httpx"]("GET", server.url)[0] == 200
    with intercept(Script()):
        assert STACKS["httpx"]("GET", URL)[0] == 200
    assert httpcore.ConnectionPool.handle_request.__module__.startswith("httpcore")


def test_an_httpcore_with_the_older_pool_is_intercepted(monkeypatch):
    for pool in (httpcore.ConnectionPool, httpcore.AsyncConnectionPool):
        monkeypatch.delattr(pool, "_assign_requests_to_connections")
    _patches_of.cache_clear()
    try:
        with intercept(Script()):
            replies = [STACKS[stack]("POST", URL, [b"streamed"])[2] for stack in ("httpx", "httpx-async")]
    finally:
        _patches_of.cache_clear()
    assert replies == [OK.reply.body] * 2
