"""The engine's own process: imports the libraries once, then forks one judge per worker.

    grade ── engine ─┬─ judge ── warm parent ── confined child
                     └─ judge ── warm parent ── confined child

It reads settings, then numbered jobs, from standard input, and writes outcomes to standard output.
"""

import contextlib
import gc
import importlib
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from advgrade.engine.marking import mark
from advgrade.engine.messages import Fault, Job, Outcome, Settings
from advlab.checks.session import GraderFault, Launch, Session, launch_unconfined

_RETRY_COUNT = 2

_launch: Launch | Exception


def serve() -> None:
    jobs, outcomes = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not corrupt the outcomes
    lock = threading.Lock()

    def reply(message: Any) -> None:
        with lock:
            pickle.dump(message, outcomes)
            outcomes.flush()

    def finished(number: int, future: "Future[Outcome]") -> None:
        error = future.exception()
        reply((number, _fault(error) if error else future.result()))

    try:
        settings: Settings = pickle.load(jobs)
        forks = sys.platform == "linux"
        for module in settings.preload if forks and settings.confined else ():
            importlib.import_module(module)
        gc.freeze()  # or every child would copy the pages that its collector touches
        context = multiprocessing.get_context("fork" if forks else "spawn")
        pool = ProcessPoolExecutor(settings.workers, context, _become_judge, (settings,))
        # This starts all the judges, while no job has been read yet.
        reply(pool.submit(_try_a_child, settings).result())
        while True:
            number, job = pickle.load(jobs)
            pool.submit(_run_job, job, settings).add_done_callback(partial(finished, number))
    except EOFError:
        pass
    except Exception as error:
        reply(_fault(error))
    finally:
        _end_everything()


def _fault(error: BaseException) -> Fault:
    return Fault(f"{type(error).__name__}: {error}")


def _end_everything() -> None:
    """Leave no process or scratch file behind, even if `grade` was killed."""
    shutil.rmtree(os.environ["ADVGRADE_SCRATCH"], ignore_errors=True)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _become_judge(settings: Settings) -> None:
    global _launch
    scratch = Path(tempfile.mkdtemp(dir=os.environ["ADVGRADE_SCRATCH"]))
    try:
        if settings.confined:
            from advgrade.sandbox.confinement import Confinement
            from advgrade.sandbox.warm_parent import WarmParent

            confinement = Confinement(scratch, settings.private, settings.limits, settings.user)
            _launch = WarmParent(scratch, confinement).launch
        else:
            _launch = partial(launch_unconfined, settings.preload, scratch)
    except Exception as error:
        _launch = RuntimeError(str(error))
    threading.Thread(target=_end_with_engine, daemon=True).start()


def _end_with_engine() -> None:
    if engine := multiprocessing.parent_process():
        engine.join()
        _end_everything()


def _launcher() -> Launch:
    if isinstance(_launch, Exception):
        raise _launch
    return _launch


def _try_a_child(settings: Settings) -> None:
    Session(_launcher()(False), settings.limits).close()


def _run_job(job: Job, settings: Settings) -> Outcome:
    for _ in range(_RETRY_COUNT):
        with contextlib.suppress(GraderFault):
            return mark(job, _launcher(), settings.limits)
    return mark(job, _launcher(), settings.limits)


if __name__ == "__main__":
    serve()
