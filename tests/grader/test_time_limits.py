"""An answer is charged for its own time only: never for a pause or for a busy core."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import psutil
import pytest

from advlab.checks import usage
from advlab.checks.session import Child, GraderFault, Limits, Session
from advlab.checks.verdict import Halted
from support.submissions import Graded, is_waiting, solved, write_class

LIMITS = Limits(cpu_seconds=0.3, wall_seconds=0.6)
# The child's side of the protocol, without the libraries that a real child imports.
CHILD_SOURCE = """
import os, socket, sys, threading, time
from advlab.checks import channel

link = socket.socket(fileno=int(sys.argv[1]))
judge = channel.Channel(link)

def spin(seconds):
    deadline = time.process_time() + seconds
    while time.process_time() < deadline:
        sum(range(1000))

def call_judge():
    judge.send(channel.ASK, b"0")
    judge.receive()

judge.send(channel.READY)
exec(judge.receive()[1])
judge.send(channel.REPLY, b"done")
judge.receive()
"""


@pytest.fixture
def start_child(tmp_path):
    with contextlib.ExitStack() as stack:

        def start():
            link, child_link = socket.socketpair()
            with child_link:
                command = [sys.executable, "-c", CHILD_SOURCE, str(child_link.fileno())]
                process = stack.enter_context(psutil.Popen(command, pass_fds=[child_link.fileno()]))

            def stop():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
                return process.wait()

            stack.enter_context(link)
            stack.callback(stop)
            return Child(link, process.pid, tmp_path, stop, confined=True)

        yield start


def run_source(child, source, limits=LIMITS, callback=lambda *_: b""):
    return Session(child, limits).call("", source.encode(), callback)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("while True: pass", "0.3 s of CPU time"),
        ("time.sleep(999)", "sleep, wait or loop"),
        ("threading.Event().wait()", "sleep, wait or loop"),
        ("link.recv(1)", "sleep, wait or loop"),
        ("while True: time.sleep(0.005)", "sleep, wait or loop"),
        ("while True: time.sleep(0.01); call_judge()", "sleep, wait or loop"),
    ],
)
def test_an_answer_that_loops_sleeps_or_blocks_times_out(start_child, source, message):
    with pytest.raises(Halted, match=message) as caught:
        run_source(start_child(), source)
    assert caught.value.status == "timeout"


def test_the_cpu_time_of_callbacks_is_charged(start_child):
    def compute(*_):
        return bytes(sum(range(10**6)) % 2)

    with pytest.raises(Halted, match="sleep, wait or loop"):
        run_source(start_child(), "while True: call_judge()", callback=compute)


def test_a_delayed_judge_is_not_charged(start_child):
    def delay(*_):
        time.sleep(0.06)
        return b""

    assert run_source(start_child(), "for _ in range(25): call_judge()", callback=delay) == b"done"


def test_repeated_stops_of_the_child_are_not_charged(start_child):
    child = start_child()

    def resume_periodically():
        for _ in range(5):
            while psutil.Process(child.pid).status() != psutil.STATUS_STOPPED:
                time.sleep(0.01)
            time.sleep(0.25)
            os.kill(child.pid, signal.SIGCONT)

    threading.Thread(target=resume_periodically, daemon=True).start()
    source = f"for _ in range(5): spin(0.03); os.kill(os.getpid(), {signal.SIGSTOP})"
    assert run_source(child, source) == b"done"


def test_a_child_that_stays_stopped_is_a_grader_fault(start_child):
    with pytest.raises(GraderFault, match="did not run the child"):
        source = f"os.kill(os.getpid(), {signal.SIGSTOP})"
        run_source(start_child(), source, Limits(wall_seconds=0.3, stall_seconds=0.6))


def test_a_suspension_is_not_charged_even_if_reported_as_cpu_time(start_child, monkeypatch):
    offset = SimpleNamespace(seconds=0)
    cpu_times = psutil.Process.cpu_times
    clock = SimpleNamespace(
        monotonic=lambda: time.monotonic() + offset.seconds, thread_time=time.thread_time
    )
    monkeypatch.setattr(usage, "time", clock)
    monkeypatch.setattr(
        psutil.Process, "cpu_times", lambda process: (cpu_times(process)[0] + offset.seconds, 0)
    )

    def suspend(*_):
        offset.seconds = 3600
        return b""

    assert run_source(start_child(), "call_judge(); time.sleep(0.1)", callback=suspend) == b"done"


@pytest.mark.parametrize(
    "source",
    ["spin(0.1)", "t = threading.Thread(target=spin, args=[0.1]); t.start(); t.join()"],
    ids=["main-thread", "worker-thread"],
)
def test_waiting_for_a_busy_core_is_not_charged(start_child, source):
    child, core = start_child(), {min(os.sched_getaffinity(0))}
    session = Session(child, LIMITS)
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as spinner:
        try:
            os.sched_setaffinity(spinner.pid, core)
            os.sched_setaffinity(child.pid, core)
            # The child gets at most a tenth of the core.
            os.setpriority(os.PRIO_PROCESS, child.pid, os.nice(0) + 10)
            assert session.call("", source.encode(), lambda *_: b"") == b"done"
        finally:
            spinner.kill()


def test_kernel_time_does_not_count_towards_the_cpu_limit(start_child):
    source = "while os.times().system < 0.5: os.urandom(2**20)"
    assert run_source(start_child(), source, Limits(cpu_seconds=0.3)) == b"done"


def test_a_slow_exit_is_not_blamed_on_the_answer(start_child):
    child = start_child()
    session = Session(child, Limits())
    source = f"link.close(); os.kill(os.getpid(), {signal.SIGSTOP})"
    threading.Timer(2.5, os.kill, [child.pid, signal.SIGKILL]).start()
    with pytest.raises(GraderFault, match="the system killed the child"):
        session.call("", source.encode(), lambda *_: b"")


def test_an_answer_that_closes_its_socket_and_sleeps_has_crashed(start_child):
    with pytest.raises(Halted, match="closed its link"):
        run_source(start_child(), "link.close(); time.sleep(999)")


def test_grading_retries_a_stopped_child_and_names_a_memory_hog(tmp_path):
    slow = "def error_rate(z, y):\n    import time; open('here', 'w'); time.sleep(0.05)\n    return np.mean(y * z <= 0)"
    hog = "def error_rate(z, y):\n    a = []\n    while True: a.append(np.ones(10**6))"
    write_class(
        tmp_path / "in", {"stopped": solved(error_rate=slow), "hog": solved(error_rate=hog)}
    )
    stopped_pids, is_finished = [], threading.Event()

    def stop_first_child():
        while not stopped_pids and not is_finished.wait(0.01):
            for child in filter(is_waiting, psutil.Process().children(recursive=True)):
                child.suspend()
                stopped_pids.append(child.pid)

    threading.Thread(target=stop_first_child, daemon=True).start()
    limits = Limits(cpu_seconds=1, stall_seconds=3, memory_bytes=200 * 2**20)
    graded = Graded(tmp_path / "in", tmp_path / "out", limits=limits)
    is_finished.set()
    assert stopped_pids
    assert graded.lost("stopped") == {}
    assert graded.lost("hog") == {"error_rate": "crashed"}
