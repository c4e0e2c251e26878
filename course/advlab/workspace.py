"""A learner's folder of notebooks."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from advlab.answers.template import template_path
from advlab.lessons import lesson_names


def copy_exercises(folder: Path) -> dict[Path, bool]:
    """Each lesson's notebook in `folder`, and whether it is new. One already there is kept."""
    folder.mkdir(parents=True, exist_ok=True)
    copied = {}
    for source in map(template_path, lesson_names()):
        target = folder / source.name
        copied[target] = not target.exists()
        if copied[target]:
            shutil.copyfile(source, target)
    return copied


def format_command(arguments: list[str]) -> str:
    """`arguments`, quoted for this system's shell."""
    return subprocess.list2cmdline(arguments) if os.name == "nt" else shlex.join(arguments)


def open_lab(notebook: Path) -> int:
    """Run JupyterLab, with this environment's commands on `PATH`, and return its exit code."""
    scripts_directory = Path(sysconfig.get_path("scripts"))
    search_path = os.pathsep.join([str(scripts_directory), *os.get_exec_path()])
    directory = notebook.parent
    # -P keeps a learner's own modules in `directory` off the server's import path.
    command = [sys.executable, "-P", "-m", "jupyterlab", f"--ServerApp.root_dir={directory}"]
    if os.name != "nt":  # the default can be a login shell, whose /etc/profile resets PATH
        settings = {"shell_command": [os.environ.get("SHELL") or "sh"]}
        command.append(f"--ServerApp.terminado_settings={settings}")
    check_command = [str(scripts_directory / "advlab"), "check", str(directory)]
    print(
        "To check your saved notebooks, run `advlab check` in JupyterLab's terminal, or in any "
        f"other:\n    {format_command(check_command)}",
        flush=True,
    )
    environment = os.environ | {"PATH": search_path}
    with subprocess.Popen([*command, str(notebook)], cwd=directory, env=environment) as server:
        while True:
            try:
                return server.wait()
            except KeyboardInterrupt:  # the server got it too, and asks before it shuts down
                continue
