"""No look-up or connection is possible here: a driver's own way to connect is replaced by one that fails the test."""

import asyncio
import socket
from contextlib import suppress
from importlib import import_module

import asyncpg
import psycopg
import psycopg2
import pymysql
import pytest

from indoubt.adapters.sql import on_asyncpg, on_pymysql
from indoubt.core.private_names import UnsupportedVersion

HOST = "db.invalid"


class Reached(BaseException):
    pass


def reached(*args, **kwargs):
    raise Reached


@pytest.fixture(autouse=True, scope="module")  # before any world hooks the same names
def disarmed():
    monkeypatch = pytest.MonkeyPatch()
    monkeypatch.setattr(psycopg.connection, "conninfo_attempts", reached)
    monkeypatch.setattr(psycopg.connection_async, "conninfo_attempts_async", reached)
    monkeypatch.setattr(psycopg2, "_connect", reached)
    monkeypatch.setattr(asyncpg.connect_utils, "_connect_addr", reached)
    monkeypatch.setattr(socket, "create_connection", reached)
    with suppress(ImportError):
        monkeypatch.setattr(import_module("MySQLdb.connections").Connection, "__init__", reached)
    yield
    monkeypatch.undo()


def stopped(library, connect):
    return pytest.param(connect, marks=pytest.mark.fails_with(f"{library} was stopped", HOST, "allow_hosts"))


@pytest.mark.parametrize(
    "connect",
    [
        stopped("psycopg", lambda: psycopg.connect(f"postgresql://localhost,{HOST}/shop")),
        stopped("psycopg", lambda: asyncio.run(psycopg.AsyncConnection.connect(host=HOST))),
        stopped("psycopg2", lambda: psycopg2.connect(host=HOST)),
        stopped("psycopg2", lambda: psycopg2.connect(service="shop")),
        stopped("asyncpg", lambda: asyncio.run(asyncpg.connect(host=HOST))),
        stopped("PyMySQL", lambda: pymysql.connect(host=HOST)),
        stopped("mysqlclient", lambda: pytest.importorskip("MySQLdb").connect(HOST)),
        stopped("mysqlclient", lambda: pytest.importorskip("MySQLdb").connect(read_default_file="options")),
    ],
)
def test_an_outside_host_is_stopped_whatever_the_job_catches(world, monkeypatch, tmp_path, connect):
    def job():
        with suppress(Exception):
            connect()

    (tmp_path / "options").write_text(f"[shop]\nhost={HOST}\n[client]\nhost = '{HOST}'\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PGSERVICEFILE", "options")
    world.run(job)


@pytest.mark.fails_with("psycopg2 was stopped", HOST)
def test_a_host_from_the_environment_in_the_test_itself(world, monkeypatch):
    monkeypatch.setenv("PGHOST", HOST)
    psycopg2.connect("")


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "::1", "/run/postgresql", ""])
def test_this_machine_is_let_through(world, host):
    with pytest.raises(Reached):
        psycopg2.connect(host=host)


@pytest.mark.parametrize(
    ("ours", "library", "owner", "name"),
    [(on_asyncpg, asyncpg, asyncpg.connection, "_uid"), (on_pymysql, pymysql, pymysql.connections, "Connection")],
)
def test_an_unknown_version_is_named(monkeypatch, ours, library, owner, name):
    monkeypatch.delattr(owner, name)
    with pytest.raises(UnsupportedVersion, match=rf"(?i)with {library.__name__} \d.*install another version"):
        ours.patches(library)
