"""Ties controls to a figure."""

import base64
import html
from collections.abc import Callable
from typing import Any

import ipywidgets
from IPython.display import display
from matplotlib.figure import Figure

from advlab.plots.style import png

# JupyterLab saves a widget's output but not its model, and on reopening shows an error there. So a
# static image precedes the widget, and its style hides the next output unless that is a live panel.
_STATIC_HTML = """<div class="advlab-static" data-panel="{panel_id}">
<style>
.jp-OutputArea-child:has(.advlab-static) + .jp-OutputArea-child:not(:has(.advlab-live)) {{
  display: none;
}}
</style>
<img src="data:image/png;base64,{image}" alt="{description}" style="max-width: 100%">
<p><em>Run this cell to use the simulator's controls.</em></p>
</div>"""
# This rule is part of the widget, so it applies only while the widget is rendered.
_HIDE_STATIC_HTML = '<style>.advlab-static[data-panel="{panel_id}"] {{display: none}}</style>'


def live_figure(draw: Callable[..., Figure], description: str, **controls: Any) -> None:
    """Show `draw(**values of the controls)`, and draw it again whenever a control changes.

    Without a kernel, or without widget support, a static image of the initial values shows.
    """

    def picture() -> bytes:
        return png(draw(**{name: control.value for name, control in controls.items()}))

    image = ipywidgets.Image(value=picture(), format="png", layout={"max_width": "100%"})

    def redraw(change: Any) -> None:
        image.value = picture()

    for control in controls.values():
        control.style.description_width = "initial"
        if control.has_trait("continuous_update"):
            control.continuous_update = False  # a redraw is slower than a drag
        control.observe(redraw, names="value")
    row = ipywidgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"})
    panel_id = image.model_id
    panel = ipywidgets.VBox(
        [
            row,
            ipywidgets.Box([image], layout={"align_items": "flex-start"}),
            ipywidgets.HTML(_HIDE_STATIC_HTML.format(panel_id=panel_id)),
        ]
    )
    panel.add_class("advlab-live")

    encoded_image = base64.b64encode(image.value).decode()
    static_html = _STATIC_HTML.format(
        panel_id=panel_id, image=encoded_image, description=html.escape(description)
    )
    static = {"text/html": static_html, "image/png": encoded_image, "text/plain": description}
    display(static, raw=True, metadata={"image/png": {"alt": description}})
    view = {"model_id": panel.model_id, "version_major": 2, "version_minor": 0}
    display({"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}, raw=True)
