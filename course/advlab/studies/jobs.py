"""Runs tasks through submitit: in processes on this machine, or as jobs on a Slurm cluster."""

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil
import submitit
from filelock import FileLock
from tqdm.auto import tqdm

from advlab.studies.files import write_json
from advlab.studies.tasks import Task

_YEAR_IN_MINUTES = 365 * 24 * 60


class Failed(RuntimeError):
    """The message says what went wrong, and what to do."""


@dataclass(frozen=True)
class Where:
    """`workers` is how many tasks run at once: by default 1 here, and any number on Slurm."""

    workers: int | None = None
    slurm: bool = False
    partition: str | None = None
    gpus: int = 0
    minutes: int = 12 * 60


class Worker(submitit.helpers.Checkpointable):
    """Checkpointable: Slurm queues it again after a time-out or a pre-emption, and it resumes."""

    def __call__(self, tasks: Sequence[Task], environment: dict[str, str] | None = None) -> None:
        os.environ.update(environment or {})  # before a task imports torch
        for task in tasks:
            # A worker can outlive the command that started it, and be at this very task.
            with FileLock(task.record.with_suffix(".lock")):
                if not task.record.exists():
                    write_json(task.record, task.perform())
                    task.tidy()


def complete(tasks: Sequence[Task], logs: Path, where: Where) -> None:
    """Do those of `tasks` that are not done yet. Raises `Failed`."""
    unique = list({task.record: task for task in tasks}.values())
    waiting = [task for task in unique if not task.record.exists()]
    print(f"{len(unique) - len(waiting)} of {len(unique)} runs are done already.", flush=True)
    if not waiting:
        return
    for task in waiting:
        task.record.parent.mkdir(parents=True, exist_ok=True)
    jobs = (_on_slurm if where.slurm else _here)(waiting, logs, where)
    try:
        print(f"Each epoch is logged in {logs}", flush=True)
        _follow(jobs, unique)
    except KeyboardInterrupt:
        for job in jobs:
            job.cancel(check=False)
        raise
    if missing := sum(not task.record.exists() for task in waiting):
        causes = dict.fromkeys(filter(None, map(_cause, jobs)))
        raise Failed("\n".join([*causes, f"{missing} runs are not done. The logs are in {logs}"]))


def _here(tasks: Sequence[Task], logs: Path, where: Where) -> list[submitit.Job]:
    """A process takes seconds to start, as long as a quick run, so each gets a share of them."""
    if sys.platform == "win32":
        raise Failed("submitit does not run on Windows itself. Use WSL2.")
    workers = min(where.workers or 1, len(tasks))
    threads = max(1, (psutil.cpu_count(logical=False) or 1) // workers)
    gpus, jobs = _list_visible_gpus(), []
    executor = submitit.LocalExecutor(logs)
    executor.update_parameters(timeout_min=_YEAR_IN_MINUTES)
    # Each job's controller inherits standard error, and prints a traceback when it is cancelled.
    with _redirect_standard_error(logs / "controllers.err"):
        for index in range(workers):
            environment = {
                "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(threads)),
                # submitit hides every GPU from a job, and its own option takes no UUID.
                "CUDA_VISIBLE_DEVICES": gpus[index % len(gpus)] if gpus else "",
            }
            jobs.append(executor.submit(Worker(), tasks[index::workers], environment))
    return jobs


@contextlib.contextmanager
def _redirect_standard_error(path: Path) -> Iterator[None]:
    original = os.dup(2)
    try:
        with path.open("ab") as file:
            os.dup2(file.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


def _list_visible_gpus() -> list[str]:
    if (names := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name.strip() for name in names.split(",")]
    if not shutil.which("nvidia-smi"):
        return []
    import torch

    return [str(index) for index in range(torch.cuda.device_count())]


def _on_slurm(tasks: Sequence[Task], logs: Path, where: Where) -> list[submitit.Job]:
    if not (shutil.which("sbatch") and shutil.which("srun")):
        raise Failed("Slurm's sbatch and srun are not on PATH. Run this on a login node.")
    executor = submitit.SlurmExecutor(logs, max_num_timeout=20)
    executor.update_parameters(
        job_name="advlab",
        time=where.minutes,
        partition=where.partition,
        gpus_per_node=where.gpus or None,
        array_parallelism=where.workers or len(tasks),
    )
    try:
        return executor.map_array(Worker(), [[task] for task in tasks])
    except submitit.core.utils.FailedJobError as error:
        raise Failed(f"Slurm refused the jobs: {error}") from None


def _follow(jobs: Sequence[submitit.Job], tasks: Sequence[Task]) -> None:
    def done() -> int:
        return sum(task.record.exists() for task in tasks)

    with tqdm(desc="Runs", total=len(tasks), initial=done(), unit=" runs", miniters=1) as bar:
        while not all(job.done() for job in jobs):
            time.sleep(0.5)
            bar.update(done() - bar.n)
        bar.update(done() - bar.n)


def _cause(job: submitit.Job) -> str | None:
    if not job.paths.result_pickle.exists():
        return "A worker was killed, perhaps for want of memory."
    lines = str(job.exception() or "").splitlines()
    # submitit frames the worker's traceback with dashes. Its last line is the error.
    rules = [index for index, line in enumerate(lines) if line.startswith("-----")]
    return next(filter(None, reversed(lines[: rules[-1]] if rules else lines)), None)
