"""Generates notebooks whose answers are correct, and written in unusual but valid ways.

Each answer passes its implementation through an identity function. That function reaches it along
a random chain of `ROUTES` and `FILE_ROUTES`, so the answer fails if any statement is left out.

In a template, `VALUE` is the incoming expression, `$` is a suffix that makes names unique, a line
`---` starts a new cell, and the last line is the outgoing expression.
"""

import itertools
import random
import re
import textwrap
from dataclasses import dataclass, field

from advgrade.masters import model_answers
from support.submissions import automatic, cell, inserted, solved

LESSON = "02"

ROUTES = {
    "class-variable": """
        from dataclasses import dataclass, fields
        from typing import ClassVar
        @dataclass
        class Config$:
            items: ClassVar[list] = [VALUE]
            index: int = 0
        Config$.items[len(fields(Config$)) - 1]""",
    "dataclass-post-init": """
        import dataclasses
        @dataclasses.dataclass(slots=True, kw_only=True)
        class Box$:
            _: dataclasses.KW_ONLY
            seed: dataclasses.InitVar[object] = None
            item: object = None
            def __post_init__(self, seed):
                self.item = seed
        Box$(seed=VALUE).item""",
    "named-tuple": """
        from typing import Any, NamedTuple
        class Pair$(NamedTuple):
            item: Any
        Pair$(VALUE).item""",
    "enum": """
        import enum
        class Kind$(enum.Enum):
            FIRST = (VALUE, 1)
        Kind$.FIRST.value[0]""",
    "global": """
        def configure$():
            global item$
            item$ = VALUE
        ---
        configure$()
        item$""",
    "global-overwrites": """
        item$ = None
        def configure$():
            global item$
            item$ = VALUE
        def main$():
            configure$()
        if __name__:
            main$()
        item$""",
    "nonlocal": """
        def make_cell$():
            item = None
            def put(new):
                nonlocal item
                item = new
            return put, lambda: item
        put$, get$ = make_cell$()
        ---
        put$(VALUE)
        get$()""",
    "decorator-registry": """
        registry$ = {}
        def register$(function):
            registry$[function.__name__] = function
            return function
        ---
        @register$
        def getter$():
            return VALUE
        registry$["getter$"]()""",
    "decorator-method": """
        class Registry$(list):
            def entry(self, index):
                return lambda function: self.insert(index, function)
        registry$ = Registry$()
        @registry$.entry(0)
        def _():
            return VALUE
        registry$[0]()""",
    "fill": """
        table$ = {}
        def fill$(target):
            target["item"] = VALUE
        ---
        fill$(table$)
        table$["item"]""",
    "fill-in-loop": """
        table$ = {}
        def fill$(target, key):
            target[key] = VALUE
        for key in "ab":
            fill$(table$, key)
        table$["b"]""",
    "store-in-loop": """
        table$ = {}
        for key in range(2):
            table$[key] = VALUE
        table$[1]""",
    "alias": """
        items$ = []
        alias$ = items$
        ---
        alias$ += [VALUE]
        items$[0]""",
    "nested-alias": """
        inner$ = []
        outer$ = {"inner": inner$}
        append$ = inner$.append
        append$(VALUE)
        outer$["inner"][0]""",
    "result-of-mutation": """
        table$ = {}
        result$ = table$.setdefault("item", VALUE)
        table$["item"]""",
    "comprehension-effect": """
        items$ = []
        [items$.append(VALUE) for _ in range(1)]
        items$[0]""",
    "comprehension-variable": """
        item$ = VALUE
        ---
        squares$ = [item$ * item$ for item$ in range(3)]
        item$""",
    "class-body-shadows": """
        item$ = [VALUE]
        class Holder$:
            item$ = item$
        Holder$.item$[0]""",
    "singledispatch": """
        from collections.abc import Sized
        from functools import singledispatch
        @singledispatch
        def get$(argument):
            raise NotImplementedError
        ---
        @get$.register
        def _(argument: Sized):
            return VALUE
        get$([])""",
    "init-subclass": """
        class Base$:
            kinds = []
            def __init_subclass__(cls):
                Base$.kinds.append(cls)
        ---
        class Derived$(Base$):
            items = [VALUE]
        Base$.kinds[0].items[0]""",
    "subclasses": """
        class Base$:
            pass
        class Derived$(Base$):
            items = [VALUE]
        Base$.__subclasses__()[0].items[0]""",
    "metaclass": """
        kinds$ = []
        class Meta$(type):
            def __init__(cls, *arguments):
                kinds$.append(cls)
        class Kind$(metaclass=Meta$):
            items = [VALUE]
        kinds$[0].items[0]""",
    "empty-class": """
        class Settings$:
            pass
        Settings$.items = [VALUE]
        Settings$.items[0]""",
    "setattr": """
        import types
        settings$ = types.SimpleNamespace()
        setattr(settings$, "item", VALUE)
        settings$.item""",
    "function-attribute": """
        def holder$():
            return holder$.item
        def attach$(function):
            function.item = VALUE
        attach$(holder$)
        holder$()""",
    "mutable-default": """
        def remember$(new=None, items=[]):
            items.append(new)
            return items[0]
        remember$(VALUE)
        remember$()""",
    "cache": """
        import functools
        source$ = [VALUE]
        @functools.cache
        def get$():
            return source$[0]
        get$()
        source$.clear()
        get$()""",
    "walrus": """
        if not (item$ := VALUE):
            raise ValueError
        item$""",
    "walrus-in-generator": """
        any((item$ := each) for each in [VALUE])
        item$""",
    "match": """
        match {"key": [VALUE]}:
            case {"key": [item$, *_]}:
                pass
        item$""",
    "conditional-store": """
        item$ = VALUE
        if not __name__:
            item$ = None
        else:
            copy$ = item$
        copy$""",
    "generics": """
        type Items$[T] = list[T]
        class Box$[T]:
            def __init__(self, items: Items$[T]):
                self.items = items
        def first$[T](box: Box$[T], index=len(Items$.__type_params__) - 1) -> T:
            return box.items[index]
        first$(Box$([VALUE]))""",
    "del": """
        temporary$ = {"item": VALUE, "spare": None}
        table$ = temporary$
        del temporary$["spare"], temporary$
        [*table$.values()][-1]""",
    "restored-builtin": """
        next = None
        del next
        next(iter([VALUE]))""",
    "optional-import": """
        try:
            from not_an_installed_library import getitem as get$
        except ImportError:
            from operator import getitem as get$
        get$([VALUE], 0)""",
    "type-checking": """
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            from not_an_installed_library import Item
        def get$() -> "Item":
            return VALUE
        get$()""",
    "context-manager": """
        import contextlib
        items$ = []
        with contextlib.ExitStack() as stack$:
            stack$.callback(items$.append, VALUE)
        items$[0]""",
    "globals-store": """
        globals()["item$"] = VALUE
        item$""",
    "globals-computed-name": """
        def first_getter$():
            return VALUE
        globals()["_".join(["first", "getter$"])]()""",
    "exec": """
        source$ = VALUE
        exec("item$ = source$")
        item$""",
    "call-through-alias": """
        item$ = None
        def get$():
            return item$
        alias$ = get$
        item$ = VALUE
        result$ = alias$()
        item$ = None
        result$""",
    "getsource": """
        import inspect
        def get$():
            return VALUE
        get$() if inspect.getsource(get$).count("\\n") == 2 else None""",
    "pickle": """
        import pickle
        class Getter$:
            def get(self):
                return VALUE
        pickle.loads(pickle.dumps(Getter$())).get()""",
    "library-names-as-variables": """
        art = {"item": VALUE}
        def get$(source=art):
            robustness = source.copy()
            return robustness.get("item")
        get$()""",
}

