"""A real Redis on loopback, for the suite and the benchmarks."""

import os
import socket
import subprocess
from contextlib import contextmanager


@contextmanager
def real_redis(folder):
    """Yields its URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    password = os.urandom(16).hex()  # any local user can reach a port
    (folder / "redis.conf").write_text(f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n')
    with subprocess.Popen(["redis-server", "./redis.conf"], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept connections" in line for line in server.stdout), "Redis did not start"
            yield f"redis://:{password}@127.0.0.1:{port}/0"
        finally:
            server.kill()
