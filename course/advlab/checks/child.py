"""The process that runs a learner's code. It gets arguments, never an expected value."""

import importlib.util
import io
import os
import socket
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from advlab.answers.statements import Statement
from advlab.checks import channel
from advlab.checks.execution import Interpreter, install_helper_finder
from advlab.checks.invoke import describe_error, fixed_conditions, invoke, is_notebook_code
from advlab.checks.plain import Encoder, decode

_SLOW = {
    # torch.func and the optimisers import the compiler on first use.
    "torch": ("torch._dynamo", "advlab.checks.cpu_only"),
    "torchvision": ("torchvision", "advlab.checks.cpu_only"),
    "matplotlib": ("matplotlib.pyplot",),
    "scipy": ("scipy.special", "scipy.stats"),
    # What these import. They themselves are off limits to most answers.
    "torchattacks": ("torchvision", "scipy.stats"),
    "foolbox": ("torchvision", "scipy.stats"),
}


def silence() -> None:
    """Point the standard streams at nothing, so that `input()` fails at once."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nothing, descriptor)
    sys.stdin = io.StringIO()


def serve_unconfined(
    link: socket.socket, modules: Sequence[str], folder: str, open_book: bool
) -> None:
    os.chdir(folder)
    os.environ.update(MPLBACKEND="agg", OMP_NUM_THREADS="1")
    for module in modules:
        importlib.import_module(module)
    silence()
    serve(link, open_book)


def serve(link: socket.socket, open_book: bool) -> None:
    link.setblocking(True)
    install_helper_finder()
    judge = channel.Channel(link)
    interpreter = Interpreter(open_book)

    def ask(number: int, arguments: bytes) -> bytes:
        judge.send(channel.ASK, bytes([number]) + arguments)
        return judge.receive()[1]

    judge.send(channel.READY)
    while True:
        try:
            tag, body = judge.receive()
        except (EOFError, ConnectionError):
            return
        if tag == channel.RESET:
            interpreter = Interpreter(open_book)
        elif tag == channel.RUN:
            judge.send(channel.REPLY, Encoder().encode(_run_statement(decode(body), interpreter)))
        else:
            name, _, request = body.partition(b"\n")
            answer = interpreter.namespace.get(name.decode())
            judge.send(channel.REPLY, invoke(answer, request, ask))


def _run_statement(source: str, interpreter: Interpreter) -> dict[str, Any]:
    try:
        with fixed_conditions():
            interpreter.run_statement(source)
    except (Exception, SystemExit) as error:
        return {"error": describe_error(error, is_notebook_code)}
    return {}


def modules_to_preload(statements: Iterable[Statement]) -> list[str]:
    """The slow imports that these statements need. Done ahead, they cost an answer no time."""
    used = {module.partition(".")[0] for statement in statements for module in statement.modules}
    installed = [name for name in _SLOW if name in used and importlib.util.find_spec(name)]
    return [module for name in installed for module in _SLOW[name]]
