"""Stopping a driver that is given another machine, before it is called: no socket guard sees what C code does."""

import configparser
import os
from collections.abc import Mapping
from typing import Any

from indoubt.adapters.http.handler import handler_for, plain_host
from indoubt.adapters.sql.hub import Hub


def check(hub: Hub, library: str, host: str | bytes | None, port: int) -> None:
    name = plain_host(host or "")
    is_socket_file = name.startswith(("/", "@"))
    if name and not is_socket_file and handler_for(name, port):
        hub.refuse(
            f"{library} was stopped before it connected to {name}:{port}, which is not this machine. Point the test at "
            f'a database on localhost, or let it through with allow_hosts = ["{name}"] under [tool.indoubt].'
        )


def check_libpq(hub: Hub, library: str, given: Mapping[str, Any]) -> None:
    """Judges every host that libpq might try, wherever it would take them from."""
    service = given.get("service") or os.environ.get("PGSERVICE")
    stored: dict[str, str] = {}
    if service:
        users = os.environ.get("PGSERVICEFILE", "~/.pg_service.conf")
        systems = os.path.join(os.environ.get("PGSYSCONFDIR", "/etc/postgresql-common"), "pg_service.conf")
        stored = section(users, service) or section(systems, service)
    hosts, addresses, ports = (
        str(given.get(name) or stored.get(name) or os.environ.get(f"PG{name.upper()}", "")).split(",")
        for name in ("host", "hostaddr", "port")
    )
    for at in range(max(len(hosts), len(addresses))):
        port = ports[min(at, len(ports) - 1)].strip()
        host = "".join(addresses[at : at + 1]) or "".join(hosts[at : at + 1])
        check(hub, library, host.strip(), int(port) if port.isdigit() else 5432)


def section(path: str, name: str) -> dict[str, str]:
    """One section of a driver's options file."""
    parser = configparser.RawConfigParser(allow_no_value=True, strict=False, comment_prefixes=("#", ";", "!"))
    parser.read(os.path.expanduser(path))
    return {key: (value or "").strip("'\"") for key, value in parser.items(name)} if parser.has_section(name) else {}
