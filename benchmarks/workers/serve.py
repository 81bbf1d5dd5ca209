"""A real worker's process: `python -m benchmarks.workers.serve LIBRARY`, as the leader of a new process group."""

import os
import signal
import sys
import threading

from benchmarks.workers import stage
from benchmarks.workers.rows import application


def die_with_the_benchmark():
    os.read(0, 1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=die_with_the_benchmark, daemon=True).start()
    url = os.environ["WORKERS_REDIS"]
    stage.current = stage.Real(url, os.getpid())
    application(sys.argv[1], url).serve()
