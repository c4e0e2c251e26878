"""The judge's connection to one child process, which it kills when a limit is exceeded."""

import contextlib
import multiprocessing
import select
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from advlab.checks import channel
from advlab.checks.answer import GARBLED, Ask, Raised, read_reply
from advlab.checks.child import serve_unconfined
from advlab.checks.plain import Encoder
from advlab.checks.usage import UsageMeter, is_sleeping
from advlab.checks.verdict import Halted

_EXIT_TIMEOUT_SECONDS = 2
_EXIT_POLL_SECONDS = 0.002


@dataclass(frozen=True)
class Limits:
    """Per exercise. Reference answers use about a hundredth of the CPU time.

    `cpu_seconds` limits `UsageMeter.user_seconds`, and `wall_seconds` limits its `total_seconds`:
    the time that the answer would take on an idle machine. A child that the system does not run
    for `stall_seconds` is a `GraderFault`.
    """

    cpu_seconds: float = 5
    wall_seconds: float = 30
    memory_bytes: int = 768 * 2**20
    file_bytes: int = 16 * 2**20
    files: int = 200
    threads: int = 32
    stall_seconds: float = 30

    def for_open_book(self) -> "Limits":
        """Any attack that works should have the time to."""
        return replace(self, cpu_seconds=12 * self.cpu_seconds, wall_seconds=8 * self.wall_seconds)


@dataclass(frozen=True)
class Child:
    """A process that runs `child.serve` in `folder`. `stop` kills it and gives its exit code."""

    link: socket.socket
    pid: int
    folder: Path
    stop: Callable[[], int | None]
    confined: bool = False


# Starts a child. The argument says whether it is for an open-book exercise.
Launch = Callable[[bool], Child]


class GraderFault(Exception):
    """Something went wrong that is not the learner's doing, so it must not become a grade."""


def launch_unconfined(modules: Sequence[str], folder: Path, open_book: bool) -> Child:
    """An ordinary process, with `modules` imported: for code that its user trusts."""
    context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
    context.set_forkserver_preload(["advlab.checks.child", *modules])
    ours, theirs = socket.socketpair()
    process = context.Process(  # type: ignore[attr-defined]
        target=serve_unconfined, args=(theirs, modules, str(folder), open_book), daemon=True
    )
    with theirs:
        process.start()

    def stop() -> int | None:
        process.kill()
        process.join()
        return process.exitcode

    return Child(ours, process.pid, folder, stop)


class Session:
    def __init__(self, child: Child, limits: Limits) -> None:
        self._child, self._limits = child, limits
        self.alive = True
        try:
            child.link.setblocking(True)
            channel.Channel(child.link).receive()
            self._process = psutil.Process(child.pid)
            self._initial_memory = self._process.memory_info().rss
            self._initial_threads = self._process.num_threads()
            self._usage = UsageMeter(self._process)
        except (EOFError, OSError, psutil.Error) as error:
            raise GraderFault(f"the child did not start (exit code {self.close()})") from error
        child.link.setblocking(False)
        self._channel = channel.Channel(child.link, self._wait_until_ready)

    @property
    def idle(self) -> bool:
        """Whether it is alive, with no left-over thread to use up the next answer's time."""
        try:
            return self.alive and self._process.num_threads() <= self._initial_threads
        except psutil.Error:
            return False

    def close(self) -> int | None:
        if not self.alive:
            return None
        self.alive = False
        self._child.link.close()
        return self._child.stop()

    def reset(self) -> None:
        """Start an exercise: an empty namespace and a full allowance of time."""
        with self._close_on_failure():
            self._usage = UsageMeter(self._process)
            self._channel.send(channel.RESET)

    def run(self, source: str) -> Raised | None:
        """Execute one statement, and return its exception if it raised one."""
        reply = read_reply(self._exchange(channel.RUN, Encoder().encode(source), None))
        return Raised(reply["error"]) if "error" in reply else None

    def call(self, name: str, request: bytes, ask: Ask) -> bytes:
        return self._exchange(channel.CALL, name.encode() + b"\n" + request, ask)

    def _exchange(self, tag: bytes, body: bytes, ask: Ask | None) -> bytes:
        with self._close_on_failure():
            self._channel.send(tag, body)
            while True:
                kind, reply = self._channel.receive()
                if kind == channel.REPLY:
                    return reply
                if kind != channel.ASK or ask is None or not reply:
                    raise Halted("crashed", GARBLED)
                with self._usage.charge_callback():
                    result = ask(reply[0], reply[1:])
                self._channel.send(channel.SERVED, result)

    @contextlib.contextmanager
    def _close_on_failure(self) -> Iterator[None]:
        try:
            try:
                yield
            except channel.Oversized:
                raise Halted("crashed", "Your code sent back far too much data.") from None
            except (EOFError, ConnectionError, psutil.NoSuchProcess):
                raise self._diagnose_disconnect() from None
        except (Halted, GraderFault):
            self.close()
            raise

    def _diagnose_disconnect(self) -> Exception:
        """A process closes its sockets before its exit code is known, so wait for it to exit."""
        deadline = self._usage.total_seconds + _EXIT_TIMEOUT_SECONDS
        with contextlib.suppress(psutil.Error):
            while self._process.status() != psutil.STATUS_ZOMBIE:
                if self._usage.total_seconds > deadline:
                    return Halted("crashed", "Your code closed its link to the checks.")
                time.sleep(_EXIT_POLL_SECONDS)
                self._record_sample(is_sleeping(self._process))
        code = self.close() or 0
        if self._child.confined and code == -signal.SIGKILL:  # it cannot have done that itself
            return GraderFault("the system killed the child, probably for lack of memory")
        cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        return Halted("crashed", f"Your code ended the Python process that ran it ({cause}).")

    def _wait_until_ready(self, is_write: bool) -> None:
        def poll_link(timeout: float) -> bool:
            links = [self._child.link]
            readers, writers = ([], links) if is_write else (links, [])
            return any(select.select(readers, writers, [], timeout))

        is_ready = False
        while not is_ready:
            is_ready = poll_link(self._usage.seconds_to_next_sample)
            if not self._usage.seconds_to_next_sample:
                # In this order: a child that has replied also sleeps, waiting for the judge.
                self._record_sample(is_sleeping(self._process) and not poll_link(0))
                self._enforce_limits()
        self._usage.stalled_seconds = 0

    def _record_sample(self, is_blocked: bool) -> None:
        self._usage.record_sample(is_blocked)
        if self._usage.stalled_seconds > self._limits.stall_seconds:
            raise GraderFault(
                f"the system did not run the child for {self._limits.stall_seconds:g} s"
            )

    def _enforce_limits(self) -> None:
        limits = self._limits
        if self._process.memory_info().rss - self._initial_memory > limits.memory_bytes:
            raise Halted("crashed", "Your code ran out of memory.")
        if self._process.num_threads() - self._initial_threads > limits.threads:
            raise Halted("crashed", "Your code started too many threads.")
        if sum(1 for _ in self._child.folder.rglob("*")) > limits.files:
            raise Halted("crashed", "Your code wrote too many files.")
        if self._usage.user_seconds > limits.cpu_seconds:
            message = f"Your code was still running after {limits.cpu_seconds:g} s of CPU time"
            raise Halted("timeout", f"{message}: is there a loop that never ends?")
        if self._usage.total_seconds > limits.wall_seconds:
            message = f"Your code had not finished after {limits.wall_seconds:g} s"
            raise Halted("timeout", f"{message}: does it sleep, wait or loop?")
