"""Each file of `scenarios/` is a user's test module, with the verdict that each test in it must get."""

import pytest

DJANGO = ("-p", "pytest_django.plugin", "--ds=shop.settings")


@pytest.fixture(params=["sqlite", "postgres"])
def server(request):
    return request.getfixturevalue("postgres") if request.param == "postgres" else None


def test_sqlite(run_scenarios):
    run_scenarios("on_sqlite")


def test_psycopg(run_scenarios, postgres):
    run_scenarios("on_psycopg", "-p", "pytest_asyncio.plugin", server=postgres)


def test_sqlalchemy(run_scenarios, server):
    run_scenarios("on_sqlalchemy", "old_rows.py", server=server)


def test_django(run_scenarios, server):
    result = run_scenarios("on_django", *DJANGO, server=server)
    assert "teardown test databases" not in result.stdout.str()


def test_flask_and_fastapi_handlers(run_scenarios, postgres):
    run_scenarios("on_webhooks", server=postgres)


def test_drivers_are_hooked_only_once_imported(run_scenarios, postgres):
    run_scenarios("late_import", server=postgres)


def test_psycopg2(run_scenarios, postgres):
    run_scenarios("on_psycopg2", "on_sqlalchemy.py", "-k", "not tasks", server=postgres, DRIVER="psycopg2")


def test_asyncpg(run_scenarios, postgres):
    others = ("on_sqlalchemy.py", "-k", "on_asyncpg or tasks")
    run_scenarios("on_asyncpg", *others, "-p", "pytest_asyncio.plugin", server=postgres, ASYNC_DRIVER="asyncpg")


def test_postgresqls_clock_and_sessions(run_scenarios, postgres):
    others = ("postgres_clock.py", "postgres_sessions.py", "-p", "pytest_asyncio.plugin")
    run_scenarios("postgres_waits", *others, server=postgres)


def test_mariadb(run_scenarios, mariadb, mysql_driver):
    others = ("on_sqlalchemy.py", "old_rows.py", "on_django.py", *DJANGO, "-k", "not tasks and not handler")
    run_scenarios("on_mariadb", *others, server=mariadb, DRIVER=mysql_driver)


def test_outside_hosts_and_unknown_versions(run_scenarios):
    run_scenarios("refused")
