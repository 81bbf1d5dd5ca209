import os
import runpy
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent
OFFLINE = ROOT / "tests" / "offline"

runpy.run_path(str(OFFLINE / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(OFFLINE), os.environ.get("PYTHONPATH")]))


@pytest.fixture(scope="session")
def shared():
    """Other people's recordings and specs, which the project reads and never copies."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared, with the real recordings and specs, is absent")
    return folder


@pytest.fixture
def project(pytester, monkeypatch):
    """A user's empty project with this plugin alone. Run it with `runpytest_subprocess`; add plugins with `-p`."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "indoubt.plugin")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    return pytester


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    """The URL of a real Redis on loopback. Tests share it, so each empties it first."""
    program = shutil.which("redis-server")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Redis is absent: run scripts/system-packages as root")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    password = os.urandom(16).hex()  # any local user can reach a port
    settings = f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n'
    folder = tmp_path_factory.mktemp("redis")
    (folder / "redis.conf").write_text(settings)
    with subprocess.Popen([program, "./redis.conf"], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept connections" in line for line in server.stdout), "Redis did not start"
            yield f"redis://:{password}@127.0.0.1:{port}/0"
        finally:
            server.kill()
