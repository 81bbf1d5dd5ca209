import httplib2
import pytest

from indoubt.adapters.http import intercept
from indoubt.core.http import Outcome
from wire.server import serving
from wire.stacks import OK, Script
from wire.test_oracle import OUTCOMES, TIMES_OUT, observe


def post(url, timeout=5):
    client = httplib2.Http(timeout=timeout)
    try:
        reply, body = client.request(url, "POST", b"amount=5")
    finally:
        client.close()
    return reply.status, reply.get("x-request-id"), body


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("name", [name for name in OUTCOMES if name != "reset"])
def test_same_as_a_real_socket(name, scheme):
    timeout = 0.03 if name in TIMES_OUT else 10
    with serving(OUTCOMES[name]) as server:
        real = observe(post, server.url, timeout)
    with intercept(script := Script(OUTCOMES[name])):
        assert observe(post, f"{scheme}://api.vendor.invalid/", timeout) == real
    assert [(each.scheme, each.body) for each in script.requests] == [(scheme, b"amount=5")]


def test_its_own_resend_of_a_post_is_seen():
    with intercept(script := Script(Outcome("reset"), OK)):
        assert post("https://api.vendor.invalid/") == (200, "r1", OK.reply.body)
    assert len(script.requests) == 2


def test_it_resends_once():
    with intercept(script := Script(Outcome("reset"))), pytest.raises(ConnectionResetError):
        post("https://api.vendor.invalid/")
    assert len(script.requests) == 2