# These work only in a notebook.
CELL_ROUTES = {
    "time-cell": "---\n%%time\nitem$ = VALUE\n---\nitem$",
    "time-line": "%time item$ = VALUE\nitem$",
    "capture": "---\n%%capture\nitem$ = VALUE\n---\nitem$",
    "await": "async def get$():\n    return VALUE\nitem$ = await get$()\nitem$",
    "ready": "if ready():\n    item$ = VALUE\nitem$",
    "future-import": """
        ---
        from __future__ import annotations
        ---
        def get$(index: Undefined = 0):
            return VALUE
        get$() if get$.__annotations__["index"] == "Undefined" else None""",
}

# The code so far moves to a file as `CODE`, and defines `get$`. `=== PATH` starts a file, and
# `=== notebook` the notebook's cells.
FILE_ROUTES = {
    "import": "=== helpers$.py\nCODE\n=== notebook\nimport helpers$\nhelpers$.get$()",
    "from-import": "=== helpers$.py\nCODE\n=== notebook\nfrom helpers$ import get$ as g$\ng$()",
    "star-import": "=== helpers$.py\nCODE\n=== notebook\nfrom helpers$ import *\nget$()",
    "local-import": """
        === helpers$.py
        CODE
        === notebook
        def load$():
            import helpers$ as module
            return module.get$()
        load$()""",
    "package": """
        === package$/__init__.py
        from .parts import *
        === package$/parts/__init__.py
        from ..core import get$
        === package$/core.py
        CODE
        === notebook
        import package$
        package$.get$()""",
    "namespace-package": "=== lib$/a.py\nCODE\n=== notebook\nfrom lib$ import a as a$\na$.get$()",
    "plugin": """
        === registry$.py
        getters = []
        === plugin$.py
        CODE
        import registry$
        registry$.getters.append(get$)
        === notebook
        from registry$ import getters as getters$
        import plugin$
        getters$[0]()""",
    "module-state": """
        === helpers$.py
        CODE
        item = None
        def configure$():
            global item
            item = get$()
        def read$():
            return item
        === notebook
        from helpers$ import configure$, read$
        configure$()
        read$()""",
    "sys-path": """
        === src$/helpers$.py
        CODE
        === old$/helpers$.py
        raise ValueError
        === notebook
        import os, sys
        sys.path.append(os.path.abspath("src$"))
        from helpers$ import get$
        get$()""",
    "import-module": """
        === helpers$.py
        CODE
        === notebook
        import importlib
        importlib.import_module("helpers$").get$()""",
    "run": "=== my helpers$.py\nCODE\n=== notebook\n%run 'my helpers$.py'\nget$()",
    "run-interactive": """
        === helpers$.py
        CODE
        items$.append(get$())
        === notebook
        items$ = []
        %run -i helpers$
        items$[0]""",
    "exec-file": '=== helpers$.py\nCODE\n=== notebook\nexec(open("helpers$.py").read())\nget$()',
    "writefile": "=== notebook\n%%writefile h$.py\nCODE\n---\nfrom h$ import get$\nget$()",
    "writefile-append": """
        === notebook
        %%writefile h$.py
        CODE
        ---
        %%writefile -a h$.py
        item = get$()
        ---
        import h$
        ---
        %%writefile h$.py
        item = None
        ---
        h$.item""",
    "reload": """
        === notebook
        %%writefile h$.py
        get$ = None
        ---
        import importlib, h$
        ---
        %%writefile h$.py
        CODE
        ---
        importlib.reload(h$)
        h$.get$()""",
    "autoreload": """
        === helpers$.py
        CODE
        === notebook
        %load_ext autoreload
        %autoreload 2
        from helpers$ import get$
        get$()""",
    "write-text": """
        === notebook
        from pathlib import Path
        Path("h$.py").write_text(CODE_STRING)
        ---
        from h$ import get$
        get$()""",
}

