"""`advlab audit`: from the command's arguments to a report."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from advlab.audit import Report, audit, sources
from advlab.audit.class_order import match_class_order
from advlab.audit.seeding import fork_generators


def audit_sources(
    model_spec: str,
    data_source: str,
    eps_text: str,
    norm: str,
    limit: int,
    side: int | None,
    grey: bool,
    seed: int,
    batch_size: int | None,
) -> Report:
    eps = sources.parse_budget(eps_text)
    classes: Sequence[str] | None
    x, y, classes = sources.load_examples(data_source, limit, side, grey)
    model = sources.load_model(model_spec)
    notes: tuple[str, ...] = ()
    if classes and sources.is_class_directory(data_source):
        x, y = torch.as_tensor(x), torch.as_tensor(y)
        with fork_generators(seed):
            y, classes, notes = match_class_order(model, x, y, classes, batch_size)
    report = audit(
        model, x, y, eps, norm, classes, title=model_spec, seed=seed, batch_size=batch_size
    )
    return replace(report, model_notes=report.model_notes + notes)
