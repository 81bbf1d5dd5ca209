"""Real PostgreSQL and MariaDB servers, and a way to run a file of scenarios as a user's project."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import pytest
import trustme

HERE = Path(__file__).parent
collect_ignore = ["scenarios"]


def _programs():
    on_path = shutil.which("pg_ctl")
    folders = [
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
        *([Path(on_path).parent] if on_path else []),
    ]
    return next((folder for folder in folders if (folder / "initdb").exists()), None)


def _absent(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="session")
def postgres():
    """The environment that leads libpq to the server's socket. It also listens on loopback, for TLS."""
    programs = _programs()
    if programs is None:
        _absent("PostgreSQL is absent: run scripts/system-packages as root, or put its pg_ctl and initdb on PATH")
    folder = Path(tempfile.mkdtemp(prefix="indoubt-pg-"))  # short, as a socket's path must be
    owner = {}
    if os.geteuid() == 0:  # the server refuses to run as root
        nobody = pwd.getpwnam("nobody")
        owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)

    def run(program, *args):
        done = subprocess.run(
            [programs / program, "-D", folder / "data", *args], cwd=folder, capture_output=True, text=True, **owner
        )
        assert done.returncode == 0, done.stdout + done.stderr

    port = _free_port()
    pem = folder / "server.pem"
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    pem.chmod(0o600)
    os.chown(pem, folder.stat().st_uid, folder.stat().st_gid)
    # Any local user can reach a port, so that way needs the password.
    password = secrets.token_hex()
    (folder / "password").write_text(password)
    options = f"-k {folder} -h 127.0.0.1 -p {port} -F -l -c ssl_cert_file={pem} -c ssl_key_file={pem} -c autovacuum=off"
    try:
        run(
            "initdb",
            "-U",
            "postgres",
            "--auth-local=trust",
            "--auth-host=scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--locale=C",
            "--no-sync",
        )
        run("pg_ctl", "-w", "-l", folder / "log", "-o", options, "start")
        try:
            yield {"PGHOST": str(folder), "PGPORT": str(port), "PGUSER": "postgres", "PGPASSWORD": password}
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")
    finally:
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def mariadb():
    """The environment from which the scenarios read the server's loopback port and password."""
    program = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        _absent("MariaDB is absent: run scripts/system-packages as root, or put its mariadbd on PATH")
    with tempfile.TemporaryDirectory(prefix="indoubt-my-") as name:
        folder, port, password = Path(name), _free_port(), secrets.token_hex()
        trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "init.sql").write_text(
            f"CREATE DATABASE shop;\nGRANT ALL ON *.* TO shop@'127.0.0.1' IDENTIFIED BY '{password}';\n"
        )
        options = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M", "--skip-name-resolve"]
        options += ["--user=root"] if os.geteuid() == 0 else []
        subprocess.run(["mariadb-install-db", *options, "--skip-test-db"], check=True, capture_output=True)
        options += [f"--socket={folder}/socket", "--bind-address=127.0.0.1", f"--port={port}"]
        options += [f"--ssl-cert={folder}/server.pem", f"--ssl-key={folder}/server.pem", f"--log-error={folder}/log"]
        options += [f"--init-file={folder}/init.sql", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"]
        with subprocess.Popen([program, *options], stderr=subprocess.DEVNULL) as server:
            try:
                while not (folder / "socket").exists():
                    assert server.poll() is None, (folder / "log").read_text()
                    time.sleep(0.05)
                yield {"MARIADB_PORT": str(port), "MARIADB_PASSWORD": password}
            finally:
                server.kill()


@pytest.fixture(params=["pymysql", "MySQLdb"])
def mysql_driver(request):
    if find_spec(request.param) is None:
        _absent("mysqlclient is absent: run scripts/system-packages as root, and then scripts/test")
    return request.param


@pytest.fixture
def run_scenarios(project, monkeypatch):
    """Runs one file of `scenarios/`. A scenario passes, unless it is marked with the text that must fail it."""

    def run(name, *args, server=None, **environment):
        for variable in [each for each in os.environ if each.startswith("PG")]:
            monkeypatch.delenv(variable)
        for variable, value in (environment | (server or {})).items():
            monkeypatch.setenv(variable, value)
        shutil.copytree(HERE / "scenarios", project.path, dirs_exist_ok=True)
        result = project.runpytest_subprocess(
            f"{name}.py", "-p", "expectations", "-q", "-o", "faulthandler_timeout=30", *args, timeout=120
        )
        assert result.ret == 0 and result.parseoutcomes().get("passed"), result.stdout.str()
        return result

    return run
