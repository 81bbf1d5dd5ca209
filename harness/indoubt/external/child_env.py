"""What another process is given so that it reaches the fakes: a certificate authority and an environment."""

import os
import re
import ssl
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from indoubt.core.errors import UsageError
from indoubt.runtime.scheduler import unscheduled

_PRELOAD = Path(__file__).with_name("preload")
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy")
_BUNDLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "DENO_CERT")
_HOST_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63}){0,10}")
BLOCKED_FILE = "blocked"  # where the preloads note a connection that they stopped


def need_extra(feature: str, *modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise UsageError(f"{feature} needs {' and '.join(missing)}: pip install 'pytest-indoubt[serve]'")


@cache
def _authority() -> Any:
    """Its key stays in this process's memory."""
    import trustme

    return trustme.CA(organization_name="indoubt throwaway authority")


@lru_cache(maxsize=256)
def tls_context(host: str) -> ssl.SSLContext:
    """Answers as the host that the client names in its greeting, or failing that as `host`."""
    # Found by descent, because truststore can put a subclass that only clients can use under the name.
    context_class = next(cls for cls in ssl.SSLContext.__mro__ if cls.__module__ == "ssl")
    context: ssl.SSLContext = context_class(ssl.PROTOCOL_TLS_SERVER)
    with unscheduled():
        _authority().issue_cert(host if _HOST_NAME.fullmatch(host) else "localhost").configure_cert(context)
    context.sni_callback = _answer_as
    return context


def _answer_as(connection: Any, name: str | None, context: object) -> None:
    if name:
        connection.context = tls_context(name.lower())


def variables(
    url: str, folder: Path, fakes: Iterable[str], allow_hosts: Sequence[str], inherited: Mapping[str, str]
) -> dict[str, str]:
    """Writes the authority's certificate into `folder`, and returns what to add to the `inherited` environment."""
    bundle = folder / "ca.pem"
    with unscheduled():
        bundle.write_bytes(_authority().cert_pem.bytes() + (_usual_roots() if allow_hosts else b""))
    direct = ",".join(["localhost", "127.0.0.1", "::1", *(host.removeprefix("*") for host in allow_hosts)])
    preload = str(_PRELOAD / "node.cjs").replace("\\", "\\\\").replace('"', '\\"')
    return {
        "INDOUBT_URL": url,
        **{f"INDOUBT_{re.sub('[^A-Z0-9]', '_', name.upper())}_URL": f"{url}/{name}" for name in fakes},
        "INDOUBT_CA_FILE": str(bundle),
        "INDOUBT_ALLOW_HOSTS": ",".join(allow_hosts),
        **dict.fromkeys(_PROXIES, url),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), direct),
        **dict.fromkeys(_BUNDLES, str(bundle)),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(_PRELOAD), inherited.get("PYTHONPATH")])),
        "NODE_OPTIONS": f'--require "{preload}" {inherited.get("NODE_OPTIONS", "")}'.strip(),
        "npm_config_update_notifier": "false",  # or `npm run` would call its registry
    }


def _usual_roots() -> bytes:
    path = ssl.get_default_verify_paths().cafile
    return Path(path).read_bytes() if path else b""