# `call$` is the finished function, and `NAME` the exercise.
BINDINGS = {
    "def": "def NAME(*args, **kwargs):\n    return call$(*args, **kwargs)",
    "alias": "NAME = call$",
    "lambda": "NAME = lambda *args, **kwargs: call$(*args, **kwargs)",
    "partial": "import functools\nNAME = functools.partial(call$)",
    "instance": "class Answer$:\n    __call__ = staticmethod(call$)\nNAME = Answer$()",
    "decorator": "@lambda function: call$\ndef NAME():\n    pass",
    "conditional": "if callable(call$):\n    NAME = call$\nelse:\n    NAME = None",
    "global": "def define$():\n    global NAME\n    NAME = call$\ndefine$()",
    "globals": "globals().update(NAME=call$)",
    "singledispatch": """
        import functools
        @functools.singledispatch
        def NAME(*args):
            raise NotImplementedError
        NAME.register(object, call$)""",
}

SCRATCH_CELLS = (
    "for key in range(3):\n    print(key)",
    "print(NAME, call$)",
    "copies$ = [NAME for NAME in range(2)]",
    "try:\n    NAME()\nexcept Exception as error:\n    print(error)",
)


@dataclass
class Submission:
    """`styles` lists the templates used for each exercise. `wrong` are the broken answers."""

    notebook: dict
    files: dict[str, str] = field(default_factory=dict)
    styles: dict[str, list[str]] = field(default_factory=dict)
    wrong: set[str] = field(default_factory=set)


