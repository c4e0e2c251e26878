"""A report as HTML. All text passes through `_text`; figures hold none of the user's."""

import base64
import html
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from torch import Tensor

from advlab.audit.measure import PGD, Measurements, share
from advlab.audit.signs import Sign
from advlab.intervals import wilson_interval
from advlab.plots.accuracy import draw_with_bands
from advlab.plots.style import BLUE, GREEN, GREY, ORANGE, RED, new_figure, png

if TYPE_CHECKING:
    from advlab.audit.report import Report

_WORST = "Worst case per image"
# The start of every report, by which `Report.save` recognises a file that it may replace.
DOCUMENT_PREFIX = (
    '<!doctype html><html lang="en"><head><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1"><title>Audit of '
)
# Scoped, so that it leaves a notebook's own look alone.
_STYLE = f"""
.advlab-audit {{ font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: white;
  max-width: 60em; margin: auto; padding: 1em; overflow-wrap: anywhere }}
.advlab-audit h2 {{ font-size: 1.2em; margin: 1.6em 0 .3em }}
.advlab-audit img {{ width: 28em; max-width: 100% }}
.advlab-audit table {{ border-collapse: collapse; width: 100% }}
.advlab-audit table tr th, .advlab-audit table tr td {{ text-align: left; padding: .3em .6em;
  color: inherit; background: white; border-bottom: 1px solid #d8dee4; overflow-wrap: break-word }}
.advlab-audit table tr td:first-child {{ max-width: 22em }}
.advlab-audit .box {{ border-left: 4px solid; padding: .5em .8em; margin: .6em 0;
  background: #f6f8fa }}
.advlab-audit .track {{ position: relative; width: 9em; height: .8em; background: #eaeef2;
  display: inline-block; margin-right: .6em }}
.advlab-audit .track span {{ position: absolute; height: 100%; background: {BLUE} }}
.advlab-audit small {{ color: {GREY} }}
"""


def budget_text(eps: float) -> str:
    levels = round(eps * 255, 4)
    return f"{levels:g}/255" if levels.is_integer() and 0 < levels <= 32 else f"{eps:.3g}"


def document(report: "Report") -> str:
    title, body = _text(report.title), fragment(report)
    return f"{DOCUMENT_PREFIX}{title}</title></head><body>{body}</body></html>"


def fragment(report: "Report") -> str:
    m = report.measured
    attacks = {"None (clean)": m.correct, **m.alone, _WORST: m.robust}
    parts = [
        f"<h1>Audit of {_text(report.title)}</h1>",
        f"<p><strong>{report.robust_accuracy:.1%} robust accuracy</strong> at "
        f"{_text(report.budget)}, and {report.clean_accuracy:.1%} clean, on {len(m.y):,} images "
        f"(seed {_text(report.seed)}). Ranges and shaded bands are 95% intervals.</p>",
        _box(RED if report.signs else GREEN, report.verdict),
        *(_box(RED, sign.name, sign.evidence, f"Next: {sign.advice}") for sign in report.signs),
        *(_box(ORANGE, "Note", note) for note in report.notes),
        "<h2>Each attack alone, and all together</h2>",
        "<p>An image is robust only if it survives every attack.</p>",
        _table(("Attack", "Accuracy"), ((_text(k), _bar(v)) for k, v in attacks.items())),
        "<h2>Accuracy against the budget and the steps</h2>",
        "<p>It should fall towards zero as ε grows, and level off as steps are added.</p>",
        _against_budget(m),
        _against_steps(m),
        "<h2>Each class</h2>",
        _table(("Class", "Images", "Clean", "Robust"), _class_rows(report)),
        "<h2>The checklist</h2>",
        "<p>A sign is found if its share or gap, less sampling noise, exceeds the allowance.</p>",
        _table(
            ("Sign", "Result", "Evidence", "At&nbsp;least", "Allowance"),
            map(_sign_row, report.checklist),
        ),
    ]
    return (
        f'<div class="advlab-audit tex2jax_ignore mathjax_ignore"><style>{_STYLE}</style>'
        f"{''.join(parts)}</div>"
    )


def _text(value: object) -> str:
    return html.escape(str(value))


def _box(colour: str, headline: str, *lines: str) -> str:
    body = "".join(f"<br>{_text(line)}" for line in lines)
    start = f'<div class="box" style="border-color:{colour}">'
    return f"{start}<strong>{_text(headline)}</strong>{body}</div>"


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are HTML already."""
    head = "".join(f"<th>{column}</th>" for column in columns)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _bar(mask: Tensor) -> str:
    value = share(mask)
    low, high = wilson_interval(value, len(mask))
    return (
        f'<span class="track"><span style="left:{low:.1%};width:{high - low:.1%};opacity:.3">'
        f'</span><span style="left:calc({value:.1%} - 1px);width:3px"></span></span>'
        f"{value:.1%} <small>{low:.0%} to {high:.0%}</small>"
    )


def _class_rows(report: "Report") -> Iterable[Sequence[str]]:
    m = report.measured
    for label in m.y.unique().tolist():
        members = m.y == label
        name, count = _text(report.classes[label]), str(int(members.sum()))
        yield name, count, _bar(m.correct[members]), _bar(m.robust[members])


def _sign_row(sign: Sign) -> Sequence[str]:
    result = "<strong>✘&nbsp;found</strong>" if sign.found else "not&nbsp;found"
    figures = f"{sign.at_least:.1%}".replace("-", "−"), f"{sign.allowance:.0%}"
    return _text(sign.name), result, _text(sign.evidence), *figures


def _against_budget(m: Measurements) -> str:
    curves = {
        name: [m.correct, *(survivors[name] for survivors in m.by_budget.values())]
        for name in m.by_budget[m.eps]
    }
    ticks = ["0", *map(budget_text, m.by_budget)]
    worst_at = 1 + list(m.by_budget).index(m.eps)
    return _figure(m, ticks, curves, f"budget ε in {m.norm.name}", worst_at)


def _against_steps(m: Measurements) -> str:
    ticks, curves = ["0", *map(str, m.by_step)], {PGD: [m.correct, *m.by_step.values()]}
    return _figure(m, ticks, curves, f"steps, at ε = {budget_text(m.eps)}", len(m.by_step))


def _figure(
    m: Measurements,
    ticks: Sequence[str],
    masks: Mapping[str, Sequence[Tensor]],
    xlabel: str,
    worst_at: int,
) -> str:
    curves = {name: [share(mask) for mask in each] for name, each in masks.items()}
    figure, axes = new_figure(size=(4.8, 4.0))
    draw_with_bands(axes, ticks, curves, len(m.y))
    axes.plot(worst_at, share(m.robust), "k*", markersize=10, label=_WORST)
    axes.set(xlabel=xlabel, ylabel="accuracy")
    figure.legend(loc="outside upper center", frameon=False, ncols=2, fontsize=9)
    said = (f"{name}: {', '.join(f'{v:.0%}' for v in each)}." for name, each in curves.items())
    return _image(figure, " ".join([f"Accuracy against {xlabel}: {', '.join(ticks)}.", *said]))


def _image(figure: Figure, description: str) -> str:
    data = base64.b64encode(png(figure)).decode()
    return f'<img alt="{_text(description)}" src="data:image/png;base64,{data}">'
