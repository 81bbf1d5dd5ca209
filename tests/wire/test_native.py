"""Libraries that connect in C. No audit hook stops them, so they are given loopback addresses and nothing else."""

import asyncio
import io
import poplib
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import curl_cffi
import grpc
import pycurl
import pytest
import requests
import uvloop

import indoubt
from indoubt.adapters.http import intercept
from indoubt.adapters.http.native.on_grpc import addresses_of
from indoubt.core import blind_spots
from indoubt.core.http import Outcome, Reply
from wire.outside import another_machine
from wire.server import serving
from wire.stacks import OK, Script


@pytest.fixture
def outside():
    with another_machine() as machine:
        yield machine


def handle_for(url, **options):
    handle = pycurl.Curl()
    for name, value in {"URL": url, "TIMEOUT": 2, "WRITEDATA": io.BytesIO(), **options}.items():
        handle.setopt(getattr(pycurl, name), value)
    return handle


def through_multi(url):
    multi = pycurl.CurlMulti()
    multi.add_handle(handle_for(url))
    multi.perform()


async def through_async_session(url):
    async with curl_cffi.AsyncSession() as session:
        return await session.get(url, timeout=2)


def on_channel(target, use):
    with grpc.insecure_channel(target) as channel:
        return use(channel)


def on_async_channel(target, use):
    async def main():
        async with grpc.aio.insecure_channel(target) as channel:
            return await asyncio.wait_for(use(channel), 2)

    return asyncio.run(main())


def on_uvloop(use):
    async def main():
        return await use(asyncio.get_running_loop())

    return uvloop.run(main())


async def send_datagram(loop, address):
    transport, _ = await loop.create_datagram_endpoint(asyncio.DatagramProtocol, family=socket.AF_INET)
    try:
        transport.sendto(b"x", address)
    finally:
        transport.close()


async def connect_socket(loop, address):
    with socket.socket() as raw:
        raw.setblocking(False)
        await loop.sock_connect(raw, address)


ATTEMPTS = {
    "pycurl": lambda to: handle_for(to.url).perform(),
    "pycurl bytes": lambda to: handle_for(to.url).perform_rb(),
    "pycurl no scheme": lambda to: handle_for(to.target).perform(),
    "pycurl multi": lambda to: through_multi(to.url),
    "pycurl proxy": lambda to: handle_for(f"http://localhost:{to.port}/", PROXY=to.url, NOPROXY="").perform(),
    "pycurl connect-to": lambda to: handle_for(f"http://localhost:{to.port}", CONNECT_TO=[f"::{to.target}"]).perform(),
    "curl_cffi": lambda to: curl_cffi.get(to.url, timeout=2),
    "curl_cffi no scheme": lambda to: curl_cffi.get(to.target, timeout=2),
    "curl_cffi stream": lambda to: curl_cffi.get(to.url, timeout=2, stream=True),
    "curl_cffi async": lambda to: asyncio.run(through_async_session(to.url)),
    "curl_cffi websocket": lambda to: curl_cffi.WebSocket().connect(f"ws://{to.target}/", timeout=2),
    "grpc": lambda to: on_channel(to.target, lambda channel: channel.unary_unary("/a/B")(b"", timeout=2)),
    "grpc future": lambda to: on_channel(to.target, lambda channel: channel.stream_unary("/a/B").future(iter([]))),
    "grpc stream": lambda to: on_channel(f"ipv4:{to.target}", lambda channel: channel.unary_stream("/a/B")(b"")),
    "grpc ready": lambda to: on_channel(to.target, lambda channel: grpc.channel_ready_future(channel).result(2)),
    "grpc async": lambda to: on_async_channel(to.target, lambda channel: channel.unary_unary("/a/B")(b"")),
    "grpc async ready": lambda to: on_async_channel(to.target, lambda channel: channel.channel_ready()),
    "uvloop": lambda to: on_uvloop(lambda loop: asyncio.open_connection(*to.address)),
    "uvloop look-up": lambda to: on_uvloop(lambda loop: loop.getaddrinfo(*to.address)),
    "uvloop socket": lambda to: on_uvloop(lambda loop: connect_socket(loop, to.address)),
    "uvloop datagram": lambda to: on_uvloop(lambda loop: send_datagram(loop, to.udp)),
    "poplib": lambda to: poplib.POP3(*to.address, timeout=2),
}


