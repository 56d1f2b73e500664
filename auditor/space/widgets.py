"""Helpers for building the page with Gradio."""

from collections.abc import Sequence
from typing import Any

import gradio as gr


def panel(html: str = "") -> gr.HTML:
    """Returns a component for one of our views. Gradio does not escape it, so no other HTML may be put in one."""
    return gr.HTML(html, elem_classes="ra", apply_default_css=False, js_on_load=None, padding=False)


def remember(page: gr.Blocks, name: str, fields: Sequence[Any]) -> None:
    """Keeps the fields' values in the browser tab, over a reload or a sign-in."""
    store = f"(...values) => remembered.set('{name}', values)"
    gr.on([field.change for field in fields], None, fields, js=store, trigger_mode="multiple")
    page.load(None, fields, fields, js=f"(...values) => remembered.get('{name}') ?? values")
