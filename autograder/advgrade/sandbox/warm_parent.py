"""A process that has only imported libraries, and forks a confined child whenever it is asked.

It is split off before its owner reads a submission or a hidden probe, so no child inherits either.
"""

import os
import shutil
import signal
import socket
import traceback
from collections.abc import Callable
from pathlib import Path

from advgrade.sandbox.confinement import Confinement
from advlab.checks.child import serve, silence
from advlab.checks.session import Child, GraderFault


class WarmParent:
    """Has one child at a time."""

    def __init__(self, scratch: Path, confinement: Confinement) -> None:
        self._scratch = scratch
        self._control, theirs = socket.socketpair()

        def run() -> None:
            self._control.close()
            _fork_on_request(theirs, confinement)

        _fork(run)
        theirs.close()

    def launch(self, open_book: bool) -> Child:
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._control, [bytes([open_book])], [theirs.fileno()])
        return Child(ours, self._number(), self._scratch, self._stop, confined=True)

    def _stop(self) -> int:
        self._control.sendall(b"-")
        exit_code = self._number()
        for path in self._scratch.iterdir():
            if path.is_dir():  # a package of helper files
                shutil.rmtree(path)
            else:
                path.unlink()
        return exit_code

    def _number(self) -> int:
        data = self._control.recv(8, socket.MSG_WAITALL)
        if not data:
            raise GraderFault("the process that starts children has died")
        return int.from_bytes(data, signed=True)


def _fork(run: Callable[[], None]) -> int:
    pid = os.fork()
    if pid == 0:
        try:
            run()
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(1)
    return pid


def _fork_on_request(control: socket.socket, confinement: Confinement) -> None:
    def be_child() -> None:
        silence()
        link = socket.socket(fileno=descriptors[0])
        confinement.enter(link.fileno(), open_book=any(request))
        serve(link, open_book=any(request))

    while True:
        request, descriptors, _, _ = socket.recv_fds(control, 1, 1)
        if not descriptors:
            return
        pid = _fork(be_child)
        os.close(descriptors[0])
        try:
            control.sendall(pid.to_bytes(8))
            control.recv(1)
        finally:
            os.kill(pid, signal.SIGKILL)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        control.sendall(exit_code.to_bytes(8, signed=True))
