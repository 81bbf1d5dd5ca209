"""Where a live check's requests go: a URL, or one of our fakes."""

import ipaddress
import time
from dataclasses import replace
from email.utils import parsedate_to_datetime
from importlib.util import find_spec
from typing import Protocol
from urllib.parse import urlsplit

from indoubt.core.errors import HarnessError, UsageError
from indoubt.core.http import Reply, Request
from indoubt.tools.contract import graph
from indoubt.tools.contract.model import Contract
from indoubt.tools.contract.safety import Credential, Unsendable

_TIMEOUT_S = 30
_LARGEST_REPLY = 64 << 20
_FAKE_KEYS = {"stripe": "sk_test_indoubt", "slack": "xoxb-indoubt", "resend": "re_indoubt", "easypost": "EZTKindoubt"}


class Transport(Protocol):
    real: bool
    credential: Credential

    def send(self, request: Request) -> Reply: ...

    def wait(self, seconds: float) -> None: ...

    def close(self) -> None: ...


def installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:
        return False


def need(module: str, purpose: str) -> None:
    if not installed(module):
        raise UsageError(f"{purpose} needs {module}: pip install 'pytest-indoubt[contract]'")


def asked_wait_s(reply: Reply) -> float | None:
    """How long the vendor asks us to stay away."""
    for name in ("retry-after", "ratelimit-reset", "x-ratelimit-reset"):
        try:
            text = reply.header(name) or ""
            seconds = float(text) if text[:1].isdigit() else parsedate_to_datetime(text).timestamp()
        except ValueError:
            continue
        return max(0.0, seconds - time.time() if seconds > 1e9 else seconds)
    return None


class Remote:
    real = True

    def __init__(self, url: str, credential: Credential) -> None:
        need("httpx", "checking against a URL")
        import httpx

        try:
            base = urlsplit(url)
            self._base = Request.to("GET", url)
        except ValueError as error:
            raise UsageError(f"--against: not a URL: {error}") from None
        if base.username or base.password or base.query or not base.hostname:
            raise UsageError(f"--against takes a base URL with no query and no credential; set ${credential.variable}")
        local = _is_loopback(base.hostname)
        if base.scheme == "http" and credential.secret and not local:
            raise UsageError(f"${credential.variable} is not sent over plain HTTP to {base.hostname}: use https")
        self.credential = credential
        # Redirects are not followed, so that the credential goes only where the user pointed.
        self._client = httpx.Client(timeout=_TIMEOUT_S, trust_env=not local, verify=base.scheme == "https")

    def send(self, request: Request) -> Reply:
        import httpx

        base = self._base.path.rstrip("/")
        path = base if graph.is_endpoint(base) else base + request.path.removeprefix(base)
        url = replace(self._base, path=path, query=request.query).url
        headers, body = request.headers | self.credential.headers, bytearray()
        try:
            with self._client.stream(request.method, url, headers=headers, content=request.body or None) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _LARGEST_REPLY:
                        raise Unsendable(f"its reply is larger than {_LARGEST_REPLY >> 20} MiB")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = self.credential.scrub(str(error).encode()).decode() or type(error).__name__
            raise HarnessError(f"{self._base.url} cannot be reached: {request.method} {path}: {cause}") from None
        return Reply(response.status_code, dict(response.headers), self.credential.scrub(bytes(body)))

    def wait(self, seconds: float) -> None:
        time.sleep(seconds)

    def close(self) -> None:
        self._client.close()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def has_fake(contract: Contract) -> bool:
    try:
        Fake(contract)
    except UsageError:
        return False
    return True


class Fake:
    """The installed fake for the contract's host, empty and on a clock of its own. No socket is involved."""

    real = False

    def __init__(self, contract: Contract) -> None:
        from indoubt.core.settings import Settings
        from indoubt.core.verdict import Plan
        from indoubt.runtime.clock import Clock
        from indoubt.state.run_state import RunState

        self._state = RunState(Plan(seed="contract"), Clock(Settings().start_time))
        driver = self._state.services.at(contract.host)
        if driver is None:
            raise UsageError(
                f"{contract.path}: no installed fake answers {contract.host or 'a contract without `servers`'}"
            )
        how = contract.settings.get("credential", {}).get("as", "bearer")
        accounts = (each.get("path", {}).get("account") for op in contract.operations for each in op.examples)
        user = next(filter(None, accounts), "agent@example.com/token")
        usual = f"{user}:indoubt-token" if how == "basic" else "indoubt-token"
        self.credential = Credential("", how, _FAKE_KEYS.get(driver.service.name, usual))

    def send(self, request: Request) -> Reply:
        from indoubt.service import UnknownRoute

        self._state.writer.catch_up()
        try:
            driver, call = self._state.services.resolve(
                replace(request, headers=request.headers | self.credential.headers)
            )
            return driver.serve(call)
        except (HarnessError, UnknownRoute):
            raise Unsendable("the fake does not model it") from None

    def wait(self, seconds: float) -> None:
        self._state.writer.clock.advance(seconds)

    def close(self) -> None:
        """Nothing was opened."""
