"""Processes that ignore the proxy and the start-up hooks. They are given loopback addresses and nothing else."""

import asyncio
import multiprocessing
import os
import pty
import shlex
import shutil
import socket
import subprocess
import sys
from os import system
from pathlib import Path
from unittest import mock

import pytest
import uvloop

import indoubt
from indoubt.adapters.http.native import fence, on_subprocess
from indoubt.core import blind_spots
from indoubt.process import seccomp
from wire.outside import another_machine

pytestmark = pytest.mark.skipif(seccomp._machine() is None, reason="this system has no seccomp listeners")

UDP = "socket.socket(type=socket.SOCK_DGRAM)"


@pytest.fixture
def outside():
    with another_machine() as machine:
        yield machine


def isolated(statement):
    return [sys.executable, "-IS", "-c", f"import socket\ntry: {statement}\nexcept OSError as error: print(error)"]


PROGRAMS = {
    "connect": lambda to: isolated(f"socket.create_connection({to.address})"),
    "sendto": lambda to: isolated(f"{UDP}.sendto(b'x', {to.udp})"),
    "sendmsg": lambda to: isolated(f"{UDP}.sendmsg([b'x'], [], 0, {to.udp})"),
    "grandchild": lambda to: [
        "sh",
        "-c",
        'env -i "$@"; true',
        "-",
        *isolated(f"socket.create_connection({to.address})"),
    ],
    "curl": lambda to: ["curl", "-q", "-m2", "--noproxy", "*", to.url],
    "node": lambda to: ["node", "-e", f"net.connect({to.port}, '{to.host}').on('error', () => {{}})"],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_is_stopped_and_cannot_swallow_the_error(name, outside):
    argv = PROGRAMS[name](outside)
    if not shutil.which(argv[0]):
        pytest.skip(f"{argv[0]} is not installed")
    stopped = f"went round the proxy: a connection to {outside.host}:"
    with pytest.raises(indoubt.HarnessError, match=stopped), indoubt.World() as world:
        world.run(indoubt.command(argv, timeout_s=10))
    assert not outside.was_reached


def test_a_look_up_is_stopped_even_on_this_machine(monkeypatch):
    with socket.socket(type=socket.SOCK_DGRAM) as resolver:
        resolver.bind(("127.0.0.1", 0))
        resolver.setblocking(False)
        monkeypatch.setattr(fence, "DNS_PORT", resolver.getsockname()[1])
        job = indoubt.command(isolated(f"{UDP}.sendto(b'x', {resolver.getsockname()})\nexcept OSError: raise"))
        with pytest.raises(indoubt.HarnessError, match="a look-up"), indoubt.World() as world:
            world.run(job)
        with pytest.raises(BlockingIOError):
            resolver.recv(1)


def test_an_allowed_address_is_reached(outside, tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text(f'[tool.indoubt]\nallow_hosts = ["{outside.target}"]\n')
    monkeypatch.chdir(tmp_path)
    with indoubt.World() as world:
        assert world.run(indoubt.command(PROGRAMS["connect"](outside))).stdout == ""
    assert outside.was_reached


def test_only_the_child_is_filtered(world):
    def filters(status):
        return [line for line in status.splitlines() if line.startswith(("Seccomp", "NoNewPrivs"))]

    before = filters(Path("/proc/thread-self/status").read_text())
    assert filters(world.run(indoubt.command(["cat", "/proc/self/status"])).stdout) != before
    assert filters(Path("/proc/thread-self/status").read_text()) == before


def test_a_system_without_the_filter_is_a_blind_spot(world, monkeypatch):
    monkeypatch.setattr(seccomp, "_machine", lambda: None)
    world.run(indoubt.command(["true"]))
    assert [spot.kind for spot in blind_spots.recorded()] == ["network"]


def test_a_process_that_a_job_starts_by_itself_is_a_blind_spot(world):
    def job():
        indoubt.command(["true"])()
        with indoubt.command.environment() as env:
            subprocess.run(["true"], env=env)
        subprocess.run(f"TOKEN=secret env {shlex.join(argv)}", shell=True)

    with socket.create_server(("127.0.0.1", 0)) as server:
        subprocess.run(argv := isolated(f"socket.create_connection({server.getsockname()})"))
        world.run(job)
    assert [spot.what.partition(" by ")[0] for spot in blind_spots.recorded()] == ["the job started env"]


async def by_asyncio(argv):
    await (await asyncio.create_subprocess_exec(*argv)).wait()


def by_multiprocessing(method, argv):
    process = multiprocessing.get_context(method).Process(target=os.execv, args=(argv[0], argv))
    process.start()
    process.join()


def by_forkpty(argv):
    pid, terminal = pty.fork()
    if not pid:
        os.execv(argv[0], argv)
    os.waitpid(pid, 0)
    os.close(terminal)


def by_a_library(argv):
    library = {"__name__": "gitlike.cmd", "subprocess": subprocess}
    exec(compile("def run(argv): subprocess.run(argv)", "/site-packages/gitlike/cmd.py", "exec"), library)
    library["run"](argv)


STARTERS = {
    "system": lambda argv: system(shlex.join(argv)),
    "popen": lambda argv: os.popen(shlex.join(argv)).close(),
    "posix_spawn": lambda argv: os.waitpid(os.posix_spawn(argv[0], argv, {}), 0),
    "spawnv": lambda argv: os.spawnv(os.P_WAIT, argv[0], argv),
    "forkpty": by_forkpty,
    "fork": lambda argv: by_multiprocessing("fork", argv),
    "spawn": lambda argv: by_multiprocessing("spawn", argv),
    "uvloop": lambda argv: uvloop.run(by_asyncio(argv)),
    "library": by_a_library,
    "positional": lambda argv: subprocess.Popen(argv, -1, None, None, None, None, os.setsid).wait(),
    "run": lambda argv: subprocess.run(argv),
    "shell": lambda argv: subprocess.run(shlex.join(argv), shell=True, capture_output=True),
    "preexec_fn": lambda argv: subprocess.run(argv, preexec_fn=os.setsid),
    "asyncio": by_asyncio,
}


@pytest.mark.parametrize("starter", STARTERS)
@pytest.mark.parametrize("schedule", [None, "job#1:crash_after"])
def test_a_process_that_a_job_starts_by_itself_is_stopped(starter, schedule, outside):
    with pytest.raises(indoubt.HarnessError, match=f"a connection to {outside.target}"), indoubt.World() as world:
        if schedule:
            world.inject(schedule)
        world.run(STARTERS[starter], PROGRAMS["connect"](outside))
    assert not outside.was_reached


def test_a_process_that_the_test_starts_is_stopped_and_its_library_is_named(outside):
    with pytest.raises(indoubt.HarnessError, match="which gitlike started, went round"), indoubt.World() as world:
        by_a_library(PROGRAMS["connect"](outside))
        world.run(bool)
    assert not outside.was_reached


def test_results_and_errors_pass_through_and_the_test_stays_unfiltered(world):
    before = Path("/proc/thread-self/status").read_text().partition("NoNewPrivs")[2].splitlines()[:3]
    assert os.waitstatus_to_exitcode(system("exit 3")) == 3
    with pytest.raises(FileNotFoundError):
        os.posix_spawn("/no/such/program", ["it"], {})
    world.run(by_a_library, ["true"])
    assert blind_spots.recorded() == []
    assert Path("/proc/thread-self/status").read_text().partition("NoNewPrivs")[2].splitlines()[:3] == before


def test_a_process_that_connects_to_nothing_is_no_blind_spot(world):
    assert world.run(lambda: subprocess.run(["id"], capture_output=True)).returncode == 0
    assert blind_spots.recorded() == []


def test_such_a_process_reaches_this_machine_even_after_the_world_has_closed():
    with socket.create_server(("127.0.0.1", 0)) as server:
        argv = isolated(f"input(); socket.create_connection({server.getsockname()})")
        with pytest.warns(UserWarning, match="its calls are not seen"), indoubt.World() as world:
            early = world.run(lambda: subprocess.run(argv, input=b"\n", capture_output=True))
            late = world.run(lambda: subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert (early.stdout, early.returncode) == (b"", 0)
        assert (late.communicate(b"\n", timeout=60)[0], late.returncode) == (b"", 0)


def traced(original):
    library = {"__name__": "tracer.patch"}
    source = "def wrap(original): return lambda *args, **options: original(*args, **options)"
    exec(compile(source, "/site-packages/tracer/patch.py", "exec"), library)
    return library["wrap"](original)


WRAPPED = {
    "__init__": (subprocess.Popen, STARTERS["run"]),
    "_execute_child": (subprocess.Popen, STARTERS["run"]),
    "posix_spawn": (os, STARTERS["posix_spawn"]),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_a_library_that_wraps_the_start_of_a_process_changes_nothing(name, outside):
    owner, start = WRAPPED[name]
    original = getattr(owner, name)
    try:
        with indoubt.World() as world:
            world.run(lambda: setattr(owner, name, traced(getattr(owner, name))))
        with indoubt.World() as world:
            world.run(start, isolated("pass"))
            assert blind_spots.recorded() == []
        unseen = pytest.warns(UserWarning, match="its calls are not seen")
        with socket.create_server(("127.0.0.1", 0)) as server, unseen, indoubt.World() as world:
            world.run(start, isolated(f"socket.create_connection({server.getsockname()})"))
        with pytest.raises(indoubt.HarnessError, match="went round"), indoubt.World() as world:
            world.run(start, PROGRAMS["connect"](outside))
    finally:
        setattr(owner, name, original)
    assert not outside.was_reached


def test_a_wrapper_that_kept_popens_own_init_is_still_guarded(outside, monkeypatch):
    wrapper = traced(subprocess.Popen.__init__)
    with pytest.raises(indoubt.HarnessError, match="went round"), indoubt.World() as world:
        monkeypatch.setattr(subprocess.Popen, "__init__", wrapper)
        world.run(subprocess.run, PROGRAMS["connect"](outside))
    assert not outside.was_reached


def test_what_stands_in_at_the_first_world_does_not_take_the_guard_away(outside, monkeypatch):
    monkeypatch.setattr(os, "system", mock.Mock(spec=system, wraps=system))  # it passes for a built-in, as proxies do
    on_subprocess._patches.cache_clear()
    with monkeypatch.context() as mocked:
        mocked.setattr(subprocess, "Popen", lambda: None)
        with indoubt.World():
            pass
    for start in (subprocess.run, lambda argv: os.system(shlex.join(argv))):
        with pytest.raises(indoubt.HarnessError, match="went round"), indoubt.World() as world:
            world.run(start, PROGRAMS["connect"](outside))
    assert not outside.was_reached