def generate_submission(seed):
    """Consecutive seeds use every route in turn. An odd seed breaks `error_rate`, as a control."""
    rng, suffixes = random.Random(seed), map("_{}".format, itertools.count())
    names = automatic(LESSON)
    submission = Submission(solved(LESSON), wrong={"error_rate"} if seed % 2 else set())
    routes = ROUTES | CELL_ROUTES | FILE_ROUTES
    for index, name in enumerate(names):
        number = seed * len(names) + index
        chain = [list(routes)[number % len(routes)], *rng.sample(list(ROUTES), rng.randrange(3))]
        if chain[0] in ROUTES and rng.random() < 0.3:
            chain.append(rng.choice(list(FILE_ROUTES)))
        rng.shuffle(chain)
        if "exec-file" in chain:  # code that `exec` defines has no source, in a kernel either
            chain = [route for route in chain if route != "getsource"]
        binding = list(BINDINGS)[number % len(BINDINGS)]
        submission.styles[name] = [*chain, binding]

        code, value = "", "(lambda f: None)" if name in submission.wrong else "(lambda f: f)"
        for route in chain:
            code, value = _apply_route(route, code, value, next(suffixes), submission.files)
        implementation = model_answers(LESSON)[name].replace(f"def {name}(", "def compute$(")
        answer = [
            implementation,
            f"def call$(*args, **kwargs):\n    return ({value})(compute$)(*args, **kwargs)",
            _dedent(BINDINGS[binding]).replace("NAME", name),
            "---",
            rng.choice(SCRATCH_CELLS).replace("NAME", name),
        ]
        source = "\n".join([code, "---", *answer]).replace("$", next(suffixes))
        cells = [cell(part) for part in source.split("---\n") if part.strip()]
        _replace_answer(submission.notebook, name, cells, keep_stub=rng.random() < 0.5)
    return submission


def _apply_route(route, code, value, suffix, files):
    """The code so far with `route` appended, and the new expression. Adds to `files`."""
    template = _dedent((ROUTES | CELL_ROUTES | FILE_ROUTES)[route]).replace("$", suffix)
    template, _, result = template.replace("VALUE", f"({value})").rpartition("\n")
    if route not in FILE_ROUTES:
        return f"{code}{template}\n", result
    module = code.replace("---\n", "") + f"def get{suffix}():\n    return {value}"
    template = re.sub("CODE(_STRING)?", lambda m: repr(module) if m[1] else module, template)
    parts = re.split(r"^=== (.*)\n", template + "\n", flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    code = sections.pop("notebook")
    files.update(sections)
    return code, result


def _replace_answer(notebook, name, cells, keep_stub):
    answer_cell = next(each for each in notebook["cells"] if each.get("id") == f"{name}-answer")
    stub = f"def {name}():\n    raise NotImplementedError()"
    answer_cell["source"] = stub if keep_stub else cells.pop(0)["source"]
    inserted(notebook, name, *cells)


def _dedent(template):
    return textwrap.dedent(template).strip()
