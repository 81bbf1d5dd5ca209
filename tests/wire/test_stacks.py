import asyncio
import gzip
import http.client
import socket
import socketserver
import threading
import time

import aiohttp
import httpx
import httpx2
import pytest
import requests
import urllib3

from indoubt.adapters.http import intercept
from indoubt.core.http import DEFAULT_TIMEOUT_S, Outcome, Reply
from wire.server import serving
from wire.stacks import ASYNC_STACKS, OK, STACKS, Script

URL = "https://api.vendor.invalid/v1"
ANSWER = (200, "r1", b"0123456789")
every_stack = pytest.mark.parametrize("call", STACKS.values(), ids=STACKS)


def replying(*args):
    return Outcome("reply", Reply(*args))


@every_stack
@pytest.mark.parametrize("body", [b"a=1\r\n\r\n0\r\n\r\n", [b"a=1\r\n", b"\r\n0\r\n\r\n"]], ids=["whole", "chunked"])
def test_the_handler_sees_the_whole_request(call, body):
    script = Script()
    with intercept(script):
        assert call("POST", "https://api.vendor.invalid:8443/a%20b?q=1%262", body, timeout=7) == ANSWER
    [request] = script.requests
    assert (request.method, request.url) == ("POST", "https://api.vendor.invalid:8443/a%20b?q=1%262")
    assert request.body == b"a=1\r\n\r\n0\r\n\r\n"
    assert request.headers["host"] == "api.vendor.invalid:8443"
    assert script.timeouts == [7]


@every_stack
def test_large_bodies_go_both_ways(call):
    big = bytes(range(256)) * 4000
    script = Script(replying(200, {}, big))
    with intercept(script):
        assert call("POST", URL, big)[2] == big
    assert script.requests[0].body == big


@every_stack
def test_head_has_no_body(call):
    with intercept(Script()):
        assert call("HEAD", URL) == (200, "r1", b"")


@pytest.mark.parametrize("stack", ["requests", "urllib3", "httpx", "httpx2-async", "aiohttp"])
def test_the_library_decodes_gzip(stack):
    with intercept(Script(replying(200, {"Content-Encoding": "gzip"}, gzip.compress(b"plain")))):
        assert STACKS[stack]("GET", URL)[2] == b"plain"


@pytest.mark.parametrize("stack", ["requests", "urllib", "aiohttp"])
def test_the_library_follows_redirects(stack):
    script = Script(replying(302, {"Location": "https://other.invalid/x"}), OK)
    with intercept(script):
        assert STACKS[stack]("GET", URL) == ANSWER
    assert [request.url for request in script.requests] == [URL, "https://other.invalid/x"]


def test_events_can_be_streamed():
    lines = ["data: 1", "", "data: 2"]
    with intercept(Script(replying(200, {"Content-Type": "text/event-stream"}, b"data: 1\n\ndata: 2\n"))):
        assert list(requests.get(URL, stream=True).iter_lines(decode_unicode=True)) == lines
        with httpx.stream("GET", URL) as reply:
            assert list(reply.iter_lines()) == lines


@every_stack
@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("how", ["explicit", "outside", "variables"])
def test_no_proxy_routes_around_the_handler(call, scheme, how, monkeypatch):
    script, url = Script(), f"{scheme}://api.vendor.invalid/v1?a=1"
    with serving(replying(502)) as proxy, intercept(script):
        if how == "variables":
            for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
                monkeypatch.setenv(name, proxy.url)
        chosen = {"explicit": proxy.url, "outside": "http://proxy.invalid:3128", "variables": None}[how]
        assert call("GET", url, proxy=chosen) == ANSWER
    assert ([request.url for request in script.requests], script.stopped, proxy.seen) == ([url], [], [])


@pytest.mark.skipif(urllib3.__version__ < "2", reason="1.26 blames a proxy for every real reset too")
def test_a_fault_is_not_blamed_on_the_proxy():
    with intercept(Script(Outcome("reset"))), pytest.raises(requests.ConnectionError) as caught:
        STACKS["requests"]("POST", URL, proxy="http://proxy.invalid:3128")
    assert type(caught.value) is requests.ConnectionError


@every_stack
def test_loopback_passes_through(call):
    script = Script(Outcome("reset"))
    with serving(OK) as server, intercept(script):
        assert call("GET", f"{server.url}/real") == ANSWER
    assert (server.seen, script.requests) == (["/real"], [])


def test_unix_sockets_pass_through(tmp_path, monkeypatch):
    class Answer(socketserver.StreamRequestHandler):
        def handle(self):
            self.request.recv(4096)
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\nConnection: close\r\n\r\nunix")

    async def with_aiohttp():
        async with aiohttp.ClientSession(connector=aiohttp.UnixConnector("s")) as session:
            return await (await session.get("http://docker/")).text()

    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    with socketserver.UnixStreamServer("s", Answer) as server, intercept(Script()):
        threading.Thread(target=lambda: [server.handle_request() for _ in range(2)], daemon=True).start()
        assert httpx.Client(transport=httpx.HTTPTransport(uds="s")).get("http://docker/").text == "unix"
        assert asyncio.run(with_aiohttp()) == "unix"


