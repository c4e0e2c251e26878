"""`advlab reproduce`, with real submitit workers."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from PIL import Image
from typer.testing import CliRunner

from advlab.cli import app
from advlab.paths import DATA, PACKAGE
from advlab.studies.catalogue import QUICK, STUDIES, Study
from advlab.studies.jobs import Where, complete
from advlab.studies.provenance import compute_code_digest, compute_data_digest
from advlab.studies.remakes import REMAKES
from advlab.studies.results import load
from advlab.studies.tasks import Run

pytestmark = pytest.mark.slow

# The real command, on two studies so small that the time goes into starting Python.
TINY_STUDIES = """
from advlab.cli import app
from advlab.studies.catalogue import QUICK, STUDIES, Study

tiny = QUICK.but(head=50, validation=2, epochs=1, attacks=("pgd",), test_steps=0)
arms = {"first": tiny, "second": tiny.but(epochs=15), "again": tiny}
STUDIES["tiny"] = Study("", lambda full, seed: arms, seeds=1)
STUDIES["shared"] = Study("", lambda full, seed: {"other": tiny}, seeds=1)
app()
"""


@pytest.fixture(autouse=True)
def signal_handlers_are_put_back():
    handlers = {stop: signal.getsignal(stop) for stop in (signal.SIGINT, signal.SIGTERM)}
    yield
    for stop, handler in handlers.items():
        signal.signal(stop, handler)


def reproduce(*arguments):
    return CliRunner().invoke(app, ["reproduce", *map(str, arguments)])


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.005)


def test_a_killed_study_resumes_without_repeating_finished_runs_or_epochs(tmp_path):
    command = [sys.executable, "-c", TINY_STUDIES, "reproduce", "tiny", "shared", "--out", tmp_path]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    runs = tmp_path / "runs"
    with subprocess.Popen(command, start_new_session=True, **options) as first:
        wait_for(lambda: any(runs.glob("*.json")), first)
        (finished,) = runs.glob("*.json")
        wait_for(lambda: any(p.parent.name != finished.stem for p in runs.glob("*/last.pt")), first)
        os.killpg(first.pid, signal.SIGKILL)
    assert list(runs.glob("*.json")) == [finished] and not any(tmp_path.glob("*.json"))
    written, logs = finished.stat().st_mtime_ns, set(tmp_path.glob("logs/*.out"))

    second = subprocess.run(command, check=True, **options)
    assert "tiny: 1 of 2 runs are done already" in second.stdout
    assert "shared: 1 of 1 runs are done already" in second.stdout
    assert finished.stat().st_mtime_ns == written
    (log,) = set(tmp_path.glob("logs/*.out")) - logs
    assert "Epoch 15 of 15" in log.read_text() and "Epoch 1 of" not in log.read_text()
    results = load("tiny", tmp_path)
    assert results["second"].curve().shape == (1, 15)
    assert results["again"] == results["first"] == load("shared", tmp_path)["other"]
    assert not any(runs.glob("*/*.pt"))


@pytest.mark.parametrize("is_ctrl_c", [False, True])
def test_stopping_the_command_stops_its_workers(tmp_path, is_ctrl_c):
    command = [sys.executable, "-c", TINY_STUDIES, "reproduce", "tiny", "--out", tmp_path]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen([*command, "--workers", "2"], process_group=0, **options) as process:
        parent = psutil.Process(process.pid)
        wait_for(
            lambda: sum(bool(p.stat().st_size) for p in tmp_path.glob("logs/*.out")) == 2, process
        )
        workers = parent.children(recursive=True)
        if is_ctrl_c:  # a terminal signals the whole process group
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.terminate()
        output = process.stdout.read()
    assert "The same command goes on from here" in output and "Traceback" not in output
    assert len(workers) >= 4  # submitit gives each worker a controller
    _, alive = psutil.wait_procs(workers, timeout=5)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    assert not any(tmp_path.glob("runs/*.json"))


def test_a_workers_error_reaches_the_terminal_in_one_line(tmp_path, monkeypatch):
    broken = Study("", lambda full, seed: {"arm": QUICK.but(head=10)}, seeds=1)
    monkeypatch.setitem(STUDIES, "broken", broken)
    result = reproduce("broken", "--out", tmp_path)
    assert result.exit_code == 1
    assert "With 10 images in the first class, the last would get none." in result.output
    assert "Traceback" not in result.output and not any(tmp_path.glob("*.json"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ablation", "nonsense"], "There is no study 'nonsense'"),
        (["ablation", "--size", "huge"], "quick or full"),
        (["ablation", "--data", "."], "Leave --data out"),
        (["ablation", "--out", DATA / "results"], "holds the bundled files"),
        (["ablation", "--partition", "gpu"], "go with --slurm"),
        (["cifar", "--data", "."], "needs train/<class>/"),
        (["cifar", "--data", "cifar.zip"], "unpack it"),
        (["robust-resnet"], "needs --data"),
        (["defences", "--size", "full"], "only one size"),
        (["causal", "--seeds", "5"], "fixed seeds"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = reproduce(*arguments)
    assert result.exit_code == 1 and message in result.output
    assert not any(tmp_path.iterdir())


def test_slurm_gets_one_array_with_a_job_for_each_run(tmp_path, monkeypatch):
    tools = tmp_path / "bin"
    tools.mkdir()
    monkeypatch.setenv("PATH", str(tools))
    arguments = ["cosine", "--slurm", "--out", tmp_path, "--partition", "night", "--gpus", 1]
    assert "not on PATH" in reproduce(*arguments).output
    for name in ("sbatch", "srun"):
        (tools / name).write_text("#!/bin/sh\necho 'invalid partition' >&2\nexit 1\n")
        (tools / name).chmod(0o755)
    result = reproduce(*arguments, "--workers", 4, "--minutes", 90)
    assert result.exit_code == 1 and "Slurm refused the jobs" in result.output
    (script,) = tmp_path.glob("logs/*.sh")
    for line in ("array=0-8%4", "partition=night", "gpus-per-node=1", "time=90"):
        assert f"#SBATCH --{line}\n" in script.read_text()


def test_the_listing_names_everything_and_needs_no_torch():
    code = "import sys; from advlab.cli import app; app(standalone_mode=False); assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", code, "reproduce", "--list"]
    listing = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    assert all(f"  {name} " in listing for name in (*STUDIES, *REMAKES))


def test_other_images_or_settings_make_another_run_and_another_place_does_not(tmp_path):
    for name, content in {"a": "same", "b": "same", "c": "Same"}.items():
        (tmp_path / name / "train/cat").mkdir(parents=True)
        (tmp_path / name / "train/cat/1.png").write_text(content)
    a, b, c = (
        Run(QUICK, tmp_path, data, compute_data_digest(data, [data / "train/cat/1.png"])).record
        for data in (tmp_path / name for name in "abc")
    )
    assert a == b != c
    assert Run(QUICK, tmp_path).record != Run(QUICK.but(seed=1), tmp_path).record


def test_only_the_images_decide_whether_a_run_is_done_already(tmp_path, monkeypatch):
    tiny = QUICK.but(data="cifar10", head=4, ratio=0.5, validation=1, epochs=1, attacks=("pgd",))
    monkeypatch.setitem(STUDIES, "tiny", Study("", lambda full, seed: {"arm": tiny}, seeds=1))
    monkeypatch.chdir(tmp_path)
    for part, name in itertools.product(("train", "test"), ("cat", "dog")):
        (tmp_path / part / name).mkdir(parents=True)
        for number in range(4):
            Image.new("RGB", (32, 32), (number, 0, 0)).save(f"{part}/{name}/{number}.PNG")
    first = reproduce("tiny", "--data", ".")  # so the results go inside the data's folder
    assert first.exit_code == 0 and "0 of 1 runs are done already" in first.output

    (tmp_path / "train/cat/.ipynb_checkpoints").mkdir()
    for clutter in ("Thumbs.db", "desktop.ini", "._0.PNG", ".ipynb_checkpoints/0-checkpoint.png"):
        (tmp_path / "train/cat" / clutter).write_text("not one of the images")
    assert "1 of 1 runs are done already" in reproduce("tiny", "--data", ".").output

    (tmp_path / "test/dog/4.jpeg").write_text("half a download")
    last = reproduce("tiny", "--data", ".")
    assert "0 of 1 runs are done already" in last.output
    assert last.exit_code == 1 and "4.jpeg is not an image" in last.output


def test_too_many_photos_are_refused_before_any_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("advlab.studies.reproduce.MAX_PHOTOS", 2)
    for name in ("a.JPEG", "b.png", "c.jpg", "._c.jpg"):
        (tmp_path / name).touch()
    result = reproduce("robust-resnet", "--data", tmp_path, "--out", tmp_path / "out")
    assert result.exit_code == 1 and "has 3 photos, and the limit is 2" in result.output


def test_a_notebook_can_be_pointed_at_ones_own_results(tmp_path, monkeypatch):
    own = json.loads((DATA / "results/cosine-quick.json").read_bytes()) | {"size": "full"}
    (tmp_path / "cosine-full.json").write_text(json.dumps(own))
    monkeypatch.setenv("ADVLAB_RESULTS", str(tmp_path))
    assert load("cosine").caption.startswith("Stored results")
    monkeypatch.setenv("ADVLAB_SIZE", "full")
    assert load("cosine").caption.startswith(
        "Your results of `advlab reproduce cosine --size full`"
    )
    assert load("ablation").bundled


@pytest.mark.parametrize("change", ["images", "code"])
def test_a_recipe_reruns_after_a_change_and_its_earlier_files_are_kept(
    tmp_path, monkeypatch, change
):
    def complete_recipe(tasks, logs, where):
        if not tasks[0].record.exists():
            completed.append(tasks[0])
            tasks[0].folder.mkdir()
            tasks[0].record.write_text(str(len(completed)))

    completed = []
    monkeypatch.setattr("advlab.studies.reproduce.complete", complete_recipe)
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/1.jpg").write_text("a")
    arguments = ["robust-resnet", "--data", tmp_path / "photos", "--out", tmp_path]
    assert [reproduce(*arguments).exit_code for _ in range(2)] == [0, 0] and len(completed) == 1
    if change == "images":
        (tmp_path / "photos/1.jpg").write_text("b")
    else:
        monkeypatch.setattr("advlab.studies.reproduce.compute_code_digest", lambda module: "new")
    assert "Other code or images made" in reproduce(*arguments).output
    assert (tmp_path / "robust-resnet-quick/made.json").read_text() == "2"
    assert (tmp_path / "robust-resnet-quick.outdated-1/made.json").read_text() == "1"


@pytest.mark.parametrize(
    ("path", "is_dependency"),
    [
        ("long_tail/losses.py", True),
        ("attacks/norms.py", True),
        ("studies/images.py", True),
        ("training/shifts.py", True),
        ("plots/long_tail.py", False),
        ("spiking/neurons.py", False),
    ],
)
def test_a_run_is_repeated_only_if_code_that_it_imports_changes(tmp_path, path, is_dependency):
    package = shutil.copytree(PACKAGE, tmp_path / "advlab", ignore=shutil.ignore_patterns("*.pyc"))
    with (package / path).open("a") as file:
        file.write("CHANGED = True\n")
    edited = Run(QUICK, tmp_path, code_digest=compute_code_digest("advlab.studies.run", package))
    assert (edited.record != Run(QUICK, tmp_path).record) == is_dependency


def test_each_local_worker_gets_one_of_the_gpus_named_by_uuid(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-1a, GPU-2b")

    class ReadEnvironment:
        def __init__(self, name):
            self.record = tmp_path / name

        def perform(self):
            return os.environ["CUDA_VISIBLE_DEVICES"]

        def tidy(self):
            pass

    tasks = [ReadEnvironment(name) for name in ("first.json", "second.json")]
    complete(tasks, tmp_path / "logs", Where(workers=2))
    assert [json.loads(task.record.read_bytes()) for task in tasks] == ["GPU-1a", "GPU-2b"]
