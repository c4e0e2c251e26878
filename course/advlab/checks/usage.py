"""Measures the time that an answer itself uses, as opposed to the time that passes.

An answer is charged for CPU time and for the time that it sleeps or blocks. It is not charged while
it is stopped, swapped out, throttled or waiting for a core, or while it waits for the judge.
"""

import contextlib
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

_SAMPLE_INTERVAL_SECONDS = 0.05
# A longer interval is scaled down to this length: the judge or the machine was paused during it,
# and a virtual machine can report its suspension as CPU time.
_MAX_INTERVAL_SECONDS = 0.2


@dataclass(frozen=True)
class _Sample:
    timestamp: float
    user_seconds: float
    cpu_seconds: float
    is_blocked: bool


class UsageMeter:
    """The time that `process` has used since the meter was created.

    `user_seconds` is its CPU time outside the kernel. The kernel's part, mostly page faults,
    depends on the machine's state, so it counts only in `total_seconds`, together with blocked
    time and callbacks. `stalled_seconds` is the time since the process last made any progress.
    """

    def __init__(self, process: psutil.Process) -> None:
        self._process = process
        self._callback_seconds = 0.0
        self._previous = self._take_sample(is_blocked=False)
        self.user_seconds = self.total_seconds = self.stalled_seconds = 0.0

    @property
    def seconds_to_next_sample(self) -> float:
        return max(0, self._previous.timestamp + _SAMPLE_INTERVAL_SECONDS - time.monotonic())

    @contextlib.contextmanager
    def charge_callback(self) -> Iterator[None]:
        """Charge this thread's CPU time in the block, for work done at the answer's request."""
        start = time.thread_time()
        yield
        self._callback_seconds += time.thread_time() - start

    def record_sample(self, is_blocked: bool) -> None:
        """`is_blocked`: the process is now sleeping, and is not waiting for the judge."""
        previous, current = self._previous, self._take_sample(is_blocked)
        self._previous = current
        elapsed = current.timestamp - previous.timestamp
        scale = _MAX_INTERVAL_SECONDS / max(elapsed, _MAX_INTERVAL_SECONDS)
        used = current.cpu_seconds - previous.cpu_seconds
        if previous.is_blocked and current.is_blocked:
            used = max(used, elapsed)
        self.user_seconds += scale * (current.user_seconds - previous.user_seconds)
        self.total_seconds += scale * used
        self.stalled_seconds = 0 if used else self.stalled_seconds + scale * elapsed

    def _take_sample(self, is_blocked: bool) -> _Sample:
        user, system = self._process.cpu_times()[:2]
        return _Sample(time.monotonic(), user, user + system + self._callback_seconds, is_blocked)


def is_sleeping(process: psutil.Process) -> bool:
    """Whether no thread of `process` is runnable, stopped or waiting for the disk."""
    if sys.platform != "linux":  # macOS and Windows report a sleeping process as running
        return process.status() != psutil.STATUS_STOPPED
    try:
        paths = Path(f"/proc/{process.pid}/task").glob("*/stat")
        states = {path.read_bytes().rpartition(b")")[2].split()[0] for path in paths}
    except OSError:  # a thread has just exited
        return False
    return states <= {b"S", b"Z"}