class Killed(BaseException):
    pass


@every_stack
@pytest.mark.parametrize("error", [Killed, LookupError])
def test_what_the_handler_raises_reaches_the_caller(call, error):
    with intercept(Script(error())), pytest.raises(error):
        call("POST", URL, b"x")


def test_clients_outlive_worlds_and_failures():
    pool = urllib3.PoolManager(maxsize=1, block=True)
    client = httpx.Client(limits=httpx.Limits(max_connections=1))
    calls = [
        lambda url: pool.request("GET", url, pool_timeout=1, retries=False).data,
        lambda url: client.get(url).content,
    ]
    for call in calls:
        for text in (b"first", b"second"):
            with intercept(Script(Killed(), replying(200, {}, text))):
                with pytest.raises(Killed):
                    call(URL)
                assert call(URL) == call(URL) == text
        with serving(OK) as server:
            assert call(server.url) == OK.reply.body


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_an_async_client_outlives_event_loops(library):
    client = library.AsyncClient()
    for text in ("first", "second"):
        with intercept(Script(replying(200, {}, text.encode()))):
            assert asyncio.run(client.get(URL)).text == text


def test_one_http_client_connection_carries_many_requests():
    connection = http.client.HTTPSConnection("api.vendor.invalid")
    with intercept(Script(replying(200, {}, b"1"), replying(200, {}, b"2"))):
        connection.connect()
        for text in (b"1", b"2"):
            connection.request("GET", "/")
            assert connection.getresponse().read() == text


def test_a_connection_opened_before_the_world_is_not_used():
    script = Script(replying(200, {}, b"fake"))
    script.intercepts = lambda host, port: True

    async def before_during_after(url):
        async with aiohttp.ClientSession() as session:

            async def ask():
                return {sync.get(url).text, client.get(url).text, await (await session.get(url)).text()}

            before = await ask()
            with intercept(script):
                during = await ask()
            return before, during, await ask()

    with serving(replying(200, {}, b"real")) as server, requests.Session() as sync, httpx.Client() as client:
        assert asyncio.run(before_during_after(server.url)) == ({"real"}, {"fake"}, {"real"})


@pytest.mark.parametrize("call", ASYNC_STACKS.values(), ids=ASYNC_STACKS)
def test_a_shorter_outer_timeout_wins(call):
    with intercept(Script(Outcome("silence"))), pytest.raises(TimeoutError) as caught:
        asyncio.run(asyncio.wait_for(call("GET", URL, timeout=30), 0.05))
    assert type(caught.value) is TimeoutError


@pytest.mark.parametrize("stack", [name for name in STACKS if name != "httpx-trio"])
def test_silence_ends_for_a_client_with_no_timeout(stack, monkeypatch):
    slept, real_sleep = [], asyncio.sleep
    monkeypatch.setattr(time, "sleep", slept.append)
    for target in ("asyncio.sleep", "anyio._backends._asyncio.sleep"):
        monkeypatch.setattr(target, lambda seconds: (slept.append(seconds), real_sleep(0))[1])
    with intercept(Script(Outcome("silence"))), pytest.raises(Exception, match=r"(?i)time.*out"):
        STACKS[stack]("POST", URL, timeout=None)
    assert sum(slept) == DEFAULT_TIMEOUT_S


def test_connect_retries_back_off_and_can_succeed(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    script = Script(*[Outcome("refused")] * 3, OK)
    with intercept(script):
        assert STACKS["httpx"]("POST", URL, [b"a", b"b"], retries=5) == ANSWER
    assert ([request.body for request in script.requests], slept) == ([b"ab"] * 4, [0, 0.5, 1])


def test_httpx_still_refuses_an_illegal_header():
    with intercept(Script()), pytest.raises(httpx.LocalProtocolError):
        httpx.get(URL, headers={"Authorization": "Bearer "})


def test_aiohttp_can_expect_100_continue():
    async def post():
        async with aiohttp.ClientSession() as session, session.post(URL, data=b"x", expect100=True) as reply:
            return reply.status

    script = Script()
    with intercept(script):
        assert asyncio.run(post()) == 200
    assert script.requests[0].body == b"x"


@pytest.mark.parametrize("stack", ["requests", "urllib", "httpx", "httpx2"])
def test_no_socket_or_thread_is_made(stack, monkeypatch):
    monkeypatch.setattr(socket.socket, "__init__", lambda *args, **kwargs: pytest.fail("a socket was made"))
    monkeypatch.setattr(threading.Thread, "start", lambda self: pytest.fail("a thread was started"))
    with intercept(Script()):
        assert STACKS[stack]("POST", URL, b"x") == ANSWER


def test_each_refused_aiohttp_call_of_a_task_is_one_try():
    async def three_calls():
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as session:
            for method in ("POST", "GET"):
                with pytest.raises(aiohttp.ClientConnectorError):
                    await session.request(method, URL)
            return await (await session.get(URL)).read()

    script = Script(Outcome("refused"), Outcome("refused"), OK)
    with intercept(script):
        assert asyncio.run(three_calls()) == OK.reply.body
    assert [request.method for request in script.requests] == ["POST", "GET", "GET"]
