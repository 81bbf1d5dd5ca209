"""Child processes that cannot outlive their attempt."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from indoubt.runtime import foreign_threads, real

# Leads the group and reads a pipe from us. However we end, even by SIGKILL, the pipe closes and the group dies.
_KEEPER = ("/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0")
_MOST_OUTPUT_BYTES = 16 * 2**20
_DYING_S = 2.0


class Group:
    """A process and all that it starts. Output goes to files, so a talkative process never blocks on a full pipe."""

    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: str | None,
        stdin: bytes,
        before_exec: Callable[[], None] | None,
    ) -> None:
        with ExitStack() as undo:
            source, self._stdout, self._stderr = (undo.enter_context(tempfile.TemporaryFile()) for _ in range(3))
            source.write(stdin)
            source.seek(0)
            self._keeper = undo.enter_context(subprocess.Popen(_KEEPER, stdin=subprocess.PIPE, env={}, process_group=0))
            self._process = subprocess.Popen(
                argv,
                env=env,
                cwd=cwd,
                stdin=source,
                stdout=self._stdout,
                stderr=self._stderr,
                process_group=self._keeper.pid,
                preexec_fn=before_exec,
            )
            self._undo = undo.pop_all()

    def exit_code(self) -> int | None:
        return self._process.poll()

    def is_working(self) -> bool:
        return any(map(foreign_threads.is_running, self._family()))

    def output(self) -> tuple[str, str]:
        return _text(self._stdout), _text(self._stderr)

    def kill(self) -> None:
        if self._keeper.returncode is not None:
            return
        family = self._family()  # some may have left the group
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._keeper.pid, signal.SIGKILL)
        kill_all(family)
        self._process.wait()
        self._keeper.wait()

    def close(self) -> None:
        with self._undo:
            self.kill()

    def _family(self) -> list[int]:
        return [self._process.pid, *descendants(self._process.pid)] if self._process.returncode is None else []


def descendants(pid: int, *, sparing: Iterable[int] = ()) -> list[int]:
    children = [child for child in children_of(pid) if child not in sparing]
    return [*children, *(each for child in children for each in descendants(child))]


def children_of(pid: int) -> list[int]:
    if not foreign_threads.can_see_work():
        return [int(each) for each in subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()]
    found: list[int] = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                found += map(int, (task / "children").read_bytes().split())
    return found


def kill_all(pids: Sequence[int]) -> None:
    """Returns once they are dead, so that the next attempt finds their locks and ports free."""
    stop_all(pids)  # or one could see another die, and act on it
    _signal_all(pids, "SIGKILL")
    give_up_at = real.monotonic() + _DYING_S
    while any(map(_is_alive, pids)) and real.monotonic() < give_up_at:
        real.sleep(0.001)


def stop_all(pids: Sequence[int]) -> None:
    _signal_all(pids, "SIGSTOP")


def _signal_all(pids: Sequence[int], name: str) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.Signals[name])


def _is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] not in (b"Z", b"X")
    except OSError:
        return False


def _text(file: IO[bytes]) -> str:
    size = os.fstat(file.fileno()).st_size
    skipped = max(0, size - _MOST_OUTPUT_BYTES)
    text = os.pread(file.fileno(), size - skipped, skipped).decode(errors="replace")
    return f"[{skipped:,} earlier bytes left out]\n{text}" if skipped else text
