"""Each stack and outcome gives what a real socket gives: the same result or exception, after as many tries."""

import socket

import httpx
import pytest

from indoubt.adapters.http import intercept
from indoubt.core.http import Outcome, Reply
from wire.server import serving
from wire.stacks import OK, STACKS, Script

TIMES_OUT = {"silence", "too_late"}
OUTCOMES = {
    "reply": OK,
    "error": Outcome("reply", Reply(503, {}, b"busy")),
    "no_content": Outcome("reply", Reply(204)),
    "late": Outcome("reply", OK.reply, delay_s=0.01),
    "too_late": Outcome("reply", OK.reply, delay_s=30),
    "refused": Outcome("refused"),
    "silence": Outcome("silence"),
    "reset": Outcome("reset"),
    "short_body": Outcome("short_body", OK.reply),
}


def observe(call, *args, **options):
    try:
        return call(*args, **options)
    except Exception as error:
        # urllib and urllib3 give the cause as `reason`; requests gives it as the first argument.
        inner = getattr(error, "reason", None) or next((a for a in error.args if isinstance(a, Exception)), None)
        return type(error), type(inner)


@pytest.fixture
def connects(monkeypatch):
    """Counts tries as connections, which a server cannot do for those that it refuses."""
    made = []
    connect = socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda self, to: (made.append(to), connect(self, to))[1])
    return made


@pytest.mark.parametrize(("method", "retries"), [("POST", 0), ("POST", 1), ("GET", 1)])
@pytest.mark.parametrize("name", OUTCOMES)
@pytest.mark.parametrize("stack", STACKS)
def test_same_as_a_real_socket(stack, name, method, retries, connects):
    outcome = OUTCOMES[name]
    body = b"amount=5" if method == "POST" else None
    options = {"body": body, "retries": retries, "timeout": 0.03 if name in TIMES_OUT else 10}
    with serving(outcome) as server:
        real = observe(STACKS[stack], method, f"{server.url}/v1", **options)
    script = Script(outcome)
    with intercept(script):
        ours = observe(STACKS[stack], method, "https://api.vendor.invalid/v1", **options)
    assert ours == real
    if stack != "aiohttp-total" or name not in TIMES_OUT:  # on a busy machine a total can end before the first try
        assert len(script.requests) == len(connects)


@pytest.mark.parametrize(
    ("method", "headers"),
    [("POST", {"A B": "1"}), ("PO ST", {}), *(("POST", {"Content-Length": size}) for size in ("1", "9", "x"))],
)
def test_httpx_refuses_what_it_would_not_write_to_a_socket(method, headers):
    def refusal(url):
        with pytest.raises(Exception, match=r"Illegal|Content-Length") as raised:
            httpx.request(method, url, headers=headers, content=b"ab", verify=False)
        return type(raised.value).__name__, str(raised.value)

    with serving(OK) as server:
        real = refusal(server.url)
    with intercept(script := Script()):
        assert (refusal("https://api.vendor.invalid/"), script.requests) == (real, [])
