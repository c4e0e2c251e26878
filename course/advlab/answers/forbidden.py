"""The modules that an answer may not use."""

from collections.abc import Iterable

# Code that does an exercise's work. An answer may not call it, and the sandbox cannot read it.
COURSE_ANSWERS = (
    "advlab.attacks",
    "advlab.audit",
    "advlab.black_box",
    "advlab.causal",
    "advlab.certificates",
    "advlab.defences",
    "advlab.lessons",
    "advlab.linear",
    "advlab.long_tail",
    "advlab.recipes",
    "advlab.simulators",
    "advlab.spiking",
    "advlab.studies",
    "advlab.training",
)
ATTACK_LIBRARIES = (
    "advertorch",
    "art",
    "autoattack",
    "cleverhans",
    "foolbox",
    "pyautoattack",
    "robustness",
    "snntorch",
    "torchattacks",
)


def get_forbidden_modules(open_book: bool = False) -> tuple[str, ...]:
    modules = (*COURSE_ANSWERS, *ATTACK_LIBRARIES, "advgrade")
    allowed = ("advlab.attacks", *ATTACK_LIBRARIES) if open_book else ()
    return tuple(module for module in modules if module not in allowed)


def find_forbidden_modules(names: Iterable[str], open_book: bool = False) -> tuple[str, ...]:
    """The forbidden modules that contain one of these dotted `names`."""
    prefixes = [f"{name}." for name in names]
    return tuple(
        module
        for module in get_forbidden_modules(open_book)
        if any(prefix.startswith(f"{module}.") for prefix in prefixes)
    )