@pytest.mark.parametrize("name", ATTEMPTS)
def test_it_is_stopped_and_named_even_if_the_job_swallows_the_error(name, outside):
    def job():
        try:
            ATTEMPTS[name](outside)
        except Exception:
            return

    named = f"{name.split()[0]} tried to connect to {outside.host}:"
    with pytest.raises(indoubt.HarnessError, match=named) as raised, indoubt.World() as world:
        world.run(job)
    assert not outside.was_reached
    assert "mount" not in str(raised.value)


@pytest.mark.parametrize(
    "follow", [lambda url: handle_for(url, FOLLOWLOCATION=1).perform(), lambda url: curl_cffi.get(url, timeout=2)]
)
def test_a_redirect_from_this_machine_to_another_is_stopped(follow, outside):
    with (
        serving(Outcome("reply", Reply(302, {"Location": outside.url}))) as server,
        intercept(script := Script()),
        pytest.raises((pycurl.error, curl_cffi.CurlError)),
    ):
        follow(server.url)
    assert (server.seen, script.stopped, outside.was_reached) == (["/"], [outside.address], False)


def test_clients_made_before_the_world_are_stopped(outside):
    handle = handle_for(outside.url)
    with grpc.insecure_channel(outside.target) as channel:
        call = channel.unary_unary("/a/B")
        for use in (lambda: handle.perform(), lambda: call(b"", timeout=2)):
            with intercept(Script()), pytest.raises(OSError, match="indoubt stopped"):
                use()
    assert not outside.was_reached


def test_an_allowed_address_is_reached(outside):
    with intercept(Script(allowed=[outside.host])):
        handle_for(outside.url, CONNECT_ONLY=1).perform()
    assert outside.was_reached


@pytest.mark.filterwarnings("error")
def test_servers_on_this_machine_are_reached_in_a_world_and_after_it():
    opened = []

    def own_opener(purpose, to):
        opened.append(socket.socket(to.family, to.socktype))
        return opened[-1]

    with serving(OK) as server:
        handle = handle_for(server.url, FRESH_CONNECT=1)
        with intercept(Script()):
            assert handle.perform_rb() == curl_cffi.get(server.url).content == OK.reply.body
            assert asyncio.run(through_async_session(server.url)).content == OK.reply.body
            handle_for(server.url, OPENSOCKETFUNCTION=own_opener).perform()
        assert handle.perform_rb() == OK.reply.body
    assert [each.close() for each in opened] == [None]


POSTS = {
    "requests": lambda url: requests.post(url),
    "pycurl": lambda url: handle_for(url, POSTFIELDS="").perform(),
    "curl_cffi": lambda url: curl_cffi.post(url),
}


@pytest.mark.parametrize("client", POSTS)
def test_a_server_on_this_machine_is_no_blind_spot_for_any_client(client, world):
    with serving(OK) as server:
        world.run(POSTS[client], server.url)
    assert (server.seen, blind_spots.recorded()) == (["/"], [])


@pytest.mark.parametrize("client", ["pycurl", "curl_cffi"])
def test_libcurl_does_not_go_round_a_mount_on_this_machine(client):
    stopped = pytest.raises(indoubt.HarnessError, match=f"(?s){client} tried.*only intercepted")
    with serving(OK) as server, stopped, indoubt.World() as world:
        world.mount(server.url)
        world.run(POSTS[client], server.url)
    assert server.seen == []


def test_a_grpc_server_on_this_machine_is_reached_and_told_the_timeout_whatever_the_worlds_date():
    server = grpc.server(ThreadPoolExecutor(1))
    time_left = grpc.unary_unary_rpc_method_handler(lambda request, context: b"%f" % context.time_remaining())
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("a", {"B": time_left})])
    target = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        with pytest.warns(UserWarning, match="a job used gRPC"), indoubt.World() as world:
            world.run(time.sleep, 86_400)
            for use in (on_channel, on_async_channel):
                left_s = world.run(use, target, lambda channel: channel.unary_unary("/a/B")(b"", timeout=600))
                assert float(left_s) == pytest.approx(600, abs=60)
    finally:
        server.stop(0).wait()


@pytest.mark.parametrize(
    ("target", "addresses"),
    [
        ("api.invalid", [("api.invalid", 443)]),
        ("dns:///api.invalid:50051", [("api.invalid", 50051)]),
        ("dns:api.invalid:1", [("api.invalid", 1)]),
        ("ipv6:[::1]:1,[::1]:2", [("[::1]", 1), ("[::1]", 2)]),
        ("unix:///run/a.sock", []),
    ],
)
def test_the_addresses_in_a_grpc_target(target, addresses):
    assert addresses_of(target) == addresses
