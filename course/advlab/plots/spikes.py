"""Spike trains, as pictures and as raster plots."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from torch import Tensor

from advlab.plots.curves import Curves, draw_curves
from advlab.plots.style import BLUE, new_figure, show

_RASTER_ROWS = 40


def draw_raster(axes: Axes, spikes: Tensor, colour: str = BLUE) -> None:
    """spikes: (T, neurons). A tick for each spike, and a row for each neuron."""
    steps, neurons = spikes.cpu().nonzero().T.numpy()
    axes.vlines(steps + 1, neurons - 0.4, neurons + 0.4, color=colour, linewidth=1.3)
    axes.set(xlim=(0, len(spikes) + 1), ylim=(spikes.shape[1] - 0.4, -0.6))


def show_rate_coding(image: Tensor, spikes: Tensor, row: int) -> None:
    """image: (C, H, W), and its trains: (T, C, H, W). The raster plot is of one row of pixels."""
    steps = len(spikes)
    means = {f"mean of {count} steps": spikes[:count].mean(0) for count in (8, steps)}
    pictures = {"the image": image, "one step": spikes[0], **means}
    figure, axes = new_figure(1, 5, size=(11.0, 2.7), width_ratios=(1, 1, 1, 1, 1.9))
    for panel, (name, picture) in zip(axes, pictures.items(), strict=False):
        panel.imshow(picture.expand(3, -1, -1).permute(1, 2, 0).cpu(), interpolation="nearest")
        panel.set_title(name, fontsize=10)
        panel.set_axis_off()
    axes[0].axhline(row, color="#56B4E9", linewidth=1.5)
    draw_raster(axes[-1], spikes[:, 0, row])
    axes[-1].set(xlabel="time step", ylabel="pixel")
    axes[-1].set_title("the marked row's spikes", fontsize=10)
    show(figure, f"Rate coding: {', '.join(pictures)}, and a raster plot of one row of pixels.")


def show_rasters(layers: Mapping[str, Tensor], title: str) -> None:
    """Each layer's trains for one image, (T, ...). Evenly spaced neurons stand for the rest."""
    figure, axes = new_figure(1, len(layers), size=(11.0, 3.4), sharey=True)
    said = []
    for panel, (name, spikes) in zip(axes, layers.items(), strict=True):
        flat = spikes.flatten(1)
        draw_raster(
            panel, flat[:, np.linspace(0, flat.shape[1] - 1, _RASTER_ROWS, dtype=int).tolist()]
        )
        said.append(f"{name}: mean rate {float(flat.mean()):.1%}")
        panel.set_title(said[-1], fontsize=10)
        panel.set(xlabel="time step", yticks=[])
    axes[0].set_ylabel(f"{_RASTER_ROWS} of the layer's neurons")
    figure.suptitle(title)
    show(figure, f"{title}. Raster plots. {'; '.join(said)}.")


def show_responses(x: ArrayLike, curves: Curves, *, xlabel: str, title: str) -> None:
    """What a neuron gives out, against what it gets."""
    figure, axes = new_figure(size=(7.4, 3.4))
    draw_curves(axes, np.asarray(x), curves)
    axes.set(xlabel=xlabel, title=title)
    figure.legend(loc="outside right center", frameon=False)
    show(figure, f"{title}. A line plot against {xlabel}, with curves for: {'; '.join(curves)}.")
